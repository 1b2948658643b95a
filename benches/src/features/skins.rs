//! The all-moved update of a crowd of skinned rigs.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat4, Mat4, Vec3};
use pleach::{Aabb, Affine, Joint, NodeId, Skin, Transform};

use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::model::{Bounds, Walk};
use crate::{Contender, Model};

/// Nodes in a rig. Its root is the mesh, and the others are joints.
const RIG: usize = 67;
const RIGS_FOR_1000_NODES: usize = 15;

/// The error allowed to f32 at the edge of the scene. A step moves every joint much further.
const SLACK: f64 = 0.02;

/// Where the rigs' inverse bind matrices and boxes come from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Binding {
    Unskinned,
    Shared,
    Own,
    /// As `Shared`, but each rig has a second mesh with the same skin, and one node is at rest.
    Untidy,
}

/// One joint's part of a binding.
struct Bind {
    inverse: DAffine3,
    /// Around the joint, in the mesh's space.
    vertices: Bounds,
}

impl Bind {
    /// Those of the rig that starts at `mesh`, which is bound as it stands in `rest`.
    fn all(rest: &Walk, mesh: usize) -> impl Iterator<Item = Self> {
        let to_mesh = rest.matrices[mesh].inverse();
        rest.matrices[mesh + 1..mesh + RIG]
            .iter()
            .map(move |world| {
                let placed = to_mesh * *world;
                Self {
                    inverse: placed.inverse(),
                    vertices: Bounds::of(&placed),
                }
            })
    }

    fn joint(&self, node: NodeId) -> Joint {
        let Bounds { min, max } = self.vertices;
        Joint::new(node)
            .with_inverse_bind(DMat4::from(self.inverse).as_mat4().to_cols_array())
            .with_bounds(Some(Aabb::new(min.as_vec3(), max.as_vec3())))
    }

    /// The world box of its vertices.
    fn posed(&self, matrix: &DAffine3) -> Bounds {
        let Bounds { min, max } = self.vertices;
        let fit = DAffine3::from_translation(min.midpoint(max)) * DAffine3::from_scale(max - min);
        Bounds::of(&(*matrix * fit))
    }
}

fn crowd(bench: &Bench<'_>, model: &Model, rest: &Walk, binding: Binding) -> Result<Stage> {
    let mut stage = Stage::of(bench, model.clone());
    let handles = stage.handles.clone();
    let skin_of = |mesh: usize| {
        let binds = Bind::all(rest, mesh).zip(&handles[mesh + 1..]);
        Skin::new(binds.map(|(bind, &node)| bind.joint(node)))
    };
    let first = skin_of(0);
    for mesh in (0..handles.len()).step_by(RIG) {
        let mut joints = handles[mesh + 1..].iter().copied();
        let skin = match binding {
            Binding::Unskinned => None,
            Binding::Shared | Binding::Untidy => {
                Some(first.retargeted(|_| joints.next().expect("rigs are alike")))
            }
            Binding::Own => Some(skin_of(mesh)),
        };
        if binding == Binding::Untidy {
            let second = stage.pleach.spawn(Some(handles[mesh]), Transform::IDENTITY);
            stage
                .pleach
                .scene
                .node_mut(second)?
                .set_skin(skin.clone())?;
        }
        stage.node_mut(mesh).set_skin(skin)?;
    }
    if binding == Binding::Untidy {
        stage.at_rest = Some(stage.pleach.spawn(None, Transform::IDENTITY));
    }
    stage.pleach.update();
    Ok(stage)
}

