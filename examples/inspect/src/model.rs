//! One scene of a glTF file, imported once.

use std::path::Path;

use anyhow::Context;
use pleach::gltf::{Document, Error, Imported, Importer, Reader};
use pleach::{NodeId, Playback, Repeat, Scene};

use crate::args::Args;
use crate::report::count;
use crate::terminal::escape;

/// A file can have a note for each of its nodes.
const MOST_NOTES: usize = 20;

/// A file, with joint bounds if it can give them.
pub(crate) struct Source {
    pub(crate) document: Document,
    joint_bounds_fault: Option<Error>,
}

impl Source {
    pub(crate) fn open(path: &Path, args: &Args) -> Result<Self, Error> {
        // A pipe could not be read a second time.
        let can_retry = path.is_file();
        let reader = || {
            Reader::new()
                .with_animations(args.animation.is_some())
                .with_assets(args.with_assets)
        };
        let (document, joint_bounds_fault) = match reader().with_joint_bounds(can_retry).open(path)
        {
            Err(fault) if can_retry => (reader().open(path)?, Some(fault)),
            read => (read?, None),
        };
        Ok(Self {
            document,
            joint_bounds_fault,
        })
    }
}

pub(crate) struct Model<'a> {
    pub(crate) document: &'a Document,
    joint_bounds_fault: Option<&'a Error>,
    /// Which of the file's scenes this is. `None` if it has none.
    pub(crate) scene_index: Option<usize>,
    pub(crate) scene: Scene,
    pub(crate) imported: Imported,
}

impl<'a> Model<'a> {
    /// Imports the chosen scene, or the default one.
    pub(crate) fn import(source: &'a Source, args: &Args) -> Result<Self, Error> {
        let document = &source.document;
        let scene_index = args.scene.or(document.default_scene());
        let mut importer = Importer::new(document);
        // Copies are imported without a saved origin, so their model has to be too.
        let (scene, imported) = if scene_index == document.default_scene() && args.copies.is_none()
        {
            importer.load()?
        } else {
            let mut scene = Scene::new();
            let imported = import(&mut importer, scene_index, &mut scene, None)?;
            (scene, imported)
        };
        Ok(Self {
            document,
            joint_bounds_fault: source.joint_bounds_fault.as_ref(),
            scene_index,
            scene,
            imported,
        })
    }

    /// Poses it as one of the file's animations has it at a time, and leaves no player behind.
    pub(crate) fn pose(&mut self, animation: usize, time: f64) -> anyhow::Result<()> {
        let clips = self.document.animations();
        let clip = clips.get(animation).with_context(|| {
            let has = count(clips.len(), "animation");
            format!("animations[{animation}] does not exist: the file has {has}")
        })?;
        let Some(&root) = self.imported.roots().first() else {
            return Ok(());
        };
        let playback = Playback::new(clip).with_repeat(Repeat::Once);
        let mut player = self.scene.insert_player(root, self.imported.targets())?;
        player.play(playback.starting_at(time))?;
        self.scene.animate(0.0)?;
        Ok(self.scene.remove_player(root)?)
    }

    /// Without the detached trees that hold joints.
    pub(crate) fn node_count(&self) -> usize {
        self.imported.nodes().count()
    }

    /// Where the import is less exact than the file, and where the file breaks the specification.
    pub(crate) fn notes(&mut self) -> Vec<String> {
        let all = self.document.notes();
        let mut notes: Vec<_> = all
            .iter()
            .take(MOST_NOTES)
            .map(ToString::to_string)
            .collect();
        if all.len() > MOST_NOTES {
            notes.push(format!(
                "... and {}",
                count(all.len() - MOST_NOTES, "more note")
            ));
        }
        if let Some(fault) = self.joint_bounds_fault {
            notes.push(format!(
                "skinned boxes are loose: {}",
                escape(&fault.to_string())
            ));
        }
        let non_finite = self.scene.update().non_finite_nodes().count();
        if non_finite > 0 {
            notes.push(format!(
                "bounds and culling ignore world transforms and boxes too large for 32-bit floats ({})",
                count(non_finite, "node")
            ));
        }
        notes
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
