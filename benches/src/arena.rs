//! Keeps contenders in step with one model, and times them by turns.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::check::Reference;
use crate::meter::{self, timed, untimed};
use crate::{Entrant, Model, Random, Step, Workload};

/// Steps of tree edits after which a fresh scene is rebuilt, lest it age or fill with tombstones.
const FRESH_STEPS: usize = 40;

/// The share of a scene that a camera may see and still be said to see a tenth.
const A_TENTH: RangeInclusive<f64> = 0.07..=0.14;

/// Below this many nodes, one object can be a large part of that share.
const FEW_NODES: usize = 10_000;

/// One scene, held by one or more contenders.
#[derive(Debug)]
pub struct Arena {
    model: Model,
    /// What to go back to after tree edits. An aged scene just ages further.
    fresh: Option<Model>,
    entrants: Vec<Entrant>,
    workload: Workload,
    random: Random,
    /// Steps of tree edits since the last build.
    wear: usize,
}

impl Arena {
    /// Builds the model's scene in each entrant.
    pub fn new(model: Model, entrants: Vec<Entrant>) -> Self {
        let mut arena = Self {
            fresh: Some(model.clone()),
            model,
            entrants,
            workload: Workload::Idle,
            random: crate::seeded(""),
            wear: 0,
        };
        arena.build();
        arena
    }

    /// Relocates as many random leaves as there are nodes. Builds cannot be measured after this.
    pub fn aged(mut self) -> Self {
        self.fresh = None;
        self.model.age(|step| {
            for Entrant(player) in &mut self.entrants {
                player.play(step, &[], untimed);
            }
        });
        self
    }

    /// The scene as it now is.
    pub fn model(&self) -> &Model {
        &self.model
    }

    fn build(&mut self) {
        self.wear = 0;
        for Entrant(player) in &mut self.entrants {
            player.configure(Workload::Build, 0);
            player.play(&Step::Build, self.model.nodes(), untimed);
            player.drop_retired();
        }
    }

    fn refresh(&mut self) {
        if let Some(fresh) = &self.fresh {
            self.model.clone_from(fresh);
            self.build();
        }
    }

    /// Turns to `workload`, on a scene without the tree edits of the one before.
    pub fn begin(&mut self, workload: Workload) {
        assert!(
            self.fresh.is_some() || !workload.is_build(),
            "an aged scene cannot be built"
        );
        if self.wear > 0 {
            self.refresh();
        }
        if !workload.is_build() {
            self.entrants
                .iter_mut()
                .for_each(|entrant| entrant.0.drop_retired());
        }
        self.workload = workload;
        self.random = crate::seeded(&workload.to_string());
    }

    /// Plays the same `count` new steps on each entrant, and returns each one's times.
    ///
    /// `turn` goes round the entrants' settings, and decides who starts.
    pub fn play(&mut self, count: usize, turn: usize) -> Vec<Vec<Duration>> {
        if self.wear >= FRESH_STEPS {
            self.refresh();
        }
        if self.workload.edits_tree() {
            self.wear += count;
        }
        let steps: Vec<Step> = (0..count)
            .map(|_| self.model.step(self.workload, &mut self.random))
            .collect();
        let mut times = vec![Vec::new(); self.entrants.len()];
        for index in rotated(times.len(), turn) {
            let Entrant(player) = &mut self.entrants[index];
            player.configure(self.workload, turn);
            let play = |step| player.play(step, self.model.nodes(), timed);
            times[index] = steps.iter().map(play).collect();
        }
        times
    }

    /// Checks every entrant's matrices, bounds and visible set against an f64 walk.
    pub fn check(&mut self) -> Result<()> {
        let reference = Reference::new(self.model.nodes(), self.model.camera(&mut self.random));
        if self.workload.is_cull() {
            let share = reference.share_seen();
            ensure!(
                A_TENTH.contains(&share) || self.model.nodes().len() < FEW_NODES,
                "the camera sees {share:.3} of the scene, not a tenth"
            );
        }
        for Entrant(player) in &mut self.entrants {
            player
                .check(&reference)
                .with_context(|| format!("after {}", self.workload))?;
        }
        Ok(())
    }

    /// Each entrant's heap bytes a node, as the allocator counts them, before any tree edits but
    /// those of ageing. No other thread may be allocating.
    pub fn bytes_a_node(mut self) -> Vec<f64> {
        if self.wear > 0 || self.workload.is_build() {
            self.refresh();
        }
        let nodes = self.model.nodes().len() as f64;
        self.entrants
            .iter_mut()
            .map(|entrant| entrant.0.release() as f64 / nodes)
            .collect()
    }

