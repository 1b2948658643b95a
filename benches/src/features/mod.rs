//! What the node API's features cost. Only pleach runs these.
//!
//! To add one, write a function that [races](Bench::race) its sides, checks their results and
//! [reports](Bench::report) rows, and give it a variant of [`Feature`]. For the performance gate to
//! watch it too, see [`count_features`].

mod cascades;
mod counted;
mod cull;
mod feed;
mod find;
mod hide;
mod load;
mod pick;
mod scan;
mod skins;
mod stage;
mod update;
mod upkeep;
mod views;

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};

pub use counted::{Stretch, count_features};

use crate::Shape;
use crate::arena::rotated;
use crate::meter::median;
use crate::report::Plan;

/// Steps in a turn. The first finds the caches full of another side's data.
const BURST: usize = 3;

/// The target for the same work in ten times the scene, where a cost by its size would give 10.
const MOST_GROWTH: f64 = 3.0;

/// A group of rows in the table of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    /// The all-moved update with explicit matrices, pivots and world versions
    Update,
    /// The update of one small subtree
    Partial,
    /// Culling with layers and hidden nodes
    Cull,
    /// Finding by name
    Find,
    /// Hiding and showing a subtree
    Hide,
    /// Draw lists: five views at once, unsorted, and with blended nodes
    Views,
    /// Finding and writing the matrices that have changed
    Feed,
    /// The nearest hit of a ray
    Pick,
    /// The all-moved update of skinned rigs
    Skins,
    /// The all-moved update with a feed cursor, without bounds, with motion, and in a large world
    Upkeep,
    /// Loading glTF files beside the gltf crate, and saving
    Load,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::value_name(self))
    }
}

impl Feature {
    /// Measures its rows, and hands each to `report` once its results have been checked.
    pub(crate) fn measure(self, plan: &Plan, report: fn(Shape, Row)) -> Result<()> {
        type Measure = fn(&Bench<'_>) -> Result<()>;
        let (measure, shapes): (Measure, &[Shape]) = match self {
            Self::Update => (update::all_moved, &plan.shapes),
            Self::Partial => (update::partial, &plan.shapes),
            Self::Cull => (cull::filtered, &plan.shapes),
            Self::Find => (find::by_name, &[Shape::Tree4]),
            Self::Hide => (hide::subtrees, &[Shape::Tree4]),
            Self::Views => (views::draw_lists, &plan.shapes),
            Self::Feed => (feed::uploads, &[Shape::Tree4]),
            Self::Pick => (pick::nearest, &plan.shapes),
            Self::Skins => (skins::all_moved, &[Shape::Rigs]),
            Self::Load => (load::files, &[Shape::Tree4]),
            Self::Upkeep => (upkeep::all_moved, &plan.shapes),
        };
        shapes.iter().try_for_each(|&shape| {
            let bench = Bench {
                plan,
                shape,
                report,
            };
            measure(&bench).with_context(|| format!("after {self} in {shape}"))
        })
    }
}

/// A time, and what to hold it against.
pub(crate) struct Row {
    pub(crate) label: String,
    pub(crate) time: Duration,
    /// A time from the same race, and its name.
    pub(crate) base: Option<(&'static str, Duration)>,
    /// The greatest ratio to the base that meets the target.
    pub(crate) most: Option<f64>,
    /// How many nodes the time is spent on.
    pub(crate) nodes: Option<usize>,
    /// The peak heap bytes of the work and of its base, which have the same target as the times.
    pub(crate) heap: Option<[usize; 2]>,
    /// What else it takes to judge the time.
    pub(crate) note: Option<String>,
}

impl Row {
    fn new(label: impl Into<String>, time: Duration) -> Self {
        Self {
            label: label.into(),
            time,
            base: None,
            most: None,
            nodes: None,
            heap: None,
            note: None,
        }
    }

    fn over(mut self, name: &'static str, base: Duration) -> Self {
        self.base = Some((name, base));
        self
    }

    fn at_most(mut self, ratio: f64) -> Self {
        self.most = Some(ratio);
        self
    }

    fn spent_on(mut self, nodes: usize) -> Self {
        self.nodes = Some(nodes);
        self
    }

    fn with_heap(mut self, peaks: [usize; 2]) -> Self {
        self.heap = Some(peaks);
        self
    }

    fn noting(mut self, note: String) -> Self {
        self.note = Some(note);
        self
    }
}

/// One feature's run on one scene.
struct Bench<'a> {
    plan: &'a Plan,
    shape: Shape,
    report: fn(Shape, Row),
}

impl Bench<'_> {
    /// How many steps each side of a race plays.
    fn steps(&self) -> usize {
        self.plan.rounds * BURST
    }

    /// Plays the same numbered steps on each side by turns, and returns the median of each.
    fn race<S, const N: usize>(
        &self,
        sides: &mut [S; N],
        mut play: impl FnMut(&mut S, usize) -> Result<Duration>,
    ) -> Result<[Duration; N]> {
        let mut times = [const { Vec::new() }; N];
        for round in 0..self.plan.rounds {
            for side in rotated(N, round) {
                for step in round * BURST..(round + 1) * BURST {
                    times[side].push(play(&mut sides[side], step)?);
                }
            }
        }
        Ok(times.map(|mut times| median(&mut times)))
    }

    fn report(&self, row: Row) {
        (self.report)(self.shape, row);
    }
}
