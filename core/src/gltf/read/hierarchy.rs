//! Checks that a file's nodes form a forest, and walks its trees. Both take linear time, and
//! neither recurses.

use std::{fmt, iter};

use super::nodes::Nodes;
use super::schema::{Root, Scene};
use crate::gltf::error::Error;
use crate::gltf::note::Notes;

const LISTED_TWICE: &str = "is listed twice; it is spawned once";

/// An entry of a `children` array: `nodes[parent].children[slot]`.
#[derive(Clone, Copy)]
struct ChildEntry {
    parent: u32,
    slot: u32,
}

impl fmt::Display for ChildEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nodes[{}].children[{}]", self.parent, self.slot)
    }
}

impl ChildEntry {
    fn cycle_error(self, child: usize) -> Error {
        let cause = format!("a cycle: nodes[{child}] would be its own ancestor");
        Error::invalid(self, cause)
    }
}

/// For each node, the entry that lists it as a child. `None` for a root.
struct Parents(Vec<Option<ChildEntry>>);

/// For each node, the root of its tree.
pub(crate) struct Forest(Vec<u32>);

impl Forest {
    pub(crate) fn root_of(&self, node: usize) -> usize {
        self.0[node] as usize
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&node| self.root_of(node) == node)
    }
}

/// Checks that the nodes form a forest, and that each scene lists only roots. An entry that lists a
/// node where it already is gets a note, and is removed.
pub(super) fn check(root: &mut Root, notes: &mut Notes) -> Result<Forest, Error> {
    let parents = Parents::new(&mut root.nodes, notes)?;
    let (mut roots, mut tree) = (vec![0; root.nodes.len()], Vec::new());
    for tree_root in (0..roots.len()).filter(|&node| parents.0[node].is_none()) {
        depth_first(&root.nodes, tree_root, &mut tree);
        tree.drain(..)
            .for_each(|visit| roots[visit.node()] = tree_root as u32);
    }
    let forest = Forest(roots);
    check_scenes(&mut root.scenes, &parents, &forest, notes)?;
    Ok(forest)
}

impl Parents {
    fn new(nodes: &mut Nodes, notes: &mut Notes) -> Result<Self, Error> {
        let mut parents = Self(vec![None; nodes.len()]);
        let (mut conflict, mut has_repeats) = (None, false);
        for parent in 0..nodes.len() as u32 {
            for (slot, child) in (0..).zip(nodes.children(parent as usize)) {
                let (entry, child) = (ChildEntry { parent, slot }, child.get());
                match parents.0.get_mut(child) {
                    Some(vacant @ None) => *vacant = Some(entry),
                    Some(Some(first)) if first.parent == parent => {
                        has_repeats = true;
                        notes.tolerate(entry, format_args!("nodes[{child}] {LISTED_TWICE}"));
                    }
                    Some(Some(first)) => conflict = conflict.or(Some((child, *first, entry))),
                    None => {
                        return Err(Error::dangling(entry, "nodes", child, nodes.len()));
                    }
                }
            }
        }
        parents.check_acyclic()?;

        let Some((child, first, second)) = conflict else {
            if has_repeats {
                nodes.retain_children(|slot, child| {
                    parents.0[child.get()].is_some_and(|first| first.slot as usize == slot)
                });
            }
            return Ok(parents);
        };
        // A cycle that can be reached from a root shows up as a node with a second parent.
        if parents
            .self_and_ancestors(second.parent as usize)
            .any(|node| node == child)
        {
            return Err(second.cycle_error(child));
        }
        let cause = format!(
            "nodes[{child}] is already a child of nodes[{}], and a node has one parent",
            first.parent
        );
        Err(Error::invalid(second, cause))
    }

    /// `node`, then its ancestors. On a cycle the iterator never ends.
    fn self_and_ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(node), |&node| {
            self.0[node].map(|entry| entry.parent as usize)
        })
    }

    fn check_acyclic(&self) -> Result<(), Error> {
        // Climb from each node towards its root, marking the nodes passed with the start. The mark
        // of an earlier climb ends this climb, which keeps the time linear. Its own mark means a
        // cycle.
        let mut climbed_from = vec![None; self.0.len()];
        for start in 0..self.0.len() {
            for node in self.self_and_ancestors(start) {
                match (climbed_from[node], self.0[node]) {
                    (None, _) => climbed_from[node] = Some(start as u32),
                    (Some(mark), Some(entry)) if mark as usize == start => {
                        return Err(entry.cycle_error(node));
                    }
                    (Some(_), _) => break,
                }
            }
        }
        Ok(())
    }
}

fn check_scenes(
    scenes: &mut [Scene],
    parents: &Parents,
    forest: &Forest,
    notes: &mut Notes,
) -> Result<(), Error> {
    let mut last_listed_by = vec![None; parents.0.len()];
    for (index, scene) in (0_u32..).zip(scenes) {
        let entries = std::mem::take(&mut scene.nodes);
        for (slot, &entry) in entries.iter().enumerate() {
            let (node, place) = (entry.get(), format_args!("scenes[{index}].nodes[{slot}]"));
            match parents.0.get(node) {
                None => return Err(Error::dangling(place, "nodes", node, parents.0.len())),
                Some(Some(_)) => {}
                Some(None) if last_listed_by[node].replace(index) == Some(index) => {
                    notes.tolerate(place, format_args!("nodes[{node}] {LISTED_TWICE}"));
                }
                Some(None) => scene.nodes.push(entry),
            }
        }
        // Some exporters list every node. If the scene lacks a child's root, though, nothing says
        // whether the transforms of its ancestors apply.
        for (slot, node) in entries.iter().map(|entry| entry.get()).enumerate() {
            let Some(ChildEntry { parent, .. }) = parents.0[node] else {
                continue;
            };
            let place = format_args!("scenes[{index}].nodes[{slot}]");
            let cause = format_args!(
                "nodes[{node}] is a child of nodes[{parent}], but a scene lists only roots"
            );
            if last_listed_by[forest.root_of(node)] != Some(index) {
                return Err(Error::invalid(place, cause));
            }
            notes.tolerate(
                place,
                format_args!("{cause}; it is spawned only as that child"),
            );
        }
    }
    Ok(())
}

/// A node met by [`depth_first`].
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    node: u32,
    /// How many ancestors it has.
    pub(crate) depth: u32,
}

impl Visit {
    pub(super) fn new(node: usize, depth: u32) -> Self {
        let node = node as u32;
        Self { node, depth }
    }

    /// Its index in the file.
    pub(crate) fn node(&self) -> usize {
        self.node as usize
    }
}

/// Appends the tree under `root` to `visits`, in depth-first order. The nodes must have passed
/// [`check`].
pub(crate) fn depth_first(nodes: &Nodes, root: usize, visits: &mut Vec<Visit>) {
    let (node, depth) = (root as u32, 0);
    visits.push(Visit { node, depth });
    // For each ancestor of the next node, its children that are still to come.
    let mut pending = Vec::new();
    let mut siblings = nodes.children(root).iter();
    loop {
        if let Some(&child) = siblings.next() {
            let (node, depth) = (child.into(), pending.len() as u32 + 1);
            visits.push(Visit { node, depth });
            pending.push(std::mem::replace(
                &mut siblings,
                nodes.children(child.get()).iter(),
            ));
        } else if let Some(above) = pending.pop() {
            siblings = above;
        } else {
            return;
        }
    }
}
