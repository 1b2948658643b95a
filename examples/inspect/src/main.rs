//! Runs pleach on a glTF file or a generated city.

mod args;
mod camera;
mod frames;
mod json;
mod model;
mod picture;
mod report;
mod terminal;
mod tiles;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use pleach::gltf::Document;
use pleach::{Backend, Frame, Scene};
use pleach_city::City;

use crate::args::Args;
use crate::camera::Shot;
use crate::frames::Motion;
use crate::model::Model;

fn main() -> ExitCode {
    let args = match Args::read() {
        Ok(args) => args,
        Err(status) => return status,
    };
    match run(&args, &mut terminal::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    args.check_png_path()?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(args.threads.map_or(0, usize::from))
        .build_global()
        .context("cannot start the threads")?;

    let Some(path) = &args.file else {
        return fly(args, out, "City", |scene| Ok(City::build(scene)?));
    };
    let name = || path.display().to_string();
    let document = Document::open(path).with_context(name)?;
    let mut model = Model::import(&document, args.scene, new_scene(args)?).with_context(name)?;
    if let Some(copies) = args.copies {
        tiles::check_room(&model, copies)?;
    }

    if args.json {
        json::write(out, &mut model)?;
        for note in model.notes() {
            terminal::complain(&format!("note: {note}"));
        }
    } else {
        report::tree(out, &model, args.tree_nodes)?;
        report::model(out, path, &mut model)?;
    }

    if let Some(copies) = args.copies {
        writeln!(out)?;
        return fly(args, out, "Copies", |scene| {
            tiles::build(scene, &mut model, copies)
        });
    }
    let frame = model.scene.update();
    let shot = Shot::fitting(&frame);
    if !args.json {
        report::shot(out, &shot)?;
        report::engine(out, frame.scene())?;
    }
    finish(args, out, &frame, &shot)
}

/// Builds a large scene, then animates it under a moving camera.
fn fly<M: Motion>(
    args: &Args,
    out: &mut impl Write,
    title: &str,
    build: impl FnOnce(&mut Scene) -> Result<M>,
) -> Result<()> {
    let mut scene = new_scene(args)?;
    out.flush()?;
    let start = Instant::now();
    let motion = build(&mut scene)?;
    report::built(out, title, &scene, start.elapsed())?;
    report::engine(out, &scene)?;
    out.flush()?;

    let run = frames::run(&mut scene, &motion)?;
    report::frames(out, &scene, &run)?;
    finish(args, out, &scene.update(), &run.last_shot)
}

fn finish(args: &Args, out: &mut impl Write, frame: &Frame, shot: &Shot) -> Result<()> {
    out.flush().context("cannot write the output")?;
    match &args.png {
        Some(path) => picture::save(path, frame, shot)
            .with_context(|| format!("cannot write {}", path.display())),
        None => Ok(()),
    }
}

fn new_scene(args: &Args) -> Result<Scene> {
    let mut scene = Scene::new();
    scene.set_backend(args.simd.map_or(Backend::best(), Backend::from))?;
    Ok(scene)
}
