//! Levels of detail, of geometries and of subtrees, and the keys of geometries.

use std::ops::RangeInclusive;

use pleach::{Aabb, Affine, Error, GeometryId, Level, Limit, NodeId, Sphere};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::invalid_bounds;
use super::query::union;
use super::{Model, Tree, Verdict, verdict};

/// A size within this share of a switch may fall on either side of it.
const ROUNDING: f32 = 1e-5;

#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// The roots may be dead.
    pub(crate) levels: Vec<Level<NodeId>>,
    pub(crate) sphere: Sphere,
}

/// Which level of which group a node is the root of.
#[derive(Clone, Copy)]
pub(crate) struct Membership {
    pub(crate) group: NodeId,
    pub(crate) level: usize,
}

/// What the hysteresis of a view keeps of one node.
#[derive(Clone, Copy, Default)]
pub(crate) enum Past {
    /// Any level, or nothing.
    #[default]
    Unknown,
    Nothing,
    Level(usize),
}

/// The indexes that a view may choose for a size. The one after the last draws nothing.
pub(crate) fn possible_levels<T>(
    levels: &[Level<T>],
    size: f32,
    hysteresis: f32,
    past: Past,
) -> RangeInclusive<usize> {
    let level_at = |share: f32| {
        let size = size * (1.0 + share);
        let first = levels.iter().position(|level| size >= level.min_size);
        first.unwrap_or(levels.len())
    };
    let choose = |way: f32| {
        let error = way * ROUNDING;
        match past {
            Past::Unknown => level_at(way * hysteresis + error),
            Past::Nothing => level_at(error),
            Past::Level(last) => {
                last.clamp(level_at(error + hysteresis), level_at(error - hysteresis))
            }
        }
    };
    choose(1.0)..=choose(-1.0)
}

fn faults_of<T>(levels: &[Level<T>]) -> impl Iterator<Item = Error> + use<T> {
    let sizes = || levels.iter().map(|level| level.min_size);
    let is_valid = sizes().all(|size| size >= 0.0 && size.is_finite()) && sizes().rev().is_sorted();
    let faults = [
        (levels.len() > 8).then_some(Error::Limit(Limit::Levels)),
        (!is_valid).then_some(Error::InvalidLevelSizes),
    ];
    faults.into_iter().flatten()
}

impl Tree {
    pub(crate) fn levels_of(&self, geometry: GeometryId) -> &[Level<GeometryId>] {
        self.levels.get(&geometry).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_levels(&self) -> bool {
        !self.levels.is_empty() || self.nodes.values().any(|node| node.group.is_some())
    }

    pub(crate) fn batch_key_of(&self, geometry: GeometryId) -> u32 {
        self.batch_keys.get(&geometry).copied().unwrap_or(0)
    }

    /// The roots of all groups' levels.
    pub(crate) fn memberships(&self) -> FxHashMap<NodeId, Membership> {
        let mut all = FxHashMap::default();
        for (&group, node) in &self.nodes {
            let levels = node.group.iter().flat_map(|group| &group.levels);
            let roots = levels.map(|level| level.content).enumerate();
            let living = roots.filter(|&(_, root)| self.contains(root));
            all.extend(living.map(|(level, root)| (root, Membership { group, level })));
        }
        all
    }

    /// Whether another geometry has this one as a level.
    pub(super) fn is_level(&self, id: GeometryId) -> bool {
        let mut of_others = self.levels.iter().filter(|&(&owner, _)| owner != id);
        of_others.any(|(_, levels)| levels.iter().any(|level| level.content == id))
    }

    /// The geometries of nodes, their levels, the levels of those, and so on.
    pub(super) fn needed_geometries(&self) -> FxHashSet<GeometryId> {
        let mut needed = FxHashSet::default();
        let mut to_visit = Vec::from_iter(self.nodes.values().filter_map(|node| node.geometry));
        while let Some(id) = to_visit.pop() {
            if needed.insert(id) {
                to_visit.extend(self.levels_of(id).iter().map(|level| level.content));
            }
        }
        needed
    }

    /// The sphere that a group takes by default. Its finest root has to be its node, or a child of that.
    pub(crate) fn default_sphere(&self, group: NodeId, finest: NodeId) -> Sphere {
        let matrix = match finest == group {
            true => Affine::IDENTITY,
            false => self[finest].local.matrix(),
        };
        let bounds = self.unskinned_box(finest, matrix);
        bounds.map_or(Sphere::new([0.0; 3], 0.0), |all| all.enclosing_sphere())
    }

    fn unskinned_box(&self, id: NodeId, matrix: Affine) -> Option<Aabb> {
        let own = self.local_box(id).map(|local| local.transformed(&matrix));
        let own = own.filter(|&bounds| invalid_bounds(bounds).is_none());
        let of_child = |&id: &NodeId| self.unskinned_box(id, matrix * self[id].local.matrix());
        union(self[id].children.iter().map(of_child).chain([own]))
    }
}

impl Model {
    pub(crate) fn set_geometry_batch_key(&mut self, id: GeometryId, key: u32) -> Verdict {
        verdict(self.dead_geometry(Some(id)))?;
        self.tree.batch_keys.insert(id, key);
        Ok(())
    }

    pub(crate) fn set_geometry_levels(
        &mut self,
        id: GeometryId,
        levels: &[Level<GeometryId>],
    ) -> Verdict {
        let named = levels.iter().map(|level| level.content).chain([id]);
        let dead = named.filter_map(|id| self.dead_geometry(Some(id)));
        verdict(dead.chain(faults_of(levels)))?;
        self.tree.levels.insert(id, levels.into());
        Ok(())
    }

    pub(crate) fn set_level_group(&mut self, id: NodeId, group: Option<Group>) -> Verdict {
        let mut faults = Vec::from_iter(self.dead_nodes([id]));
        if let Some(Group { levels, sphere }) = &group {
            let roots = levels.iter().map(|level| level.content);
            let roots = roots.filter(|&root| root != NodeId::DEAD);
            faults.extend(self.dead_nodes(roots.clone()).chain(faults_of(levels)));

            let (members, mut seen) = (self.tree.memberships(), FxHashSet::default());
            let is_taken = |root| members.get(&root).is_some_and(|other| other.group != id);
            let shared = roots.filter(|&root| is_taken(root) || !seen.insert(root));
            faults.extend(shared.map(Error::SharedLevel));

            let is_placed = sphere.center.as_slice().iter().all(|n| n.is_finite());
            faults.extend((!(is_placed && sphere.radius >= 0.0)).then_some(Error::InvalidBounds));
        }
        verdict(faults)?;
        self.tree[id].group = group;
        Ok(())
    }
}
