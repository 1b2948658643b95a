//! Bevy as a contender: its transform pass and its CPU cull, headless.

use std::any::TypeId;
use std::fmt;

use bevy_app::{App, PostUpdate};
use bevy_camera::CameraProjectionPlugin;
use bevy_camera::primitives::{Aabb, Frustum};
use bevy_camera::visibility::{
    Visibility, VisibilityClass, VisibilityPlugin, VisibilitySystems, VisibleEntities,
    check_visibility_cpu_culling,
};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_math::{Mat4, Quat, Vec3A};
use bevy_shape::{HalfSpace, ViewFrustum};
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_transform::components::{GlobalTransform, Transform};
use bevy_transform::systems::{
    StaticTransformOptimizations, mark_dirty_trees, propagate_parent_transforms,
    sync_simple_transforms,
};
use glam::{DAffine3, DVec3, DVec4};
use pleach_benches::{BOX, Camera, Contender, Node, Workload};

const VALID: &str = "the harness passes only live handles";

/// Names the one visibility class, as `Mesh3d` does in an application.
struct Cube;

/// A Bevy world, with its systems in schedules that can be timed apart.
pub struct Bevy {
    world: World,
    /// The systems of `TransformPlugin`, without the rest of `PostUpdate`.
    propagate: Schedule,
    cull: Schedule,
    transforms: QueryState<&'static mut Transform, With<Aabb>>,
    camera: Entity,
    calls: Calls,
}

/// Which of Bevy's calls make the edits.
#[derive(Clone, Copy, Default)]
struct Calls {
    batches: bool,
    parallel_lift: bool,
}

impl Bevy {
    /// An empty scene. The first call decides how many threads Bevy's global pool has.
    pub fn new(threads: usize) -> Self {
        // `TaskPoolPlugin` would keep some of the cores for I/O and background work.
        ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(threads).build());
        Self::empty()
    }

    fn empty() -> Self {
        let mut app = App::new();
        app.add_plugins((VisibilityPlugin, CameraProjectionPlugin))
            // It needs meshes. Every node is given its box.
            .configure_sets(
                PostUpdate,
                VisibilitySystems::CalculateBounds.run_if(|| false),
            )
            .edit_schedule(PostUpdate, |schedule| {
                schedule.set_executor(SingleThreadedExecutor::new());
            })
            .insert_resource(StaticTransformOptimizations::Disabled);
        let mut world = std::mem::take(app.world_mut());

        let (mut propagate, mut cull) = (Schedule::default(), Schedule::default());
        let pass = (
            mark_dirty_trees,
            propagate_parent_transforms,
            sync_simple_transforms,
        );
        propagate.add_systems(pass.chain());
        cull.add_systems(check_visibility_cpu_culling);
        for schedule in [&mut propagate, &mut cull] {
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.initialize(&mut world).expect("it has no cycle");
        }
        Self {
            camera: world.spawn(bevy_camera::Camera::default()).id(),
            transforms: world.query_filtered(),
            world,
            propagate,
            cull,
            calls: Calls::default(),
        }
    }

    fn spawn(&mut self, parent: Option<Entity>, transform: pleach::Transform) -> Entity {
        match parent {
            Some(parent) => self.world.spawn((cube(transform), ChildOf(parent))).id(),
            None => self.world.spawn(cube(transform)).id(),
        }
    }
}

type CubeBundle = (Transform, Aabb, Visibility, VisibilityClass);

fn cube(transform: pleach::Transform) -> CubeBundle {
    let transform = Transform {
        translation: vector(transform.position),
        rotation: Quat::from_array(transform.rotation.into()),
        scale: vector(transform.scale),
    };
    let bounds = Aabb {
        center: Vec3A::ZERO,
        half_extents: Vec3A::splat(BOX),
    };
    let class = VisibilityClass([TypeId::of::<Cube>()].into());
    (transform, bounds, Visibility::Inherited, class)
}

fn vector(vector: pleach::Vec3) -> bevy_math::Vec3 {
    bevy_math::Vec3::from_array(vector.into())
}

fn child_of(parent: Option<Entity>) -> ChildOf {
    ChildOf(parent.expect("no workload makes a root in a batch"))
}

impl fmt::Debug for Bevy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}

impl Contender for Bevy {
    type Handle = Entity;

    const NAME: &'static str = "Bevy";

    /// `StaticTransformOptimizations` off and on; for `all-edit`, a serial and a parallel query.
    fn settings(workload: Workload) -> usize {
        // A cull has no update, and the update of a build has nothing static to skip.
        if workload.is_cull() || workload.is_build() {
            1
        } else {
            2
        }
    }

