//! Components: the trait, its type-erased form [`DynComponent`], and the table that holds them.
//!
//! The table never runs a hook: `scene/components.rs` decides when hooks run.

use std::any::{Any, TypeId, type_name};
use std::cmp::Ordering;
use std::fmt;
use std::{mem, ptr};

use hashbrown::HashMap;
use pleach_simd::Ahead;

use super::{NodeSet, SideTable};
use crate::base::memory::{heap_bytes, push_compact, release_excess};
use crate::base::panics::CaughtPanic;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::{Result, Slot};
use crate::{Context, Error, Field, FieldValue, NodeId, NodeMap, Property};

/// A behaviour's work for one frame. Its last argument is the seconds passed to
/// [`Scene::tick`](crate::Scene::tick). An error becomes a
/// [diagnostic](crate::Diagnostic::TickFailed).
pub type Tick<C> = fn(&mut C, &mut Context<'_>, f32) -> std::result::Result<(), Error>;

/// A value attached to a node, which holds at most one of each type. Every item of the trait has a
/// default.
///
/// It is `Clone` so that a [snapshot](crate::Scene::snapshot) loses nothing. One that stands for
/// something outside the scene, such as a rigid body, makes that in `on_attach` and frees it in
/// `on_detach`. The two always come in pairs, except that dropping a scene runs no hook.
///
/// ```
/// use pleach::{Component, Quat, Scene, Tick};
///
/// #[derive(Clone)]
/// struct Spin(f32);
///
/// impl Component for Spin {
///     const TICK: Option<Tick<Self>> = Some(|spin, context, seconds| {
///         let turn = Quat::from_axis_angle([0.0, 1.0, 0.0], spin.0 * seconds);
///         let rotation = turn * context.node().rotation();
///         context.node_mut().set_rotation(rotation);
///         Ok(())
///     });
/// }
///
/// let mut scene = Scene::new();
/// let fan = scene.spawn(None)?;
/// scene.insert_component(fan, Spin(2.0))?;
/// scene.tick(0.25);
/// assert_eq!(scene.node(fan)?.rotation().to_euler().yaw, 0.5);
/// # Ok::<(), pleach::Error>(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Component: Clone + Send + Sync + 'static {
    /// With a function here the component is a behaviour, which [`Scene::tick`](crate::Scene::tick)
    /// runs.
    const TICK: Option<Tick<Self>> = None;

    /// Its name in listings, and the start of its fields' ids. The default is its type's name with
    /// the path, which may differ between compilers. If two components of a node share a name, a
    /// field's id reaches only the first of them that has the field.
    fn name() -> &'static str {
        type_name::<Self>()
    }

    /// Runs when it has come to a node, by an insertion, a clone, a graft, a restore or a load.
    fn on_attach(&mut self, context: &mut Context<'_>) {}

    /// Runs when it leaves a node, by a removal, a replacement, a despawn, a graft or a restore.
    fn on_detach(&mut self, context: &mut Context<'_>) {}

    /// Whether a [clone](crate::Scene::clone_tree) of its node gets a copy of it.
    fn follows_clones(&self) -> bool {
        true
    }

    /// Replaces the handles that it holds, after a clone or a graft and before any `on_attach`.
    /// [`NodeMap::resolve`] and [`NodeMap::resolve_geometry`] give each one's replacement.
    fn remap(&mut self, map: &NodeMap) {}

    /// What a property panel can edit in it.
    fn properties() -> Vec<Property<Self>> {
        Vec::new()
    }
}

/// A component of any type, from [`NodeRef::components`](crate::NodeRef::components).
#[derive(Clone, Copy)]
pub struct AnyComponent<'a>(pub(crate) &'a dyn DynComponent);

