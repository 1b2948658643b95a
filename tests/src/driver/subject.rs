//! A scene under test, beside its model.

use std::fmt::Debug;

use pleach::{
    Aabb, Backend, DrawBuffer, Error, GeometryId, Indexing, NodeId, Scene, Snapshot, internals,
};

use super::Reach;
use super::check_feed::Readers;
use super::check_versions::Versions;
use super::components::HookLog;
use super::handles::Handles;
use super::undo::Steps;
use crate::input::{Checks, Dice, Numbers, Pick, Program, Seed};
use crate::model::{Model, Tree, Verdict};

/// With [`Checks::Hierarchy`], the slow checks are made for one operation in this many: the
/// validator, each node's parent and local, and reads that have to recompute stale values. What is
/// broken mostly stays so until their next turn, or makes an update go wrong before that.
const SLOW_CHECK_INTERVAL: usize = 16;

pub(super) struct Subject {
    pub(super) scene: Scene,
    pub(super) model: Model,
    pub(super) nodes: Handles<NodeId>,
    pub(super) geometries: Handles<GeometryId>,
    /// The live nodes in order, as of the last check.
    pub(super) order: Vec<NodeId>,
    pub(super) checks: Checks,
    /// How often [`Subject::check`] has run. It varies the nodes that are sampled for slow checks.
    pub(super) check_count: usize,
    pub(super) reach: Reach,
    pub(super) snapshots: Vec<(Snapshot, Tree)>,
    pub(super) versions: Versions,
    /// `None` in a program without undo.
    pub(super) steps: Option<Steps>,
    pub(super) readers: Readers,
    pub(super) draws: DrawBuffer,
    pub(super) hook_log: HookLog,
    /// Whether the last update was a partial one that left work.
    pub(super) is_half_updated: bool,
    /// `None` if it changes as the program runs.
    pub(super) indexing: Option<Indexing>,
    numbers: Numbers,
    /// The scene is kept near this size, so that a run is quick.
    size_cap: usize,
}

impl Subject {
    pub(super) fn new(program: &Program, hook_log: HookLog) -> Self {
        let mut scene = internals::scene_with(program.tuning);
        // A dead handle of each kind, so that every pick has an answer.
        let node = scene.spawn(None).unwrap();
        scene.despawn(node).unwrap();
        let geometry = scene.add_geometry(Aabb::new([0.0; 3], [0.0; 3])).unwrap();
        scene.remove_geometry(geometry).unwrap();

        let mut subject = Self {
            scene,
            model: Model::new(program.tuning),
            nodes: Handles::new(node),
            geometries: Handles::new(geometry),
            order: Vec::new(),
            checks: program.checks,
            check_count: 0,
            reach: Reach::default(),
            snapshots: Vec::new(),
            versions: Versions::default(),
            steps: None,
            readers: Readers::default(),
            draws: DrawBuffer::new(),
            hook_log,
            is_half_updated: false,
            indexing: program.indexing,
            numbers: program.numbers,
            size_cap: 32 + 5 * program.tuning.page_rows,
        };
        subject.model.next_id += 1;
        subject.set_backend(program.backend);
        subject
            .scene
            .set_indexing(program.indexing.unwrap_or(Indexing::Always));
        subject.track_removals(program.track_removals);
        subject
    }

    /// The checks that follow every operation. They never update the scene.
    pub(super) fn check(&mut self) {
        self.check_count += 1;
        self.switch_indexing();
        if self.are_slow_checks_due() {
            internals::validate(&self.scene).unwrap();
        }
        self.order = self.model.tree.order();
        self.adopt_anchors();

        self.check_tree();
        if self.are_slow_checks_due() {
            self.check_nodes();
        }
        if self.checks == Checks::All {
            self.check_state();
            self.check_reports();
            self.check_versions();
            self.count_first_uses();
        }
    }

    pub(super) fn are_slow_checks_due(&self) -> bool {
        self.checks == Checks::All || self.check_count.is_multiple_of(SLOW_CHECK_INTERVAL)
    }

    fn count_first_uses(&mut self) {
        let (model, reach, is_fed) = (&self.model, &mut self.reach, self.readers.is_on);
        reach.side_tables.count(|| model.needs_side_tables());
        reach.render.feed.count(|| is_fed);
        let is_rendered = || is_fed || !model.tracks_bounds || model.is_rendered();
        reach.render.any.count(is_rendered);
    }

