//! The text output.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use pleach::{Scene, UpdateStats, Vec3};

use crate::camera::Shot;
use crate::frames::{Run, Sample};
use crate::model::Model;
use crate::staging::Packed;
use crate::terminal::{escape, label};

/// Deeper nodes state their depth, and are indented no further.
const DEEPEST_INDENT: usize = 32;

pub(crate) fn tree(out: &mut impl Write, model: &Model, most: usize) -> Result<()> {
    for (index, id) in model.imported.nodes().take(most) {
        let node = model.scene.node(id)?;
        let depth = node.depth();
        write!(out, "{:1$}", "", 2 * depth.min(DEEPEST_INDENT))?;
        if depth > DEEPEST_INDENT {
            write!(out, "(depth {depth}) ")?;
        }
        write!(out, "[{index}]")?;
        if !node.name().is_empty() {
            write!(out, " {}", label(node.name()))?;
        }
        if let Some(mesh) = node.asset_refs().mesh() {
            write!(out, "  (mesh {mesh})")?;
        }
        writeln!(out)?;
    }
    let nodes = model.node_count();
    if nodes > most {
        let rest = count(nodes - most, "more node");
        writeln!(out, "... and {rest}; --tree-nodes {nodes} prints them all")?;
    }
    if nodes > 0 {
        writeln!(out)?;
    }
    Ok(())
}

pub(crate) fn model(out: &mut impl Write, path: &Path, model: &mut Model) -> Result<()> {
    line(out, "File", escape(&path.to_string_lossy()))?;
    line(out, "Scene", scene_title(model))?;
    let required: Vec<_> = model.document.required_extensions().collect();
    if !required.is_empty() {
        line(out, "Requires", label(&required.join(", ")))?;
    }

    let node_count = model.node_count();
    let frame = model.scene.update();
    let scene = frame.scene();
    let nodes = model.imported.nodes().flat_map(|(_, id)| scene.node(id));
    let levels = nodes.map(|node| node.depth() + 1).max().unwrap_or(0);
    let counts = [
        count(node_count, "node"),
        count(model.imported.roots().len(), "root"),
        count(levels, "level"),
        count(scene.geometry_count(), "mesh"),
    ];
    line(out, "Counts", counts.join(", "))?;
    let outside = model.document.node_count() - node_count;
    if outside > 0 {
        line(
            out,
            "Left out",
            count(outside, "node") + " outside this scene",
        )?;
    }
    let bounds = frame
        .bounds()
        .map(|aabb| format!("{} to {}", point(aabb.min), point(aabb.max)));
    line(out, "Bounds", bounds.as_deref().unwrap_or("none"))?;
    model
        .notes()
        .iter()
        .try_for_each(|note| line(out, "Note", note))
}

fn scene_title(model: &Model) -> String {
    let Some(index) = model.scene_index else {
        return "none in the file, so all its nodes are shown".to_owned();
    };
    let name = match model.document.scene_name(index) {
        Some(name) if !name.is_empty() => format!(" \"{}\"", label(name)),
        _ => String::new(),
    };
    format!(
        "{index}{name} (the file has {})",
        count(model.document.scene_count(), "scene")
    )
}

pub(crate) fn shot(out: &mut impl Write, shot: &Shot) -> Result<()> {
    let visible = HumanCount(shot.visible.len() as u64);
    let (drawable, tested) = (
        count(shot.drawable, "node"),
        count(shot.stats.boxes_tested, "box"),
    );
    line(
        out,
        "Visible",
        format_args!("{visible} of {drawable} with geometry, {tested} tested"),
    )
}

pub(crate) fn engine(out: &mut impl Write, scene: &Scene) -> Result<()> {
    line(out, "Back end", scene.backend())?;
    line(out, "Threads", rayon::current_num_threads())
}

pub(crate) fn built(
    out: &mut impl Write,
    title: &str,
    scene: &Scene,
    time: Duration,
) -> Result<()> {
    let (nodes, geometries) = (
        count(scene.len(), "node"),
        count(scene.geometry_count(), "mesh"),
    );
    line(
        out,
        title,
        format_args!("{nodes} sharing {geometries}, built in {}", millis(time)),
    )
}

