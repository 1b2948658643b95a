//! What can go wrong with a file or an import.

use std::{fmt, io};

/// Why a file could not be read or imported. The scene is unchanged.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    Io(io::Error),
    /// The bytes are not valid glTF 2.0.
    #[non_exhaustive]
    Invalid {
        /// A path into the JSON, such as `nodes[3].children[1]`, or a part of the container, such
        /// as `GLB header`.
        place: String,
        /// What is wrong there. Text quoted from the file is escaped.
        cause: String,
    },
    /// The caller asked for a scene that the file does not have.
    #[non_exhaustive]
    NoSuchScene {
        /// The scene asked for.
        index: usize,
        /// How many the file has.
        scenes: usize,
    },
    /// The scene refused the nodes: the parent is dead, or a limit is reached.
    Scene(crate::Error),
}

impl Error {
    pub(super) fn invalid(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::Invalid {
            place: place.to_string(),
            cause: shorten(cause.to_string()),
        }
    }

    /// `index` points past the end of the top-level array `array`, which has `len` elements.
    pub(super) fn dangling(
        place: impl fmt::Display,
        array: &str,
        index: usize,
        len: usize,
    ) -> Self {
        Self::invalid(place, missing(array, index, len))
    }
}

fn missing(array: &str, index: usize, len: usize) -> String {
    match len {
        0 => format!("{array}[{index}] does not exist: the file has no {array}"),
        _ => format!(
            "{array}[{index}] does not exist: the last is {array}[{}]",
            len - 1
        ),
    }
}

/// Cuts the middle out of a long cause, which may quote megabytes of the file.
fn shorten(mut cause: String) -> String {
    const KEPT: usize = 100;
    let head = cause.char_indices().nth(KEPT);
    let tail = cause.char_indices().nth_back(KEPT);
    if let (Some((head, _)), Some((tail, _))) = (head, tail)
        && head < tail
    {
        cause.replace_range(head..tail, "...");
    }
    cause
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Invalid { place, cause } => write!(f, "{place}: {cause}"),
            Self::NoSuchScene { index, scenes } => f.write_str(&missing("scenes", *index, *scenes)),
            Self::Scene(error) => error.fmt(f),
        }
    }
}

// No `source`: a wrapped error is already the message.
impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::Scene(error)
    }
}
