//! One scene of a glTF file, imported once.

use pleach::gltf::{Document, Error, Imported, Importer};
use pleach::{NodeId, Scene};

use crate::report::count;

pub(crate) struct Model<'a> {
    pub(crate) document: &'a Document,
    /// Which of the file's scenes this is. `None` if it has none.
    pub(crate) scene_index: Option<usize>,
    pub(crate) scene: Scene,
    pub(crate) imported: Imported,
}

impl<'a> Model<'a> {
    /// Imports the `chosen` scene, or the default one, into the empty `scene`.
    pub(crate) fn import(
        document: &'a Document,
        chosen: Option<usize>,
        mut scene: Scene,
    ) -> Result<Self, Error> {
        let scene_index = chosen.or(document.default_scene());
        let imported = import(&mut Importer::new(document), scene_index, &mut scene, None)?;
        Ok(Self {
            document,
            scene_index,
            scene,
            imported,
        })
    }

    /// What the bounds leave out.
    pub(crate) fn notes(&mut self) -> Vec<String> {
        let deformed = self.imported.deformed();
        let non_finite = self.scene.update().non_finite_nodes().count();
        let causes = [
            ("skinning", deformed.skinned),
            ("morph targets", deformed.morphed),
            ("GPU instancing", deformed.instanced),
            (
                "world transforms and boxes too large for 32-bit floats",
                non_finite,
            ),
        ];
        let present = causes.into_iter().filter(|&(_, nodes)| nodes > 0);
        present
            .map(|(cause, nodes)| {
                format!(
                    "bounds and culling ignore {cause} ({})",
                    count(nodes, "node")
                )
            })
            .collect()
    }
}

pub(crate) fn import(
    importer: &mut Importer,
    scene_index: Option<usize>,
    scene: &mut Scene,
    under: Option<NodeId>,
) -> Result<Imported, Error> {
    match scene_index {
        Some(index) => importer.import_scene(scene, under, index),
        None => importer.import(scene, under),
    }
}