/// Checks every palette and skinned box against an f64 walk.
fn check(stage: &Stage, rest: &Walk, binding: Binding) -> Result<()> {
    let (frame, now) = (stage.pleach.frame(), Walk::new(stage.model.nodes()));
    let widen = |m: &Affine| Mat4::from_cols_array(&m.to_cols_array()).as_dmat4();
    for (mesh, &node) in stage.handles.iter().enumerate().step_by(RIG) {
        let palette = frame.palette(node)?;
        ensure!(palette.len() == RIG - 1, "node {mesh} lacks joints");
        let binds = Bind::all(rest, if binding == Binding::Own { mesh } else { 0 });
        let mut boxes = Vec::new();
        for ((bind, world), found) in binds.zip(&now.matrices[mesh + 1..]).zip(palette) {
            let right = *world * bind.inverse;
            let is_near = widen(found).abs_diff_eq(right.into(), SLACK);
            ensure!(is_near, "node {mesh} has {found:?} for {right}");
            boxes.push(bind.posed(&right));
        }
        let right = boxes.into_iter().reduce(Bounds::union).expect("joints");
        let found = frame.own_world_bounds(node)?.context("a mesh has no box")?;
        let [min, max] = [found.min, found.max].map(|v| Vec3::from_array(v.into()).as_dvec3());
        ensure!(
            min.abs_diff_eq(right.min, SLACK) && max.abs_diff_eq(right.max, SLACK),
            "the box of node {mesh} is {found:?}, not {right:?}"
        );
        if binding == Binding::Untidy {
            let second = frame
                .node(node)?
                .children()
                .last()
                .context("a rig has no child")?;
            let is_alike =
                frame.palette(second)? == palette && frame.own_world_bounds(second)? == Some(found);
            ensure!(is_alike, "the meshes of node {mesh} differ");
        }
    }
    Ok(())
}

/// Steps go up and down by turns, so a pose that never changed would be right in one.
fn check_two_poses(stage: &mut Stage, rest: &Walk, binding: Binding) -> Result<()> {
    for _ in 0..2 {
        check(stage, rest, binding).with_context(|| format!("with {binding:?}"))?;
        stage.lift();
        stage.pleach.update();
    }
    Ok(())
}

fn play(stage: &mut Stage, binding: Binding) -> Result<Duration> {
    stage.lift();
    let time = timed(&mut || stage.pleach.update());
    let (rigs, stats) = (stage.handles.len() / RIG, stage.pleach.frame().stats());
    let meshes = match binding {
        Binding::Unskinned => 0,
        Binding::Shared | Binding::Own => rigs,
        Binding::Untidy => 2 * rigs,
    };
    let moving = stage.pleach.node_count() - usize::from(stage.at_rest.is_some());
    let is_right = stats.skins_changed == meshes && stats.nodes_changed == moving;
    ensure!(
        is_right,
        "{stats:?}, for {meshes} meshes and {moving} moving nodes"
    );
    Ok(time)
}

/// What the library says of the stages of one more update.
fn stage_times(stage: &mut Stage) -> String {
    stage.pleach.scene.track_stage_times(true);
    stage.lift();
    stage.pleach.update();
    format!(
        "{:.2?}",
        stage.pleach.scene.stage_times().unwrap_or_default()
    )
}

fn rigs(bench: &Bench<'_>) -> usize {
    bench.plan.nodes / 1000 * RIGS_FOR_1000_NODES
}

pub(super) fn all_moved(bench: &Bench<'_>) -> Result<()> {
    let rigs = rigs(bench);
    let model = Model::new(bench.shape, rigs * RIG);
    let rest = Walk::new(model.nodes());
    let side = |binding| crowd(bench, &model, &rest, binding).map(|stage| (binding, stage));
    let mut sides = [
        side(Binding::Unskinned)?,
        side(Binding::Shared)?,
        side(Binding::Own)?,
        side(Binding::Untidy)?,
    ];
    let [plain, shared, own, untidy] =
        bench.race(&mut sides, |(binding, stage), _| play(stage, *binding))?;

    let [(_, unskinned), skinned @ ..] = &mut sides;
    unskinned.check()?;
    for (binding, stage) in skinned {
        check_two_poses(stage, &rest, *binding)?;
    }
    let row = |label, time| Row::new(format!("{label} {rigs}"), time).over("plain update", plain);
    bench.report(row("skins-shared", shared));
    bench.report(row("skins-own", own));
    bench.report(row("skins-untidy", untidy).noting(stage_times(&mut sides[3].1)));
    Ok(())
}

pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    let model = Model::new(bench.shape, rigs(bench) * RIG);
    let rest = Walk::new(model.nodes());
    for (binding, name) in [
        (Binding::Shared, "skins-shared"),
        (Binding::Own, "skins-own"),
        (Binding::Untidy, "skins-untidy"),
    ] {
        let mut stage = crowd(bench, &model, &rest, binding)?;
        counter.count_warm(name, 1, |_| play(&mut stage, binding))?;
        check_two_poses(&mut stage, &rest, binding)?;
    }
    Ok(())
}
