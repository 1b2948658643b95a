//! Draw lists, of one view and of five.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pleach::{Depth, DrawBuffer, NodeId, View};
use rand::Rng;

use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;
use super::stage::Stage;
use crate::Camera;
use crate::cascades::{CASCADES, Cascade};
use crate::check::Reference;
use crate::meter::timed;
use crate::subject::VALID;

/// What a side lists.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pass {
    Cull,
    Camera,
    WithCascades,
    Unsorted,
    Blended,
}

struct Side {
    pass: Pass,
    stage: Stage,
    buffer: DrawBuffer,
    /// By view, the last step's.
    lists: Vec<Vec<NodeId>>,
    /// By view, the sum of all steps' lengths.
    kept: [usize; 1 + CASCADES],
}

impl Side {
    fn new(bench: &Bench<'_>, pass: Pass) -> Self {
        let mut side = Self {
            pass,
            stage: Stage::new(bench),
            buffer: DrawBuffer::new(),
            lists: vec![Vec::new()],
            kept: Default::default(),
        };
        side.turn_to(pass);
        side
    }

    /// Nodes that have been blended stay so.
    fn turn_to(&mut self, pass: Pass) {
        self.pass = pass;
        if pass == Pass::Blended {
            let (stage, random) = (&mut self.stage, &mut crate::seeded("blended"));
            stage.write_all(|node, _, _| _ = node.set_blended(random.random_ratio(1, 10)));
        }
    }

    fn views(&self, camera: &Camera) -> Vec<View> {
        let view = View::from_view_projection(camera.columns, Depth::ZeroToOne);
        match self.pass {
            Pass::Cull | Pass::Camera | Pass::Blended => vec![view],
            Pass::Unsorted => vec![view.unsorted()],
            Pass::WithCascades => {
                let shadows = Cascade::covering(camera).map(|cascade| cascade.view());
                [view].into_iter().chain(shadows).collect()
            }
        }
    }

    fn play(&mut self, camera: &Camera) -> Duration {
        let (views, frame) = (self.views(camera), self.stage.pleach.frame());
        if self.pass == Pass::Cull {
            return timed(&mut || _ = frame.cull(&views[0], &mut self.lists[0]));
        }
        let (mut buffer, mut drawn) = (Some(&mut self.buffer), None);
        let time = timed(&mut || drawn = buffer.take().map(|b| frame.draw_lists(&views, b)));
        self.lists.resize(views.len(), Vec::new());
        for (view, list) in drawn.expect("it has run").enumerate() {
            list.nodes().clone_into(&mut self.lists[view]);
            self.kept[view] += list.len();
        }
        time
    }

    /// Checks the lists of the last step, whose camera this is.
    fn check(&self, camera: &Camera, reference: &Reference, culled: &[NodeId]) -> Result<()> {
        let (scene, view) = (&self.stage.pleach.scene, &self.views(camera)[0]);
        let node = |&node: &NodeId| scene.node(node).expect(VALID);
        let (mut blended, opaque): (Vec<_>, _) = culled.iter().partition(|n| node(n).is_blended());
        let distance = |n: &NodeId| view.distance_to(node(n).world_position());
        blended.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        let right: Vec<NodeId> = [opaque, blended].concat();
        ensure!(self.lists[0] == right, "the camera's list is wrong");

        for (list, cascade) in self.lists[1..].iter().zip(Cascade::covering(camera)) {
            reference.check_list(&cascade.planes(), &self.stage.handles, list)?;
        }
        Ok(())
    }
}

pub(super) fn draw_lists(bench: &Bench<'_>) -> Result<()> {
    let passes = [
        Pass::Cull,
        Pass::Camera,
        Pass::WithCascades,
        Pass::Unsorted,
        Pass::Blended,
    ];
    let mut sides = passes.map(|pass| Side::new(bench, pass));
    let cameras = sides[0].stage.cameras(bench, "views");
    let [cull, camera, five, unsorted, blended] =
        bench.race(&mut sides, |side, step| Ok(side.play(&cameras[step])))?;

    // Scenes that are built alike have the same handles.
    let (last, [plain, _, shadowed, ..]) = (cameras[cameras.len() - 1], &sides);
    let reference = Reference::new(plain.stage.model.nodes(), last);
    reference.check_list(&last.planes(), &plain.stage.handles, &plain.lists[0])?;
    for side in &sides[1..] {
        let checked = side.check(&last, &reference, &plain.lists[0]);
        checked.with_context(|| format!("with {:?}", side.pass))?;
    }

    let [seen, shadows @ ..] = shadowed.kept.map(|sum| sum / bench.steps());
    let note = format!("mean nodes kept: camera {seen}, cascades {shadows:?}");
    let row = Row::new("five-views", five).over("camera alone", camera);
    bench.report(row.noting(note));
    bench.report(Row::new("list-unsorted", unsorted).over("plain cull", cull));
    bench.report(Row::new("list-blended", blended).over("plain cull", cull));
    Ok(())
}

pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    let mut side = Side::new(bench, Pass::Cull);
    let cameras = side.stage.cameras(bench, "views");
    let last = cameras[cameras.len() - 1];
    side.play(&last);
    let culled = side.lists[0].clone();
    let reference = Reference::new(side.stage.model.nodes(), last);
    reference.check_list(&last.planes(), &side.stage.handles, &culled)?;

    for (pass, name) in [
        (Pass::WithCascades, "five-views"),
        (Pass::Unsorted, "list-unsorted"),
        (Pass::Blended, "list-blended"),
    ] {
        side.turn_to(pass);
        counter.count_warm(name, cameras.len(), |step| Ok(side.play(&cameras[step])))?;
        side.check(&last, &reference, &culled).context(name)?;
    }
    Ok(())
}
