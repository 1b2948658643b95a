//! What can be wrong with a JSON text: the errors that stop the parser, and the slips that it reads
//! past.

use std::fmt::{Display, Write};

use crate::gltf::error::Error;
use crate::gltf::memory::OverBudget;

/// A value that is written wrongly, but can mean only one thing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slip {
    InvalidUnicode,
    QuotedNumber,
    NumberForBool,
    NumberForVersion,
    WrongBrackets,
}

impl Slip {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::InvalidUnicode => "text that is not valid Unicode is read as U+FFFD",
            Self::QuotedNumber => "a number in quotes is read as that number",
            Self::NumberForBool => "0 and 1 are read as false and true",
            Self::NumberForVersion => "a version without quotes is read as if it had them",
            Self::WrongBrackets => "[] and {} are read as each other",
        }
    }
}

/// Where `byte` lies in `text`, as an editor shows it.
pub(super) fn line_and_column(text: &[u8], byte: usize) -> String {
    let mut lines = text[..byte].rsplit(|&byte| byte == b'\n');
    let column = lines.next().map_or(0, <[u8]>::len) + 1;
    format!("line {} column {column}", lines.count() + 1)
}

/// What is wrong with a JSON text, and where. It is boxed to keep the `Result`s of a valid file
/// small.
pub(crate) struct ParseError(Box<Details>);

enum Cause {
    Invalid(String),
    Memory(OverBudget),
}

struct Details {
    cause: Cause,
    byte: usize,
    /// The path to the bad value, innermost step first. It is built while the error propagates, so
    /// a valid file does not pay for it.
    path: Vec<PathStep>,
}

pub(crate) enum PathStep {
    Key(&'static str),
    Element(usize),
}

impl ParseError {
    pub(super) fn new(cause: impl Display, byte: usize) -> Self {
        Self::with_cause(Cause::Invalid(cause.to_string()), byte)
    }

    #[cold]
    pub(super) fn over_budget(cause: OverBudget, byte: usize) -> Self {
        Self::with_cause(Cause::Memory(cause), byte)
    }

    pub(super) fn is_over_budget(&self) -> bool {
        matches!(self.0.cause, Cause::Memory(_))
    }

    fn with_cause(cause: Cause, byte: usize) -> Self {
        Self(Box::new(Details {
            cause,
            byte,
            path: Vec::new(),
        }))
    }

    /// Records that the error lies within the property or element `step`.
    #[cold]
    pub(super) fn within(mut self, step: PathStep) -> Self {
        self.0.path.push(step);
        self
    }

    /// Drops the path so far. Inside a free-form value it could have a step for every level of
    /// nesting.
    pub(super) fn without_path(mut self) -> Self {
        self.0.path.clear();
        self
    }

    /// The public error, with the path spelt out and the line and column in `text`.
    pub(super) fn into_error(self, text: &[u8]) -> Error {
        let Details { cause, byte, path } = *self.0;
        let mut place = String::from(if path.is_empty() { "JSON" } else { "" });
        for step in path.iter().rev() {
            let dot = if place.is_empty() { "" } else { "." };
            _ = match step {
                PathStep::Key(key) => write!(place, "{dot}{key}"),
                PathStep::Element(index) => write!(place, "[{index}]"),
            };
        }
        match cause {
            Cause::Memory(cause) => cause.at(place),
            Cause::Invalid(cause) => {
                let position = line_and_column(text, byte);
                Error::invalid(place, format_args!("{cause} at {position}"))
            }
        }
    }
}