impl<'a> AnyComponent<'a> {
    /// Its type's [name](Component::name).
    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    /// The component, if it is a `C`.
    pub fn downcast_ref<C: Component>(&self) -> Option<&'a C> {
        (self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for AnyComponent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Which of a component's hooks to run.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Attach,
    Detach,
    /// With the frame's time step, in seconds.
    Tick(f32),
}

/// The object-safe form of [`Component`], through which the table holds components of any type.
pub(crate) trait DynComponent: Any + Send + Sync {
    fn name(&self) -> &'static str;
    fn kind(&self) -> TypeId;
    /// Whether the component is a behaviour: whether it has a [`Component::TICK`].
    fn ticks(&self) -> bool;
    fn follows_clones(&self) -> bool;
    fn boxed_clone(&self) -> Box<dyn DynComponent>;
    fn remap(&mut self, map: &NodeMap);
    fn run(&mut self, hook: Hook, context: &mut Context<'_>);
    fn fields(&self) -> Vec<Field>;
    /// Reads a field. It is `None` if the component has no field with this id.
    fn field(&self, id: &str) -> Option<FieldValue>;
    /// Writes a field. It is `None` if the component has no field with this id.
    fn set_field(&mut self, id: &str, value: &FieldValue) -> Option<Result<()>>;
}

impl<C: Component> DynComponent for C {
    fn kind(&self) -> TypeId {
        TypeId::of::<C>()
    }

    fn name(&self) -> &'static str {
        C::name()
    }

    fn ticks(&self) -> bool {
        C::TICK.is_some()
    }

    fn follows_clones(&self) -> bool {
        Component::follows_clones(self)
    }

    fn remap(&mut self, map: &NodeMap) {
        Component::remap(self, map);
    }

    fn boxed_clone(&self) -> Box<dyn DynComponent> {
        Box::new(self.clone())
    }

    fn run(&mut self, hook: Hook, context: &mut Context<'_>) {
        match hook {
            Hook::Attach => self.on_attach(context),
            Hook::Detach => self.on_detach(context),
            Hook::Tick(seconds) => {
                if let Some(Err(error)) = C::TICK.map(|tick| tick(self, context, seconds)) {
                    context.report_failed_tick(error);
                }
            }
        }
    }

    fn fields(&self) -> Vec<Field> {
        let properties = C::properties().into_iter();
        properties
            .map(|p| p.field.in_component(C::name()))
            .collect()
    }

    fn field(&self, id: &str) -> Option<FieldValue> {
        Some(property::<C>(id)?.get(self))
    }

    fn set_field(&mut self, id: &str, value: &FieldValue) -> Option<Result<()>> {
        Some(property::<C>(id)?.set(self, value))
    }
}

/// The property of `C` with a full id, which is of the form `component name.property id`.
fn property<C: Component>(id: &str) -> Option<Property<C>> {
    let own_id = id.strip_prefix(C::name())?.strip_prefix('.')?;
    C::properties().into_iter().find(|p| p.field.id() == own_id)
}

/// How many vacant lists a table keeps, however few are in use.
const SPARE_LISTS: usize = 4;

/// One component on a node.
struct Attached {
    kind: TypeId,
    ticks: bool,
    /// `None` while the component is taken out for one of its hooks to run.
    value: Option<Box<dyn DynComponent>>,
}

/// From [`Components::next_behaviour`].
pub(crate) struct NextBehaviour {
    pub(crate) index: usize,
    pub(crate) kind: TypeId,
    pub(crate) is_last: bool,
}

/// The index of one node's list of components. It holds until a component is next removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ListId(u32);

/// A node that has a behaviour. It has its list at hand, so that a tick looks nothing up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ticking {
    pub(crate) node: Slot,
    pub(crate) list: ListId,
}

/// The components of all nodes, with indexes by type and of the behaviours.
#[derive(Default)]
pub(crate) struct Components {
    by_node: ShardedMap<Slot, ListId>,
    /// Each node's components, in the order of attachment. The `vacant` lists are empty.
    lists: Vec<Vec<Attached>>,
    vacant: Vec<ListId>,
    /// For each component type, the nodes that have one.
    by_kind: HashMap<TypeId, NodeSet>,
    /// The nodes that have a behaviour.
    ticking: NodeSet,
    /// The nodes of `ticking` as the last tick sorted them, and then any that have joined since. It may still have
    /// some that have left, if `has_left`.
    tick_order: Vec<Ticking>,
    has_left: bool,
}

