//! Which nodes an import spawns, and in what order.

use super::hierarchy::{Visit, depth_first};
use super::save::format::SavedNode;
use super::{Document, Error};

pub(super) struct Plan {
    visits: Vec<Visit>,
    /// How many of them are attached. They come first.
    attached: usize,
}

impl Plan {
    /// The trees of one of the file's scenes, or with `None` all of them. Then come the detached
    /// ones of a saved scene, and then any that hold a joint.
    pub(super) fn new(document: &Document, scene: Option<usize>) -> Result<Self, Error> {
        let mut is_planned = vec![false; document.node_count()];
        let mut visits = Vec::new();
        let mut add_tree = |root: usize, visits: &mut Vec<Visit>| {
            if !std::mem::replace(&mut is_planned[root], true) {
                depth_first(&document.nodes, root, visits);
            }
        };
        for root in roots_of(document, scene)? {
            add_tree(root, &mut visits);
        }
        let attached = visits.len();
        for &root in &document.saved.detached {
            add_tree(root, &mut visits);
        }
        let mut turn = 0;
        while let Some(visit) = visits.get(turn) {
            let rig = document.rig(visit.node());
            for joint in rig.iter().flat_map(|rig| rig.joints.iter().flatten()) {
                add_tree(document.forest.root_of(joint.get()), &mut visits);
            }
            turn += 1;
        }
        Ok(Self { visits, attached })
    }

    pub(super) fn visits(&self) -> &[Visit] {
        &self.visits
    }

    pub(super) fn attached(&self) -> &[Visit] {
        &self.visits[..self.attached]
    }

    pub(super) fn detached(&self) -> &[Visit] {
        &self.visits[self.attached..]
    }

    /// The nodes that pleach saved, each with its index in the file.
    pub(super) fn saved_nodes<'a>(
        &'a self,
        document: &'a Document,
    ) -> impl Iterator<Item = (usize, &'a SavedNode)> {
        let nodes = self.visits.iter().map(Visit::node);
        nodes.filter_map(|index| Some((index, document.nodes.saved(index)?)))
    }
}

fn roots_of(document: &Document, scene: Option<usize>) -> Result<Vec<usize>, Error> {
    let Some(index) = scene else {
        let detached: hashbrown::HashSet<_> = document.saved.detached.iter().collect();
        let roots = document.forest.roots();
        return Ok(roots.filter(|root| !detached.contains(root)).collect());
    };
    let scenes = document.scene_count();
    let source = document.scenes.get(index);
    let source = source.ok_or(Error::NoSuchScene { index, scenes })?;
    Ok(source.nodes.iter().map(|node| node.get()).collect())
}
