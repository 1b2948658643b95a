//! A row in the table of features.

use std::time::Duration;

/// A time, and what to hold it against.
pub(crate) struct Row {
    pub(crate) label: String,
    pub(crate) time: Duration,
    /// A time from the same race, and its name.
    pub(crate) base: Option<(&'static str, Duration)>,
    /// How many nodes the time is spent on.
    pub(crate) nodes: Option<usize>,
    /// The peak heap bytes of the work and of its base.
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
            nodes: None,
            heap: None,
            note: None,
        }
    }

    pub(super) fn over(mut self, name: &'static str, base: Duration) -> Self {
        self.base = Some((name, base));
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
