//! [`Omission`]: what a save with assets could not carry over.

use std::collections::BTreeMap;
use std::fmt;

use crate::gltf::error::shorten;

/// Something that a save [with assets](crate::gltf::Saver::with_assets) could not carry over.
/// `Display` says so in a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Omission {
    /// What is missing.
    pub kind: OmissionKind,
    /// Where the source has it, such as `images[2]`, or the name of an extension. It is `nodes` for
    /// what the scene's nodes have.
    pub place: String,
    /// How many times it is missing: of nodes, joints, channels or the like.
    pub count: usize,
    /// What the file system or the resolver said, if anything.
    pub cause: Option<String>,
}

/// The kinds of [`Omission`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OmissionKind {
    /// A buffer or an image could not be fetched in full, or an extension names a file. The save has
    /// the URI as the source had it.
    File,
    /// Nodes refer to assets of another file, or to ones that the source lacks. They keep their
    /// references, and other programs draw nothing for them.
    References,
    /// Nodes have one of the source's meshes, but were not imported from a document with its assets.
    /// They lack whatever instances and extensions the source's nodes have.
    NodeExtensions,
    /// Another scene of the source.
    Scene,
    /// A skin that no node has, or that cannot be given to a node that had it. Also a skin that is
    /// not the source's, which only pleach reads.
    Skin,
    /// A joint is dead, or has left the tree of its skin's other joints. A new node holds its
    /// vertices where they are now.
    Joint,
    /// A channel animates a node or a mesh that is gone, or the translation of a root under
    /// `CESIUM_RTC`. An animation that loses all its channels is left out.
    Channel,
    /// A group of levels is detached, or its levels are not siblings, so all of them are drawn.
    LevelGroup,
    /// An extension names a node that is gone, or needs a mesh that is.
    Extension,
    /// An extension that pleach does not know is carried over as it was. If any of its numbers is the
    /// index of a node, a skin or an animation, that may now be wrong.
    UnknownIndexes,
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            OmissionKind::File => "its file is not in the save",
            OmissionKind::References => "their assets are not in the source",
            OmissionKind::NodeExtensions => {
                "not imported with the assets, so without the source's instances and node extensions"
            }
            OmissionKind::Scene => "only one scene is saved",
            OmissionKind::Skin => "a skin is left out",
            OmissionKind::Joint => "a joint that is dead or in another tree is fixed in place",
            OmissionKind::Channel => "a channel has lost its target",
            OmissionKind::LevelGroup => "MSFT_lod cannot hold a group, so all its levels are drawn",
            OmissionKind::Extension => "left out, since what it belongs to is gone",
            OmissionKind::UnknownIndexes => "unknown, so any node indexes in it are not remapped",
        };
        write!(f, "{}: {what}", self.place.escape_debug())?;
        if let Some(cause) = &self.cause {
            write!(f, ": {cause:?}")?;
        }
        if self.count > 1 {
            write!(f, " ({} times)", self.count)?;
        }
        Ok(())
    }
}

/// Collects omissions, and counts those of one kind and place together. The key is the kind's index and the place.
#[derive(Default)]
pub(super) struct Omissions(BTreeMap<(usize, String), Omission>);

impl Omissions {
    pub(super) fn add(&mut self, kind: OmissionKind, place: impl fmt::Display) {
        self.add_with_cause(kind, place, None);
    }

    pub(super) fn add_with_cause(
        &mut self,
        kind: OmissionKind,
        place: impl fmt::Display,
        cause: Option<&str>,
    ) {
        let entry = self.0.entry((kind as usize, shorten(place.to_string())));
        let omission = entry.or_insert_with_key(|(_, place)| Omission {
            kind,
            place: place.clone(),
            count: 0,
            cause: cause.map(|cause| shorten(cause.to_owned())),
        });
        omission.count += 1;
    }

    pub(super) fn into_vec(self) -> Vec<Omission> {
        self.0.into_values().collect()
    }
}
