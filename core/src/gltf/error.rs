//! [`Error`]: what can go wrong in reading, importing or saving a file.

use std::{fmt, io};

use crate::{NodeRef, StableId};

/// Why a file could not be read, imported or saved. The scene, and any file, is unchanged.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read or written.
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
    /// A buffer that is needed could not be fetched.
    #[non_exhaustive]
    Unavailable {
        /// Where the file names it, such as `buffers[0].uri`.
        place: String,
        /// Its URI, as the file has it.
        uri: String,
        /// The resolver's error.
        cause: io::Error,
    },
    /// The scene was saved by a later release, in a format that this one does not know.
    #[non_exhaustive]
    NewerFormat {
        /// The file's version.
        found: u32,
        /// The newest that this release reads.
        newest: u32,
    },
    /// A component has no [codec](super::Codecs).
    #[non_exhaustive]
    NoCodec {
        /// A node that has the component.
        node: StableId,
        /// The component's [name](crate::Component::name).
        component: &'static str,
    },
    /// A save [with assets](super::Saver::with_assets) was given a document that was not
    /// [read with them](super::Reader::with_assets).
    NoAssets,
    /// A node holds something that would not load again as it is.
    #[non_exhaustive]
    Unsavable {
        /// The node.
        node: StableId,
        /// What the node holds that cannot be saved.
        cause: String,
    },
    /// The file may be valid, but has more numbers to decode than the
    /// [limit](super::Reader::with_max_numbers) allows.
    #[non_exhaustive]
    TooManyNumbers {
        /// The part of the file whose numbers passed the limit.
        place: String,
        /// The limit.
        limit: usize,
    },
    /// The file may be valid, but needs more memory than the
    /// [limit](super::Reader::with_max_memory) allows.
    #[non_exhaustive]
    TooMuchMemory {
        /// The part of the file that passed the limit.
        place: String,
        /// The limit, in bytes.
        limit: usize,
    },
    /// The file is, or would be, 4 GiB or longer.
    TooLarge,
    /// The import was of another document than the importer's.
    ForeignImport,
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

/// Why a part of a saved scene is refused, before its place is known.
pub(super) type Fault = Box<dyn std::error::Error>;

impl Error {
    pub(super) fn invalid(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::Invalid {
            place: place.to_string(),
            cause: shorten(cause.to_string()),
        }
    }

    pub(super) fn unavailable(place: impl fmt::Display, uri: &str, cause: io::Error) -> Self {
        let (place, uri) = (place.to_string(), uri.to_owned());
        Self::Unavailable { place, uri, cause }
    }

    pub(super) fn unsavable(node: NodeRef<'_>, cause: impl fmt::Display) -> Self {
        let (node, cause) = (node.stable_id(), shorten(cause.to_string()));
        Self::Unsavable { node, cause }
    }

    /// Checks that `index`, if there is one, lies within the array named `array`, which has `len`
    /// elements.
    #[inline]
    pub(super) fn check_index(
        index: Option<usize>,
        array: &str,
        len: usize,
        place: impl fmt::Display,
    ) -> Result<(), Self> {
        match index {
            Some(index) if index >= len => Err(Self::dangling(place, array, index, len)),
            _ => Ok(()),
        }
    }

    /// The error for an `index` past the end of the top-level array `array`, which has `len`
    /// elements.
    pub(super) fn dangling(
        place: impl fmt::Display,
        array: &str,
        index: usize,
        len: usize,
    ) -> Self {
        Self::invalid(place, describe_missing(array, index, len))
    }
}

fn describe_missing(array: &str, index: usize, len: usize) -> String {
    match len {
        0 => format!("{array}[{index}] does not exist: the file has no {array}"),
        _ => format!(
            "{array}[{index}] does not exist: the last is {array}[{}]",
            len - 1
        ),
    }
}

/// Cuts the middle out of a long cause, which may quote megabytes of the file.
pub(super) fn shorten(mut cause: String) -> String {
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
            Self::Unavailable { place, uri, cause } => {
                write!(f, "{place}: {}: {cause}", shorten(format!("{uri:?}")))
            }
            Self::NewerFormat { found, newest } => write!(
                f,
                "the scene was saved in format {found} by a later pleach, and this one reads up to {newest}"
            ),
            Self::NoCodec { node, component } => {
                write!(f, "{node} has a component without a codec: {component}")
            }
            Self::NoAssets => {
                f.write_str("the document has no assets to save: read it with Reader::with_assets")
            }
            Self::Unsavable { node, cause } => write!(f, "{node} cannot be saved with {cause}"),
            Self::TooManyNumbers { place, limit } => write!(
                f,
                "{place}: the file asks for over {limit} numbers, which Reader::with_max_numbers can raise"
            ),
            Self::TooMuchMemory { place, limit } => write!(
                f,
                "{place}: the file needs over {limit} bytes of memory, which Reader::with_max_memory can raise"
            ),
            Self::TooLarge => f.write_str("a file cannot be 4 GiB or longer"),
            Self::NoSuchScene { index, scenes } => {
                f.write_str(&describe_missing("scenes", *index, *scenes))
            }
            Self::ForeignImport => f.write_str("the import was of another document"),
            Self::Scene(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    // A wrapped error's text is already in the message, so the chain skips to that error's source.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io(cause) | Self::Unavailable { cause, .. } => cause.source(),
            _ => None,
        }
    }
}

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
