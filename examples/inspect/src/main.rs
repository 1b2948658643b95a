//! Runs pleach on a glTF file or a generated city.

mod args;
mod camera;
mod frames;
mod json;
mod model;
mod overwrite;
mod picture;
mod report;
mod staging;
mod terminal;
mod tiles;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use pleach::gltf::Saver;
use pleach::{Backend, Frame, Scene};
use pleach_city::City;

use crate::args::Args;
use crate::camera::Shot;
use crate::frames::Motion;
use crate::model::{Model, Source};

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
    rayon::ThreadPoolBuilder::new()
        .num_threads(args.threads.map_or(0, usize::from))
        .build_global()
        .context("cannot start the threads")?;

    let Some(path) = &args.file else {
        return fly(args, out, "City", |scene| Ok(City::build(scene)?));
    };
    let name = || path.display().to_string();
    let source = Source::open(path, args).with_context(name)?;
    overwrite::check(args, path, &source.document)?;
    let mut model = Model::import(&source, args).with_context(name)?;
    model.scene.set_backend(backend(args))?;
    if let Some(animation) = args.animation {
        model.pose(animation, args.time).with_context(name)?;
    }
    if let Some(copies) = args.copies {
        tiles::check_room(&model, copies)?;
    }

    let mut saved = String::new();
    if let Some(output) = &args.save {
        let saver = match args.with_assets {
            true => Saver::new().with_assets(&source.document),
            false => Saver::new(),
        };
        let report = saver.save(&model.scene, output);
        saved = report
            .with_context(|| format!("cannot write {}", output.display()))?
            .to_string();
        // A link that led nowhere may lead to the saved file now.
        overwrite::check(args, path, &source.document)?;
    }

    if args.json {
        json::write(out, &mut model)?;
        for note in model.notes() {
            terminal::complain(&format!("note: {note}"));
        }
        saved.lines().for_each(terminal::complain);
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
        if !saved.is_empty() {
            writeln!(out, "\n{saved}")?;
        }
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
    let mut scene = Scene::new();
    scene.set_backend(backend(args))?;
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

fn backend(args: &Args) -> Backend {
    args.simd.map_or(Backend::best(), Backend::from)
}
