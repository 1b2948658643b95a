use crate::changes::Motion;
use crate::handle::{HIDDEN_ROOTS, Slot};
use crate::storage::Flag;
use crate::{NodeId, Scene};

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

    /// Marks every node as not [occluded](crate::NodeMut::set_occluded), as after a camera cut.
    /// It takes time at most linear in the scene.
    pub fn clear_occlusion(&mut self) {
        self.storage.clear_flag(Flag::Occluded, |page, rows| {
            self.versions.advance();
            self.stamps.touch_rows(page, rows);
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
            self.storage.keep_boxes(track);
        }
    }

    /// Whether previous world matrices are kept.
    pub fn tracks_motion(&self) -> bool {
        self.motion.is_some()
    }

    /// Starts or stops keeping each node's [previous world
    /// matrix](crate::NodeRef::previous_world_matrix), which takes 60 bytes a node. It is off at
    /// first, and starting visits every node.
    pub fn track_motion(&mut self, track: bool) {
        if track == self.tracks_motion() {
            return;
        }
        self.stamps.touch_all();
        self.motion = track.then(Motion::default);
        if let Some(motion) = &mut self.motion {
            self.storage
                .slots()
                .for_each(|node| motion.note_moved(node));
        }
    }

    /// Makes the present world matrices the previous ones. Call it once for each rendered frame,
    /// before the next one's edits. It does nothing unless motion is [tracked](Self::track_motion).
    ///
    /// It updates the scene if need be, and takes time by the nodes that moved in the frame.
    pub fn end_frame(&mut self) {
        if self.motion.is_some() {
            self.settle();
        }
        if let Some(motion) = &mut self.motion {
            motion.end_frame(&self.storage, &mut self.stamps);
        }
    }
}
