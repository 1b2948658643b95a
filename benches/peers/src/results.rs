//! Races the three contenders, and merges the runs of Bevy's two passes.

use std::time::Duration;

use anyhow::{Context, Result};
use pleach_benches::report::Plan;
use pleach_benches::{Arena, Baseline, Model, Shape, Workload, enter};
use serde::{Deserialize, Serialize};

use crate::Bevy;

/// The figures of every scene.
#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub(crate) scenes: Vec<SceneResults>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SceneResults {
    #[serde(with = "by_name")]
    pub(crate) shape: Shape,
    pub(crate) rows: Vec<Row>,
    pub(crate) bytes_a_node: Cell<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    #[serde(with = "by_name")]
    pub(crate) workload: Workload,
    pub(crate) times: Cell<Duration>,
}

/// A figure for each contender, all from one interleaved run. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cell<T> {
    pub(crate) pleach: T,
    pub(crate) baseline: T,
    pub(crate) bevy: T,
    /// Whether that run had `bevy_transform/multi_threaded`.
    pub(crate) multi_threaded: bool,
}

impl<T: Copy + PartialOrd> Cell<T> {
    /// From figures in the order of the arena's entrants.
    fn new(figures: &[T]) -> Self {
        Self {
            pleach: figures[0],
            baseline: figures[1],
            bevy: figures[2],
            multi_threaded: cfg!(feature = "multi-threaded"),
        }
    }

    fn keep_better_for_bevy(&mut self, other: Self) {
        if other.bevy < self.bevy {
            *self = other;
        }
    }
}

impl Results {
    /// Runs the plan with the pass that this build of Bevy has. A wrong result is an error.
    pub fn measure(plan: &Plan, threads: usize, aged: bool) -> Result<Self> {
        let scene = |&shape: &Shape| {
            let entrants = vec![
                plan.pleach(),
                enter(Baseline::default()),
                enter(Bevy::new(threads)),
            ];
            let arena = Arena::new(Model::new(shape, plan.nodes), entrants);
            let mut arenas = [if aged { arena.aged() } else { arena }];
            let mut rows = Vec::new();
            for &workload in &plan.workloads {
                eprintln!("  {shape} {workload}");
                let times = Cell::new(&plan.race(&mut arenas, workload).context(shape)?);
                rows.push(Row { workload, times });
            }
            let [arena] = arenas;
            let bytes_a_node = Cell::new(&arena.bytes_a_node());
            Ok(SceneResults {
                shape,
                rows,
                bytes_a_node,
            })
        };
        let scenes = plan.shapes.iter().map(scene).collect::<Result<_>>()?;
        Ok(Self { scenes })
    }

    /// Takes each whole cell from whichever of two runs of one plan Bevy did better in.
    pub fn best_for_bevy(mut self, other: Self) -> Self {
        for (scene, other) in self.scenes.iter_mut().zip(other.scenes) {
            scene.bytes_a_node.keep_better_for_bevy(other.bytes_a_node);
            for (row, other) in scene.rows.iter_mut().zip(other.rows) {
                row.times.keep_better_for_bevy(other.times);
            }
        }
        self
    }
}

impl SceneResults {
    pub(crate) fn times(&self, workload: Workload) -> Option<Cell<Duration>> {
        let row = self.rows.iter().find(|row| row.workload == workload)?;
        Some(row.times)
    }
}

/// Writes scenes and workloads as the command line names them.
mod by_name {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(
        value: &impl std::fmt::Display,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub(super) fn deserialize<'de, T: clap::ValueEnum, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        T::from_str(&String::deserialize(deserializer)?, false).map_err(Error::custom)
    }
}

#[cfg(test)]
impl Results {
    /// One scene, with the milliseconds of pleach, the baseline and Bevy for each workload.
    pub(crate) fn invented(shape: Shape, rows: &[(Workload, [u64; 3])]) -> Self {
        let row = |&(workload, millis): &(_, [u64; 3])| Row {
            workload,
            times: Cell::new(&millis.map(Duration::from_millis)),
        };
        let scene = SceneResults {
            shape,
            rows: rows.iter().map(row).collect(),
            bytes_a_node: Cell::new(&[200.0, 225.0, 350.0]),
        };
        Self {
            scenes: vec![scene],
        }
    }
}

/// Whether Bevy's time is mostly that of searching and shifting one huge list of children, which
/// says little about its speed at large.
pub(crate) fn is_bevys_worst_case(workload: Workload, shape: Shape) -> bool {
    shape == Shape::Flat && workload.edits_tree()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cell_comes_whole_from_the_run_that_suited_bevy() {
        let run = |leaf, cull| {
            let rows = [(Workload::Leaf, leaf), (Workload::Cull, cull)];
            Results::invented(Shape::Rigs, &rows)
        };
        let sent = serde_json::to_string(&run([1, 2, 9], [7, 8, 3])).unwrap();
        let merged = run([4, 5, 6], [1, 1, 4]).best_for_bevy(serde_json::from_str(&sent).unwrap());
        let right = run([4, 5, 6], [7, 8, 3]);
        assert_eq!(format!("{merged:?}"), format!("{right:?}"));
    }
}
