//! The command line.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use pleach_viewer::{Casting, Culling, Gpu, Renderer, Size, Stage, Viewer, window};

/// Draws a generated city of a million nodes, or a glTF file with its animations.
#[derive(Parser)]
#[command(version, after_help = CONTROLS)]
struct Args {
    /// A .gltf or .glb file [default: the city]
    file: Option<PathBuf>,

    /// Make a crowd of N copies, each at its own phase
    #[arg(long, value_name = "N", requires = "file", value_parser = value_parser!(u32).range(1..))]
    copies: Option<u32>,

    /// Play the file's animation N [default: the first, and in a crowd each in turn]
    #[arg(long, value_name = "N", requires = "file")]
    animation: Option<usize>,

    /// Start this many seconds in
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, value_parser = not_negative, allow_negative_numbers = true)]
    time: f32,

    /// Draw one frame into a PNG file, without a window
    #[arg(long, value_name = "OUT.png")]
    screenshot: Option<PathBuf>,

    /// The size of the window or the picture
    #[arg(long, value_name = "WxH", default_value = "1280x720")]
    size: Size,

    /// Freeze the frustum, and step back to show what it keeps
    #[arg(long)]
    freeze: bool,

    /// Cull nodes that are fewer pixels across than this
    #[arg(long, value_name = "PIXELS", default_value_t = 1.0, value_parser = not_negative, allow_negative_numbers = true)]
    min_size: f32,

    /// Keep each level of detail this many times as far
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = positive, allow_negative_numbers = true)]
    level_bias: f32,
}

const CONTROLS: &str = "Drag to orbit, drag with the right button to pan, scroll to zoom, click to pick.\n\
    F freezes the frustum, C switches culling off and on, N plays the next animation,\n\
    Space pauses, Esc quits.";

/// A file can have a note for each of its nodes.
const MOST_NOTES: usize = 10;

fn not_negative(text: &str) -> Result<f32, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|n| (0.0..f32::INFINITY).contains(n));
    number.ok_or("expected a number that is 0 or more")
}

fn positive(text: &str) -> Result<f32, &'static str> {
    let number = not_negative(text).ok().filter(|&n| n > 0.0);
    number.ok_or("expected a number above 0")
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else {
        return ExitCode::SUCCESS;
    };
    complain(&format!("error: {error:#}"));
    ExitCode::FAILURE
}

fn complain(message: &str) {
    // A message may quote the file, which must not get to control the terminal.
    let message = message.replace(char::is_control, "\u{fffd}");
    let _ = writeln!(io::stderr(), "{message}");
}

fn run(args: &Args) -> Result<()> {
    let Some(out) = &args.screenshot else {
        return window::run(load(args)?);
    };
    let mut viewer = load(args)?;
    let real = |path: &PathBuf| fs::canonicalize(path).ok();
    let mut inputs = args.file.iter().chain(viewer.stage.files()).flat_map(real);
    ensure!(
        inputs.all(|input| Some(input) != real(out)),
        "--screenshot would overwrite the input file, or one that it names"
    );

    let mut renderer = Renderer::offscreen(&Gpu::headless()?)?;
    let picture = viewer.picture(&mut renderer)?;
    picture
        .save(out)
        .with_context(|| format!("cannot write {}", out.display()))?;
    let _ = writeln!(io::stdout(), "{viewer}");
    Ok(())
}

fn load(args: &Args) -> Result<Viewer> {
    let casting = Casting {
        copies: args.copies,
        animation: args.animation,
    };
    let mut stage = match &args.file {
        Some(path) => Stage::open(path, casting).with_context(|| path.display().to_string())?,
        None => Stage::city()?,
    };
    let notes = stage.notes();
    for note in notes.iter().take(MOST_NOTES) {
        complain(&format!("note: {note}"));
    }
    if notes.len() > MOST_NOTES {
        complain(&format!("note: and {} more", notes.len() - MOST_NOTES));
    }
    stage.advance(args.time.into())?;

    let mut viewer = Viewer::new(stage, args.size);
    viewer.min_size = args.min_size;
    viewer.level_bias = args.level_bias;
    if args.freeze {
        viewer.culling = Culling::Frozen(viewer.camera);
        viewer.camera.orbit([-0.15, 0.12]);
        viewer.camera.zoom(-8.0);
    }
    Ok(viewer)
}
