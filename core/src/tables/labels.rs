//! Names, uuids and tags, and the indexes that find nodes by them.

use std::mem;
use std::ops::Range;
use std::sync::OnceLock;

use pleach_simd::{ROWS, RowMask};

use super::{NodeSet, SideTable};
use crate::NodeMap;
use crate::base::memory::heap_bytes;
use crate::base::panics::CaughtPanic;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::Slot;

/// The labels of [`ROWS`] consecutive slots, stored end to end in one string. A slot's *place* is
/// its offset within the block.
#[derive(Clone, Debug, Default)]
struct NameBlock {
    /// The places that have a label.
    named: RowMask,
    /// For each place in `named`, in order, the byte of `text` at which its label ends.
    ends: Vec<usize>,
    text: String,
    /// Whether every place has ever had a label at once.
    has_filled: bool,
}

/// The heap bytes of some [`NameBlock`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Footprint {
    held: usize,
    /// What they would hold without spare capacity, and if the empty ones were freed.
    needed: usize,
}

impl Footprint {
    /// The spare bytes that any table may keep, so that the labels of a few thousand nodes can come
    /// and go without an allocation.
    const ALLOWANCE: usize = 256 << 10;

    /// Accounts for a block whose own footprint has gone from `old` to `new`.
    fn update(&mut self, old: Self, new: Self) {
        self.held = self.held + new.held - old.held;
        self.needed = self.needed + new.needed - old.needed;
    }

    fn is_wasteful(self) -> bool {
        self.held > 4 * self.needed + Self::ALLOWANCE
    }
}

impl NameBlock {
    /// How many names come before a place.
    fn rank(&self, place: usize) -> usize {
        self.named.count_before(place)
    }

    /// The bytes of `text` that hold a place's label. Without a label, it is the empty range where
    /// one would go.
    fn range(&self, place: usize) -> Range<usize> {
        let rank = self.rank(place);
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        match self.named.contains(place) {
            true => start..self.ends[rank],
            false => start..start,
        }
    }

    fn get(&self, place: usize) -> Option<&str> {
        let is_named = self.named.contains(place);
        is_named.then(|| &self.text[self.range(place)])
    }

    fn set(&mut self, place: usize, name: Option<&str>) {
        let (rank, old, new) = (self.rank(place), self.range(place), name.unwrap_or(""));
        if self.named.contains(place) {
            self.ends.remove(rank);
            self.text.drain(old.clone());
        }
        for end in &mut self.ends[rank..] {
            *end = *end - old.len() + new.len();
        }
        if name.is_some() {
            self.ends.insert(rank, old.start + new.len());
            self.text.insert_str(old.start, new);
        }
        self.named.set(place, name.is_some());
        // Most blocks fill once and never change. One that fills again keeps its room for the next time.
        if self.named == RowMask::ALL && !mem::replace(&mut self.has_filled, true) {
            self.text.shrink_to_fit();
        }
    }

    fn footprint(&self) -> Footprint {
        let needed = size_of::<Self>() + size_of_val(&self.ends[..]) + self.text.len();
        Footprint {
            held: size_of::<Self>() + heap_bytes(&self.ends) + self.text.capacity(),
            needed: if self.named.is_empty() { 0 } else { needed },
        }
    }
}

/// The names of nodes. A clone gets the name of its original.
pub(crate) type Names = SingleLabels<true>;

/// The uuids of nodes. A uuid identifies one node, so a clone gets none.
pub(crate) type Uuids = SingleLabels<false>;

/// Labels that a node has at most one of. `IS_CLONED` says whether a node's clone gets its label.
///
/// In an imported scene nearly every node has a name. So neighbouring slots share one string, which
/// takes a third of the memory of a hash map of boxed strings, and needs no hashing.
#[derive(Clone, Debug, Default)]
pub(crate) struct SingleLabels<const IS_CLONED: bool> {
    /// How many nodes have a label.
    len: usize,
    /// Indexed by slot divided by [`ROWS`]. Freed slots are soon used again, so a block keeps its
    /// memory until the table as a whole is wasteful.
    blocks: Vec<Option<Box<NameBlock>>>,
    footprint: Footprint,
    index: LabelIndex,
}

impl<const IS_CLONED: bool> SingleLabels<IS_CLONED> {
    #[inline]
    pub(crate) fn of(&self, node: Slot) -> Option<&str> {
        name_in(&self.blocks, node)
    }

    /// The nodes that have this label. The first call builds the index.
    pub(crate) fn nodes_with(&self, name: &str) -> &NodeSet {
        self.index.nodes_with(name, self.all())
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.index.0.get().is_some()
    }

