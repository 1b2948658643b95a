//! The peer: the same frame on plain arrays, with glam and rayon.
//!
//! One pass over the nodes in depth-first order computes the moved matrices and boxes, and writes both
//! buffers as it goes. It is cut into tasks between subtrees. The few nodes above those, the *trunk*,
//! are computed first.

use glam::{Affine3A, Mat4, Quat, Vec3, Vec3A};
use rayon::prelude::*;

use super::script::{Move, Writes};
use crate::Node;

/// About how many nodes a task has. A node with a larger subtree is in the trunk.
const TASK_NODES: usize = 8192;

/// Bits of a node's state: it has been written or has moved in this frame, and it moved in the last.
const MOVED: u8 = 1;
const MOVED_BEFORE: u8 = 2;

/// The top three rows of a matrix.
pub(super) type Rows = [[f32; 4]; 3];

#[derive(Clone, Copy)]
struct Local {
    rotation: Quat,
    position: Vec3,
    scale: Vec3,
    geometry: u32,
}

impl Local {
    fn matrix(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }
}

/// Where a node's parent is: among its task's nodes, or with [`Parent::IN_TRUNK`], in the trunk.
#[derive(Clone, Copy)]
struct Parent(u32);

impl Parent {
    const IN_TRUNK: u32 = 1 << 31;
}

#[derive(Clone, Copy)]
struct TrunkNode {
    node: usize,
    /// An index into the trunk. The first entry is the world, which never moves.
    parent: usize,
    world: Affine3A,
    state: u8,
}

#[derive(Clone, Copy, Default)]
struct WorldBox {
    min: Vec3A,
    max: Vec3A,
}

/// Consecutive nodes whose parents are among them or in the trunk.
#[derive(Default)]
struct Task {
    parents: Vec<Parent>,
    worlds: Vec<Affine3A>,
    boxes: Vec<WorldBox>,
}

pub(super) struct Plain {
    locals: Vec<Local>,
    states: Vec<u8>,
    /// By geometry. Each is a box around the origin.
    half_sizes: Vec<Vec3A>,
    trunk: Vec<TrunkNode>,
    tasks: Vec<Task>,
    pub(super) world_buffer: Vec<Rows>,
    pub(super) previous_buffer: Vec<Rows>,
}

impl Plain {
    /// `sizes` are those of the nodes' subtrees, and `geometries` gives each node's.
    pub(super) fn new(
        nodes: &[Node],
        sizes: &[usize],
        geometries: &[u32],
        half_sizes: &[[f32; 3]],
    ) -> Self {
        let trunk_node = |node, parent| TrunkNode {
            node,
            parent,
            world: Affine3A::IDENTITY,
            state: 0,
        };
        let (mut trunk, mut tasks) = (vec![trunk_node(0, 0)], vec![Task::default()]);
        let (mut in_trunk, mut start) = (vec![None; nodes.len()], 0);
        for (index, node) in nodes.iter().enumerate() {
            let trunk_parent = node.parent.map_or(Some(0), |parent| in_trunk[parent]);
            if let Some(parent) = trunk_parent {
                if sizes[index] > TASK_NODES {
                    in_trunk[index] = Some(trunk.len());
                    trunk.push(trunk_node(index, parent));
                }
                if index - start >= TASK_NODES {
                    start = index;
                    tasks.push(Task::default());
                }
            }
            let task = tasks.last_mut().expect("there is a first");
            task.parents.push(Parent(match trunk_parent {
                Some(parent) => parent as u32 | Parent::IN_TRUNK,
                None => (node.parent.expect("a root's is the world") - start) as u32,
            }));
            task.worlds.push(Affine3A::IDENTITY);
            task.boxes.push(WorldBox::default());
        }
        let local = |(node, &geometry): (&Node, &u32)| Local {
            rotation: Quat::from_array(node.transform.rotation.into()),
            position: Vec3::from_array(node.transform.position.into()),
            scale: Vec3::from_array(node.transform.scale.into()),
            geometry,
        };
        let mut plain = Self {
            locals: nodes.iter().zip(geometries).map(local).collect(),
            states: vec![MOVED; nodes.len()],
            half_sizes: half_sizes.iter().copied().map(Vec3A::from).collect(),
            trunk,
            tasks,
            world_buffer: vec![Rows::default(); nodes.len()],
            previous_buffer: vec![Rows::default(); nodes.len()],
        };
        plain.update();
        plain
    }

