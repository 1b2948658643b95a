//! The table of large edits and streaming.

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::{Plan, growth_row, row};
use crate::edits::{Edit, Extreme, Materials, stream};
use crate::meter::median;

/// Prints the time of edits to a tenth of a scene, and of `frames` frames of streaming, at the
/// plan's size and at a tenth of it.
pub fn edits(plan: &Plan, frames: usize) -> Result<()> {
    let sizes = [plan.nodes / 10, plan.nodes];
    row(&"scene", &"edit", &[&sizes[0], &sizes[1], &"growth"]);
    for extreme in [Extreme::Flat, Extreme::Chain] {
        let materials = sizes.map(|nodes| Materials::new(extreme, nodes, plan.backend));
        for &edit in Edit::value_variants() {
            let mut times = [Vec::new(), Vec::new()];
            for round in 0..plan.rounds {
                for (materials, times) in materials.iter().zip(&mut times) {
                    let time = materials.time(edit, round == 0);
                    times.push(time.with_context(|| format!("after {edit} in {extreme}"))?);
                }
            }
            growth_row(&extreme, &edit, times.map(|mut times| median(&mut times)));
        }

        let streamed =
            |size| stream(size, frames).with_context(|| format!("after streaming in {extreme}"));
        let [small, large] = [streamed(&materials[0])?, streamed(&materials[1])?];
        growth_row(
            &extreme,
            &"stream: median frame",
            [small.median, large.median],
        );
        growth_row(&extreme, &"stream: worst frame", [small.worst, large.worst]);
        for (index, when) in ["start", "peak", "end"].into_iter().enumerate() {
            let [small, large] =
                [&small, &large].map(|run| format!("{:.1} MB", run.bytes[index] as f64 / 1e6));
            row(
                &extreme,
                &format!("stream: heap at {when}"),
                &[&small, &large],
            );
        }
        println!();
    }
    Ok(())
}
