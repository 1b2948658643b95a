//! Components and listeners that write down what happens to them, and seeded inputs.

use std::sync::{Arc, Mutex};

use pleach::{
    Aabb, Added, Affine, Component, Context, Diagnostic, Error, Filter, HierarchyChange, NodeId,
    Quat, Removed, Scene, Tick, Transform, internals,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub(crate) use crate::support::*;

pub(crate) type Outcome = Result<(), Error>;

pub(crate) const X: [f32; 3] = [1.0, 0.0, 0.0];
pub(crate) const FORWARD: [f32; 3] = [0.0, 0.0, -1.0];
pub(crate) const SHEAR: Affine = Affine::from_rows([
    [1.0, 2.0, 0.0, 4.0],
    [0.0, 1.0, 0.0, 5.0],
    [0.0, 0.0, 1.0, 6.0],
]);
pub(crate) const NOTHING: [&str; 0] = [];

/// A list that its clones share.
#[derive(Clone, Debug)]
pub(crate) struct Log<T = String>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub(crate) fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// How many clones of it are alive.
    pub(crate) fn holders(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

impl Log {
    pub(crate) fn probe<const KIND: u8>(&self, label: &'static str) -> Probe<KIND> {
        Probe {
            label,
            log: self.clone(),
        }
    }

    /// A listener that logs its label and the number that it hears.
    pub(crate) fn listener(
        &self,
        label: &'static str,
    ) -> impl FnMut(&mut Context<'_>, &u32) + use<> {
        let log = self.clone();
        move |_, number| log.push(format!("{label}({number})"))
    }
}

/// A behaviour that logs its hooks. Each `KIND` is a type of its own.
#[derive(Clone, Debug)]
pub(crate) struct Probe<const KIND: u8> {
    pub(crate) label: &'static str,
    log: Log,
}

impl<const KIND: u8> Component for Probe<KIND> {
    const TICK: Option<Tick<Self>> = Some(|probe, _, _| {
        probe.log.push(format!("tick {}", probe.label));
        Ok(())
    });

    fn on_attach(&mut self, _: &mut Context<'_>) {
        self.log.push(format!("attach {}", self.label));
    }

    fn on_detach(&mut self, _: &mut Context<'_>) {
        self.log.push(format!("detach {}", self.label));
    }
}

/// A component whose hooks are whatever a test gives it.
#[derive(Clone)]
pub(crate) struct Script {
    pub(crate) attach: fn(&mut Context<'_>),
    pub(crate) detach: fn(&mut Context<'_>),
    pub(crate) tick: fn(&mut Context<'_>),
}

impl Script {
    pub(crate) const IDLE: Self = Self {
        attach: |_| {},
        detach: |_| {},
        tick: |_| {},
    };
}

impl Component for Script {
    const TICK: Option<Tick<Self>> = Some(|script, context, _| {
        (script.tick)(context);
        Ok(())
    });

    fn on_attach(&mut self, context: &mut Context<'_>) {
        (self.attach)(context);
    }

    fn on_detach(&mut self, context: &mut Context<'_>) {
        (self.detach)(context);
    }
}

/// What [`Total`] adds up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Amount(pub(crate) i32);

impl Component for Amount {
    fn name() -> &'static str {
        "Amount"
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Total(pub(crate) i32);

pub(crate) fn add_up(above: Option<&Total>, own: &Amount) -> Total {
    Total(above.map_or(0, |total| total.0) + own.0)
}

/// Propagates, and reads the nodes' totals.
pub(crate) fn totals<const N: usize>(scene: &mut Scene, nodes: [NodeId; N]) -> [Option<i32>; N] {
    scene.propagate();
    nodes.map(|id| Some(scene.node(id).unwrap().derived::<Total>()?.0))
}

/// A change of the hierarchy, in a form that a test can write down: the node, then the parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Heard {
    Added(NodeId, Option<NodeId>),
    Removed(NodeId, Option<NodeId>),
}

/// Logs the hierarchy's events on some nodes.
pub(crate) fn listen_to(scene: &mut Scene, nodes: &[NodeId]) -> Log<Heard> {
    let log = Log::new();
    for &id in nodes {
        let (mut node, [added, removed]) =
            (scene.node_mut(id).unwrap(), [log.clone(), log.clone()]);
        node.on(move |_, e: &Added| added.push(Heard::Added(e.node, e.parent)));
        node.on(move |_, e: &Removed| removed.push(Heard::Removed(e.node, e.parent)));
    }
    log
}

pub(crate) fn logged_changes(scene: &mut Scene) -> Vec<Heard> {
    let mut changes = Vec::new();
    scene.drain_hierarchy_changes(&mut changes);
    let heard = |change| match change {
        HierarchyChange::Added(e) => Heard::Added(e.node, e.parent),
        HierarchyChange::Removed(e) => Heard::Removed(e.node, e.parent),
        other => panic!("{other:?}"),
    };
    changes.into_iter().map(heard).collect()
}

pub(crate) fn diagnostics(scene: &mut Scene) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    scene.drain_diagnostics(&mut all);
    all
}

/// All that a filter takes, wherever it is.
pub(crate) fn taken_by(scene: &mut Scene, filter: Filter) -> Vec<NodeId> {
    let (everywhere, mut found): (Aabb, _) = (cube(f32::INFINITY), Vec::new());
    scene.update().query_box(&everywhere, &filter, &mut found);
    found
}

pub(crate) fn scaled(scale: [f32; 3]) -> Transform {
    Transform::new([0.0; 3], Quat::IDENTITY, scale)
}

/// Moved along X, turned about Y and doubled.
pub(crate) fn turned_parent(scene: &mut Scene) -> NodeId {
    scene.group(
        None,
        Transform::new([10.0, 0.0, 0.0], turn(Y, 90.0), [2.0; 3]),
    )
}

#[track_caller]
pub(crate) fn assert_valid(scene: &Scene) {
    assert_eq!(internals::validate(scene), Ok(()));
}

/// Compares quaternions up to sign.
#[track_caller]
pub(crate) fn assert_turn(actual: Quat, expected: impl Into<[f32; 4]>) {
    let (actual, expected) = (<[f32; 4]>::from(actual), expected.into());
    let dot: f32 = actual.iter().zip(expected).map(|(a, b)| a * b).sum();
    assert_near(actual.map(|n| n * dot.signum()), expected);
}

#[track_caller]
pub(crate) fn assert_matrix(actual: Affine, expected: Affine) {
    assert_near(actual, expected.to_cols_array());
}

pub(crate) struct Dice(pub(crate) Pcg64Mcg);

impl Dice {
    pub(crate) fn each(seeds: u64) -> impl Iterator<Item = Self> {
        (0..seeds).map(|seed| Self(Pcg64Mcg::seed_from_u64(seed)))
    }

    pub(crate) fn numbers<const N: usize>(&mut self, reach: f32) -> [f32; N] {
        [(); N].map(|()| self.0.random_range(-reach..reach))
    }

    pub(crate) fn rotation(&mut self) -> Quat {
        let [degrees] = self.numbers(180.0);
        turn(self.numbers(1.0), degrees)
    }

    /// Stretched unevenly, and mirrored on any axes.
    pub(crate) fn transform(&mut self) -> Transform {
        let scale = self.numbers(1.0).map(|n| n + 0.5_f32.copysign(n));
        Transform::new(self.numbers::<3>(3.0), self.rotation(), scale)
    }

    /// A node with a pivot, under two ancestors that together shear.
    pub(crate) fn awkward_node(&mut self) -> (Scene, NodeId) {
        let mut scene = Scene::new();
        let chain = scene.chain::<3>();
        for id in chain {
            let mut node = scene.node_mut(id).unwrap();
            node.set_transform(self.transform());
            if self.0.random() {
                node.set_pivot(self.numbers(1.0));
            }
        }
        (scene, chain[2])
    }
}