impl Components {
    fn entries(&self, node: Slot) -> &[Attached] {
        let list = self.by_node.get(&node);
        list.map_or(&[], |list| &self.lists[list.0 as usize])
    }

    /// The list of a node that has components.
    #[inline]
    pub(crate) fn list_of(&self, node: Slot) -> ListId {
        self.by_node[&node]
    }

    fn entries_mut(&mut self, node: Slot) -> &mut Vec<Attached> {
        &mut self.lists[self.by_node[&node].0 as usize]
    }

    pub(crate) fn count(&self, node: Slot) -> usize {
        self.entries(node).len()
    }

    pub(crate) fn has(&self, node: Slot, kind: TypeId) -> bool {
        self.position(node, kind).is_some()
    }

    pub(crate) fn position(&self, node: Slot, kind: TypeId) -> Option<usize> {
        self.entries(node).iter().position(|e| e.kind == kind)
    }

    /// The nodes that have a component of this type.
    pub(crate) fn nodes_with(&self, kind: TypeId) -> &NodeSet {
        self.by_kind.get(&kind).unwrap_or(&NodeSet::None)
    }

    /// A node's components in the order of attachment, less any whose hook is running.
    pub(crate) fn all(&self, node: Slot) -> impl Iterator<Item = &dyn DynComponent> + Clone {
        let entries = self.entries(node).iter();
        entries.filter_map(|entry| entry.value.as_deref())
    }

    pub(crate) fn all_mut(&mut self, node: Slot) -> impl Iterator<Item = &mut dyn DynComponent> {
        let list = self.by_node.get(&node);
        let entries = list
            .map(|list| &mut self.lists[list.0 as usize])
            .into_iter()
            .flatten();
        entries.filter_map(|entry| entry.value.as_deref_mut())
    }

    pub(crate) fn get<C: Component>(&self, node: Slot) -> Option<&C> {
        self.all(node).find_map(|c| (c as &dyn Any).downcast_ref())
    }

    pub(crate) fn get_mut<C: Component>(&mut self, node: Slot) -> Option<&mut C> {
        let mut all = self.all_mut(node);
        all.find_map(|c| (c as &mut dyn Any).downcast_mut())
    }

    /// Where a component is kept, so that the scene can take it out to run its hook and put it
    /// back.
    #[inline]
    pub(crate) fn value_mut(
        &mut self,
        list: ListId,
        index: usize,
    ) -> &mut Option<Box<dyn DynComponent>> {
        &mut self.lists[list.0 as usize][index].value
    }

    /// Adds a component of a type that the node lacks, and returns its position.
    pub(crate) fn push(&mut self, node: Slot, value: Box<dyn DynComponent>) -> usize {
        let (kind, ticks) = (value.kind(), value.ticks());
        let list = *self.by_node.get_or_insert_with(node, || {
            self.vacant.pop().unwrap_or_else(|| {
                push_compact(&mut self.lists, Vec::new());
                ListId(self.lists.len() as u32 - 1)
            })
        });
        let entries = &mut self.lists[list.0 as usize];
        if ticks && !entries.iter().any(|entry| entry.ticks) {
            self.ticking.insert(node);
            self.tick_order.push(Ticking { node, list });
        }
        self.by_kind.entry(kind).or_default().insert(node);
        let value = Some(value);
        entries.reserve_exact(1);
        entries.push(Attached { kind, ticks, value });
        entries.len() - 1
    }

    /// As [`Components::push`], at a position or as near to it as the node has components.
    pub(crate) fn insert(
        &mut self,
        node: Slot,
        index: usize,
        value: Box<dyn DynComponent>,
    ) -> usize {
        let index = index.min(self.push(node, value));
        self.entries_mut(node)[index..].rotate_right(1);
        index
    }

