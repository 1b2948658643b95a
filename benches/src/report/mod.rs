//! The tables that `compare` prints. Rows appear as they are measured.

mod edits;
mod features;
mod flags;
mod game;

use std::fmt;
use std::time::Duration;

use anyhow::Result;

pub use edits::edits;
pub use features::features;
pub use flags::Flags;
pub use game::game;

pub use crate::game::FRAMES_A_ROUND;
pub use crate::plan::Plan;
use crate::{Arena, Entrant, Model, Shape, Workload};

/// The most heap that pleach may take for a node.
pub const MOST_BYTES_A_NODE: f64 = 192.0;
const MOST_AGEING: f64 = 1.5;

/// Prints how many times as fast as a peer pleach is, beside how many times it `must` be.
pub fn against(
    plan: &Plan,
    peer: impl Fn() -> Entrant,
    must: impl Fn(Workload, Shape) -> Option<f64>,
) -> Result<()> {
    row(
        &"scene",
        &"workload",
        &[&format!("{:?}", peer()), &"pleach", &"speed-up", &"must"],
    );
    for &shape in &plan.shapes {
        let mut arenas = [Arena::new(
            Model::new(shape, plan.nodes),
            vec![peer(), plan.pleach()],
        )];
        for &workload in &plan.workloads {
            let times = plan.race(&mut arenas, workload)?;
            let ratio = Ratio::of(times[0], times[1]);
            let verdict = must(workload, shape).map(|least| Verdict::AtLeast(least, ratio.0));
            row(
                &shape,
                &workload,
                &[&Time(times[0]), &Time(times[1]), &ratio, &or_blank(verdict)],
            );
        }
        let [arena] = arenas;
        let bytes = arena.bytes_a_node();
        let verdict = Verdict::AtMost(MOST_BYTES_A_NODE, bytes[1]);
        row(
            &shape,
            &"bytes a node",
            &[
                &format!("{:.1}", bytes[0]),
                &format!("{:.1}", bytes[1]),
                &"",
                &verdict,
            ],
        );
        println!();
    }
    Ok(())
}

/// Prints how many times as long pleach takes on aged scenes as on fresh ones.
///
/// Ageing changes the tree as well as the storage. The aged tree, built anew, tells the two apart.
pub fn aged(plan: &Plan) -> Result<()> {
    row(
        &"scene",
        &"workload",
        &[
            &"fresh",
            &"rebuilt",
            &"aged",
            &"/ rebuilt",
            &"/ fresh",
            &"must",
        ],
    );
    for &shape in &plan.shapes {
        let model = Model::new(shape, plan.nodes);
        let aged = plan.solo(model.clone()).aged();
        let mut arenas = [plan.solo(model), plan.solo(aged.model().sorted()), aged];
        for &workload in plan
            .workloads
            .iter()
            .filter(|workload| !workload.is_build())
        {
            let times = plan.race(&mut arenas, workload)?;
            let [fresh, rebuilt, aged] = [0, 1, 2].map(|arena| Time(times[arena]));
            let ratio = Ratio::of(aged.0, fresh.0);
            // An idle update is quicker than the clock.
            let verdict =
                (workload != Workload::Idle).then_some(Verdict::AtMost(MOST_AGEING, ratio.0));
            let storage = Ratio::of(aged.0, rebuilt.0);
            row(
                &shape,
                &workload,
                &[
                    &fresh,
                    &rebuilt,
                    &aged,
                    &storage,
                    &ratio,
                    &or_blank(verdict),
                ],
            );
        }
        let bytes = arenas.map(|arena| arena.bytes_a_node()[0]);
        let [fresh, rebuilt, aged] = bytes.map(|bytes| format!("{bytes:.1}"));
        let verdict = Verdict::AtMost(MOST_BYTES_A_NODE, bytes[2]);
        row(
            &shape,
            &"bytes a node",
            &[&fresh, &rebuilt, &aged, &"", &"", &verdict],
        );
        println!();
    }
    Ok(())
}

/// Prints how many times as long pleach takes on scenes of ten times the nodes.
pub fn scaling(plan: &Plan) -> Result<()> {
    let sizes = [plan.nodes, 10 * plan.nodes];
    row(
        &"scene",
        &"workload",
        &[&sizes[0], &sizes[1], &"growth", &"must"],
    );
    for &shape in &plan.shapes {
        let mut arenas = sizes.map(|nodes| plan.solo(Model::new(shape, nodes)));
        for &workload in &plan.workloads {
            let times = plan.race(&mut arenas, workload)?;
            growth_row(
                &shape,
                &workload,
                [times[0], times[1]],
                workload.most_growth(),
            );
        }
        println!();
    }
    Ok(())
}

fn growth_row(
    scene: &dyn fmt::Display,
    label: &dyn fmt::Display,
    [small, large]: [Duration; 2],
    most: Option<f64>,
) {
    let ratio = Ratio::of(large, small);
    let verdict = most.map(|most| Verdict::AtMost(most, ratio.0));
    row(
        scene,
        label,
        &[&Time(small), &Time(large), &ratio, &or_blank(verdict)],
    );
}

/// The last cell is the verdict, which hangs to the right.
fn row(scene: &dyn fmt::Display, label: &dyn fmt::Display, cells: &[&dyn fmt::Display]) {
    let mut line = format!("{scene:<8}{label:<22}");
    for (index, cell) in cells.iter().enumerate() {
        let cell = cell.to_string();
        line += &if index + 1 < cells.len() {
            format!("{cell:>11}")
        } else {
            format!("   {cell}")
        };
    }
    println!("{}", line.trim_end());
}

fn or_blank(verdict: Option<Verdict>) -> String {
    verdict
        .map(|verdict| verdict.to_string())
        .unwrap_or_default()
}

/// Prints in milliseconds or microseconds.
#[derive(Debug)]
pub struct Time(pub Duration);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs_f64() * 1e3 {
            millis if millis >= 0.1 => write!(f, "{millis:.2} ms"),
            millis => write!(f, "{:.2} us", millis * 1e3),
        }
    }
}

/// One time over another.
#[derive(Debug)]
pub struct Ratio(pub f64);

impl Ratio {
    /// How many times as long as `unit` the `time` is.
    pub fn of(time: Duration, unit: Duration) -> Self {
        Self(time.div_duration_f64(unit))
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}x", self.0)
    }
}

/// A limit, then the figure held against it.
enum Verdict {
    AtLeast(f64, f64),
    AtMost(f64, f64),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, limit, met) = match *self {
            Self::AtLeast(limit, figure) => (">=", limit, figure >= limit),
            Self::AtMost(limit, figure) => ("<=", limit, figure <= limit),
        };
        write!(f, "{sign} {limit:<4} {}", if met { "ok" } else { "MISSED" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_says_whether_the_limit_is_met() {
        assert_eq!(Verdict::AtLeast(2.5, 2.5).to_string(), ">= 2.5  ok");
        assert_eq!(Verdict::AtLeast(2.5, 2.4).to_string(), ">= 2.5  MISSED");
        assert_eq!(Verdict::AtMost(192.0, 157.0).to_string(), "<= 192  ok");
        assert_eq!(Verdict::AtMost(192.0, 193.0).to_string(), "<= 192  MISSED");
    }
}
