//! Culls in which attributes have a say.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use pleach::{Depth, Layers, NodeId, View};
use rand::seq::SliceRandom;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::{Camera, Contender};

const OTHER_LAYER: Layers = Layers::from_bits(0b10);

struct Side {
    stage: Stage,
    layers: Layers,
    visible: Vec<NodeId>,
}

impl Side {
    fn cull(&mut self, view: &View) {
        self.stage.pleach.frame().cull(view, &mut self.visible);
    }
}

fn view(camera: &Camera, layers: Layers) -> View {
    View::from_view_projection(camera.columns, Depth::ZeroToOne).with_layers(layers)
}

pub(super) fn filtered(bench: &Bench<'_>) -> Result<()> {
    let mut sides = [Layers::ALL, OTHER_LAYER, Layers::ALL].map(|layers| Side {
        stage: Stage::new(bench),
        layers,
        visible: Vec::new(),
    });
    let [plain, layered, thinned] = &mut sides;
    let layer = |node: &mut pleach::NodeMut<'_>, _, _| _ = node.set_layers(OTHER_LAYER);
    layered.stage.write_all(layer);
    let hidden = hide_one_percent(&mut thinned.stage);
    let cameras = plain.stage.cameras(bench, "cull features");

    let times = bench.race(&mut sides, |side, step| {
        let view = view(&cameras[step], side.layers);
        Ok(timed(&mut || side.cull(&view)))
    })?;

    // Each side holds what the last camera saw. Scenes that are built alike have the same handles.
    let [plain, layered, thinned] = &mut sides;
    let (last, mut right) = (cameras[cameras.len() - 1], Vec::new());
    plain.stage.check_through(last)?;
    plain.stage.pleach.cull(&last, &mut right);
    ensure!(plain.visible == right, "the plain list is wrong");
    ensure!(layered.visible == right, "the list by layer is wrong");
    layered.cull(&view(&last, Layers::DEFAULT));
    ensure!(layered.visible.is_empty(), "a node is on the wrong layer");
    right.retain(|node| !hidden.contains(node));
    ensure!(
        thinned.visible == right,
        "the list with hidden nodes is wrong"
    );

    for (label, time) in [("cull-layer", times[1]), ("cull-hidden", times[2])] {
        bench.report(Row::new(label, time).over("plain cull", times[0]));
    }
    Ok(())
}

/// Hides small subtrees at random until they hold 1% of the nodes, and returns those nodes.
fn hide_one_percent(stage: &mut Stage) -> HashSet<NodeId> {
    let sizes = stage.model.subtree_sizes();
    let is_small = |&index: &usize| sizes[index] <= sizes.len() / 1000;
    let mut roots: Vec<usize> = (0..sizes.len()).filter(is_small).collect();
    roots.shuffle(&mut crate::seeded("hidden"));
    let mut hidden = HashSet::new();
    for root in roots {
        if hidden.len() >= sizes.len() / 100 {
            break;
        }
        stage.node_mut(root).set_visible(false);
        hidden.extend(&stage.handles[root..][..sizes[root]]);
    }
    hidden
}
