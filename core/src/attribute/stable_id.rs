use std::fmt;
use std::str::FromStr;

/// A node's number in its scene, which unlike its handle can be saved or sent.
///
/// Numbers rise from 1 in the order of creation, so the same edits give the same ones. It reads and
/// writes as `node-7`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StableId(pub u64);

impl fmt::Display for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node-{}", self.0)
    }
}

impl fmt::Debug for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for StableId {
    type Err = ParseStableIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix("node-").filter(|n| !n.starts_with('+'));
        let number = digits.and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or(ParseStableIdError)
    }
}

/// The text is not a [`StableId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseStableIdError;

impl fmt::Display for ParseStableIdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stable id is `node-` and a number below 2^64")
    }
}

impl std::error::Error for ParseStableIdError {}