    pub(crate) fn remove_at(&mut self, node: Slot, index: usize) -> Box<dyn DynComponent> {
        let list = self.list_of(node);
        let entries = &mut self.lists[list.0 as usize];
        let Attached { kind, ticks, value } = entries.remove(index);
        if ticks && !entries.iter().any(|entry| entry.ticks) {
            self.ticking.remove(node);
            self.has_left = true;
        }
        if entries.is_empty() {
            *entries = Vec::new();
            self.by_node.remove(&node);
            self.vacant.push(list);
        }
        self.by_kind.entry(kind).or_default().remove(node);

        if self.vacant.len() > 3 * self.by_node.len() + SPARE_LISTS {
            self.drop_vacant_lists();
        } else if self.tick_order.len() > 2 * self.ticking.len() {
            // Without ticks, nothing else would keep the order from growing.
            self.renew_tick_order();
        }
        value.expect("no hook is running")
    }

    /// Gives the lists new ids.
    #[cold]
    fn drop_vacant_lists(&mut self) {
        let mut old = mem::replace(&mut self.lists, Vec::with_capacity(self.by_node.len()));
        for list in self.by_node.values_mut() {
            self.lists.push(mem::take(&mut old[list.0 as usize]));
            *list = ListId(self.lists.len() as u32 - 1);
        }
        self.vacant = Vec::new();
        self.renew_tick_order();
    }

    fn renew_tick_order(&mut self) {
        self.tick_order.clear();
        release_excess(&mut self.tick_order, self.ticking.len());
        let with_list = |node| Ticking {
            node,
            list: self.by_node[&node],
        };
        self.tick_order.extend(self.ticking.iter().map(with_list));
        self.has_left = false;
    }

    /// The nodes that have any component, in depth-first order.
    pub(crate) fn nodes(&self, storage: &Storage) -> Vec<NodeId> {
        let handles = self.by_node.keys().filter_map(|&node| storage.handle(node));
        let mut nodes: Vec<NodeId> = handles.collect();
        storage.sort(&mut nodes);
        nodes
    }

    /// The nodes that have a behaviour, in depth-first order. Hand the list back through
    /// [`Components::put_back_tick_order`], so that the next tick can reuse it.
    pub(crate) fn take_tick_order(&mut self, storage: &Storage) -> Vec<Ticking> {
        let mut order = mem::take(&mut self.tick_order);
        if mem::take(&mut self.has_left) {
            order.retain(|&Ticking { node, list }| {
                self.ticking.contains(node) && self.list_of(node) == list
            });
        }
        let compare = |a: &Ticking, b: &Ticking| {
            storage.compare(storage.location(a.node), storage.location(b.node))
        };
        sort_after_run(&mut order, compare);
        // A slot that has left and joined again is listed twice.
        order.dedup();
        order
    }

    pub(crate) fn put_back_tick_order(&mut self, order: Vec<Ticking>) {
        self.tick_order = order;
    }

    /// Starts to load some nodes' components. Each is at the end of a chain of cache misses, which overlap in a loop
    /// that does nothing else.
    #[inline]
    pub(crate) fn prefetch(&self, nodes: &[Ticking]) {
        let lists = nodes
            .iter()
            .map(|ticking| &self.lists[ticking.list.0 as usize]);
        (lists.clone()).for_each(|list| Ahead::of(list.as_ptr()).ends());
        for value in lists.flatten().flat_map(|entry| &entry.value) {
            Ahead::of(ptr::from_ref(&**value).cast::<u8>()).touch();
        }
    }

    /// The first behaviour of a node from a position on, if it has one, and whether any component follows that.
    #[inline]
    pub(crate) fn next_behaviour(&self, list: ListId, from: usize) -> Option<NextBehaviour> {
        let entries = &self.lists[list.0 as usize];
        let index = from + entries[from..].iter().position(|entry| entry.ticks)?;
        Some(NextBehaviour {
            index,
            kind: entries[index].kind,
            is_last: index + 1 == entries.len(),
        })
    }
}

/// Sorts a list of which only the last few items are likely to be out of order. It then takes linear time, and unlike
/// the stable sort it works in the list's own memory.
fn sort_after_run<T: Copy>(items: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    let len = items.len();
    let Some(last_of_run) = items
        .windows(2)
        .position(|pair| compare(&pair[0], &pair[1]).is_gt())
    else {
        return;
    };
    let mut run = last_of_run + 1;
    items[run..].sort_unstable_by(&compare);
    items.extend_from_within(run..);
    let mut end = len;
    while items.len() > len {
        let item = items.pop().expect("it is longer than it was");
        let stay = items[..run].partition_point(|earlier| compare(earlier, &item).is_le());
        end -= run - stay;
        items.copy_within(stay..run, end);
        (run, end) = (stay, end - 1);
        items[end] = item;
    }
}

