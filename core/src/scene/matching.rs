//! Finds nodes by name, tag, component or geometry.

use std::any::TypeId;

use crate::data::Holders;
use crate::storage::{Location, NO_GEOMETRY, Span};
use crate::{Component, NodeId, Scene};

/// What a node must have for [`Scene::find`] to take it. A `&str` converts to a name.
///
/// It holds one condition of each kind, and a later one replaces an earlier.
///
/// ```
/// use pleach::Match;
///
/// let enemy_mesh = Match::new().with_tag("enemy").with_geometry();
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Match<'a> {
    name: Option<&'a str>,
    tag: Option<&'a str>,
    component: Option<TypeId>,
    needs_geometry: bool,
}

impl<'a> Match<'a> {
    /// Takes every node.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only nodes with this name.
    pub fn with_name(self, name: &'a str) -> Self {
        let name = Some(name);
        Self { name, ..self }
    }

    /// Takes only nodes with this tag.
    pub fn with_tag(self, tag: &'a str) -> Self {
        let tag = Some(tag);
        Self { tag, ..self }
    }

    /// Takes only nodes with a component of this type.
    pub fn with_component<C: Component>(self) -> Self {
        let component = Some(TypeId::of::<C>());
        Self { component, ..self }
    }

    /// Takes only nodes with geometry.
    pub fn with_geometry(mut self) -> Self {
        self.needs_geometry = true;
        self
    }

    /// The first match in a span.
    pub(crate) fn first_in(&self, scene: &Scene, span: Span) -> Option<NodeId> {
        let storage = &scene.storage;
        let listed = self.shortest_list(scene);
        // Many holders are common, as every rig has a "hand". Then a walk is soon over, in a
        // small subtree or at an early match, and the list is the last resort.
        let mut rows = storage.walk(span);
        let mut early = rows.by_ref().take(listed.map_or(usize::MAX, Holders::len));
        let found = early.find(|&at| self.takes(scene, at)).or_else(|| {
            rows.next()?;
            let matches = self.matches_among(scene, span, listed?);
            matches.min_by(|&a, &b| storage.compare(a, b))
        });
        found.map(|at| storage.id(at))
    }

    /// Appends the matches in a span, in order.
    pub(crate) fn all_in(&self, scene: &Scene, span: Span, found: &mut Vec<NodeId>) {
        let storage = &scene.storage;
        let is_shorter = |listed: &&Holders| storage.walk(span).nth(listed.len()).is_some();
        if let Some(listed) = self.shortest_list(scene).filter(is_shorter) {
            let matches = self.matches_among(scene, span, listed);
            found.extend(matches.map(|at| storage.id(at)));
            storage.sort(found);
        } else {
            let matches = storage.walk(span).filter(|&at| self.takes(scene, at));
            found.extend(matches.map(|at| storage.id(at)));
        }
    }

    fn takes(&self, scene: &Scene, at: Location) -> bool {
        let (node, side) = (scene.storage.slot(at), &scene.side);
        let own_name = || side.data.names.of(node).unwrap_or("");
        (!self.needs_geometry || scene.storage.geometry(at) != NO_GEOMETRY)
            && self.name.is_none_or(|name| name == own_name())
            && self.tag.is_none_or(|tag| side.data.tags.has(node, tag))
            && self
                .component
                .is_none_or(|id| side.components.has(node, id))
    }

    /// The fewest nodes that an index narrows the search to.
    fn shortest_list<'s>(&self, scene: &'s Scene) -> Option<&'s Holders> {
        let side = &scene.side;
        // The nodes without a name are in no index.
        let name = self.name.filter(|name| !name.is_empty());
        let lists = [
            name.map(|name| side.data.names.holders(name)),
            self.tag.map(|tag| side.data.tags.holders(tag)),
            self.component.map(|id| side.components.holders(id)),
        ];
        lists.into_iter().flatten().min_by_key(|list| list.len())
    }

    fn matches_among(
        &self,
        scene: &Scene,
        span: Span,
        listed: &Holders,
    ) -> impl Iterator<Item = Location> {
        let rows = listed.iter().map(|node| scene.storage.location(node));
        rows.filter(move |&at| scene.storage.covers(span, at) && self.takes(scene, at))
    }
}

impl<'a> From<&'a str> for Match<'a> {
    fn from(name: &'a str) -> Self {
        Self::new().with_name(name)
    }
}

impl<'a> From<&'a String> for Match<'a> {
    fn from(name: &'a String) -> Self {
        Self::new().with_name(name)
    }
}

impl<'a> From<&Match<'a>> for Match<'a> {
    fn from(wanted: &Match<'a>) -> Self {
        wanted.clone()
    }
}
