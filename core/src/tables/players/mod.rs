//! The players of a scene, kept apart by whether they have anything to do. `scene/animate.rs` steps them.

mod rows;

use hashbrown::HashSet;
use pleach_simd::Ahead;

pub(crate) use self::rows::{Layouts, TargetRow, TargetRows};
use super::SideTable;
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::{StaleRows, Storage};
use crate::types::Slot;
use crate::{NodeMap, Player};

/// Whether a player takes part in the next step. One that does not costs that step nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Awake,
    /// It has nothing new to show until it is changed.
    Still,
    /// Its node was disabled or detached at the last look.
    Dormant,
}

/// A player in a scene.
#[derive(Debug)]
pub(crate) struct BoundPlayer {
    /// The node that it belongs to.
    pub(crate) node: Slot,
    pub(crate) player: Player,
    pub(crate) rows: TargetRows,
}

impl BoundPlayer {
    /// Starts to load the lists that a step reads.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        let playbacks = &self.player.playbacks;
        Ahead::of_many(playbacks.as_ptr(), playbacks.len().max(1)).ends();
        self.rows.prefetch();
    }
}

/// A player on its way to another node.
pub(crate) struct Entry {
    player: Player,
    /// If so it stays still, or else its next step would undo the edits of its targets.
    is_still: bool,
}

/// Where a [`BoundPlayer`] is.
#[derive(Clone, Copy, Debug)]
struct Place {
    activity: Activity,
    index: u32,
}

/// The table of players.
#[derive(Debug, Default)]
pub(crate) struct Players {
    /// By activity.
    lists: [Vec<BoundPlayer>; 3],
    /// By activity, how many targets those players have together.
    target_counts: [usize; 3],
    places: ShardedMap<Slot, Place>,
    layouts: Layouts,
}

impl Players {
    pub(crate) fn get(&self, node: Slot) -> Option<&Player> {
        let place = self.places.get(&node)?;
        Some(&self.lists[place.activity as usize][place.index as usize].player)
    }

    /// Whether a node has a player that is [still](Activity::Still).
    #[cfg(feature = "gltf")]
    pub(crate) fn is_still(&self, node: Slot) -> bool {
        let place = self.places.get(&node);
        place.is_some_and(|place| place.activity == Activity::Still)
    }

    /// Hands out a node's player for a change, and wakes it.
    pub(crate) fn wake(&mut self, node: Slot) -> Option<&mut Player> {
        let mut place = *self.places.get(&node)?;
        if place.activity != Activity::Awake {
            place = self.set_activity(node, Activity::Awake)?;
        }
        Some(&mut self.lists[Activity::Awake as usize][place.index as usize].player)
    }

    /// Gives a node a player, in place of any that it has.
    pub(crate) fn insert(&mut self, node: Slot, player: Player) -> &mut Player {
        self.remove_player(node);
        let rows = TargetRows::default();
        let place = self.push(BoundPlayer { node, player, rows }, Activity::Awake);
        &mut self.lists[Activity::Awake as usize][place.index as usize].player
    }

    pub(crate) fn remove_player(&mut self, node: Slot) -> Option<Player> {
        let place = self.places.remove(&node)?;
        let bound = self.pull(place);
        release_excess(&mut self.lists[place.activity as usize], self.places.len());
        Some(bound.player)
    }

    /// The players that take part in the next step, in no useful order.
    pub(crate) fn awake(&mut self) -> (&mut [BoundPlayer], &Layouts) {
        (&mut self.lists[Activity::Awake as usize], &self.layouts)
    }

    pub(crate) fn count(&self, activity: Activity) -> usize {
        self.lists[activity as usize].len()
    }

    pub(crate) fn target_count(&self, activity: Activity) -> usize {
        self.target_counts[activity as usize]
    }

    /// Moves a node's player to the list of an activity. That reorders the list which it leaves.
    pub(crate) fn put_to_sleep(&mut self, node: Slot, activity: Activity) {
        self.set_activity(node, activity);
    }

    /// Wakes the dormant players whose nodes pass a test.
    pub(crate) fn wake_dormant(&mut self, is_playing: impl Fn(Slot) -> bool) {
        for index in (0..self.count(Activity::Dormant)).rev() {
            let node = self.lists[Activity::Dormant as usize][index].node;
            if is_playing(node) {
                self.set_activity(node, Activity::Awake);
            }
        }
    }

    /// Makes every player look its targets up again, since a dead one may be alive now, or gone for good.
    pub(crate) fn forget_rows(&mut self) {
        self.layouts.change_all();
    }

    /// Notes the pages of an update whose rows have moved.
    pub(crate) fn updated(&mut self, pages: impl Iterator<Item = StaleRows>) {
        self.layouts.updated(pages);
    }