impl SideTable for Components {
    /// A node's components, in the order of their attachment.
    type Entry = Vec<Box<dyn DynComponent>>;

    #[inline]
    fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<Self::Entry> {
        let following = self
            .all(node)
            .filter(|component| component.follows_clones());
        let copies: Self::Entry = following.map(DynComponent::boxed_clone).collect();
        (!copies.is_empty()).then_some(copies)
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Self::Entry> {
        let count = self.count(node);
        (count > 0).then(|| (0..count).map(|_| self.remove_at(node, 0)).collect())
    }

    /// Remapping a component's handles runs the caller's code, so the scene does that afterwards.
    fn put(&mut self, node: Slot, components: Self::Entry, _: &NodeMap, _: &mut Storage) {
        for component in components {
            self.push(node, component);
        }
    }

    fn remove(&mut self, node: Slot, _: &mut Storage, panic: &mut CaughtPanic) {
        for _ in 0..self.count(node) {
            panic.discard(self.remove_at(node, 0));
        }
    }

    fn discard(components: Self::Entry, panic: &mut CaughtPanic) {
        components
            .into_iter()
            .for_each(|component| panic.discard(component));
    }

    fn entry_bytes(components: &Self::Entry) -> usize {
        heap_bytes(components)
            + components
                .iter()
                .map(|value| size_of_val(&**value))
                .sum::<usize>()
    }

    /// A component whose hook is running is left out.
    fn snapshot(&self) -> Self {
        let mut copy = Self::default();
        // A hash map's order differs from run to run, and a caller's `clone` could observe it.
        let mut nodes: Vec<Slot> = self.by_node.keys().copied().collect();
        nodes.sort_unstable_by_key(|node| node.0);
        for node in nodes {
            for value in self.all(node) {
                copy.push(node, value.boxed_clone());
            }
        }
        copy
    }

    fn restore(&mut self, snapshot: Self, panic: &mut CaughtPanic) {
        let old = mem::replace(self, snapshot).lists;
        old.into_iter()
            .flatten()
            .for_each(|component| panic.discard(component));
    }

    /// Heap memory that the components themselves own is not counted.
    fn heap_bytes(&self) -> usize {
        let values = self.by_node.keys().flat_map(|&node| self.all(node));
        let indexes = self.by_kind.values().chain([&self.ticking]);
        self.by_node.allocation_size()
            + heap_bytes(&self.lists)
            + heap_bytes(&self.vacant)
            + self.lists.iter().map(heap_bytes).sum::<usize>()
            + values.map(size_of_val).sum::<usize>()
            + self.by_kind.allocation_size()
            + indexes.map(NodeSet::heap_bytes).sum::<usize>()
            + heap_bytes(&self.tick_order)
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.by_node.keys().all(|&node| storage.is_alive(node)));
        ensure!(self.lists.len() == self.by_node.len() + self.vacant.len());
        let count: usize = self.lists.iter().map(Vec::len).sum();
        ensure!(count == self.by_kind.values().map(NodeSet::len).sum::<usize>());
        for (&kind, nodes) in &self.by_kind {
            ensure!(nodes.iter().all(|node| self.has(node, kind)));
        }
        let ticks = |node: Slot| self.entries(node).iter().any(|entry| entry.ticks);
        ensure!(self.ticking.len() == self.by_node.keys().filter(|&&n| ticks(n)).count());
        ensure!(self.ticking.iter().all(ticks));
        let current = self
            .tick_order
            .iter()
            .filter(|own| self.by_node.get(&own.node) == Some(&own.list));
        let listed = hashbrown::HashSet::<_>::from_iter(current.map(|own| own.node));
        ensure!(self.ticking.iter().all(|node| listed.contains(&node)));
        ensure!(self.has_left || self.tick_order.len() == self.ticking.len());
        Ok(())
    }
}