    /// Runs `workload` in all arenas by turns, and checks them. Returns the median time of every
    /// entrant, arena by arena, each in its best setting.
    pub fn race(arenas: &mut [Self], workload: Workload, rounds: usize) -> Result<Vec<Duration>> {
        let entrants = arenas.iter().flat_map(|arena| &arena.entrants);
        let settings: Vec<usize> = entrants
            .map(|entrant| entrant.0.settings(workload))
            .collect();
        let turns = rounds * settings.iter().max().unwrap_or(&0);

        for arena in &mut *arenas {
            arena.begin(workload);
        }
        // By turn, then by entrant.
        let mut laps = Vec::new();
        for turn in 0..turns {
            let mut lap = vec![Vec::new(); arenas.len()];
            for index in rotated(arenas.len(), turn) {
                lap[index] = arenas[index].play(workload.burst(), turn);
            }
            laps.push(lap.concat());
        }
        arenas.iter_mut().try_for_each(Self::check)?;
        Ok(settings
            .iter()
            .enumerate()
            .map(|(entrant, &count)| best_median(&laps, entrant, count))
            .collect())
    }
}

/// The numbers below `count`, starting from a different one on each turn.
pub(crate) fn rotated(count: usize, turn: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| (index + turn) % count)
}

fn best_median(laps: &[Vec<Vec<Duration>>], entrant: usize, settings: usize) -> Duration {
    let median = |setting| {
        let laps = laps.iter().skip(setting).step_by(settings);
        meter::median(
            &mut laps
                .flat_map(|lap| &lap[entrant])
                .copied()
                .collect::<Vec<_>>(),
        )
    };
    (0..settings)
        .map(median)
        .min()
        .expect("every contender has a setting")
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::{Baseline, Pleach, Shape, enter};

    fn arena(shape: Shape) -> Arena {
        Arena::new(
            Model::new(shape, 10_000),
            vec![enter(Pleach::default()), enter(Baseline::default())],
        )
    }

    #[test]
    fn both_contenders_match_the_walk_after_every_workload() {
        for &shape in Shape::value_variants() {
            let mut arenas = [arena(shape)];
            for &workload in Workload::value_variants() {
                Arena::race(&mut arenas, workload, 1)
                    .context(shape)
                    .unwrap();
            }
        }
    }

    #[test]
    fn ageing_moves_leaves_and_keeps_the_size_and_the_view() {
        for &shape in Shape::value_variants() {
            let mut arenas = [arena(shape).aged()];
            let (aged, fresh) = (arenas[0].model().nodes(), shape.generate(10_000));
            let moved = aged
                .iter()
                .zip(&fresh)
                .filter(|(aged, fresh)| aged.parent != fresh.parent);
            assert!(moved.count() > 1000, "{shape}");
            assert_eq!(aged.len(), fresh.len());
            for workload in [Workload::Cull, Workload::AllUpdate, Workload::Respawn] {
                Arena::race(&mut arenas, workload, 1)
                    .context(shape)
                    .unwrap();
            }
        }
    }

    #[test]
    fn a_contender_that_misses_a_step_fails_the_check() {
        use Workload::*;
        for workload in [AllUpdate, AllEdit, Percent, Leaf, Reparent, Respawn] {
            let mut arena = arena(Shape::Props);
            arena.model.step(workload, &mut arena.random);
            let message = format!("{:#}", arena.check().unwrap_err());
            assert!(
                message.contains("pleach disagrees"),
                "{workload}: {message}"
            );
        }
    }

    #[test]
    fn a_fresh_scene_is_rebuilt_after_many_edits_and_between_workloads() {
        let mut arena = arena(Shape::Flat);
        let fresh = arena.model.nodes().to_vec();
        arena.begin(Workload::Reparent);
        arena.play(FRESH_STEPS, 0);
        arena.play(1, 0);
        let changed = arena
            .model
            .nodes()
            .iter()
            .zip(&fresh)
            .filter(|(now, then)| now != then);
        assert!((1..=1000).contains(&changed.count()));
        arena.check().unwrap();
        arena.begin(Workload::Idle);
        assert!(arena.model.nodes() == fresh);
    }

    #[test]
    fn the_setting_with_the_best_median_counts() {
        let laps = [[1, 9, 9], [5, 5, 6], [1, 9, 9], [4, 5, 99]];
        let laps = laps.map(|lap| vec![lap.map(Duration::from_secs).to_vec()]);
        assert_eq!(best_median(&laps, 0, 2), Duration::from_secs(5));
        assert_eq!(best_median(&laps, 0, 1), Duration::from_secs(6));
    }
}
