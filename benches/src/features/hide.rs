//! Hiding a subtree and showing it again.

use std::ops::Range;

use anyhow::{Result, ensure};
use pleach::{Aabb, Filter};

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::{Model, Node};

/// A step repeats until it has covered so many nodes, so as to outlast the clock.
const LEAST_NODES: usize = 1000;

/// A subtree of one of the stages, as indexes.
struct Side {
    stage: usize,
    subtree: Range<usize>,
}

/// A scene under one root, with subtrees of these sizes in its middle, and their indexes.
fn plant<const N: usize>(
    bench: &Bench<'_>,
    count: usize,
    sizes: [usize; N],
) -> (Stage, [Range<usize>; N]) {
    let mut nodes = bench.shape.generate(1);
    let mut add = |size| {
        let start = nodes.len();
        let shift = |node: Node| Node {
            parent: Some(node.parent.map_or(0, |parent| start + parent)),
            ..node
        };
        nodes.extend(bench.shape.generate(size).into_iter().map(shift));
        start..nodes.len()
    };
    let rest = count - 1 - sizes.iter().sum::<usize>();
    add(rest / 2);
    let subtrees = sizes.map(&mut add);
    add(rest - rest / 2);
    let model = Model::from_nodes(bench.shape, nodes);
    (Stage::of(bench, model), subtrees)
}

pub(super) fn subtrees(bench: &Bench<'_>) -> Result<()> {
    let nodes = bench.plan.nodes;
    let (full, [leaf, small, large]) = plant(bench, nodes, [1, nodes / 1000, nodes / 10]);
    let (tenth, [in_tenth]) = plant(bench, nodes / 10, [small.len()]);
    let mut stages = [full, tenth];
    let mut sides = [
        (0, leaf),
        (0, small),
        (0, large),
        (0, 0..nodes),
        (1, in_tenth),
    ]
    .map(|(stage, subtree)| Side { stage, subtree });

    let times = bench.race(&mut sides, |side, _| {
        let stage = &mut stages[side.stage];
        let repeats = LEAST_NODES.div_ceil(side.subtree.len()) as u32;
        let time = timed(&mut || {
            for visible in (0..repeats).flat_map(|_| [false, true]) {
                stage.node_mut(side.subtree.start).set_visible(visible);
            }
        });
        Ok(time / repeats)
    })?;
    for Side { stage, subtree } in &sides {
        let stage = &mut stages[*stage];
        for (visible, hidden) in [(false, subtree.clone()), (true, 0..0)] {
            stage.node_mut(subtree.start).set_visible(visible);
            check_hidden(stage, hidden)?;
        }
    }

    let row = |side: usize| {
        let size = sides[side].subtree.len();
        Row::new(format!("hide-and-show {size}"), times[side]).spent_on(size)
    };
    bench.report(row(0));
    bench.report(row(1).over("in a tenth", times[4]));
    bench.report(row(2));
    bench.report(row(3));
    Ok(())
}

/// Checks that a query finds all nodes but these, with no update first.
fn check_hidden(stage: &Stage, hidden: Range<usize>) -> Result<()> {
    let everywhere = Aabb::new([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);
    let (frame, mut found) = (stage.pleach.frame(), Vec::new());
    frame.query_box(&everywhere, &Filter::new(), &mut found);
    let right = [&stage.handles[..hidden.start], &stage.handles[hidden.end..]].concat();
    ensure!(found == right, "the hidden nodes are not {hidden:?}");
    Ok(())
}