    #[inline]
    pub(crate) fn set(&mut self, node: Slot, name: Option<&str>) {
        let old = name_in(&self.blocks, node);
        if old == name {
            return;
        }
        self.len = self.len + usize::from(name.is_some()) - usize::from(old.is_some());
        self.index.relabel(node, old, name);
        let number = node.index() / ROWS;
        if number >= self.blocks.len() {
            self.blocks.resize(number + 1, None);
        }
        let block = &mut self.blocks[number];
        let before = block.as_deref().map(NameBlock::footprint);
        let block = block.get_or_insert_default();
        block.set(node.index() % ROWS, name);
        self.footprint
            .update(before.unwrap_or_default(), block.footprint());
        if self.footprint.is_wasteful() {
            self.compact();
        }
    }

    /// Frees the empty blocks, and the spare capacity of the others.
    #[cold]
    fn compact(&mut self) {
        for block in &mut self.blocks {
            block.take_if(|block| block.named.is_empty());
            if let Some(block) = block {
                block.ends.shrink_to_fit();
                block.text.shrink_to_fit();
            }
        }
        self.footprint = self.measure();
    }

    fn measure(&self) -> Footprint {
        let mut total = Footprint::default();
        for block in self.blocks.iter().flatten() {
            total.update(Footprint::default(), block.footprint());
        }
        total
    }

    fn all(&self) -> impl Iterator<Item = (Slot, &str)> {
        let blocks = self.blocks.iter().enumerate();
        let blocks = blocks.filter_map(|(number, block)| Some((number, block.as_deref()?)));
        blocks.flat_map(|(number, block)| {
            block.named.into_iter().map(move |place| {
                let node = Slot((number * ROWS + place) as u32);
                (node, &block.text[block.range(place)])
            })
        })
    }
}

impl<const IS_CLONED: bool> SideTable for SingleLabels<IS_CLONED> {
    type Entry = Box<str>;

    #[inline]
    fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn copy(&self, node: Slot) -> Option<Self::Entry> {
        self.of(node).filter(|_| IS_CLONED).map(Box::from)
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Self::Entry> {
        let label = self.of(node)?.into();
        self.set(node, None);
        Some(label)
    }

    fn put(&mut self, node: Slot, label: Self::Entry, _: &NodeMap, _: &mut Storage) {
        self.set(node, Some(&label));
    }

    /// Unlike `take`, it allocates nothing.
    fn remove(&mut self, node: Slot, _: &mut Storage, _: &mut CaughtPanic) {
        self.set(node, None);
    }

    fn peek(&self, node: Slot) -> Option<Self::Entry> {
        self.of(node).map(Box::from)
    }

    fn entry_bytes(label: &Self::Entry) -> usize {
        label.len()
    }

    fn snapshot(&self) -> Self {
        // A clone has other capacities than its original.
        let mut copy = self.clone();
        copy.compact();
        copy
    }

    fn shrink_to_fit(&mut self) {
        self.compact();
        while self.blocks.pop_if(|block| block.is_none()).is_some() {}
        self.blocks.shrink_to_fit();
        self.index = LabelIndex::default();
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes(&self.blocks) + self.footprint.held + self.index.heap_bytes()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        for block in self.blocks.iter().flatten() {
            ensure!(block.ends.len() == block.named.len() && block.ends.is_sorted());
            ensure!(block.ends.last().copied().unwrap_or(0) == block.text.len());
        }
        ensure!(self.footprint == self.measure() && !self.footprint.is_wasteful());
        ensure!(self.all().count() == self.len);
        ensure!(self.all().all(|(node, _)| storage.is_alive(node)));
        self.index.validate(self.all())
    }
}

/// A node's label. It borrows only the blocks, so that the caller can update the index meanwhile.
#[inline]
fn name_in(blocks: &[Option<Box<NameBlock>>], node: Slot) -> Option<&str> {
    let block = blocks.get(node.index() / ROWS)?.as_ref()?;
    block.get(node.index() % ROWS)
}

/// One node's tags, distinct and in ascending order.
pub(crate) type OwnTags = Box<[Box<str>]>;

/// The tags of the nodes that have any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    by_node: ShardedMap<Slot, OwnTags>,
    index: LabelIndex,
}

impl Tags {
    pub(crate) fn of(&self, node: Slot) -> &[Box<str>] {
        self.by_node.get(&node).map_or(&[], Box::as_ref)
    }

    pub(crate) fn has(&self, node: Slot, tag: &str) -> bool {
        self.of(node).iter().any(|own| **own == *tag)
    }

    /// The nodes that have this tag. The first call builds the index.
    pub(crate) fn nodes_with(&self, tag: &str) -> &NodeSet {
        self.index.nodes_with(tag, self.all())
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.index.0.get().is_some()
    }

