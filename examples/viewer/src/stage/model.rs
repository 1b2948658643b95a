//! One import of a glTF file, made ready to draw.

use std::path::Path;

use anyhow::{Context, Result};
use pleach::gltf::{Document, Imported, Importer, Note, Reader};
use pleach::{Aabb, HitMode, Level, Scene};

use crate::assets::Assets;

pub(super) struct Model {
    pub(super) scene: Scene,
    pub(super) imported: Imported,
    /// At rest.
    pub(super) bounds: Aabb,
    pub(super) assets: Assets,
    pub(super) notes: Vec<String>,
}

impl Model {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let document = read(path)?;
        let mut scene = Scene::new();
        let imported = Importer::new(&document).import(&mut scene, None)?;
        let bounds = scene.update().bounds();
        let bounds = bounds.context("its scene has no mesh to draw")?;
        let mut assets = Assets::read(path, &scene, &imported)?;

        for (&geometry, mesh) in &assets.meshes {
            // The levels are ranges of one index buffer, so a batch's `level` is enough to tell them apart.
            if mesh.least_sizes.len() > 1 {
                let levels = mesh.least_sizes.iter();
                scene.set_geometry_levels(
                    geometry,
                    levels.map(|&size| Level::new(geometry, size)),
                )?;
            }
        }
        for (_, id) in imported.nodes() {
            let geometry = scene.node(id)?.geometry();
            let mut node = scene.node_mut(id)?;
            match geometry.and_then(|geometry| assets.meshes.get(&geometry)) {
                Some(mesh) => node.set_blended(mesh.is_blended()),
                None => node.set_hit_mode(HitMode::Bounds),
            };
        }

        let mut notes = std::mem::take(&mut assets.notes);
        notes.extend(
            document
                .notes()
                .iter()
                .filter(|note| shows(note))
                .map(Note::to_string),
        );
        Ok(Self {
            scene,
            imported,
            bounds,
            assets,
            notes,
        })
    }
}

/// Whether a note bears on the picture. Weights are corrected, and an unread mesh has a note of its own.
fn shows(note: &Note) -> bool {
    !matches!(
        note,
        Note::UnnormalizedWeights { .. } | Note::NoTriangles { .. } | Note::LooseJointBounds { .. }
    )
}

/// A file whose vertices cannot be fetched still has boxes to show.
fn read(path: &Path) -> Result<Document> {
    // A pipe could not be read a second time.
    let can_retry = path.is_file();
    let read = |has_vertices| {
        let reader = Reader::new().with_animations(true).with_levels(true);
        let mut reader = reader
            .with_triangles(has_vertices)
            .with_joint_bounds(has_vertices);
        reader.open(path)
    };
    Ok(match read(can_retry) {
        Err(_) if can_retry => read(false)?,
        document => document?,
    })
}
