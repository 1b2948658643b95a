//! The results as Markdown.

use std::fmt;

use pleach_benches::Workload;
use pleach_benches::report::{MOST_BYTES_A_NODE, Ratio, Time};

use crate::bandwidth::{ALL_MOVED, per_second};
use crate::results::{Row, SceneResults};
use crate::targets::{is_bevys_worst_case, must_over_bevy};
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
    /// Aged scenes have no targets over the peers.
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
            "| Workload | pleach | Baseline | Bevy | Over baseline | Must | Over Bevy | Must | Bevy's pass |\n\
             |---|--:|--:|--:|--:|--:|--:|--:|---|"
        )?;
        let worst_case = |row: &Row| is_bevys_worst_case(row.workload, shape);
        for row @ &Row { workload, times } in &scene.rows {
            let over = |peer, must: Option<f64>| {
                speed_up(Ratio::of(peer, times.pleach), must.filter(|_| !self.aged))
            };
            writeln!(
                f,
                "| `{workload}` | {} | {} | {}{} | {} | {} | {} |",
                Time(times.pleach),
                Time(times.baseline),
                Time(times.bevy),
                if worst_case(row) { " †" } else { "" },
                over(
                    times.baseline,
                    workload.must_over_baseline(shape, self.nodes)
                ),
                over(times.bevy, must_over_bevy(workload, shape)),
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
            "| Bytes a node, at most {MOST_BYTES_A_NODE} | {} | {:.0} | {:.0} | | | | | |\n",
            marked(
                format!("{:.0}", bytes.pleach),
                bytes.pleach <= MOST_BYTES_A_NODE
            ),
            bytes.baseline,
            bytes.bevy,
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

/// Two columns: the ratio and its target.
fn speed_up(ratio: Ratio, must: Option<f64>) -> String {
    let figure = match ratio.0 {
        100.0.. => format!("{:.0}x", ratio.0),
        _ => ratio.to_string(),
    };
    match must {
        Some(must) => format!("{} | {must}x", marked(figure, ratio.0 >= must)),
        None => format!("{figure} |"),
    }
}

fn marked(figure: String, met: bool) -> String {
    if met {
        figure
    } else {
        format!("**{figure}, missed**")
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
    fn misses_are_marked_and_the_update_is_held_against_the_limit() {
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
            "| 10.00 ms | 25.00 ms | 24.00 ms | 2.50x | 2.5x | **2.40x, missed** | 2.5x |",
            "| 500.00 ms † | **2.00x, missed** | 3x | 250x | 5x |",
            "| **200, missed** | 225 | 350 |",
            "| 25% |",
        ] {
            assert!(table.contains(part), "no {part} in\n{table}");
        }
    }
}