    /// The node that gets the checks that are too slow to make of every node after every operation.
    pub(super) fn sampled_node(&self) -> Option<NodeId> {
        let index = self.check_count * 37 % self.order.len().max(1);
        self.order.get(index).copied()
    }

    pub(super) fn set_backend(&mut self, backend: Backend) {
        self.scene.set_backend(backend).unwrap();
        assert_eq!(self.scene.backend(), backend);
    }

    pub(super) fn track_removals(&mut self, on: bool) {
        self.scene.track_removals(on);
        self.model.removals.track(on);
    }

    pub(super) fn restore(&mut self, index: usize) {
        if let Some((snapshot, tree)) = self.snapshots.get(index % self.snapshots.len().max(1)) {
            self.scene.restore(snapshot).unwrap();
            self.model.restore(tree);
        }
    }

    pub(super) fn dice(&self, seed: Seed) -> Dice {
        Dice::new(seed, self.numbers)
    }

    /// How many more nodes fit under the cap.
    pub(super) fn room(&self) -> usize {
        self.size_cap.saturating_sub(self.model.tree.len())
    }

    /// Scales a count to the cap, and cuts it to what fits.
    pub(super) fn scaled(&self, count: u8) -> usize {
        (usize::from(count) * self.size_cap / 320).min(self.room())
    }

    pub(super) fn node(&self, pick: Pick) -> NodeId {
        self.nodes.pick(pick, &self.order)
    }

    pub(super) fn parent(&self, pick: Pick) -> Option<NodeId> {
        (!pick.is_none()).then(|| self.node(pick))
    }

    pub(super) fn live_geometries(&self) -> Vec<GeometryId> {
        let issued = self.geometries.issued().iter().copied();
        issued
            .filter(|id| self.model.tree.geometries.contains_key(id))
            .collect()
    }

    pub(super) fn some_geometry(&self, pick: Pick) -> GeometryId {
        self.geometries.pick(pick, &self.live_geometries())
    }

    pub(super) fn geometry(&self, pick: Pick) -> Option<GeometryId> {
        (!pick.is_none()).then(|| self.some_geometry(pick))
    }

    /// The items of a batch, one for each of `count` picked nodes.
    pub(super) fn batch<T>(
        &self,
        count: u8,
        seed: Seed,
        item: impl Fn(NodeId, &mut Dice) -> T,
    ) -> Vec<T> {
        let mut dice = self.dice(seed);
        let picks = dice.picks(count.into());
        picks
            .into_iter()
            .map(|pick| item(self.node(pick), &mut dice.calm()))
            .collect()
    }

    /// Makes a call that must succeed or fail as the model says, and gives what it returned.
    ///
    /// The model is unchanged by an error, so the next check shows that the scene is too.
    pub(super) fn expect<T>(
        &mut self,
        call: impl FnOnce(&mut Scene) -> Result<T, Error>,
        expected: Verdict,
    ) -> Option<T> {
        self.expect_or_refusal(call, expected, &[])
    }

    /// The same, where it is too close to call whether one of the `optional` errors applies.
    pub(super) fn expect_or_refusal<T>(
        &mut self,
        call: impl FnOnce(&mut Scene) -> Result<T, Error>,
        expected: Verdict,
        optional: &[Error],
    ) -> Option<T> {
        let marks = |scene: &Scene| (scene.frame().is_some(), scene.version());
        let before = marks(&self.scene);
        let allowed = || {
            expected
                .as_ref()
                .err()
                .into_iter()
                .flatten()
                .chain(optional)
        };
        match (call(&mut self.scene), &expected) {
            (Ok(value), Ok(())) => Some(value),
            (Err(error), _) if allowed().any(|allowed| *allowed == error) => {
                assert_eq!(marks(&self.scene), before, "{error:?} left a mark");
                self.reach.errors.push(error);
                None
            }
            (outcome, expected) => panic!("got {:?}, expected {expected:?}", outcome.map(drop)),
        }
    }

    /// The same, where the model also knows what is returned.
    pub(super) fn expect_same<T: Copy + Debug + PartialEq>(
        &mut self,
        call: impl FnOnce(&mut Scene) -> Result<T, Error>,
        expected: Verdict<T>,
    ) {
        let value = expected.as_ref().ok().copied();
        assert_eq!(self.expect(call, expected.map(drop)), value);
    }
}
