//! The levels of detail of `MSFT_lod`.
//!
//! The node that has the extension is the finest level, and each node that it lists can stand in its place.
//! Those have no parent in the file, so an import spawns them right after it, as its siblings.

use std::mem;

use hashbrown::{HashMap, HashSet};

use super::hierarchy::{Forest, Visit};
use super::nodes::Nodes;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::note::Notes;
use crate::tables::Switches;
use crate::{Level, Limit, Value};

pub(crate) const MSFT_LOD: &str = "MSFT_lod";

/// A file's groups of levels. The default has none.
#[derive(Default)]
pub(crate) struct Levels {
    /// By the index of the finest level's node, the nodes of all levels.
    groups: HashMap<usize, Box<[Level<usize>]>>,
    /// The coarser levels that have no parent in the file, each with the parent of its finest.
    adopted: HashMap<usize, Option<usize>>,
}

impl Levels {
    /// A node whose list of levels makes no sense gets a note, and is read as if it had none.
    pub(super) fn of(nodes: &Nodes, forest: &Forest, notes: &mut Notes) -> Result<Self, Error> {
        let lists = nodes.iter().enumerate();
        let lists = lists
            .filter_map(|(index, node)| Some((index, node.rare()?.coarser_levels.as_deref()?)));
        let (mut levels, mut taken, mut parents) = (Self::default(), HashSet::new(), None);
        for (finest, coarser) in lists {
            let parents = parents.get_or_insert_with(|| parents_of(nodes));
            let members = [finest]
                .into_iter()
                .chain(coarser.iter().map(|id| id.get()));
            let members = Vec::from_iter(members.take(Limit::Levels.max() + 1));
            if let Err(cause) = check(&members, parents, forest, &taken) {
                let place = format_args!("nodes[{finest}].extensions.{MSFT_LOD}.ids");
                notes.forgive(Error::invalid(place, cause), "the extension is ignored")?;
                continue;
            }
            let parent = parents[finest].map(|parent| parent.get());
            let orphans = members[1..].iter().filter(|&&node| parents[node].is_none());
            levels.adopted.extend(orphans.map(|&node| (node, parent)));
            taken.extend(members.iter().copied());
            levels
                .groups
                .insert(finest, with_sizes(&members, nodes, notes));
        }
        Ok(levels)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The levels of which `nodes[finest]` is the first.
    pub(crate) fn group(&self, finest: usize) -> Option<&[Level<usize>]> {
        self.groups.get(&finest).map(|levels| &**levels)
    }

    /// Whether a root of the file is spawned beside its finest level.
    pub(crate) fn is_adopted(&self, node: usize) -> bool {
        !self.is_empty() && self.adopted.contains_key(&node)
    }

    /// Whether a root of the file gets a parent by that.
    pub(super) fn gets_parent(&self, node: usize) -> bool {
        self.adopted.get(&node).is_some_and(Option::is_some)
    }

    /// As [`depth_first`](super::depth_first), with the trees of the adopted levels. It adds none that
    /// `is_planned` already, and marks the roots of those that it adds.
    pub(crate) fn depth_first(
        &self,
        nodes: &Nodes,
        root: usize,
        is_planned: &mut [bool],
        visits: &mut Vec<Visit>,
    ) {
        let mut pending = vec![Visit::new(root, 0)];
        while let Some(visit) = pending.pop() {
            let levels = self.group(visit.node()).unwrap_or_default();
            for &Level { content: node, .. } in levels.iter().rev() {
                if self.is_adopted(node) && !mem::replace(&mut is_planned[node], true) {
                    pending.push(Visit::new(node, visit.depth));
                }
            }
            let children = nodes.children(visit.node()).iter().rev();
            pending.extend(children.map(|child| Visit::new(child.get(), visit.depth + 1)));
            visits.push(visit);
        }
    }
}

fn parents_of(nodes: &Nodes) -> Vec<Option<Uint>> {
    let mut parents = vec![None; nodes.len()];
    for parent in 0..nodes.len() {
        for child in nodes.children(parent) {
            parents[child.get()] = Some(Uint::from(parent as u32));
        }
    }
    parents
}

/// Checks the nodes of one group, from the finest on. `taken` has those of earlier groups.
fn check(
    members: &[usize],
    parents: &[Option<Uint>],
    forest: &Forest,
    taken: &HashSet<usize>,
) -> Result<(), String> {
    let (finest, most) = (members[0], Limit::Levels.max() - 1);
    if !(1..=most).contains(&(members.len() - 1)) {
        return Err(format!("expected the indexes of 1 to {most} nodes"));
    }
    for (rank, &node) in members.iter().enumerate() {
        let fault = match parents.get(node) {
            None => "does not exist",
            _ if taken.contains(&node) || members[..rank].contains(&node) => "is a level twice",
            Some(&parent) if parent == parents[finest] => continue,
            Some(Some(_)) => "has another parent",
            Some(None) if node == forest.root_of(finest) => "would be its own ancestor",
            Some(None) => continue,
        };
        return Err(format!("nodes[{node}] {fault}"));
    }
    Ok(())
}

/// Gives the nodes of a group the sizes of its `MSFT_screencoverage`, which may leave out the last. Without
/// those, each level ends at half the size of the one before, and the last is drawn at any distance.
fn with_sizes(members: &[usize], nodes: &Nodes, notes: &mut Notes) -> Box<[Level<usize>]> {
    let (finest, last) = (members[0], members.len() - 1);
    let sized = |sizes: &[f32]| -> Box<[_]> {
        let sizes = sizes.iter().copied().chain([0.0]);
        members
            .iter()
            .zip(sizes)
            .map(|(&node, size)| Level::new(node, size))
            .collect()
    };
    let extras = nodes[finest]
        .rare()
        .and_then(|rare| rare.extras.as_ref()?.as_map());
    if let Some(stated) = extras.and_then(|all| all.get("MSFT_screencoverage")) {
        let sizes = match stated {
            Value::List(all) => all
                .iter()
                .take(members.len())
                .map(|size| Some(size.as_f64()? as f32))
                .collect(),
            _ => None,
        };
        let levels = sizes
            .filter(|sizes: &Vec<f32>| sizes.len() >= last)
            .map(|sizes| sized(&sizes));
        if let Some(levels) = levels.filter(|levels| Switches::of(levels).is_ok()) {
            return levels;
        }
        notes.tolerate(
            format_args!("nodes[{finest}].extras.MSFT_screencoverage"),
            "expected a falling number for each level; it is ignored",
        );
    }
    sized(&Vec::from_iter(
        (0..last).map(|level| 0.5 / (1 << level) as f32),
    ))
}
