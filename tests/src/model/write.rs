//! Writes of transforms, and who may make them.

use pleach::{Authority, Error, NodeId, Transform, Vec3};

use super::matrix::Bits;
use super::{Change, Conflict, Local, Model, Verdict};

impl Model {
    /// A plain write.
    pub(crate) fn set_local(&mut self, id: NodeId, new: impl FnOnce(Local) -> Local) -> Verdict {
        self.alive([id])?;
        self.land(id, new(self.tree[id].local), Authority::Manual);
        Ok(())
    }

    pub(crate) fn write(&mut self, id: NodeId, write: impl FnOnce(&mut Transform)) -> Verdict {
        self.set_local(id, |mut local| {
            write(&mut local.parts);
            local.with_parts(local.parts)
        })
    }

    /// An f64 position gives way to this even if the f32 one stays.
    pub(crate) fn set_position(&mut self, id: NodeId, position: Vec3) -> Verdict {
        self.write(id, |parts| parts.position = position)?;
        self.tree[id].local.precise = None;
        Ok(())
    }

    pub(crate) fn translate(&mut self, id: NodeId, offset: Vec3) -> Verdict {
        self.alive([id])?;
        let (is_anchor, is_large) = (self.is_anchor(id), self.is_large);
        let is_precise =
            |to: [f64; 3]| is_anchor || (is_large && to.iter().any(|n| n.abs() >= 1024.0));
        self.set_local(id, |local| local.translated(offset, is_precise))
    }

    pub(super) fn may_write(&mut self, id: NodeId, writer: Authority) -> Verdict {
        self.alive([id])?;
        let (node, owner) = (id, self.tree[id].owner);
        if owner != writer {
            self.conflicts.record(Conflict {
                node,
                owner,
                refused: Some(writer),
            });
            return Err(vec![Error::NotOwner { node, owner }]);
        }
        Ok(())
    }

    /// Makes all the writes or none. Only the first refusal is recorded.
    pub(crate) fn write_as(
        &mut self,
        writer: Authority,
        writes: &[(NodeId, Transform)],
    ) -> Verdict {
        for &(id, _) in writes {
            self.may_write(id, writer)?;
        }
        for &(id, parts) in writes {
            self.land(id, self.tree[id].local.with_parts(parts), writer);
        }
        Ok(())
    }

    /// Edits the nodes of `owner`, or all, and returns how many those are.
    pub(crate) fn edit_transforms(
        &mut self,
        owner: Option<Authority>,
        edit: impl Fn(NodeId, &mut Transform),
    ) -> usize {
        let mut nodes = self.tree.order();
        nodes.retain(|&id| owner.is_none_or(|owner| self.tree[id].owner == owner));
        for &id in &nodes {
            let local = self.tree[id].local;
            let mut parts = local.parts;
            edit(id, &mut parts);
            if parts.raw_bits() != local.parts.raw_bits() {
                self.land(id, local.with_parts(parts), owner.unwrap_or_default());
            }
        }
        nodes.len()
    }

    pub(super) fn land(&mut self, id: NodeId, local: Local, writer: Authority) {
        let node = &mut self.tree[id];
        node.local = local.settled();
        self.is_large |= local.precise.is_some();
        node.touch(Change::Certain);
        node.news.writes += 1;
        if node.owner != writer {
            self.conflicts.record(Conflict {
                node: id,
                owner: node.owner,
                refused: None,
            });
        }
    }
}
