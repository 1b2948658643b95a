//! What is wrong with a JSON text, and where.

use std::fmt::{Display, Write};

use crate::gltf::Error;

/// Boxed, so that a good file's results stay small.
pub(crate) struct Fault(Box<Details>);

struct Details {
    cause: String,
    byte: usize,
    /// Innermost first. It is written as the fault returns, so a good file does not pay for it.
    path: Vec<Step>,
}

pub(crate) enum Step {
    Key(&'static str),
    Element(usize),
}

impl Fault {
    pub(super) fn new(cause: impl Display, byte: usize) -> Self {
        Self(Box::new(Details {
            cause: cause.to_string(),
            byte,
            path: Vec::new(),
        }))
    }

    #[cold]
    pub(super) fn under(mut self, step: Step) -> Self {
        self.0.path.push(step);
        self
    }

    /// Forgets the path so far, which in a free-form value may be as long as the nesting.
    pub(super) fn without_path(mut self) -> Self {
        self.0.path.clear();
        self
    }

    pub(super) fn in_text(self, text: &[u8]) -> Error {
        let Details { cause, byte, path } = *self.0;
        let mut place = String::from(if path.is_empty() { "JSON" } else { "" });
        for step in path.iter().rev() {
            let dot = if place.is_empty() { "" } else { "." };
            _ = match step {
                Step::Key(key) => write!(place, "{dot}{key}"),
                Step::Element(index) => write!(place, "[{index}]"),
            };
        }
        let mut lines = text[..byte].rsplit(|&byte| byte == b'\n');
        let column = lines.next().map_or(0, <[u8]>::len) + 1;
        let line = lines.count() + 1;
        Error::invalid(
            place,
            format_args!("{cause} at line {line} column {column}"),
        )
    }
}
