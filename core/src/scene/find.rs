//! Finding nodes by name, tag, component, geometry or id.

use std::any::TypeId;

use crate::storage::{ATTACHED, Location, NO_GEOMETRY, Span};
use crate::tables::NodeSet;
use crate::{Component, NodeId, Scene, StableId};

/// # Finding
///
/// The first search by each of name, tag, uuid and id builds an index, in time linear in the nodes
/// that have one. Edits keep it current from then on.
impl Scene {
    /// The first attached node, in depth-first order, with a name or that meets a [`Match`].
    ///
    /// With a name, a tag or a component to go by, it takes time at most linear in the nodes that
    /// have it. Otherwise, and for the empty name, it may look at every node.
    pub fn find<'m>(&self, wanted: impl Into<Match<'m>>) -> Option<NodeId> {
        let attached = self.storage.all_under(ATTACHED)?;
        wanted.into().first_in(self, attached)
    }

    /// Replaces `found` with every attached node that matches, in depth-first order. It searches as
    /// [`find`](Self::find) does, and has to sort the nodes if they come from an index.
    pub fn find_all<'m>(&self, wanted: impl Into<Match<'m>>, found: &mut Vec<NodeId>) {
        found.clear();
        if let Some(attached) = self.storage.all_under(ATTACHED) {
            wanted.into().all_in(self, attached, found);
        }
    }

    /// The node with a stable id, attached or not.
    pub fn find_by_stable_id(&self, id: StableId) -> Option<NodeId> {
        self.storage
            .handle(self.stable_ids.find(id, &self.storage)?)
    }

    /// The node with a uuid, attached or not. Of several, it is the one with the least stable id,
    /// found in time linear in their number.
    pub fn find_by_uuid(&self, uuid: &str) -> Option<NodeId> {
        let nodes = self.tables.uuids.nodes_with(uuid).iter();
        let oldest = nodes.min_by_key(|&node| self.stable_ids.of(node))?;
        self.storage.handle(oldest)
    }
}

/// What a node must have for [`Scene::find`] to take it. A `&str` converts to a name.
///
/// A node has to meet all its conditions. Only a second tag or a second component allocates.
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
    tags: SmallList<&'a str>,
    components: SmallList<TypeId>,
    needs_geometry: bool,
}

/// A list whose first item takes no allocation. The order of the items is not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
struct SmallList<T> {
    first: Option<T>,
    rest: Vec<T>,
}

impl<T> Default for SmallList<T> {
    fn default() -> Self {
        Self {
            first: None,
            rest: Vec::new(),
        }
    }
}

impl<T: Copy> SmallList<T> {
    fn push(&mut self, item: T) {
        self.rest.extend(self.first.replace(item));
    }

    fn iter(&self) -> impl Iterator<Item = T> {
        self.first.iter().chain(&self.rest).copied()
    }

    #[inline]
    fn all(&self, holds: impl Fn(T) -> bool) -> bool {
        self.first
            .is_none_or(|first| holds(first) && self.rest.iter().all(|&item| holds(item)))
    }
}

impl<'a> Match<'a> {
    /// Takes every node.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only nodes with this name. A node has one, so this replaces any earlier name.
    pub fn with_name(self, name: &'a str) -> Self {
        let name = Some(name);
        Self { name, ..self }
    }

    /// Takes only nodes with this tag, besides any earlier ones.
    pub fn with_tag(mut self, tag: &'a str) -> Self {
        self.tags.push(tag);
        self
    }

    /// Takes only nodes with a component of this type, besides any earlier ones.
    pub fn with_component<C: Component>(mut self) -> Self {
        self.components.push(TypeId::of::<C>());
        self
    }

    /// Takes only nodes with geometry.
    pub fn with_geometry(mut self) -> Self {
        self.needs_geometry = true;
        self
    }

    /// The first match in a span.
    pub(crate) fn first_in(&self, scene: &Scene, span: Span) -> Option<NodeId> {
        let storage = &scene.storage;
        let candidates = self.smallest_candidate_set(scene);
        // An index may list many nodes, as when every rig has a "hand", while a walk ends soon in a
        // small subtree or at an early match. So walk as many rows as the index lists, and only
        // then fall back on the index.
        let mut rows = storage.walk(span);
        let mut early = rows
            .by_ref()
            .take(candidates.map_or(usize::MAX, NodeSet::len));
        let found = early.find(|&at| self.accepts(scene, at)).or_else(|| {
            rows.next()?;
            let matches = self.matches_among(scene, span, candidates?);
            matches.min_by(|&a, &b| storage.compare(a, b))
        });
        found.map(|at| storage.id(at))
    }

    /// Appends the matches in a span, in order.
    pub(crate) fn all_in(&self, scene: &Scene, span: Span, found: &mut Vec<NodeId>) {
        let storage = &scene.storage;
        // Use an index only if it lists fewer nodes than the span has.
        let is_shorter = |candidates: &&NodeSet| storage.walk(span).nth(candidates.len()).is_some();
        if let Some(candidates) = self.smallest_candidate_set(scene).filter(is_shorter) {
            let matches = self.matches_among(scene, span, candidates);
            found.extend(matches.map(|at| storage.id(at)));
            storage.sort(found);
        } else {
            let matches = storage.walk(span).filter(|&at| self.accepts(scene, at));
            found.extend(matches.map(|at| storage.id(at)));
        }
    }

    /// Whether the node in a row meets every condition.
    fn accepts(&self, scene: &Scene, at: Location) -> bool {
        let (node, tables) = (scene.storage.slot(at), &scene.tables);
        let own_name = || tables.names.of(node).unwrap_or("");
        (!self.needs_geometry || scene.storage.geometry(at) != NO_GEOMETRY)
            && self.name.is_none_or(|name| name == own_name())
            && self.tags.all(|tag| tables.tags.has(node, tag))
            && self.components.all(|id| tables.components.has(node, id))
    }

    /// The smallest of the sets that the indexes hold for the name, the tags and the components.
    /// Every match is in it. It is `None` if no condition has an index.
    fn smallest_candidate_set<'s>(&self, scene: &'s Scene) -> Option<&'s NodeSet> {
        let tables = &scene.tables;
        // The nodes without a name are in no index.
        let name = self.name.filter(|name| !name.is_empty());
        let named = name.map(|name| tables.names.nodes_with(name));
        let tagged = self.tags.iter().map(|tag| tables.tags.nodes_with(tag));
        let with_component = self
            .components
            .iter()
            .map(|id| tables.components.nodes_with(id));
        let lists = named.into_iter().chain(tagged).chain(with_component);
        lists.min_by_key(|list| list.len())
    }

    /// The nodes of `candidates` that lie in the span and match, in no particular order.
    fn matches_among(
        &self,
        scene: &Scene,
        span: Span,
        candidates: &NodeSet,
    ) -> impl Iterator<Item = Location> {
        let rows = candidates.iter().map(|node| scene.storage.location(node));
        rows.filter(move |&at| scene.storage.covers(span, at) && self.accepts(scene, at))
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
