//! Times pleach's spatial queries beside obvhs and parry3d, and checks every result.
//!
//! A scene is generated as a [`Model`](scenes::Model). Each [`Side`](sides::Side) holds it in its
//! own way, and a [`Row`] asks all the sides the same questions by turns.

mod scenes;
mod sides;
mod race;
mod table;
mod stage;
mod rows;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use crate::rows::Row;
use crate::scenes::{Building, Layout};
use crate::sides::Setting;
use crate::stage::Stage;

/// Times pleach's spatial queries beside obvhs and parry3d
#[derive(Debug, Parser)]
struct Flags {
    /// Scenes to run, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',')]
    scenes: Vec<Layout>,
    /// Rows to run, separated by commas [default: all]
    #[arg(short = 'w', long, value_delimiter = ',')]
    rows: Vec<Row>,
    /// Peers and their settings, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',')]
    peers: Vec<Setting>,
    /// Compare with pleach's own scan, the index off, in place of the peers
    #[arg(long, conflicts_with = "peers")]
    scan: bool,
    /// Churn each scene first, with the index on
    #[arg(long)]
    aged: bool,
    /// A glTF file to take the place of the generated building
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// The percentage of the objects that move in a step of `upkeep`
    #[arg(long, default_value_t = 1, value_parser = RangedU64ValueParser::<usize>::new().range(1..=100))]
    moved: usize,
    /// Parts in a scene
    #[arg(short, long, default_value_t = 1_000_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1_000..=25_000_000))]
    nodes: usize,
    /// Turns for each side [default: 9, and 3 for `pairs` and `build`]
    #[arg(short, long)]
    rounds: Option<NonZeroUsize>,
    /// Threads in the pool that all sides use
    #[arg(short, long, default_value = "2")]
    threads: NonZeroUsize,
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    if cfg!(debug_assertions) {
        eprintln!("warning: these are the times of a debug build; pass --release to cargo");
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.threads.get());
    pool.build_global()?;
    let building = match &flags.model {
        Some(path) => Building::open(path)?,
        None => Building::generate(),
    };

    println!("threads: {}; times are medians", flags.threads);
    table::print_heading();
    for layout in chosen(&flags.scenes) {
        let mut rows = chosen(&flags.rows);
        rows.retain(|row| row.suits(layout));
        if rows.is_empty() {
            continue;
        }
        let mut stage = Stage::new(layout, &building, &rows, &flags)?;
        for row in rows {
            row.run(&mut stage)?;
        }
    }
    Ok(())
}

/// The values that a flag names, or all if it names none, in the order of their declaration.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    let all = T::value_variants().iter().cloned();
    all.filter(|value| named.is_empty() || named.contains(value))
        .collect()
}

/// The name of a value on the command line.
fn name_of(value: &impl ValueEnum) -> String {
    let value = value.to_possible_value().expect("no value is skipped");
    value.get_name().to_owned()
}
