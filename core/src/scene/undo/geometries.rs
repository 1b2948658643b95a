//! Records of geometries. As with nodes, the slot of a removed one stays parked while a record holds it.

use super::journal::{Aspect, Record};
use crate::tables::Surface;
use crate::{GeometryId, Level, Scene, Shape};

/// One of the things that a geometry has.
enum Part {
    Shape(Shape),
    Surface(Box<Surface>),
    BatchKey(u32),
    Levels(Box<[Level<GeometryId>]>),
}

impl Part {
    fn shape(scene: &Scene, geometry: GeometryId) -> Self {
        Self::Shape(scene.geometries.shape(geometry.0.slot()))
    }

    fn surface(scene: &Scene, geometry: GeometryId) -> Self {
        let surface = scene.geometries.surface(geometry.0.slot());
        Self::Surface(Box::new(surface.cloned().unwrap_or_default()))
    }

    fn batch_key(scene: &Scene, geometry: GeometryId) -> Self {
        Self::BatchKey(scene.geometries.batch_key(geometry.0.slot()))
    }

    fn levels(scene: &Scene, geometry: GeometryId) -> Self {
        Self::Levels(
            scene
                .geometry_levels(geometry)
                .into_iter()
                .flatten()
                .collect(),
        )
    }
}

struct GeometryPart {
    geometry: GeometryId,
    part: Part,
}

impl Record for GeometryPart {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let geometry = self.geometry;
        scene.geometries.slot(Some(geometry)).ok()?;
        let (present, written) = match &self.part {
            Part::Shape(shape) => (
                Part::shape(scene, geometry),
                scene.set_geometry_bounds(geometry, *shape),
            ),
            Part::Surface(surface) => (
                Part::surface(scene, geometry),
                scene
                    .surface_mut(geometry)
                    .map(|own| own.clone_from(surface)),
            ),
            Part::BatchKey(key) => (
                Part::batch_key(scene, geometry),
                scene.set_geometry_batch_key(geometry, *key),
            ),
            Part::Levels(levels) => (
                Part::levels(scene, geometry),
                scene.set_geometry_levels(geometry, levels.iter().copied()),
            ),
        };
        self.part = present;
        written.ok()
    }

    fn heap_bytes(&self) -> usize {
        match &self.part {
            Part::Shape(_) | Part::BatchKey(_) => 0,
            Part::Surface(surface) => size_of::<Surface>() + surface.heap_bytes(),
            Part::Levels(levels) => size_of_val(&**levels),
        }
    }
}

/// A geometry that is there on one side of a step alone. Its levels have records of their own.
struct Presence {
    geometry: GeometryId,
    /// `None` while it is in the scene.
    removed: Option<Box<Removed>>,
}

struct Removed {
    shape: Shape,
    surface: Option<Surface>,
    batch_key: u32,
}

impl Record for Presence {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let (geometries, slot) = (&mut scene.geometries, self.geometry.0.slot());
        if self.removed.is_none() {
            geometries.slot(Some(self.geometry)).ok()?;
            (!geometries.is_used(slot) && !geometries.is_level(slot)).then_some(())?;
            self.removed = Some(scene.park_geometry(self.geometry));
            return Some(());
        }
        scene.check_geometry_room(1).ok()?;
        let Removed {
            shape,
            surface,
            batch_key,
        } = *self.removed.take()?;
        scene.geometries.revive(self.geometry, shape);
        scene.geometries.set_batch_key(slot, batch_key);
        if let Some(surface) = surface {
            *scene.geometries.surface_mut(slot) = surface;
        }
        scene.changes.geometry_changed(&mut scene.storage, slot);
        Some(())
    }

    fn heap_bytes(&self) -> usize {
        self.removed.as_ref().map_or(0, |removed| {
            size_of::<Removed>() + removed.surface.as_ref().map_or(0, Surface::heap_bytes)
        })
    }

    fn parked_slots(&self) -> usize {
        self.removed.is_some().into()
    }

    fn release(self: Box<Self>, scene: &mut Scene) {
        if self.removed.is_some() {
            scene.geometries.release_parked(self.geometry);
        }
    }
}

impl Scene {
    /// Keeps an aspect of a live geometry, which is about to be written.
    #[inline]
    pub(in crate::scene) fn keep_geometry(&mut self, geometry: GeometryId, aspect: Aspect) {
        if self.is_recording() && self.journal.lacks(geometry.0, aspect) {
            let part = match aspect {
                Aspect::GeometryShape => Part::shape(self, geometry),
                Aspect::GeometrySurface => Part::surface(self, geometry),
                Aspect::GeometryBatchKey => Part::batch_key(self, geometry),
                _ => unreachable!("it is an aspect of nodes"),
            };
            self.journal
                .record_once(geometry.0, aspect, GeometryPart { geometry, part });
        }
    }

    #[inline]
    pub(in crate::scene) fn keep_geometry_levels(&mut self, geometry: GeometryId) {
        if self.is_recording() {
            let part = Part::levels(self, geometry);
            self.journal.record(GeometryPart { geometry, part });
        }
    }

    #[cold]
    pub(in crate::scene) fn record_new_geometry(&mut self, geometry: GeometryId) {
        self.journal.record(Presence {
            geometry,
            removed: None,
        });
    }

    /// Removes some unused geometries into the open step.
    #[cold]
    pub(in crate::scene) fn record_geometry_removal(&mut self, geometries: &[GeometryId]) {
        // They may be each other's levels, which can be put back only once all are there.
        for &geometry in geometries {
            if !self.geometries.levels(geometry.0.slot()).is_empty() {
                self.set_geometry_levels(geometry, []).expect("it is alive");
            }
        }
        for &geometry in geometries {
            let removed = Some(self.park_geometry(geometry));
            self.journal.record(Presence { geometry, removed });
        }
    }

    fn park_geometry(&mut self, geometry: GeometryId) -> Box<Removed> {
        let (geometries, slot) = (&mut self.geometries, geometry.0.slot());
        let removed = Box::new(Removed {
            shape: geometries.shape(slot),
            surface: geometries.surface(slot).cloned(),
            batch_key: geometries.batch_key(slot),
        });
        geometries.park(slot);
        self.changes.geometry_changed(&mut self.storage, slot);
        removed
    }
}
