//! Updates after every node has moved.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pleach::{Aabb, Frame, NodeId, NodeMut, Transform, Vec3};
use rand::seq::IndexedRandom;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::subject::VALID;
use crate::{BOX, Contender};

const NODES_PER_GEOMETRY: usize = 10;
const PIVOT: Vec3 = Vec3::new(0.5, -0.25, 0.125);

/// The most nodes that a partial update is asked for.
const SMALL_SUBTREE: usize = 100;

/// What every node of a scene uses.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Plain,
    Matrices,
    Pivots,
    Versions,
    Geometries,
}

impl Style {
    /// Every style gives the same local matrix, so one model serves for all.
    fn write(self, node: &mut NodeMut<'_>, mut transform: Transform) {
        match self {
            Self::Plain | Self::Versions | Self::Geometries => node.set_transform(transform),
            Self::Matrices => node.set_local_matrix(transform.to_matrix()),
            Self::Pivots => {
                transform.position += transform.to_matrix().transform_vector(PIVOT) - PIVOT;
                node.set_pivot(PIVOT).set_transform(transform)
            }
        };
    }

    fn play(self, stage: &mut Stage) -> Result<Duration> {
        let before = (self == Self::Versions).then(|| world_versions(stage));
        stage.model.lift();
        // By handle in every style, since `edit_transforms` would make explicit matrices give way.
        stage.write_all(|node, _, model| self.write(node, model.transform));
        let time = timed(&mut || stage.pleach.update());

        stage.check_all_moved()?;
        if let Some(before) = before {
            let rose = before
                .iter()
                .zip(world_versions(stage))
                .all(|(&a, b)| a < b);
            ensure!(rose, "a moved node kept its world version");
        }
        Ok(time)
    }
}

fn world_versions(stage: &Stage) -> Vec<u64> {
    let version = |&node| stage.pleach.scene.node(node).expect(VALID).world_version();
    stage.handles.iter().map(version).collect()
}

/// Gives each node one of many geometries at random. All have the usual box, so the model still serves.
fn mix_geometries(stage: &mut Stage) -> Result<()> {
    let (scene, random) = (&mut stage.pleach.scene, &mut crate::seeded("geometries"));
    let count = stage.handles.len().div_ceil(NODES_PER_GEOMETRY);
    let add = |_| scene.add_geometry(Aabb::new([-BOX; 3], [BOX; 3]));
    let geometries = (0..count).map(add).collect::<Result<Vec<_>, _>>()?;
    for &node in &stage.handles {
        scene
            .node_mut(node)?
            .set_geometry(geometries.choose(random).copied())?;
    }
    scene.update();
    Ok(())
}

pub(super) fn all_moved(bench: &Bench<'_>) -> Result<()> {
    let styles = [
        Style::Plain,
        Style::Matrices,
        Style::Pivots,
        Style::Versions,
        Style::Geometries,
    ];
    let mut sides = styles.map(|style| (style, Stage::new(bench)));
    let [.., (_, mixed)] = &mut sides;
    mix_geometries(mixed)?;
    let [plain, matrices, pivots, versions, geometries] =
        bench.race(&mut sides, |(style, stage), _| style.play(stage))?;
    for (style, stage) in &mut sides {
        stage.check().with_context(|| format!("with {style:?}"))?;
    }
    let row = |label, time| Row::new(label, time).over("plain update", plain);
    bench.report(row("update-matrices", matrices));
    bench.report(row("update-pivots", pivots));
    bench.report(row("update-versions", versions));
    bench.report(row("update-geometries", geometries));
    Ok(())
}

pub(super) fn partial(bench: &Bench<'_>) -> Result<()> {
    let mut stage = Stage::new(bench);
    let sizes = stage.model.subtree_sizes();
    let small = (0..sizes.len() / 2).filter(|&index| sizes[index] <= SMALL_SUBTREE);
    let index = small.max_by_key(|&index| sizes[index]).expect("a leaf");
    let subtree = stage.handles[index..][..sizes[index]].to_vec();

    let [full, partial] = bench.race(&mut [None, Some(&subtree)], |part, _| {
        stage.lift();
        match part {
            None => Ok(timed(&mut || stage.pleach.update())),
            Some(subtree) => play_partial(&mut stage, subtree),
        }
    })?;
    stage.check()?;
    let label = format!("partial-update {}", subtree.len());
    bench.report(Row::new(label, partial).over("full update", full));
    Ok(())
}

/// Times a partial update, and checks that a full one after it gives the subtree the same boxes.
fn play_partial(stage: &mut Stage, subtree: &[NodeId]) -> Result<Duration> {
    let mut scene = Some(&mut stage.pleach.scene);
    let mut frame = None;
    let time = timed(&mut || {
        frame = black_box(scene.take().map(|scene| scene.update_subtree(subtree[0])));
    });
    let boxes = |frame: Frame<'_>| {
        let own = subtree.iter().map(|&node| frame.own_world_bounds(node));
        own.chain([Ok(frame.bounds())]).collect::<Vec<_>>()
    };
    let found = boxes(frame.expect("it has run")?);
    let right = boxes(stage.pleach.scene.update().under(subtree[0])?);
    ensure!(found == right, "a partial update differs from a full one");
    Ok(time)
}
