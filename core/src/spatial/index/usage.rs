//! Decides whether the index is worth having, by an account of work. It reads no clock, so the same
//! calls always lead to the same decision.
//!
//! The unit is the time in which a scan tests one box. Searches pay in what the index saves them, or would
//! have, and updates take out what its upkeep costs, or would have. The index is built when the balance has
//! reached the cost of a build. It then starts with that much, can hold no more, and is dropped when an
//! update cannot pay. So a change of habits costs about one build, whichever way it goes.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::base::tuning::Tuning;

/// The cost of giving a settled node a new box.
pub(super) const MOVE_COST: usize = 8;
/// The cost of inserting a node, apart from the twigs that this makes the tree rebuild.
pub(super) const INSERT_COST: usize = 64;
/// A guess at the upkeep for each recomputed box, while there is no index to tell.
const LIKELY_UPKEEP: usize = 4;

/// An index that is dropped within this many updates was not worth building.
const SHORT_LIFE: u32 = 64;
/// The most builds that searches may have to pay for, before one is made.
const MAX_PATIENCE: u64 = 64;

/// When a scene has a spatial index, for [`Scene::set_indexing`](crate::Scene::set_indexing).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Indexing {
    /// While it pays. An update builds it once culls, queries and picks have scanned about as much as a
    /// build costs, and drops it once its upkeep has cost that much more than they have saved.
    #[default]
    Automatic,
    /// From the next update on, whatever it costs.
    Always,
    /// Never.
    Never,
}

/// The account. Searches have only `&self`, so what they write is atomic. It is read through `&mut self`, so
/// relaxed ordering is enough.
#[derive(Debug, Default)]
pub(super) struct Usage {
    indexing: Indexing,
    /// What a search through the index costs if it finds nothing.
    query_cost: usize,
    /// The cost of putting one item into a tree that is being built.
    item_cost: usize,
    balance: AtomicU64,
    /// Whether the next update is to build the index.
    is_due: AtomicBool,
    /// Whether that build replaces an index, and has been taken from the balance.
    is_paid_for: bool,
    /// How much the scans since the last build have wasted, and how many have wasted anything.
    waste: AtomicU64,
    wasteful_scans: AtomicU64,
    /// What the index is taken to save a search: the mean waste of the scans before it was built.
    saving: u64,
    /// The cost of a build, as of the last update with an index. It is `None` until there has been one in this mode.
    ceiling: Option<u64>,
    /// How many builds the balance has to reach. It doubles after each index with a short life, so that a
    /// scene for which [`LIKELY_UPKEEP`] is too low does not build one again and again.
    patience: u64,
    /// How many updates the index has followed.
    age: u32,
}

impl Usage {
    pub(super) fn new(tuning: &Tuning) -> Self {
        Self {
            query_cost: tuning.indexed_query_cost,
            item_cost: tuning.index_build_cost,
            patience: 1,
            ..Self::default()
        }
    }

    /// An empty account with the same costs.
    fn cleared(&self) -> Self {
        Self {
            query_cost: self.query_cost,
            item_cost: self.item_cost,
            patience: 1,
            ..Self::default()
        }
    }

    fn build_cost(&self, nodes: usize) -> u64 {
        nodes as u64 * self.item_cost as u64
    }

    pub(super) fn indexing(&self) -> Indexing {
        self.indexing
    }

    pub(super) fn set_indexing(&mut self, indexing: Indexing, nodes: usize) {
        if indexing != self.indexing {
            *self = Self {
                indexing,
                is_due: (indexing == Indexing::Always).into(),
                // There has been no scan to measure, and in the worst case one tests every node.
                saving: nodes as u64,
                ..self.cleared()
            };
        }
    }

    #[inline]
    pub(super) fn is_due(&mut self) -> bool {
        *self.is_due.get_mut()
    }

    #[inline]
    pub(super) fn is_wasteful(&self, excess: usize) -> bool {
        excess > self.query_cost && self.indexing == Indexing::Automatic
    }

    /// Records a [wasteful](Self::is_wasteful) scan of a scene without an index.
    pub(super) fn record_scan(&self, excess: usize, nodes: usize) {
        let waste = (excess - self.query_cost) as u64;
        self.waste.fetch_add(waste, Relaxed);
        self.wasteful_scans.fetch_add(1, Relaxed);
        if self.balance.fetch_add(waste, Relaxed) + waste >= self.patience * self.build_cost(nodes)
        {
            self.is_due.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn record_use(&self) {
        // Testing first keeps searching threads from fighting over the cache line.
        let has_room = |ceiling| self.balance.load(Relaxed) < ceiling;
        if self.indexing == Indexing::Automatic && self.ceiling.is_some_and(has_room) {
            self.balance.fetch_add(self.saving, Relaxed);
        }
    }

    /// Records an update of a scene without an index.
    #[inline]
    pub(super) fn spare_upkeep(&mut self, boxes: usize) {
        let balance = self.balance.get_mut();
        *balance = balance.saturating_sub(boxes as u64 * LIKELY_UPKEEP as u64);
    }

    /// Opens the account of a new index. One that replaces another goes on with what that has left.
    pub(super) fn built(&mut self, nodes: usize) {
        if mem::take(&mut self.is_paid_for) {
            self.is_due = false.into();
            return;
        }
        let (waste, scans) = (*self.waste.get_mut(), *self.wasteful_scans.get_mut());
        *self = Self {
            balance: self.build_cost(nodes).into(),
            ceiling: Some(self.build_cost(nodes)),
            saving: waste.checked_div(scans).unwrap_or(self.saving),
            indexing: self.indexing,
            patience: self.patience,
            ..self.cleared()
        };
    }

    /// Caps the balance, before an update pays from it.
    pub(super) fn start_upkeep(&mut self, nodes: usize) {
        let credit = match self.ceiling {
            // An index that was built under `Always` starts with as much as one that was earned.
            None => self.build_cost(nodes),
            Some(ceiling) => ceiling.min(*self.balance.get_mut()),
        };
        (self.balance, self.ceiling) = (credit.into(), Some(self.build_cost(nodes)));
        self.age = self.age.saturating_add(1);
    }

    /// Pays for some upkeep. If that fails, the index is to be dropped.
    pub(super) fn pay(&mut self, cost: usize) -> bool {
        let rest = self.balance.get_mut().checked_sub(cost as u64);
        self.balance = rest.unwrap_or(0).into();
        rest.is_some() || self.indexing == Indexing::Always
    }

    /// Pays for building the index anew, at half the cost. The balance holds one build at most, so any other
    /// upkeep would put the whole cost out of reach.
    pub(super) fn pay_for_build(&mut self) -> bool {
        self.pay((self.ceiling.unwrap_or(0) / 2) as usize)
    }

    /// An edit has made the index useless. Another is due if the balance pays for it, so that a scene which is
    /// restored in every frame, and no longer searched, stops building.
    pub(super) fn order_rebuild(&mut self, nodes: usize) {
        self.start_upkeep(nodes);
        self.is_paid_for = self.pay_for_build();
        self.is_due = self.is_paid_for.into();
        if !self.is_paid_for {
            self.dropped();
        }
    }

    /// Closes the account of an index that could not pay.
    pub(super) fn dropped(&mut self) {
        self.balance = 0.into();
        self.patience = match self.age < SHORT_LIFE {
            true => MAX_PATIENCE.min(2 * self.patience),
            false => 1,
        };
    }
}