    pub(super) fn write(&mut self, writes: &Writes) {
        match writes {
            Writes::Lift(height) => {
                let locals = self.locals.par_iter_mut().with_min_len(TASK_NODES);
                locals.for_each(|local| local.position.y += height);
                self.states.fill(MOVED);
            }
            Writes::Moves(moves) => {
                for &Move { node, position } in moves {
                    self.locals[node].position = Vec3::from_array(position.into());
                    self.states[node] |= MOVED;
                }
            }
        }
    }

    /// Computes what has moved, and brings both buffers up to date.
    pub(super) fn update(&mut self) {
        for index in 1..self.trunk.len() {
            let TrunkNode { node, parent, .. } = self.trunk[index];
            let parent = self.trunk[parent];
            self.trunk[index].world = parent.world * self.locals[node].matrix();
            self.trunk[index].state = (self.states[node] | parent.state) & MOVED;
        }
        let (mut locals, mut states) = (&self.locals[..], &mut self.states[..]);
        let (mut worlds, mut previous) =
            (&mut self.world_buffer[..], &mut self.previous_buffer[..]);
        let passes = self.tasks.iter_mut().map(|task| {
            let (count, fits) = (task.parents.len(), "the tasks cover the nodes");
            Pass {
                locals: locals.split_off(..count).expect(fits),
                states: states.split_off_mut(..count).expect(fits),
                world_buffer: worlds.split_off_mut(..count).expect(fits),
                previous_buffer: previous.split_off_mut(..count).expect(fits),
                task,
            }
        });
        let passes = Vec::from_iter(passes).into_par_iter();
        passes.for_each(|pass| pass.run(&self.trunk, &self.half_sizes));
    }

    /// The corners of every world box.
    pub(super) fn boxes(&self) -> impl Iterator<Item = [Vec3A; 2]> {
        let boxes = self.tasks.iter().flat_map(|task| &task.boxes);
        boxes.map(|bounds| [bounds.min, bounds.max])
    }
}

/// One task's part of every array.
struct Pass<'a> {
    task: &'a mut Task,
    locals: &'a [Local],
    states: &'a mut [u8],
    world_buffer: &'a mut [Rows],
    previous_buffer: &'a mut [Rows],
}

impl Pass<'_> {
    fn run(self, trunk: &[TrunkNode], half_sizes: &[Vec3A]) {
        let Task {
            parents,
            worlds,
            boxes,
        } = self.task;
        for (node, &Parent(parent)) in parents.iter().enumerate() {
            let index = (parent & !Parent::IN_TRUNK) as usize;
            let (above, parent_state) = match parent & Parent::IN_TRUNK {
                0 => (&worlds[index], self.states[index]),
                _ => (&trunk[index].world, trunk[index].state),
            };
            let state = self.states[node] | (parent_state & MOVED);
            if state == 0 {
                continue;
            }
            self.states[node] = state;
            self.previous_buffer[node] = rows(&worlds[node]);
            if state & MOVED != 0 {
                let local = &self.locals[node];
                let world = *above * local.matrix();
                let half_size = world.matrix3.abs() * half_sizes[local.geometry as usize];
                let (min, max) = (world.translation - half_size, world.translation + half_size);
                (worlds[node], boxes[node]) = (world, WorldBox { min, max });
                self.world_buffer[node] = rows(&world);
            }
        }
        self.states
            .iter_mut()
            .for_each(|state| *state = (*state & MOVED) * MOVED_BEFORE);
    }
}

#[inline]
fn rows(matrix: &Affine3A) -> Rows {
    let [x, y, z, _] = Mat4::from(*matrix).transpose().to_cols_array_2d();
    [x, y, z]
}