pub(crate) fn frames(out: &mut impl Write, scene: &Scene, run: &Run) -> Result<()> {
    let bytes = scene.memory_usage();
    let (total, each) = (mebibytes(bytes as u64), bytes / scene.len().max(1));
    line(out, "Memory", format_args!("{total}, {each} bytes a node"))?;
    let UpdateStats {
        nodes_changed,
        tasks,
        ..
    } = run.first_update.result;
    let (time, work) = (
        millis(run.first_update.time),
        update_work(nodes_changed, tasks),
    );
    line(out, "First update", format_args!("{time}, {work}"))?;

    let Packed { records, bytes } = run.first_upload.result;
    let (time, work) = (millis(run.first_upload.time), upload_work(records, bytes));
    line(out, "First upload", format_args!("{time}, {work}"))?;

    let samples = &run.samples;
    let typical = |field: fn(&Sample) -> usize| spread(samples, field).median;
    let title = count(samples.len(), "frame");
    writeln!(
        out,
        "\n{title:<13}{:>10}{:>12}   median work",
        "median", "worst"
    )?;
    let mut row = |stage: &str, time: fn(&Sample) -> Duration, work: &str| {
        let Spread { median, worst } = spread(samples, time);
        let row = format!(
            "{stage:<11}{:>12}{:>12}   {work}",
            millis(median),
            millis(worst)
        );
        writeln!(out, "{}", row.trim_end())
    };
    row(
        "write",
        |s| s.write.time,
        &count(typical(|s| s.write.result), "transform"),
    )?;
    row(
        "clips",
        |s| s.clips.time,
        &count(typical(|s| s.clips.result), "player"),
    )?;
    let (nodes, tasks) = (
        typical(|s| s.update.result.nodes_changed),
        typical(|s| s.update.result.tasks),
    );
    row("update", |s| s.update.time, &update_work(nodes, tasks))?;
    let (records, bytes) = (
        typical(|s| s.upload.result.records),
        typical(|s| s.upload.result.bytes),
    );
    row("upload", |s| s.upload.time, &upload_work(records, bytes))?;
    let drawn = format!(
        "{}, {} of {}, {} at coarser levels",
        count(typical(|s| s.batches.result.views), "view"),
        count(typical(|s| s.batches.result.batches), "batch"),
        count(typical(|s| s.batches.result.instances), "instance"),
        HumanCount(typical(|s| s.batches.result.coarser) as u64),
    );
    row("batches", |s| s.batches.time, &drawn)?;
    let rays = count(typical(|s| s.rays.result.rays), "ray");
    let hits = count(typical(|s| s.rays.result.hits), "hit");
    row("rays", |s| s.rays.time, &format!("{rays}, {hits}"))?;
    row("end_frame", |s| s.end_frame, "")?;
    row("frame", Sample::total, "")?;
    Ok(())
}

fn upload_work(records: usize, bytes: usize) -> String {
    format!(
        "{} in {}",
        count(records, "record"),
        HumanBytes(bytes as u64)
    )
}

fn update_work(nodes: usize, tasks: usize) -> String {
    format!("{} in {}", count(nodes, "node"), count(tasks, "task"))
}

struct Spread<T> {
    median: T,
    worst: T,
}

fn spread<T: Copy + Default + Ord>(samples: &[Sample], field: fn(&Sample) -> T) -> Spread<T> {
    let mut values: Vec<T> = samples.iter().map(field).collect();
    values.sort_unstable();
    Spread {
        median: values.get(values.len() / 2).copied().unwrap_or_default(),
        worst: values.last().copied().unwrap_or_default(),
    }
}

fn line(out: &mut impl Write, title: &str, value: impl Display) -> Result<()> {
    Ok(writeln!(out, "{title:<14}{value}")?)
}

/// "1 node", "2,000 boxes".
pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural = match number {
        1 => "",
        _ if ["x", "sh", "ch"].iter().any(|end| noun.ends_with(end)) => "es",
        _ => "s",
    };
    format!("{} {noun}{plural}", HumanCount(number))
}

pub(crate) fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", HumanCount(bytes.div_ceil(1 << 20)))
}

fn millis(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

fn point(v: Vec3) -> String {
    // `Debug` turns to exponents for very large and very small numbers.
    format!("({:?}, {:?}, {:?})", v.x, v.y, v.z)
}
