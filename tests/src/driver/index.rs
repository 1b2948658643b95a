//! Puts the spatial index through its states. It changes no result, so the model knows nothing of it.

use pleach::{Aabb, Filter, Indexing};

use super::subject::Subject;
use crate::input::Checks;

/// In a program that switches, the mode changes once in this many operations.
const SWITCH_INTERVAL: usize = 7;
/// How many searches make a burst, which is to pay for a build.
const BURST: usize = 48;

impl Subject {
    /// Gives a program without a fixed mode its next one.
    pub(super) fn switch_indexing(&mut self) {
        if self.indexing.is_none() && self.check_count.is_multiple_of(SWITCH_INTERVAL) {
            let modes = [Indexing::Always, Indexing::Automatic, Indexing::Never];
            self.scene
                .set_indexing(modes[self.check_count / SWITCH_INTERVAL % modes.len()]);
        }
    }

    /// Checks and counts what an update has done with the index. `was_indexed` is from before it.
    pub(super) fn check_indexing(&mut self, was_indexed: bool) {
        let (is_indexed, reach) = (self.scene.is_indexed(), &mut self.reach.index);
        reach.followed += usize::from(was_indexed && is_indexed);
        match self.scene.indexing() {
            Indexing::Always => assert_eq!(is_indexed, self.scene.tracks_bounds()),
            Indexing::Never => assert!(!is_indexed),
            _ => {
                reach.built_by_use += usize::from(is_indexed && !was_indexed);
                reach.dropped_by_use += usize::from(was_indexed && !is_indexed);
                if !is_indexed && self.checks == Checks::All {
                    self.search_in_vain();
                }
            }
        }
    }

    /// Searches that find little, and so waste most of a scan.
    fn search_in_vain(&self) {
        let (frame, mut found) = (self.scene.frame().unwrap(), Vec::new());
        let boxes = self
            .order
            .iter()
            .filter_map(|&node| frame.own_world_bounds(node).unwrap());
        for bounds in boxes.cycle().take(BURST) {
            let corner = Aabb::new(bounds.max, bounds.max);
            frame.query_box(
                &corner,
                &Filter::new().colliding_with(Default::default()),
                &mut found,
            );
        }
    }
}
