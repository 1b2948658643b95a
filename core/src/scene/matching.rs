//! What a search asks of a node, and how it gets to the nodes that have that.

use std::any::TypeId;

use pleach_simd::RowMask;

use crate::base::lookahead;
use crate::storage::{Location, NO_GEOMETRY, PageRows, Span, Storage};
use crate::tables::NodeSet;
use crate::{Component, NodeId, Scene};

/// A search builds no index if it is among less than one in so many of the scene's nodes.
const INDEXED_ONE_IN: usize = 64;
/// Sorting a match takes as long as passing this many pages.
const SORT_COST: usize = 4;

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

/// One of a [`Match`]'s conditions that has an index.
#[derive(Clone, Copy, PartialEq)]
enum Condition<'a> {
    Name,
    Tag(&'a str),
    Component(TypeId),
}

/// The nodes that meet one condition.
#[derive(Clone, Copy)]
struct Candidates<'a> {
    nodes: &'a NodeSet,
    met: Condition<'a>,
}

impl Match<'_> {
    /// The first match in a span.
    pub(crate) fn first_in(&self, scene: &Scene, span: Span) -> Option<NodeId> {
        let storage = &scene.storage;
        let candidates = self.fewest_candidates(scene, span);
        // An index may list many nodes, as when every rig has a "hand", while a walk ends soon in a
        // small subtree or at an early match. So walk as many rows as the index lists, and only
        // then fall back on the index.
        let mut rows = storage.walk(span);
        let mut early = rows
            .by_ref()
            .take(candidates.map_or(usize::MAX, |all| all.nodes.len()));
        let found = early.find(|&at| self.accepts(scene, at, None)).or_else(|| {
            rows.next()?;
            let matches = self.matches_among(scene, candidates?);
            matches
                .filter(|&at| storage.covers(span, at))
                .min_by(|&a, &b| storage.compare(a, b))
        });
        found.map(|at| storage.id(at))
    }

    /// Appends the matches in a span, in order.
    pub(crate) fn all_in(&self, scene: &Scene, span: Span, found: &mut Vec<NodeId>) {
        let storage = &scene.storage;
        let is_shorter =
            |candidates: &Candidates<'_>| has_over(storage, span, candidates.nodes.len());
        let Some(candidates) = self.fewest_candidates(scene, span).filter(is_shorter) else {
            let matches = storage
                .walk(span)
                .filter(|&at| self.accepts(scene, at, None));
            return found.extend(matches.map(|at| storage.id(at)));
        };
        let matches = self.matches_among(scene, candidates);
        if candidates.nodes.len() * SORT_COST < storage.pages.id_count() {
            found.extend(
                matches
                    .filter(|&at| storage.covers(span, at))
                    .map(|at| storage.id(at)),
            );
            return storage.sort(found);
        }
        scene.query_scratch.with(|scratch| {
            let by_page = &mut scratch.sort_keys;
            by_page.clear();
            by_page.resize(storage.pages.id_count(), 0);
            matches.for_each(|at| by_page[at.page().index()] |= RowMask::only(at.row()).0);
            for page in storage.page_ids(span) {
                let rows = RowMask(by_page[page.index()]) & span.rows_in(page);
                found.extend(PageRows { page, rows }.locations().map(|at| storage.id(at)));
            }
        });
    }

    /// Whether the node in a row meets every condition. It takes one that is known to be `met` for granted.
    #[inline]
    fn accepts(&self, scene: &Scene, at: Location, met: Option<Condition<'_>>) -> bool {
        let (node, tables) = (|| scene.storage.slot(at), &scene.tables);
        let has_name =
            |name| met == Some(Condition::Name) || name == tables.names.of(node()).unwrap_or("");
        let has_tag = |tag| met == Some(Condition::Tag(tag)) || tables.tags.has(node(), tag);
        let has_component =
            |kind| met == Some(Condition::Component(kind)) || tables.components.has(node(), kind);
        (!self.needs_geometry || scene.storage.geometry(at) != NO_GEOMETRY)
            && self.name.is_none_or(has_name)
            && self.tags.all(has_tag)
            && self.components.all(has_component)
    }

    /// The smallest of the sets that the indexes hold for the name, the tags and the components. Every match is in
    /// it. It is `None` if no condition has an index, or is worth one.
    fn fewest_candidates<'s>(&'s self, scene: &'s Scene, span: Span) -> Option<Candidates<'s>> {
        let (storage, tables) = (&scene.storage, &scene.tables);
        let may_use =
            |is_built: bool| is_built || has_over(storage, span, storage.len() / INDEXED_ONE_IN);
        // The nodes without a name are in no index.
        let name = self
            .name
            .filter(|name| !name.is_empty() && may_use(tables.names.is_indexed()));
        let named = name.map(|name| (tables.names.nodes_with(name), Condition::Name));
        let tags = self
            .tags
            .iter()
            .filter(|_| may_use(tables.tags.is_indexed()));
        let tagged = tags.map(|tag| (tables.tags.nodes_with(tag), Condition::Tag(tag)));
        let kinds = self.components.iter();
        let with_component = kinds.map(|kind| {
            (
                tables.components.nodes_with(kind),
                Condition::Component(kind),
            )
        });
        let sets = named.into_iter().chain(tagged).chain(with_component);
        let (nodes, met) = sets.min_by_key(|(nodes, _)| nodes.len())?;
        Some(Candidates { nodes, met })
    }

    /// The rows of the candidates that match, in no particular order.
    fn matches_among(
        &self,
        scene: &Scene,
        Candidates { nodes, met }: Candidates<'_>,
    ) -> impl Iterator<Item = Location> {
        let mut coming = nodes.iter().skip(lookahead::SORT_SLOTS);
        let rows = nodes.iter().map(move |node| {
            coming
                .next()
                .inspect(|&coming| scene.storage.prefetch_slot(coming));
            scene.storage.location(node)
        });
        rows.filter(move |&at| self.accepts(scene, at, Some(met)))
    }
}

/// Whether a span has over `count` rows. It looks at no more pages than those fill.
fn has_over(storage: &Storage, span: Span, count: usize) -> bool {
    let mut rows = 0;
    storage.pages_of(span).any(|part| {
        rows += part.rows.len();
        rows > count
    })
}
