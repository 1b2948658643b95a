//! The table of the node API's features.

use anyhow::Result;

use super::{Plan, Ratio, Time, row};
use crate::features::Row;
use crate::{Feature, Shape};

/// Prints what each of `features` costs, mostly over the same work without it.
pub fn features(plan: &Plan, features: &[Feature]) -> Result<()> {
    row(
        &"scene",
        &"feature",
        &[&"time", &"a node", &"base", &"ratio", &tail("base is")],
    );
    for feature in features {
        feature.measure(plan, print)?;
        println!();
    }
    Ok(())
}

fn print(shape: Shape, measured: Row) {
    let Row { time, base, .. } = measured;
    let each = |nodes| match time.as_secs_f64() * 1e9 / nodes as f64 {
        nanos if nanos >= 100.0 => format!("{nanos:.0} ns"),
        nanos => format!("{nanos:.3} ns"),
    };
    let ratio = base.map(|(_, base)| Ratio::of(time, base).0);
    let cells = [
        measured.nodes.map(each),
        base.map(|(_, base)| Time(base).to_string()),
        ratio.map(fraction),
        base.map(|(name, _)| tail(name)),
    ];
    let [each, base, ratio, tail] = cells.map(Option::unwrap_or_default);
    row(
        &shape,
        &measured.label,
        &[&Time(time), &each, &base, &ratio, &tail],
    );
    if let Some(peaks) = measured.heap {
        let ratio = peaks[0] as f64 / peaks[1] as f64;
        let [own, base] = peaks.map(|bytes| format!("{:.1} MB", bytes as f64 / 1e6));
        row(&"", &"  peak heap", &[&own, &"", &base, &fraction(ratio)]);
    }
    if let Some(note) = measured.note {
        row(&"", &format!("  {note}"), &[]);
    }
}

/// A last cell, which hangs to the right.
fn tail(words: &str) -> String {
    format!("   {words:<15}")
}

/// Two decimals would show a small ratio as zero.
fn fraction(ratio: f64) -> String {
    if ratio < 0.1 {
        format!("1/{:.0}", ratio.recip())
    } else {
        Ratio(ratio).to_string()
    }
}
