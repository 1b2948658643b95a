//! `Debug` for nodes and scenes: a tree with one line for each node.

use std::fmt::{self, Formatter};

use ultraviolet::Vec3;

use crate::storage::Span;
use crate::{Layers, NodeMut, NodeRef, Quat, Scene};

/// How many nodes are listed, unless the format's precision says otherwise.
const LINES: usize = 200;
/// The most levels that are indented. Without a limit, the text of a chain would grow with the
/// square of its length.
const DEEPEST_INDENT: usize = 32;

/// Writes a line for each node of a span of whole subtrees, each after a line break.
pub(crate) fn write_tree(f: &mut Formatter<'_>, scene: &Scene, span: Span) -> fmt::Result {
    let (storage, max_lines) = (&scene.storage, f.precision().unwrap_or(LINES));
    let top = storage.depth(span.first);
    // For each ancestor, whether a sibling of it is still to come.
    let mut open: Vec<bool> = Vec::new();
    for at in storage.walk(span).take(max_lines) {
        open.truncate((storage.depth(at) - top) as usize);
        f.write_str("\n")?;
        for &is_open in open.iter().take(DEEPEST_INDENT) {
            f.write_str(if is_open { "│  " } else { "   " })?;
        }
        let has_sibling = storage.next_sibling(at).is_some();
        f.write_str(if has_sibling { "├─ " } else { "└─ " })?;
        if open.len() > DEEPEST_INDENT {
            write!(f, "({} deep) ", open.len())?;
        }
        NodeRef::new(scene, at).write_line(f)?;
        open.push(has_sibling);
    }
    match storage.count(span).saturating_sub(max_lines) {
        0 => Ok(()),
        rest => write!(f, "\n… and {rest} more"),
    }
}

impl NodeRef<'_> {
    /// Names the node, and says how it differs from a new one.
    fn write_line(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stable_id())?;
        if !self.name().is_empty() {
            write!(f, " {:?}", self.name())?;
        }
        let degrees = self.rotation().to_euler().to_degrees();
        // Rounding to thousandths of a degree hides rounding errors, and adding zero turns -0 into
        // 0.
        let degrees = degrees.map(|n| (n * 1e3).round() / 1e3 + 0.0);
        let is_turned = self.rotation() != Quat::IDENTITY;
        let vectors = [
            ("at", self.position(), self.position() != Vec3::zero()),
            ("yaw-pitch-roll", degrees.into(), is_turned),
            ("scale", self.scale(), self.scale() != Vec3::one()),
            ("pivot", self.pivot(), self.pivot() != Vec3::zero()),
        ];
        for (what, Vec3 { x, y, z }, _) in vectors.into_iter().filter(|v| v.2) {
            write!(f, " {what} ({x}, {y}, {z})")?;
        }
        let marks = [
            ("matrix", self.has_explicit_matrix()),
            ("geometry", self.has_geometry()),
            ("hidden", !self.is_visible()),
            ("disabled", !self.is_enabled()),
        ];
        for (mark, _) in marks.into_iter().filter(|mark| mark.1) {
            write!(f, " {mark}")?;
        }
        if self.layers() != Layers::DEFAULT {
            write!(f, " layers {:#b}", self.layers().bits())?;
        }
        self.tags()
            .try_for_each(|tag| write!(f, " #{}", tag.escape_debug()))?;
        self.components().try_for_each(|c| write!(f, " <{c:?}>"))
    }
}

impl fmt::Debug for NodeRef<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_line(f)?;
        let descendants = self.storage().descendants(self.at);
        descendants.map_or(Ok(()), |span| write_tree(f, self.scene, span))
    }
}

impl fmt::Debug for NodeMut<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}