    /// Gives a node a new set of tags, and returns the old one.
    #[inline]
    pub(crate) fn replace(&mut self, node: Slot, new: OwnTags) -> OwnTags {
        let old = self.by_node.remove(&node).unwrap_or_default();
        self.index.relabel(node, as_strs(&old), as_strs(&new));
        if !new.is_empty() {
            self.by_node.insert(node, new);
        }
        old
    }

    fn all(&self) -> impl Iterator<Item = (Slot, &str)> {
        let nodes = self.by_node.iter();
        nodes.flat_map(|(&node, own)| as_strs(own).map(move |tag| (node, tag)))
    }
}

impl SideTable for Tags {
    type Entry = OwnTags;

    #[inline]
    fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<OwnTags> {
        self.by_node.get(&node).cloned()
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<OwnTags> {
        Some(self.replace(node, OwnTags::default())).filter(|tags| !tags.is_empty())
    }

    fn put(&mut self, node: Slot, tags: OwnTags, _: &NodeMap, _: &mut Storage) {
        self.replace(node, tags);
    }

    fn entry_bytes(tags: &Self::Entry) -> usize {
        size_of_val(&**tags) + as_strs(tags).map(str::len).sum::<usize>()
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn shrink_to_fit(&mut self) {
        self.by_node.shrink_to_fit();
        self.index = LabelIndex::default();
    }

    fn heap_bytes(&self) -> usize {
        let tags = self.all().map(|(_, tag)| size_of::<Box<str>>() + tag.len());
        self.by_node.allocation_size() + tags.sum::<usize>() + self.index.heap_bytes()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.by_node.keys().all(|&node| storage.is_alive(node)));
        self.index.validate(self.all())
    }
}

fn as_strs(tags: &[Box<str>]) -> impl Iterator<Item = &str> {
    tags.iter().map(Box::as_ref)
}

type NodesByLabel = ShardedMap<Box<str>, NodeSet>;

/// Maps each label to the nodes that have it. It is built by the first look-up, and kept current
/// from then on.
#[derive(Debug, Default)]
struct LabelIndex(OnceLock<NodesByLabel>);

/// A snapshot does without it.
impl Clone for LabelIndex {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl LabelIndex {
    /// The nodes that have a label. `all` gives every node's labels, and is read only to build the
    /// index.
    fn nodes_with<'l>(&self, label: &str, all: impl Iterator<Item = (Slot, &'l str)>) -> &NodeSet {
        let entries = self.0.get_or_init(|| {
            let mut entries = NodesByLabel::default();
            all.for_each(|(node, label)| add_to_index(&mut entries, node, label));
            entries
        });
        entries.get(label).unwrap_or(&NodeSet::None)
    }

    /// Replaces a node's `old` labels with `new` ones, if the index has been built. Neither list
    /// may repeat a label.
    #[inline]
    fn relabel<'l>(
        &mut self,
        node: Slot,
        old: impl IntoIterator<Item = &'l str>,
        new: impl IntoIterator<Item = &'l str>,
    ) {
        let Some(entries) = self.0.get_mut() else {
            return;
        };
        for label in old {
            let nodes = entries.get_mut(label).expect("the index is current");
            nodes.remove(node);
            if nodes.len() == 0 {
                entries.remove(label);
            }
        }
        new.into_iter()
            .for_each(|label| add_to_index(entries, node, label));
    }

    fn heap_bytes(&self) -> usize {
        self.0.get().map_or(0, |entries| {
            let inner = entries
                .iter()
                .map(|(label, all)| label.len() + all.heap_bytes());
            entries.allocation_size() + inner.sum::<usize>()
        })
    }

    fn validate<'l>(&self, all: impl Iterator<Item = (Slot, &'l str)>) -> Validity {
        let Some(entries) = self.0.get() else {
            return Ok(());
        };
        let pairs = entries
            .iter()
            .flat_map(|(label, nodes)| nodes.iter().map(|node| (node.0, &**label)));
        let mut listed = Vec::from_iter(pairs);
        let mut real = Vec::from_iter(all.map(|(node, label)| (node.0, label)));
        listed.sort_unstable();
        real.sort_unstable();
        ensure!(listed == real);
        ensure!(entries.values().all(|nodes| nodes.len() > 0));
        Ok(())
    }
}

fn add_to_index(entries: &mut NodesByLabel, node: Slot, label: &str) {
    match entries.get_mut(label) {
        Some(nodes) => nodes.insert(node),
        None => entries.insert(label.into(), NodeSet::One(node)),
    }
}
