//! What a run measures, and for how many rounds.

use std::time::Duration;

use anyhow::Result;
use pleach::Backend;

use crate::{Arena, Entrant, Model, Pleach, Shape, Workload, enter};

/// A build takes as long as dozens of frames, and its memory is kept until the workload ends.
const MOST_BUILDS: usize = 5;

/// What to measure.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The scenes.
    pub shapes: Vec<Shape>,
    /// The rows for each scene.
    pub workloads: Vec<Workload>,
    /// Nodes in a scene.
    pub nodes: usize,
    /// Turns that each contender has.
    pub rounds: usize,
    /// The back end for pleach.
    pub backend: Backend,
}

impl Plan {
    /// pleach, on the plan's back end.
    pub fn pleach(&self) -> Entrant {
        enter(Pleach::new(self.backend))
    }

    pub(crate) fn solo(&self, model: Model) -> Arena {
        Arena::new(model, vec![self.pleach()])
    }

    /// [`Arena::race`], for the plan's rounds.
    pub fn race(&self, arenas: &mut [Arena], workload: Workload) -> Result<Vec<Duration>> {
        let rounds = if workload.is_build() {
            self.rounds.min(MOST_BUILDS)
        } else {
            self.rounds
        };
        Arena::race(arenas, workload, rounds)
    }
}
