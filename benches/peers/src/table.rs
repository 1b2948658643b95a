//! The results as Markdown.

use std::fmt;

use pleach_benches::Workload;
use pleach_benches::report::{Ratio, Time};

use crate::bandwidth::{ALL_MOVED, per_second};
use crate::results::{Row, SceneResults, is_bevys_worst_case};
use crate::{Bandwidth, Results};

/// Prints a table for each scene, and then the all-moved update beside the machine's bandwidth.
#[derive(Debug)]
pub struct Table<'a> {
    /// The figures.
    pub results: &'a Results,
    /// The machine's limit.
    pub bandwidth: Bandwidth,
    /// Nodes in a scene.
    pub nodes: usize,
    /// Whether the scenes were aged.
    pub aged: bool,
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for scene in &self.results.scenes {
            self.scene(f, scene)?;
        }
        self.limit(f)
    }
}

impl Table<'_> {
    fn scene(&self, f: &mut fmt::Formatter<'_>, scene: &SceneResults) -> fmt::Result {
        let shape = scene.shape;
        writeln!(
            f,
            "### `{shape}`{}\n",
            if self.aged { ", aged" } else { "" }
        )?;
        writeln!(
            f,
            "| Workload | pleach | Baseline | Bevy | Over baseline | Over Bevy | Bevy's pass |\n\
             |---|--:|--:|--:|--:|--:|---|"
        )?;
        let worst_case = |row: &Row| is_bevys_worst_case(row.workload, shape);
        for row @ &Row { workload, times } in &scene.rows {
            let over = |peer| speed_up(Ratio::of(peer, times.pleach));
            writeln!(
                f,
                "| `{workload}` | {} | {} | {}{} | {} | {} | {} |",
                Time(times.pleach),
                Time(times.baseline),
                Time(times.bevy),
                if worst_case(row) { " †" } else { "" },
                over(times.baseline),
                over(times.bevy),
                if times.multi_threaded {
                    "parallel"
                } else {
                    "serial"
                },
            )?;
        }
        let bytes = scene.bytes_a_node;
        writeln!(
            f,
            "| Bytes a node | {:.0} | {:.0} | {:.0} | | | |\n",
            bytes.pleach, bytes.baseline, bytes.bevy,
        )?;
        if scene.rows.iter().any(worst_case) {
            writeln!(
                f,
                "† Bevy's worst case: each removal searches and shifts the root's list of children.\n"
            )?;
        }
        Ok(())
    }

    fn limit(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Bandwidth { read, write, mixed } = self.bandwidth;
        let [read, write, limit] = [read, write, mixed].map(rate);
        writeln!(
            f,
            "### Memory bandwidth\n\n\
             The same threads read memory at {read} and write it at {write}. The all-moved update \
             must read {} bytes a node and write {}. In that mix, the limit is {limit}.",
            ALL_MOVED.read, ALL_MOVED.written,
        )?;
        let mut heading =
            "\n| Scene | `all-update` | Traffic | Share of the limit |\n|---|--:|--:|--:|\n";
        for scene in &self.results.scenes {
            if let Some(times) = scene.times(Workload::AllUpdate) {
                let traffic = per_second(self.nodes * ALL_MOVED.total(), times.pleach);
                writeln!(
                    f,
                    "{}| `{}` | {} | {} | {:.0}% |",
                    std::mem::take(&mut heading),
                    scene.shape,
                    Time(times.pleach),
                    rate(traffic),
                    100.0 * traffic / mixed,
                )?;
            }
        }
        Ok(())
    }
}

fn speed_up(ratio: Ratio) -> String {
    match ratio.0 {
        100.0.. => format!("{:.0}x", ratio.0),
        _ => ratio.to_string(),
    }
}

fn rate(bytes_a_second: f64) -> String {
    format!("{:.1} GB/s", bytes_a_second / 1e9)
}

#[cfg(test)]
mod tests {
    use pleach_benches::Shape;

    use super::*;

    #[test]
    fn speed_ups_are_given_and_the_update_is_held_against_the_limit() {
        let rows = [
            (Workload::AllUpdate, [10, 25, 24]),
            (Workload::Reparent, [2, 4, 500]),
        ];
        // The update moves this much in 10 ms.
        let traffic = ALL_MOVED.total() as f64 * 1e8;
        let table = Table {
            results: &Results::invented(Shape::Flat, &rows),
            bandwidth: Bandwidth {
                read: 1e9,
                write: 1e9,
                mixed: 4.0 * traffic,
            },
            nodes: 1_000_000,
            aged: false,
        }
        .to_string();
        for part in [
            "| 10.00 ms | 25.00 ms | 24.00 ms | 2.50x | 2.40x |",
            "| 500.00 ms † | 2.00x | 250x |",
            "| 200 | 225 | 350 |",
            "| 25% |",
        ] {
            assert!(table.contains(part), "no {part} in\n{table}");
        }
    }
}
