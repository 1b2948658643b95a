//! All pairs of boxes that touch.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, ensure};

use super::{LONG_ROUNDS, Row};
use crate::race::{Race, timed};
use crate::sides::Side;
use crate::stage::{Entrant, Stage};

/// Stands for a set of pairs, whatever their order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Digest {
    count: usize,
    sum_of_hashes: u64,
}

impl Digest {
    fn of(side: &dyn Side, hasher: &RandomState) -> Self {
        let mut digest = Self::default();
        side.visit_pairs(&mut |[a, b]| {
            let hash = hasher.hash_one([a.min(b), a.max(b)]);
            digest.sum_of_hashes = digest.sum_of_hashes.wrapping_add(hash);
            digest.count += 1;
        });
        digest
    }
}

pub(super) fn run(stage: &mut Stage<'_>, row: Row) -> Result<()> {
    let mut entrants = stage.entrants(row);
    if row == Row::PairsCold {
        // Without an index, pleach too starts from the bare boxes.
        entrants[0] = Entrant::Scan;
    }
    let (mut race, hasher, mut first) = (Race::new(entrants.len()), RandomState::new(), None);
    for _ in 0..stage.rounds_or(LONG_ROUNDS) {
        race.round(1, |side, _| {
            let (entrant, name) = (entrants[side], stage.name(entrants[side]));
            let builds = row == Row::PairsCold && matches!(entrant, Entrant::Peer(_));
            let side = stage.side(entrant);
            if builds {
                side.drop_tree();
            }
            let time = timed(|| {
                if builds {
                    side.build_tree();
                }
                side.find_pairs();
            });
            let digest = Digest::of(side, &hasher);
            let own = *first.get_or_insert(digest);
            ensure!(digest == own, "pleach found {own:?}, and {name} {digest:?}");
            Ok(time)
        })?;
    }
    let note = format!("{} pairs", first.unwrap_or_default().count);
    stage.report(row, &entrants, &race.medians(), &note);
    Ok(())
}
