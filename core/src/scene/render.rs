//! The settings and state of a whole scene that a renderer needs.

use crate::changes::Watchers;
use crate::storage::{Flag, attributes};
use crate::types::{HIDDEN_ROOTS, Slot};
use crate::{Error, GeometryId, Layers, NodeId, Scene};

/// # Rendering
impl Scene {
    /// One more than the greatest [slot](NodeId::gpu_slot) that a node has had: the length that a
    /// renderer's buffers need. It never falls, and new nodes take the slots of dead ones.
    pub fn gpu_slot_count(&self) -> u32 {
        (self.storage.slot_count() - HIDDEN_ROOTS) as u32
    }

    /// The node that has a [slot](NodeId::gpu_slot) now, such as one read from an id buffer.
    pub fn find_by_gpu_slot(&self, slot: u32) -> Option<NodeId> {
        self.storage.occupant(Slot::of_gpu_slot(slot))
    }

    /// The geometry that has a [slot](crate::GeometryId::gpu_slot) now.
    pub fn find_geometry_by_gpu_slot(&self, slot: u32) -> Option<GeometryId> {
        self.geometries.occupant(Slot(slot))
    }

    /// The length that a renderer's buffer of palettes needs, in matrices. Each skinned node's
    /// [record](crate::GpuSkin) says where its palette lies in that buffer. New palettes take the
    /// places of those that have gone.
    pub fn gpu_palette_len(&self) -> u32 {
        self.tables.skins.buffer_len()
    }

    /// Marks every node as not [occluded](crate::NodeMut::set_occluded), as after a camera cut.
    /// It takes time at most linear in the scene.
    pub fn clear_occlusion(&mut self) {
        self.storage.clear_flag(Flag::Occluded, |storage, part| {
            self.changes.attribute_changed(attributes::OCCLUDED.in_feed)(storage, part);
        });
    }

    /// Whether updates keep world boxes, as they do at first.
    pub fn tracks_bounds(&self) -> bool {
        self.storage.keeps_boxes()
    }

    /// Starts or stops keeping world boxes. A renderer that culls on the GPU saves their time.
    ///
    /// Without them, bounds, culls and queries give the same answers, but work out every box that
    /// they look at, on one thread. A change takes time linear in the scene, and so does the next
    /// update, with which it takes effect.
    pub fn track_bounds(&mut self, track: bool) {
        if track != self.tracks_bounds() {
            self.storage.set_keeps_boxes(track);
        }
    }

    /// Whether previous world matrices are kept.
    pub fn tracks_motion(&self) -> bool {
        self.changes.is_watched_by(Watchers::MOTION)
    }

    /// Starts or stops keeping each node's [previous world
    /// matrix](crate::NodeRef::previous_world_matrix), which takes 52 bytes a node. It is off at
    /// first, and starting visits every node.
    pub fn track_motion(&mut self, track: bool) {
        self.changes.track_motion(&mut self.storage, track);
    }

    /// Makes the present world matrices the previous ones. Call it once for each rendered frame,
    /// before the next one's edits. It does nothing unless motion is [tracked](Self::track_motion).
    ///
    /// It updates the scene if need be. It copies no matrix, and takes at most time by the nodes that
    /// moved in the frame.
    pub fn end_frame(&mut self) {
        if self.tracks_motion() {
            self.run_update();
            self.storage.end_frame();
            self.changes.frame_ended();
        }
    }
}

/// # Layers
///
/// A name keeps its layer for the life of the scene, through [`clear`](Self::clear) and
/// [`restore`](Self::restore) too.
impl Scene {
    /// The layer with this name. A new name is given to the lowest layer that has none.
    ///
    /// # Errors
    /// [`Error::EmptyLayerName`] and [`Error::Limit`].
    pub fn define_layer(&mut self, name: &str) -> Result<Layers, Error> {
        self.layer_names.define(name)
    }

    /// The layer with a name, if it has been defined.
    pub fn layer(&self, name: &str) -> Option<Layers> {
        self.layer_names.get(name)
    }

    /// The layers with these names, if all have been defined.
    pub fn layer_mask<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<Layers> {
        let add = |mask, name| Some(mask | self.layer(name)?);
        names.into_iter().try_fold(Layers::NONE, add)
    }

    /// Each name and its layer, from "default" up.
    pub fn layer_names(&self) -> impl Iterator<Item = (&str, Layers)> + Clone {
        self.layer_names.iter()
    }
}

/// # Large worlds
impl Scene {
    /// The point that f32 world space is relative to. At first it is zero.
    pub fn origin(&self) -> [f64; 3] {
        self.storage.origin()
    }

    /// Makes all f32 world space relative to a point: matrices, bounds, views, rays, planes and
    /// world writes. Keep it near the camera, and give distant nodes an [f64
    /// position](crate::NodeMut::set_precise_position).
    ///
    /// A root's own position is not relative to it, so a root at zero lies at minus the origin. A
    /// world write gives an f64 position to a root, and to a node that it puts 1,024 or more from
    /// its parent.
    ///
    /// A change costs as much as moving every node. So make one when the camera has gone some way,
    /// not every frame. A [restore](Self::restore) keeps the origin.
    ///
    /// # Errors
    /// [`Error::InvalidOrigin`].
    pub fn set_origin(&mut self, origin: impl Into<[f64; 3]>) -> Result<(), Error> {
        // Adding zero turns -0 into 0. The two compare equal, but would give results with different
        // bits.
        let origin = origin.into().map(|n| n + 0.0);
        if !origin.iter().all(|n| n.is_finite()) {
            return Err(Error::InvalidOrigin);
        }
        if origin != self.origin() {
            self.storage.set_origin(origin);
            self.changes.origin_changed();
        }
        Ok(())
    }
}
