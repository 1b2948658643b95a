//! Runs this program under callgrind, and reads what it counted.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pleach_benches::{MEASURED_FUNCTION, Shape, Stretch};

use crate::figures::Figure;

const SET_UP: &str = "set-up";

/// Callgrind writes a numbered file of its counts, and zeroes them, each time this returns. The
/// line of the same number says what they are.
#[inline(never)]
pub(crate) fn stretch_ended(stretch: Stretch<'_>) {
    match stretch {
        Stretch::SetUp => println!("{SET_UP}"),
        Stretch::Figure { name, steps } => println!("{name} {steps}"),
    }
}

/// The instructions a step of each figure that `command` plays on one scene.
pub(crate) fn count(command: &str, shape: Shape, scratch: &Path) -> Result<Vec<Figure>> {
    let dump = scratch.join(format!("{shape}-{command}.callgrind"));
    let mut dump_option = OsString::from("--callgrind-out-file=");
    dump_option.push(&dump);
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--collect-atstart=no"])
        .arg(format!("--toggle-collect={MEASURED_FUNCTION}"))
        .arg(concat!("--dump-after=", module_path!(), "::stretch_ended"))
        .arg(dump_option)
        .arg(env::current_exe()?)
        .args([command, &shape.to_string()])
        .output()
        .context("cannot start valgrind")?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "callgrind ended with {} on {shape}:\n{log}",
        output.status
    );
    let read = |number| fs::read_to_string(dump.with_extension(format!("callgrind.{number}"))).ok();
    figures(shape, &String::from_utf8(output.stdout)?, read)
}

/// Pairs the lines of [`stretch_ended`] with the files that `read` gives by number.
fn figures(
    shape: Shape,
    stretches: &str,
    read: impl Fn(usize) -> Option<String>,
) -> Result<Vec<Figure>> {
    let figure = |(line, number): (&str, usize)| {
        let (name, steps) = line
            .split_once(' ')
            .with_context(|| format!("{line:?} is not a name and a number of steps"))?;
        let name = format!("{shape}/{name}");
        let instructions = read(number).as_deref().and_then(total).with_context(|| {
            format!("callgrind counted nothing for {name}; is the binary stripped of symbols?")
        })?;
        let value = instructions as f64 / steps.parse::<f64>()?;
        Ok(Figure { name, value })
    };
    let numbered = stretches.lines().zip(1..);
    numbered
        .filter(|&(line, _)| line != SET_UP)
        .map(figure)
        .collect()
}

/// The instructions in one of callgrind's files, unless there are none.
fn total(dump: &str) -> Option<u64> {
    let total = dump.lines().find_map(|line| line.strip_prefix("totals:"))?;
    total.trim().parse().ok().filter(|&total| total > 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::figures::Figures;

    #[test]
    fn a_dump_gives_its_total_unless_nothing_was_counted() {
        assert_eq!(
            total("events: Ir\nfn=(1) main\n0 12\n\ntotals: 4321\n"),
            Some(4321)
        );
        assert_eq!(total("events: Ir\ntotals: 0\n"), None);
        assert_eq!(total("events: Ir\n"), None);
    }

    #[test]
    fn a_figure_is_its_own_dump_over_its_steps() {
        let read = |number| Some(format!("totals: {number}00"));
        let found = figures(Shape::Flat, "set-up\npick 4\nset-up\nload 1\n", read).unwrap();
        assert_eq!(Figures(found).to_string(), "flat/pick 50\nflat/load 400\n");
    }

    #[test]
    fn a_figure_without_a_dump_is_an_error() {
        let error = figures(Shape::Flat, "pick 4\n", |_| None).unwrap_err();
        assert!(error.to_string().contains("nothing for flat/pick"));
    }
}