    fn set_activity(&mut self, node: Slot, activity: Activity) -> Option<Place> {
        let bound = self.pull(*self.places.get(&node)?);
        Some(self.push(bound, activity))
    }

    fn push(&mut self, bound: BoundPlayer, activity: Activity) -> Place {
        let list = &mut self.lists[activity as usize];
        let place = Place {
            activity,
            index: list.len() as u32,
        };
        self.places.insert(bound.node, place);
        self.target_counts[activity as usize] += bound.player.targets.len();
        list.push(bound);
        place
    }

    /// Takes a player out of its list. The caller sees to its entry in `places`.
    fn pull(&mut self, place: Place) -> BoundPlayer {
        let list = &mut self.lists[place.activity as usize];
        let bound = list.swap_remove(place.index as usize);
        self.target_counts[place.activity as usize] -= bound.player.targets.len();
        if let Some(moved) = list.get(place.index as usize) {
            self.places.insert(moved.node, place);
        }
        bound
    }

    fn all(&self) -> impl Iterator<Item = &BoundPlayer> {
        self.lists.iter().flatten()
    }
}

impl SideTable for Players {
    type Entry = Entry;

    #[inline]
    fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<Entry> {
        let is_still = self.places.get(&node)?.activity == Activity::Still;
        let player = self.get(node)?.clone();
        Some(Entry { player, is_still })
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Entry> {
        let is_still = self.places.get(&node)?.activity == Activity::Still;
        let player = self.remove_player(node)?;
        Some(Entry { player, is_still })
    }

    fn put(&mut self, node: Slot, entry: Entry, map: &NodeMap, _: &mut Storage) {
        let mut player = entry.player;
        player
            .targets
            .iter_mut()
            .for_each(|target| *target = map.resolve(*target));
        self.insert(node, player);
        if entry.is_still {
            self.put_to_sleep(node, Activity::Still);
        }
    }

    fn entry_bytes(entry: &Self::Entry) -> usize {
        entry.player.heap_bytes()
    }

    fn snapshot(&self) -> Self {
        // The signal that a dormant player's node may have been enabled is no part of a snapshot.
        let mut copy = Self::default();
        for (list, activity) in
            self.lists
                .iter()
                .zip([Activity::Awake, Activity::Still, Activity::Awake])
        {
            for BoundPlayer { node, player, .. } in list {
                let (player, rows) = (player.clone(), TargetRows::default());
                copy.push(
                    BoundPlayer {
                        node: *node,
                        player,
                        rows,
                    },
                    activity,
                );
            }
        }
        copy
    }

    fn shrink_to_fit(&mut self) {
        for list in &mut self.lists {
            list.shrink_to_fit();
            list.iter_mut()
                .for_each(|bound| bound.rows = TargetRows::default());
        }
        self.places.shrink_to_fit();
        self.layouts = Layouts::default();
    }

    /// A clip or a rest pose counts once, however many players share it.
    fn heap_bytes(&self) -> usize {
        let (mut counted, mut bytes) = (HashSet::new(), 0);
        for BoundPlayer { player, rows, .. } in self.all() {
            bytes += player.heap_bytes() + rows.heap_bytes();
            if counted.insert(std::sync::Arc::as_ptr(&player.rest).addr()) {
                bytes += player.rest.heap_bytes();
            }
            let clips = player.playbacks.iter().map(|playback| &playback.clip);
            bytes += clips
                .filter(|clip| counted.insert(clip.key()))
                .map(|clip| clip.heap_bytes())
                .sum::<usize>();
        }
        bytes
            + self.lists.iter().map(heap_bytes).sum::<usize>()
            + self.places.allocation_size()
            + self.layouts.heap_bytes()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.all().count() == self.places.len());
        for (list, count) in self.lists.iter().zip(self.target_counts) {
            let counts = list.iter().map(|bound| bound.player.targets.len());
            ensure!(counts.sum::<usize>() == count);
        }
        for (&node, place) in self.places.iter() {
            let bound = &self.lists[place.activity as usize][place.index as usize];
            ensure!(bound.node == node && storage.is_alive(node));
            if bound.rows.are_current(storage.headers(), &self.layouts) {
                let rows = bound.rows.pages.iter();
                let nodes = rows.flat_map(|part| {
                    part.rows
                        .into_iter()
                        .map(|row| storage.page(part.page).ids[row])
                });
                let targets = bound
                    .rows
                    .targets
                    .iter()
                    .map(|&target| bound.player.targets[target as usize]);
                ensure!(nodes.eq(targets), "{node:?}");
            }
        }
        Ok(())
    }
}
