//! What a little use of a feature costs the rest of a scene.

use std::hint::black_box;

use anyhow::{Result, ensure};
use pleach::{DrawBuffer, FeedCursor, NodeId, NodeMut, Scene, View};
use rand::seq::SliceRandom;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::subject::VALID;

/// How many nodes a scene with a few blended ones has.
const FEW: usize = 100;

/// How many reads of bounds make a step, so as to outlast the clock.
const READS: u32 = 100;

pub(super) fn small_uses(bench: &Bench<'_>) -> Result<()> {
    draw_lists(bench)?;
    let mut stages = [(); 2].map(|()| Stage::new(bench));
    writes_after_a_name(bench, &mut stages)?;
    bounds_after_an_edit(bench, &mut stages)?;
    let mut leaves = random_leaves(&stages[0], bench.plan.nodes / 4);
    hiding_leaves(bench, &mut stages, "hide-shuffled", &leaves, hide_singly)?;
    hiding_leaves(bench, &mut stages, "hide-batch", &leaves, hide_in_batch)?;
    leaves.sort_by_key(|leaf| leaf.gpu_slot());
    hiding_leaves(bench, &mut stages, "hide-in-order", &leaves, hide_singly)
}

/// Up to `count` leaves, in random order. Scenes that are built alike have the same handles.
fn random_leaves(stage: &Stage, count: usize) -> Vec<NodeId> {
    let nodes = stage.handles.iter().zip(stage.model.subtree_sizes());
    let mut leaves = Vec::from_iter(nodes.filter_map(|(&node, size)| (size == 1).then_some(node)));
    leaves.shuffle(&mut crate::seeded("cliffs"));
    leaves.truncate(count);
    leaves
}

