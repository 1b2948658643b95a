//! Checks that the nodes form a forest, and walks it. Linear in time, and without recursion.

use std::iter;

use super::Error;
use super::schema::{Node, Root};

/// An entry of a `children` array: `nodes[parent].children[slot]`.
#[derive(Clone, Copy)]
struct Link {
    parent: usize,
    slot: usize,
}

impl Link {
    fn place(self) -> String {
        format!("nodes[{}].children[{}]", self.parent, self.slot)
    }

    fn closes_cycle(self, child: usize) -> Error {
        let cause = format!("a cycle: nodes[{child}] would be its own ancestor");
        Error::invalid(self.place(), cause)
    }
}

/// The link that leads to each node.
struct Parents(Vec<Option<Link>>);

/// Checks every node and every scene. Returns the nodes that have no parent.
pub(super) fn check(root: &Root) -> Result<Vec<usize>, Error> {
    let parents = Parents::new(&root.nodes)?;
    check_scenes(root, &parents)?;
    let nodes = 0..root.nodes.len();
    Ok(nodes.filter(|&node| parents.0[node].is_none()).collect())
}

impl Parents {
    fn new(nodes: &[Node]) -> Result<Self, Error> {
        let mut parents = Self(vec![None; nodes.len()]);
        let mut conflict = None;
        for (parent, node) in nodes.iter().enumerate() {
            for (slot, child) in node.children.iter().enumerate() {
                let (link, child) = (Link { parent, slot }, child.get());
                match parents.0.get_mut(child) {
                    Some(vacant @ None) => *vacant = Some(link),
                    Some(Some(first)) => conflict = conflict.or(Some((child, *first, link))),
                    None => return Err(Error::dangling(link.place(), "nodes", child, nodes.len())),
                }
            }
        }
        parents.check_acyclic()?;

        let Some((child, first, second)) = conflict else {
            return Ok(parents);
        };
        // A cycle that hangs from a root shows up as a second parent.
        if parents.chain(second.parent).any(|node| node == child) {
            return Err(second.closes_cycle(child));
        }
        let cause = format!(
            "nodes[{child}] is already a child of nodes[{}], and a node has one parent",
            first.parent
        );
        Err(Error::invalid(second.place(), cause))
    }

    /// `node`, then its ancestors. Endless on a cycle.
    fn chain(&self, node: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(node), |&node| self.0[node].map(|link| link.parent))
    }

    fn check_acyclic(&self) -> Result<(), Error> {
        // Each climb stops where an earlier one passed. Meeting its own mark is a cycle.
        let mut climbed_from = vec![None; self.0.len()];
        for start in 0..self.0.len() {
            for node in self.chain(start) {
                match (climbed_from[node], self.0[node]) {
                    (None, _) => climbed_from[node] = Some(start),
                    (Some(mark), Some(link)) if mark == start => {
                        return Err(link.closes_cycle(node));
                    }
                    (Some(_), _) => break,
                }
            }
        }
        Ok(())
    }
}

fn check_scenes(root: &Root, parents: &Parents) -> Result<(), Error> {
    let mut last_listed_by = vec![None; root.nodes.len()];
    for (index, scene) in root.scenes.iter().enumerate() {
        for (slot, node) in scene.nodes.iter().enumerate() {
            let node = node.get();
            let place = format_args!("scenes[{index}].nodes[{slot}]");
            let cause = match parents.0.get(node) {
                None => return Err(Error::dangling(place, "nodes", node, root.nodes.len())),
                Some(Some(Link { parent, .. })) => {
                    format!(
                        "nodes[{node}] is a child of nodes[{parent}], but a scene lists only roots"
                    )
                }
                Some(None) if last_listed_by[node].replace(index) == Some(index) => {
                    format!("nodes[{node}] is listed twice")
                }
                Some(None) => continue,
            };
            return Err(Error::invalid(place, cause));
        }
    }
    Ok(())
}

/// A node met by [`depth_first`].
#[derive(Clone, Copy)]
pub(super) struct Visit {
    /// Its index in the file.
    pub(super) node: usize,
    /// Its parent's position in the walk.
    pub(super) parent: Option<usize>,
}

/// The trees under `roots`, which must have passed [`check`].
pub(super) fn depth_first(nodes: &[Node], roots: &[usize]) -> Vec<Visit> {
    let roots = roots.iter().rev();
    let mut pending: Vec<_> = roots.map(|&node| Visit { node, parent: None }).collect();
    let mut walk = Vec::new();
    while let Some(visit) = pending.pop() {
        let parent = Some(walk.len());
        let children = nodes[visit.node].children.iter().rev();
        pending.extend(children.map(|child| Visit {
            node: child.get(),
            parent,
        }));
        walk.push(visit);
    }
    walk
}