    fn configure(&mut self, workload: Workload, setting: usize) {
        self.calls = Calls {
            batches: workload.is_batch(),
            parallel_lift: setting == 1,
        };
        *self.world.resource_mut::<StaticTransformOptimizations>() = match setting {
            0 => StaticTransformOptimizations::Disabled,
            _ => StaticTransformOptimizations::Enabled,
        };
        if workload.is_cull() {
            // New nodes inherit their visibility here, off the clock.
            self.world.run_schedule(PostUpdate);
        }
    }

    fn emptied(&self) -> Self {
        Self {
            calls: self.calls,
            ..Self::empty()
        }
    }

    fn build(&mut self, nodes: &[Node], handles: &mut Vec<Entity>) {
        // A batch cannot name parents that it has yet to spawn, and linking afterwards is slower.
        for node in nodes {
            let parent = node.parent.map(|parent| handles[parent]);
            handles.push(self.spawn(parent, node.transform));
        }
    }

    fn lift_all(&mut self, height: f32) {
        const DENSE: &str = "transforms are kept in tables";
        let lift = |slice: bevy_ecs::change_detection::ContiguousMut<'_, Transform>| {
            for transform in slice {
                transform.translation.y += height;
            }
        };
        if self.calls.parallel_lift {
            let slices = self.transforms.contiguous_par_iter_mut(&mut self.world);
            slices.expect(DENSE).for_each(lift);
        } else {
            let slices = self.transforms.contiguous_iter_mut(&mut self.world);
            slices.expect(DENSE).for_each(lift);
        }
    }

    fn set_positions(&mut self, moves: &[(Entity, pleach::Vec3)]) {
        let mut transforms = self.transforms.query_mut(&mut self.world);
        for &(node, position) in moves {
            transforms.get_mut(node).expect(VALID).translation = vector(position);
        }
    }

    fn reparent_leaves(&mut self, edits: &[(Entity, Option<Entity>)]) {
        // Not `insert_batch`: it defers its changes to `Children`, and a leaf may move twice.
        for &(leaf, parent) in edits {
            let mut leaf = self.world.entity_mut(leaf);
            match parent {
                Some(parent) => leaf.insert(ChildOf(parent)),
                None => leaf.remove::<ChildOf>(),
            };
        }
    }

    fn despawn_leaves(&mut self, leaves: &[Entity]) {
        for &leaf in leaves {
            self.world.despawn(leaf);
        }
    }

    fn spawn_leaves(
        &mut self,
        parents: &[Option<Entity>],
        transforms: &[pleach::Transform],
        spawned: &mut Vec<Entity>,
    ) {
        let leaves = parents.iter().zip(transforms);
        if self.calls.batches {
            let leaves = leaves.map(|(&parent, &transform)| (cube(transform), child_of(parent)));
            spawned.extend(self.world.spawn_batch(leaves));
        } else {
            spawned.extend(leaves.map(|(&parent, &transform)| self.spawn(parent, transform)));
        }
    }

    fn update(&mut self) {
        self.propagate.run(&mut self.world);
        // As at the end of a frame. Otherwise the lists of removed components would grow for ever.
        self.world.clear_trackers();
    }

    fn cull(&mut self, camera: &Camera, visible: &mut Vec<Entity>) {
        let half_space = |plane: DVec4| HalfSpace::new(plane.as_vec4().to_array().into());
        let half_spaces = camera.planes().map(half_space);
        *self.world.get_mut(self.camera).expect(VALID) = Frustum(ViewFrustum { half_spaces });
        self.cull.run(&mut self.world);
        let lists = self.world.get_mut::<VisibleEntities>(self.camera);
        std::mem::swap(visible, lists.expect(VALID).get_mut(TypeId::of::<Cube>()));
    }

    /// Bevy tests a sphere through one corner of the box, then the turned box itself. It ignores
    /// the far plane.
    fn reach(matrix: &DAffine3, planes: &[DVec4; 6]) -> Option<f64> {
        let half = DVec3::splat(BOX.into());
        let sphere = (matrix.matrix3 * half).length();
        let past = |plane: &DVec4| {
            let turned = (matrix.matrix3.transpose() * plane.truncate()).abs();
            plane.dot(matrix.translation.extend(1.0)) + turned.dot(half).min(sphere)
        };
        let tested = &planes[..ViewFrustum::FAR_PLANE_IDX];
        tested.iter().map(past).reduce(f64::min)
    }

    fn node_count(&self) -> usize {
        let nodes = self.world.try_query::<&Aabb>();
        nodes.map_or(0, |mut nodes| nodes.iter(&self.world).count())
    }

    fn world_matrix(&self, node: Entity) -> [f32; 16] {
        let transform = self.world.get::<GlobalTransform>(node).expect(VALID);
        Mat4::from(transform.affine()).to_cols_array()
    }

    fn subtree_bounds(&self, _node: Entity) -> Option<pleach::Aabb> {
        None
    }
}
