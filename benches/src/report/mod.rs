//! The tables that `compare` prints. Rows appear as they are measured.

mod chart;
pub mod drawing;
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
use crate::{Arena, Entrant, Model};

/// Prints how many times as fast as a peer pleach is.
pub fn against(plan: &Plan, peer: impl Fn() -> Entrant) -> Result<()> {
    row(
        &"scene",
        &"workload",
        &[&format!("{:?}", peer()), &"pleach", &"speed-up"],
    );
    for &shape in &plan.shapes {
        let mut arenas = [Arena::new(
            Model::new(shape, plan.nodes),
            vec![peer(), plan.pleach()],
        )];
        for &workload in &plan.workloads {
            let times = plan.race(&mut arenas, workload)?;
            let ratio = Ratio::of(times[0], times[1]);
            row(
                &shape,
                &workload,
                &[&Time(times[0]), &Time(times[1]), &ratio],
            );
        }
        let [arena] = arenas;
        let bytes = arena.bytes_a_node();
        row(
            &shape,
            &"bytes a node",
            &[&format!("{:.1}", bytes[0]), &format!("{:.1}", bytes[1])],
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
        &[&"fresh", &"rebuilt", &"aged", &"/ rebuilt", &"/ fresh"],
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
            let storage = Ratio::of(aged.0, rebuilt.0);
            row(
                &shape,
                &workload,
                &[&fresh, &rebuilt, &aged, &storage, &ratio],
            );
        }
        let bytes = arenas.map(|arena| arena.bytes_a_node()[0]);
        let [fresh, rebuilt, aged] = bytes.map(|bytes| format!("{bytes:.1}"));
        row(&shape, &"bytes a node", &[&fresh, &rebuilt, &aged]);
        println!();
    }
    Ok(())
}

/// Prints how many times as long pleach takes on scenes of ten times the nodes.
pub fn scaling(plan: &Plan) -> Result<()> {
    let sizes = [plan.nodes, 10 * plan.nodes];
    row(&"scene", &"workload", &[&sizes[0], &sizes[1], &"growth"]);
    for &shape in &plan.shapes {
        let mut arenas = sizes.map(|nodes| plan.solo(Model::new(shape, nodes)));
        for &workload in &plan.workloads {
            let times = plan.race(&mut arenas, workload)?;
            growth_row(&shape, &workload, [times[0], times[1]]);
        }
        println!();
    }
    Ok(())
}

fn growth_row(scene: &dyn fmt::Display, label: &dyn fmt::Display, [small, large]: [Duration; 2]) {
    let ratio = Ratio::of(large, small);
    row(scene, label, &[&Time(small), &Time(large), &ratio]);
}

fn row(scene: &dyn fmt::Display, label: &dyn fmt::Display, cells: &[&dyn fmt::Display]) {
    let mut line = format!("{scene:<8}{label:<22}");
    for cell in cells {
        line += &format!("{:>11}", cell.to_string());
    }
    println!("{}", line.trim_end());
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
