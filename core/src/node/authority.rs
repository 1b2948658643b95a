use crate::{Authority, Diagnostic, Error, NodeMut, NodeRef};

/// # Authority
impl NodeRef<'_> {
    /// The system that owns its transform.
    #[inline]
    pub fn authority(&self) -> Authority {
        let owner = self.storage().optional(self.at, |all| &all.authority);
        owner.unwrap_or_default()
    }
}

/// # Authority
impl NodeMut<'_> {
    /// Hands its transform to a system.
    pub fn set_authority(&mut self, owner: Authority) -> &mut Self {
        let (at, owner) = (self.at, Some(owner).filter(|&o| o != Authority::Manual));
        let scene = self.changing();
        scene.side.take_into_use();
        scene
            .storage
            .set_optional(at, |all| &mut all.authority, owner);
        self
    }

    /// Makes the writes that follow as a system, if that owns the transform.
    ///
    /// A plain write always lands, whoever the owner is. Both kinds of conflict are recorded as a
    /// [`Diagnostic`], once for each node and writer.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    pub fn write_as(&mut self, writer: Authority) -> Result<&mut Self, Error> {
        let (node, owner) = (self.id(), self.as_ref().authority());
        if owner != writer {
            let refusal = Diagnostic::WriteRefused {
                node,
                owner,
                writer,
            };
            let diagnostics = &mut self.scene.side.diagnostics;
            diagnostics.record_conflict(node, writer, refusal);
            return Err(Error::NotOwner { node, owner });
        }
        self.writer = writer;
        Ok(self)
    }
}
