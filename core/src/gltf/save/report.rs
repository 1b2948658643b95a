use std::fmt;

/// What a save holds, and what it does not. `Display` says so in a few lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveReport {
    /// How many nodes, detached ones included.
    pub nodes: usize,
    /// How many geometries, used or not.
    pub geometries: usize,
    /// How many components, unknown ones included.
    pub components: usize,
    /// How many nodes refer to a mesh, which stays in its own file.
    pub mesh_refs: usize,
    /// The same for cameras.
    pub camera_refs: usize,
    /// The same for lights.
    pub light_refs: usize,
    /// How many nodes other programs will place only roughly, since their local matrices are sheared
    /// or not finite.
    pub approximated: usize,
    /// How many listeners were left out.
    pub listeners: usize,
}

impl fmt::Display for SaveReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Saved: nodes {}, geometry boxes {}, components {}.",
            self.nodes, self.geometries, self.components
        )?;
        writeln!(
            f,
            "Kept as references: meshes {}, cameras {}, lights {}.",
            self.mesh_refs, self.camera_refs, self.light_refs
        )?;
        f.write_str(
            "Meshes, materials and animations are not saved: they stay in the source file.\n\
             So do instance transforms, nodes' morph weights, unknown node extensions, \
             the scene's name and the asset's copyright.",
        )?;
        if self.approximated > 0 {
            write!(
                f,
                "\nSheared or not finite, so exact only for pleach: nodes {}.",
                self.approximated
            )?;
        }
        if self.listeners > 0 {
            write!(f, "\nNot saved, being code: listeners {}.", self.listeners)?;
        }
        Ok(())
    }
}
