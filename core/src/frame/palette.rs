use crate::{Affine, Error, Frame, NodeId};

/// # Skins
impl<'a> Frame<'a> {
    /// For each joint of a node's skin, its world matrix times its inverse bind matrix. These take
    /// a vertex straight to the world. Without a skin there are none.
    ///
    /// # Errors
    /// [`Error::DeadNode`], and [`Error::NotUpdated`] outside a partial update.
    pub fn palette(&self, mesh: NodeId) -> Result<&'a [Affine], Error> {
        self.under(mesh)?;
        Ok(self.scene().side.skins.palette(mesh.slot()))
    }

    /// The [palette](Self::palette) for a shader that applies the node's world matrix afterwards.
    /// If that matrix has no inverse, it is the palette as it is. Each matrix is worked out as it
    /// is asked for.
    ///
    /// # Errors
    /// Those of `palette`.
    pub fn palette_in_mesh_space(
        &self,
        mesh: NodeId,
    ) -> Result<impl ExactSizeIterator<Item = Affine> + Clone + use<'a>, Error> {
        let (palette, world) = (self.palette(mesh)?, self.node(mesh)?.world_matrix());
        Ok(palette
            .iter()
            .map(move |joint| world.solve(joint).unwrap_or(*joint)))
    }
}
