//! The command line.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use pleach_viewer::{Culling, Gpu, Renderer, Size, Stage, Viewer, window};

/// Draws a generated city of a million nodes, or the boxes of a glTF file.
#[derive(Parser)]
#[command(version, after_help = CONTROLS)]
struct Args {
    /// A .gltf or .glb file [default: the city]
    file: Option<PathBuf>,

    /// Draw one frame into a PNG file, without a window
    #[arg(long, value_name = "OUT.png")]
    screenshot: Option<PathBuf>,

    /// The size of the window or the picture
    #[arg(long, value_name = "WxH", default_value = "1280x720")]
    size: Size,

    /// Freeze the frustum, and step back to show what it keeps
    #[arg(long)]
    freeze: bool,

    /// Cull boxes that are fewer pixels across than this
    #[arg(long, value_name = "PIXELS", default_value_t = 1.0, value_parser = pixels, allow_negative_numbers = true)]
    min_size: f32,
}

const CONTROLS: &str = "Drag to orbit, drag with the right button to pan, scroll to zoom, click to pick.\n\
    F freezes the frustum, C switches culling off and on, Space stops the cars, Esc quits.";

fn pixels(text: &str) -> Result<f32, &'static str> {
    let pixels = text
        .parse()
        .ok()
        .filter(|n| (0.0..f32::INFINITY).contains(n));
    pixels.ok_or("expected a number that is 0 or more")
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else {
        return ExitCode::SUCCESS;
    };
    // A message may quote the file, which must not get to control the terminal.
    let message = format!("{error:#}").replace(char::is_control, "\u{fffd}");
    let _ = writeln!(io::stderr(), "error: {message}");
    ExitCode::FAILURE
}

fn run(args: &Args) -> Result<()> {
    let Some(out) = &args.screenshot else {
        return window::run(load(args)?);
    };
    let real = |path: &Path| fs::canonicalize(path).ok();
    let input = args.file.as_deref().and_then(real);
    ensure!(
        input.is_none() || input != real(out),
        "--screenshot would overwrite the input file"
    );

    let mut renderer = Renderer::offscreen(&Gpu::headless()?)?;
    let mut viewer = load(args)?;
    let picture = viewer.picture(&mut renderer)?;
    picture
        .save(out)
        .with_context(|| format!("cannot write {}", out.display()))?;
    let _ = writeln!(io::stdout(), "{viewer}");
    Ok(())
}

fn load(args: &Args) -> Result<Viewer> {
    let stage = match &args.file {
        Some(path) => Stage::open(path).with_context(|| path.display().to_string())?,
        None => Stage::city()?,
    };
    let mut viewer = Viewer::new(stage, args.size);
    viewer.min_size = args.min_size;
    if args.freeze {
        viewer.culling = Culling::Frozen(viewer.camera);
        viewer.camera.orbit([-0.15, 0.12]);
        viewer.camera.zoom(-8.0);
    }
    Ok(viewer)
}
