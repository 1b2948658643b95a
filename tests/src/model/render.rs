//! What a renderer reads: previous matrices, state bits, the order of draws and stencil bits.

use pleach::{Affine, GpuState, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::matrix::{minus, narrow, widen, with_translation};
use super::query::World;
use super::{Model, Tree, Verdict};

impl Model {
    pub(crate) fn track_motion(&mut self, track: bool) {
        if track != self.past.is_some() {
            self.past = track.then(FxHashMap::default);
            self.past_origin = None;
        }
    }

    pub(crate) fn end_frame(&mut self) {
        if let Some(past) = &mut self.past {
            self.tree.take_changes(&self.tree.order());
            self.past_origin = Some(self.origin);
            let world = self.tree.derive();
            let drawn = world.iter().filter(|&(&id, _)| self.tree.is_attached(id));
            *past = drawn.map(|(&id, now)| (id, now.world)).collect();
        }
    }

    pub(crate) fn teleport(&mut self, id: NodeId) -> Verdict {
        self.alive([id])?;
        if let Some(past) = &mut self.past {
            for id in self.tree.walk(&[id]) {
                past.remove(&id);
            }
        }
        Ok(())
    }

    pub(crate) fn previous(&self, id: NodeId, present: Affine) -> Affine {
        let past = self.past.as_ref().and_then(|past| past.get(&id));
        // A node with no past is at rest, as the last frame's origin would have it.
        let at_rest = match self.past_origin.filter(|&old| old != self.origin) {
            Some(old) => with_translation(
                present,
                narrow(minus(widen(present.translation()), minus(old, self.origin))),
            ),
            None => present,
        };
        past.copied().unwrap_or(at_rest)
    }

    /// Whether the scene has to keep something for a renderer, the feed apart.
    pub(crate) fn is_rendered(&self) -> bool {
        let mut nodes = self.tree.nodes.values();
        self.past.is_some()
            || self.is_large
            || nodes.any(|node| node.skin.is_some() || node.state.never_cull || node.state.occluded)
    }
}

/// Why a clip masks nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lack {
    Geometry,
    Stencil,
    Bit,
}

/// What the clips at and above some drawn nodes come to.
#[derive(Default)]
pub(crate) struct Stencil {
    pub(crate) masks: Vec<(NodeId, u8)>,
    pub(crate) refused: Vec<(NodeId, Lack)>,
}

impl Stencil {
    /// The bits that a node tests.
    pub(crate) fn test(&self, tree: &Tree, id: NodeId) -> u8 {
        if self.masks.is_empty() {
            return 0;
        }
        let bit = |id| self.masks.iter().find(|mask| mask.0 == id);
        let masks = tree.lineage(id).skip(1).filter_map(bit);
        masks.fold(0, |bits, mask| bits | mask.1)
    }
}

impl Tree {
    pub(crate) fn gpu_flags(&self, id: NodeId, world: &World) -> u32 {
        let (node, state) = (&self[id], self[id].state);
        let is_mirrored = self.is_mirrored(id, |id| world[&id].world);
        let flags = [
            (GpuState::PRESENT, true),
            (GpuState::HAS_GEOMETRY, node.geometry.is_some()),
            (
                GpuState::SHOWN,
                world[&id].is_shown && !world[&id].is_coarse,
            ),
            (GpuState::MIRRORED, is_mirrored),
            (GpuState::BLENDED, state.blended),
            (GpuState::CASTS_SHADOW, state.casts_shadow),
            (GpuState::RECEIVES_SHADOW, state.receives_shadow),
            (GpuState::NEVER_CULLED, state.never_cull),
            (GpuState::OCCLUDED, state.occluded),
            (GpuState::CLIPS, state.clips),
            (GpuState::PICKABLE, state.pickable),
            (GpuState::SKINNED, node.skin.is_some()),
        ];
        let set = flags.into_iter().filter(|&(_, is_set)| is_set);
        set.map(|(flag, _)| flag).sum()
    }

    /// Sorts nodes that are in depth-first order into the order of drawing.
    pub(crate) fn sort_draws(&self, nodes: &mut [NodeId], distance: impl Fn(NodeId) -> f32) {
        let early = |id: NodeId| (self[id].state.render_order, self[id].state.blended);
        let depth = |id: NodeId| match self[id].state.blended {
            true => distance(id) + 0.0,
            false => 0.0,
        };
        nodes.sort_by(|&a, &b| {
            (early(a).cmp(&early(b)))
                .then_with(|| depth(b).total_cmp(&depth(a)))
                .then(self[a].state.sub_order.cmp(&self[b].state.sub_order))
        });
    }

    /// `drawn` is in depth-first order.
    pub(crate) fn stencil(&self, drawn: &[NodeId], has_buffer: bool) -> Stencil {
        let (mut seen, mut stencil) = (FxHashSet::default(), Stencil::default());
        for &id in drawn {
            let new = self.lineage(id).take_while(|&id| seen.insert(id));
            let clips: Vec<_> = new.filter(|&id| self[id].state.clips).collect();
            for clip in clips.into_iter().rev() {
                match stencil.masks.len() {
                    _ if self[clip].geometry.is_none() => {
                        stencil.refused.push((clip, Lack::Geometry));
                    }
                    _ if !has_buffer => stencil.refused.push((clip, Lack::Stencil)),
                    8 => stencil.refused.push((clip, Lack::Bit)),
                    taken => stencil.masks.push((clip, 1 << taken)),
                }
            }
        }
        stencil
    }
}
