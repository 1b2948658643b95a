//! Takes each actor from its clips to the GPU's buffers in one pass, while it is in the cache.

use std::ops::Range;

use glam::{Affine3A, Vec3A};
use pleach::{Affine, PreviousMatrix};
use rayon::prelude::*;

use super::parts::{BakedModel, Look, Part, Parts, record};
use crate::boxes::Bounds;
use crate::game::assets::Assets;
use crate::game::meshes::Meshes;
use crate::game::output::{GpuBuffers, Slot};
use crate::game::script::{Birth, Input, Spawn};
use crate::game::size::{ByKind, Kind};

/// Enough work to be worth a task, and few enough that the threads finish together.
const MATRICES_A_TASK: usize = 4096;

pub(super) struct Actor {
    /// The union of its parts' boxes.
    pub(super) bounds: Bounds,
    /// Its rows in [`Actors::parts`].
    pub(super) rows: Range<usize>,
    /// Whether it has had no frame yet, and so has no motion.
    is_new: bool,
}

/// A pool for each kind of actor. A new bullet takes over the rows and the slot of a dead one.
pub(super) struct Actors {
    models: ByKind<BakedModel>,
    /// By kind, and then by number.
    pub(super) all: Vec<Actor>,
    first_bullet: usize,
    pub(super) parts: Parts,
}

impl Actors {
    /// For a grid of actors, in metres. Most cells are empty, and a ray crosses few.
    pub(super) const CELL_SIZE: f32 = 16.0;

    /// Gives them slots after all that `gpu` has.
    pub(super) fn new(assets: &Assets, spawns: &[Spawn], gpu: &mut GpuBuffers) -> Self {
        let models = assets.actors.each_ref().map(BakedModel::new);
        let (mut all, mut parts) = (Vec::new(), Parts::new(Slot(gpu.states.len() as u32)));
        let of_kind = |kind| spawns.iter().filter(move |spawn| spawn.kind == kind);
        for spawn in Kind::ALL.into_iter().flat_map(of_kind) {
            let first = parts.len();
            for part in &models[spawn.kind as usize].parts {
                let look = part.look(&assets.meshes, spawn.variant, Vec3A::ONE);
                gpu.states.push(look.state());
                parts.push(Part {
                    look,
                    world: Affine3A::IDENTITY,
                    bounds: Bounds::EMPTY,
                });
            }
            all.push(Actor {
                bounds: Bounds::EMPTY,
                rows: first..parts.len(),
                is_new: true,
            });
        }
        gpu.resize(gpu.states.len());
        parts.skin_centers.resize(parts.len(), Vec3A::ZERO);
        Self {
            models,
            first_bullet: assets.size.actors[..Kind::Bullet as usize].iter().sum(),
            all,
            parts,
        }
    }

    pub(super) fn replace_bullets(&mut self, meshes: &Meshes, new: &[Birth], gpu: &mut GpuBuffers) {
        let model = &self.models[Kind::Bullet as usize];
        for birth in new {
            let bullet = &mut self.all[self.first_bullet + birth.bullet];
            bullet.is_new = true;
            for (row, part) in bullet.rows.clone().zip(&model.parts) {
                let look = part.look(meshes, birth.variant, Vec3A::ONE);
                self.parts.looks[row] = look;
                gpu.states[self.parts.slot(row).index()] = look.state();
            }
        }
    }

    pub(super) fn update(&mut self, assets: &Assets, input: &Input, gpu: &mut GpuBuffers) {
        let first = self.parts.first.index();
        let mut rest = Rows {
            actors: &mut self.all,
            looks: &self.parts.looks,
            worlds: &mut self.parts.worlds,
            boxes: &mut self.parts.boxes,
            skin_centers: &mut self.parts.skin_centers,
            gpu_worlds: &mut gpu.worlds[first..],
            gpu_previous: &mut gpu.previous[first..],
            gpu_palettes: &mut gpu.palettes,
        };
        let mut tasks = Vec::new();
        for (kind, baked) in Kind::ALL.into_iter().zip(&self.models) {
            let count = assets.size.actors[kind as usize];
            let most = MATRICES_A_TASK / (baked.joint_parents.len() + baked.parts.len());
            tasks.extend((0..count).step_by(most).map(|first| Task {
                kind,
                baked,
                first,
                rows: rest.take(baked, most.min(count - first)),
            }));
        }
        let tasks = tasks.into_par_iter().with_max_len(1);
        tasks.for_each(|task| task.run(assets, input));
    }
}

