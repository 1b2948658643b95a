//! The rows of the table. Each invents its questions, times the sides, and checks their answers.

mod pick;
mod boxes;
mod cull;
mod pairs;
mod index;

use anyhow::{Context, Result};
use pleach::Vec3;
use pleach_benches::Random;
use rand::seq::IndexedRandom;

use crate::name_of;
use crate::scenes::Layout;
use crate::sides::{Order, Setting};
use crate::stage::{Entrant, Stage};

/// Steps in a turn. The first finds the caches full of another side's data.
const STEPS: usize = 3;

/// The rounds of a row whose steps are short.
const ROUNDS: usize = 9;

/// The rounds of a row that has one long step in a turn.
const LONG_ROUNDS: usize = 3;

/// They run in this order, so that those which change the scene or renew its index come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Row {
    /// The nearest hit of a ray, on triangles where the scene has them
    Pick,
    /// The parts whose boxes touch a small box
    Box,
    /// An unordered cull of a tenth
    CullTenth,
    /// An ordered cull of a thousandth
    CullThousandth,
    /// All pairs of boxes that touch, where each side has its tree already
    Pairs,
    /// The same, where none has
    PairsCold,
    /// What the index adds to an update
    Upkeep,
    /// Building the index
    Build,
}

impl Row {
    pub(crate) fn suits(self, layout: Layout) -> bool {
        match self {
            Self::Pick => true,
            _ if layout == Layout::Mesh => false,
            // Those scenes have billions of pairs.
            Self::Pairs | Self::PairsCold => !layout.is_hostile(),
            _ => true,
        }
    }

    /// Whether a peer takes part. The settings that trade a slow build for fast queries could not
    /// win a row that builds or refits.
    pub(crate) fn admits(self, setting: Setting) -> bool {
        setting.is_dynamic() || !matches!(self, Self::PairsCold | Self::Upkeep | Self::Build)
    }

    pub(crate) fn run(self, stage: &mut Stage<'_>) -> Result<()> {
        let outcome = match self {
            Self::Pick => pick::run(stage),
            Self::Box => boxes::run(stage),
            Self::CullTenth => cull::run(stage, self, 10, Order::Any),
            Self::CullThousandth => cull::run(stage, self, 1000, Order::DepthFirst),
            Self::Pairs | Self::PairsCold => pairs::run(stage, self),
            Self::Upkeep => index::upkeep(stage),
            Self::Build => index::build(stage),
        };
        outcome.with_context(|| format!("{} in {}", name_of(&self), name_of(&stage.layout)))
    }
}

/// How many of a step's rays or boxes a side is asked about. Where one takes milliseconds, it is
/// only the first few.
fn queries_per_step(stage: &Stage<'_>, entrant: Entrant) -> usize {
    let is_slow = entrant == Entrant::Scan || stage.layout.is_hostile();
    if is_slow { 4 } else { 1000 }
}

/// The centre of a random part's box.
fn landmark(stage: &Stage<'_>, random: &mut Random) -> Vec3 {
    let bounds = stage.world.boxes.choose(random);
    bounds.expect("a scene has parts").center()
}