fn write_each(stage: &mut Stage, nodes: &[NodeId], write: impl Fn(&mut NodeMut<'_>)) {
    for &node in nodes {
        write(&mut stage.pleach.scene.node_mut(node).expect(VALID));
    }
}

fn draw_lists(bench: &Bench<'_>) -> Result<()> {
    let mut sides = [(); 6].map(|()| (Stage::new(bench), DrawBuffer::new()));
    let [_, clipped, unclipped, layered, blended, occluded] =
        sides.each_mut().map(|side| &mut side.0);
    let few = random_leaves(clipped, FEW);
    write_each(clipped, &few[..1], |node| _ = node.set_clips(true));
    let clip = unclipped.pleach.scene.spawn(None)?;
    write_each(unclipped, &[clip], |node| _ = node.set_clips(true));
    unclipped.pleach.scene.despawn(clip)?;
    unclipped.pleach.scene.update();
    write_each(layered, &few[..1], |node| _ = node.set_layers(3));
    write_each(blended, &few, |node| _ = node.set_blended(true));
    write_each(occluded, &few, |node| _ = node.set_occluded(true));

    let view = View::from_planes([]).with_eye([0.0; 3]);
    let [plain, times @ ..] = bench.race(&mut sides, |(stage, buffer), _| {
        let frame = stage.pleach.frame();
        Ok(timed(&mut || _ = black_box(frame.draw_list(&view, buffer))))
    })?;

    let rows = [
        ("list-one-clip", 1),
        ("list-clip-gone", 0),
        ("list-one-layer", 0),
        ("list-few-blended", 0),
        ("list-few-occluded", 0),
    ];
    for (((label, masks), time), (stage, buffer)) in
        rows.into_iter().zip(times).zip(&mut sides[1..])
    {
        let frame = stage.pleach.frame();
        let node = |&node: &NodeId| frame.node(node).expect(VALID);
        let (left_out, drawn): (Vec<_>, Vec<_>) =
            stage.handles.iter().partition(|n| node(n).is_occluded());
        let (mut late, opaque): (Vec<_>, _) = drawn.iter().partition(|n| node(n).is_blended());
        let distance = |n: &NodeId| view.distance_to(node(n).world_position());
        late.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        let list = frame.draw_list(&view, buffer);
        ensure!(
            list.nodes() == [opaque, late].concat(),
            "{label} draws the wrong nodes"
        );
        ensure!(
            list.occluded() == left_out,
            "{label} leaves out the wrong nodes"
        );
        ensure!(list.masks().len() == masks, "{label} has the wrong masks");
        bench.report(Row::new(label, time).over("plain list", plain));
    }
    Ok(())
}

fn writes_after_a_name(bench: &Bench<'_>, stages: &mut [Stage; 2]) -> Result<()> {
    let leaves = random_leaves(&stages[0], bench.plan.nodes / 100);
    write_each(&mut stages[1], &leaves[..1], |node| {
        _ = node.set_name("named")
    });
    let [plain, named] = bench.race(stages, |stage, step| {
        let position = [step as f32; 3];
        let time =
            timed(&mut || write_each(stage, &leaves, |node| _ = node.set_position(position)));
        let moved = stage.pleach.scene.update().stats().nodes_changed;
        ensure!(moved == leaves.len(), "{moved} nodes moved");
        Ok(time)
    })?;
    bench.report(
        Row::new("write-one-name", named)
            .over("no name", plain)
            .spent_on(leaves.len()),
    );
    Ok(())
}

fn bounds_after_an_edit(bench: &Bench<'_>, stages: &mut [Stage; 2]) -> Result<()> {
    // The root's first child, and the last node, which lies under another.
    let (root, outside) = (stages[0].handles[1], bench.plan.nodes - 1);
    stages[1].node_mut(outside).set_position([1.0; 3]);
    let bounds = |stage: &Stage| stage.pleach.scene.node(root).expect(VALID).world_bounds();
    let [updated, edited] = bench.race(stages, |stage, _| {
        Ok(timed(&mut || (0..READS).for_each(|_| _ = black_box(bounds(black_box(stage))))) / READS)
    })?;
    let read = bounds(&stages[1]);
    let right = stages[1].pleach.scene.update().world_bounds(root)?;
    ensure!(read.is_some() && read == right, "the bounds are wrong");
    bench.report(Row::new("bounds-after-edit", edited).over("updated scene", updated));
    Ok(())
}

/// Sets a flag of each node to the value beside it.
type Setter = fn(&mut Scene, &[(NodeId, bool)]);

fn set_shadows(scene: &mut Scene, writes: &[(NodeId, bool)]) {
    for &(node, casts) in writes {
        scene.node_mut(node).expect(VALID).set_casts_shadow(casts);
    }
}

fn hide_singly(scene: &mut Scene, writes: &[(NodeId, bool)]) {
    for &(node, visible) in writes {
        scene.node_mut(node).expect(VALID).set_visible(visible);
    }
}

fn hide_in_batch(scene: &mut Scene, writes: &[(NodeId, bool)]) {
    scene.set_visible_batch(writes).expect(VALID);
}

fn hiding_leaves(
    bench: &Bench<'_>,
    stages: &mut [Stage; 2],
    label: &str,
    leaves: &[NodeId],
    hide: Setter,
) -> Result<()> {
    let [on, off] =
        [true, false].map(|value| Vec::from_iter(leaves.iter().map(|&leaf| (leaf, value))));
    let mut by_slot = leaves.to_vec();
    by_slot.sort_by_key(|leaf| leaf.gpu_slot());
    let [first, second] = stages;
    let sides: [(_, Setter); 2] = [(first, set_shadows), (second, hide)];
    let mut sides = sides.map(|(stage, set)| (stage, set, FeedCursor::new()));
    let [shadows, hiding] = bench.race(&mut sides, |(stage, set, cursor), _| {
        set(&mut stage.pleach.scene, &on);
        stage.pleach.scene.update().feed(cursor);
        let mut is_right = false;
        let time = timed(&mut || {
            set(&mut stage.pleach.scene, &off);
            is_right = stage.pleach.scene.update().feed(cursor).changed() == by_slot;
        });
        ensure!(is_right, "the feed does not give the leaves");
        Ok(time)
    })?;
    let (frame, mut shown) = (stages[1].pleach.frame(), Vec::new());
    frame.cull(&View::from_planes([]), &mut shown);
    ensure!(
        shown.len() == bench.plan.nodes - leaves.len(),
        "the wrong nodes are hidden"
    );
    bench.report(
        Row::new(label, hiding)
            .over("shadows off", shadows)
            .spent_on(leaves.len()),
    );
    Ok(())
}