/// All that some consecutive actors write.
struct Rows<'a> {
    actors: &'a mut [Actor],
    looks: &'a [Look],
    worlds: &'a mut [Affine3A],
    boxes: &'a mut [Bounds],
    skin_centers: &'a mut [Vec3A],
    gpu_worlds: &'a mut [Affine],
    gpu_previous: &'a mut [PreviousMatrix],
    gpu_palettes: &'a mut [Affine],
}

impl Rows<'_> {
    /// Splits off those of the first actors, which are all of one model.
    fn take(&mut self, model: &BakedModel, actors: usize) -> Self {
        const ENOUGH: &str = "every actor has its rows";
        let parts = ..actors * model.parts.len();
        let joints = ..actors * model.joint_parents.len();
        Self {
            actors: self.actors.split_off_mut(..actors).expect(ENOUGH),
            looks: self.looks.split_off(parts).expect(ENOUGH),
            worlds: self.worlds.split_off_mut(parts).expect(ENOUGH),
            boxes: self.boxes.split_off_mut(parts).expect(ENOUGH),
            skin_centers: self.skin_centers.split_off_mut(parts).expect(ENOUGH),
            gpu_worlds: self.gpu_worlds.split_off_mut(parts).expect(ENOUGH),
            gpu_previous: self.gpu_previous.split_off_mut(parts).expect(ENOUGH),
            gpu_palettes: self.gpu_palettes.split_off_mut(joints).expect(ENOUGH),
        }
    }
}

struct Task<'a> {
    kind: Kind,
    baked: &'a BakedModel,
    /// The number of its first actor.
    first: usize,
    rows: Rows<'a>,
}

impl Task<'_> {
    fn run(self, assets: &Assets, input: &Input) {
        let (kind, baked, rows) = (self.kind as usize, self.baked, self.rows);
        let model = &assets.actors[kind];
        let mut poses = Vec::with_capacity(model.binds.len());
        let mut anchors = vec![Affine3A::IDENTITY; 1 + model.binds.len()];
        let (mut palettes, mut row) = (rows.gpu_palettes.iter_mut(), 0);
        for (actor, number) in rows.actors.iter_mut().zip(self.first..) {
            anchors[0] = input.poses[kind][number].matrix();
            if let Some(animation) = input.animations[kind].get(number) {
                animation.sample(&model.clips, &mut poses);
            }

            let mut skin_box = Bounds::EMPTY;
            let joints = poses.iter().zip(&baked.joint_parents).zip(&model.binds);
            for (joint, (((pose, parent), bind), entry)) in joints.zip(&mut palettes).enumerate() {
                let world = anchors[parent.0] * pose.matrix();
                anchors[1 + joint] = world;
                let skinning = world * bind.inverse;
                *entry = record(&skinning);
                skin_box = skin_box.union(bind.vertices.transformed(&skinning));
            }

            actor.bounds = Bounds::EMPTY;
            for part in &baked.parts {
                let (look, world) = (rows.looks[row], part.world(&anchors[part.anchor.0]));
                let last = std::mem::replace(&mut rows.worlds[row], world);
                let previous = if actor.is_new { world } else { last };
                rows.gpu_worlds[row] = record(&world);
                rows.gpu_previous[row] = PreviousMatrix(record(&previous));
                rows.boxes[row] = if look.is_skinned {
                    let center = model.binds[0]
                        .inverse
                        .transform_point3a(assets.meshes[look.mesh].geometry.center);
                    rows.skin_centers[row] = anchors[1].transform_point3a(center);
                    skin_box
                } else {
                    assets.meshes[look.mesh].geometry.transformed(&world)
                };
                actor.bounds = actor.bounds.union(rows.boxes[row]);
                row += 1;
            }
            actor.is_new = false;
        }
    }
}
