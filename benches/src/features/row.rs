//! A row in the table of features.

use std::time::Duration;

/// The target for the same work in ten times the scene, where a cost by its size would give 10.
pub(super) const MOST_GROWTH: f64 = 3.0;

/// A time, and what to hold it against.
pub(crate) struct Row {
    pub(crate) label: String,
    pub(crate) time: Duration,
    /// A time from the same race, and its name.
    pub(crate) base: Option<(&'static str, Duration)>,
    /// The greatest ratio to the base that meets the target.
    pub(crate) most: Option<f64>,
    /// How many nodes the time is spent on.
    pub(crate) nodes: Option<usize>,
    /// The peak heap bytes of the work and of its base, which have the same target as the times.
    pub(crate) heap: Option<[usize; 2]>,
    /// What else it takes to judge the time.
    pub(crate) note: Option<String>,
}

impl Row {
    pub(super) fn new(label: impl Into<String>, time: Duration) -> Self {
        Self {
            label: label.into(),
            time,
            base: None,
            most: None,
            nodes: None,
            heap: None,
            note: None,
        }
    }

    pub(super) fn over(mut self, name: &'static str, base: Duration) -> Self {
        self.base = Some((name, base));
        self
    }

    pub(super) fn at_most(mut self, ratio: f64) -> Self {
        self.most = Some(ratio);
        self
    }

    pub(super) fn spent_on(mut self, nodes: usize) -> Self {
        self.nodes = Some(nodes);
        self
    }

    pub(super) fn with_heap(mut self, peaks: [usize; 2]) -> Self {
        self.heap = Some(peaks);
        self
    }

    pub(super) fn noting(mut self, note: String) -> Self {
        self.note = Some(note);
        self
    }
}
