//! Applies each operation to a scene and to the model, and compares the two.

mod animation;
mod attributes;
mod check_batches;
mod check_bounds;
mod check_cad;
mod check_feed;
mod check_frame;
mod check_levels;
mod check_rays;
mod check_derived_queries;
mod index;
mod check_reports;
mod check_save;
mod check_scope;
mod check_state;
mod check_tree;
mod check_upload;
mod check_versions;
mod check_views;
mod components;
mod create;
mod data;
mod handles;
mod large;
mod levels;
mod lookout;
mod partial;
mod reach;
mod render;
mod subject;
mod subtrees;
mod surfaces;
mod undo;
mod world;
mod write;

use std::sync::LazyLock;

use pleach::{Backend, Error, internals};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::input::{Op, Pick, Program, Seed};
use crate::model::Place;
pub(crate) use check_scope::assert_lists;
use components::HookLog;
pub use reach::{
    AnimationReach, CadReach, FirstUse, IndexReach, LevelReach, PartialReach, Reach, RenderReach,
    UndoReach,
};
use subject::Subject;

/// More than one thread on any machine, so that updates split.
static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .expect("a thread pool")
});

fn on_pool(work: impl FnOnce() -> Reach + Send) -> Reach {
    if crate::HAS_THREADS {
        POOL.install(work)
    } else {
        work()
    }
}

impl Program {
    /// Runs the program, and panics where the scene and the model differ.
    pub fn run(&self) -> Reach {
        on_pool(|| {
            let hook_log = HookLog::default();
            let mut driver = Driver {
                active: Subject::new(self, hook_log.clone()),
                other: Subject::new(self, hook_log),
                swapped: false,
            };
            if self.uses_undo {
                driver.active.start_steps();
                driver.other.start_steps();
            }
            for step in &self.steps {
                driver.apply(step.op);
                if let Some(sequel) = step.sequel {
                    driver.apply(sequel);
                }
                if self.uses_undo {
                    driver.active.turn_steps(step.undo);
                }
            }
            driver.finish()
        })
    }
}

struct Driver {
    active: Subject,
    /// The donor of grafts.
    other: Subject,
    swapped: bool,
}

impl Driver {
    fn apply(&mut self, op: Op) {
        let version = self.active.scene.version();
        self.dispatch(op);
        for subject in [&mut self.active, &mut self.other] {
            if subject.has_lost_steps() {
                assert!(matches!(op, Op::Restore(_) | Op::Graft(..)), "{op:?}");
                subject.start_steps();
            }
        }
        if op.changes_nothing() {
            assert_eq!(
                self.active.scene.version(),
                version,
                "the version after {op:?}"
            );
        }
        self.active.check();
    }

    fn finish(mut self) -> Reach {
        // The last operations may have come after the last turn of the slow checks.
        for subject in [&self.active, &self.other] {
            internals::validate(&subject.scene).unwrap();
            subject.check_nodes();
        }
        for op in [
            Op::DrainRemovals,
            Op::Tick,
            Op::Update(Pick(0), Seed(0)),
            Op::SwapScenes,
        ]
        .repeat(2)
        {
            self.apply(op);
        }
        let first = if self.swapped {
            self.other
        } else {
            self.active
        };
        Reach {
            counters: internals::counters(&first.scene),
            ..first.reach
        }
    }

    fn dispatch(&mut self, op: Op) {
        let s = &mut self.active;
        // Makes the same call on both, and expects the same outcome.
        macro_rules! both {
            ($call:ident($($arg:expr),*)) => { both!($call($($arg),*), $call($($arg),*)) };
            ($call:ident($($arg:expr),*), $model:ident($($model_arg:expr),*)) => {{
                let expected = s.model.$model($($model_arg),*);
                s.expect_same(|scene| scene.$call($($arg),*), expected)
            }};
        }
        match op {
            Op::Spawn(parent) => _ = s.spawn(s.parent(parent)),
            Op::SpawnWithId(parent, seed) => s.spawn_with_stable_id(s.parent(parent), seed),
            Op::SpawnRun(parent, count, seed) => s.spawn_run(s.parent(parent), count, seed),
            Op::SpawnBatch(count, seed) => s.spawn_batch(count, seed),
            Op::SpawnForest(under, count, seed) => s.spawn_forest(s.parent(under), count, seed),
            Op::CloneTree(node) => s.clone_tree(s.node(node)),
            Op::Graft(under, count, seed) => {
                s.grow_and_graft(s.parent(under), &mut self.other, count, seed);
            }
            Op::SwapScenes => {
                if s.check_count.is_multiple_of(2) {
                    s.readers.swap_lazy(&mut self.other.readers);
                }
                std::mem::swap(s, &mut self.other);
                self.swapped = !self.swapped;
            }

            Op::SetParent(node, parent) => {
                let (node, parent) = (s.node(node), s.parent(parent));
                both!(set_parent(node, parent), set_place(node, parent.into()));
            }
            Op::SetParentKeepWorld(node, parent, seed) => {
                s.keep_world(s.node(node), s.parent(parent), seed)
            }
            Op::SetParentBatch(count, seed) => s.set_parent_batch(count, seed),
            Op::SetParentAt(parent, index, node) => {
                let (parent, node) = (s.parent(parent), s.node(node));
                // Mostly small, as most nodes have few children.
                let index = usize::from(index >> 3 >> (index & 7));
                both!(set_parent_at(node, parent, index));
            }
            Op::MoveBefore(node, sibling) => {
                let (node, sibling) = (s.node(node), s.node(sibling));
                both!(move_before(node, sibling));
            }
            Op::MoveAfter(node, sibling) => {
                let (node, sibling) = (s.node(node), s.node(sibling));
                both!(move_after(node, sibling));
            }
            Op::MoveToEnd(node) => {
                let node = s.node(node);
                both!(move_to_end(node));
            }
            Op::Detach(node) => {
                let node = s.node(node);
                both!(detach(node), set_place(node, Place::Detached));
            }
            Op::DetachChild(parent, child, real) => {
                let child = s.node(child);
                let real = s.model.tree.nodes.get(&child).filter(|_| real);
                let parent = real
                    .and_then(|node| node.place.parent())
                    .unwrap_or(s.node(parent));
                both!(detach_child(parent, child));
            }
            Op::Despawn(node) => {
                let node = s.node(node);
                both!(despawn(node));
            }
            Op::DespawnTree(node) => {
                let node = s.node(node);
                both!(despawn_tree(node), despawn_trees(&[node]));
            }
            Op::DespawnTreeBatch(count, seed) => {
                let nodes = s.batch(count % 8, seed, |node, _| node);
                both!(despawn_tree_batch(&nodes), despawn_trees(&nodes));
            }
            Op::Clear(..192) => {}
            Op::Clear(_) => {
                s.scene.clear();
                s.model.clear();
            }

            Op::SetPosition(node, seed) => {
                let (node, mut dice) = (s.node(node), s.dice(seed));
                match (dice.position(), dice.one_in(3)) {
                    (position, false) => s.set_position(node, position),
                    (offset, true) => s.translate(node, offset),
                }
            }
            Op::SetRotation(node, seed) => s.set_rotation(s.node(node), seed),
            Op::SetScale(node, seed) => s.set_scale(s.node(node), seed),
            Op::SetTransform(node, seed) => s.set_transform(s.node(node), s.dice(seed).transform()),
            Op::SetLocalMatrix(node, seed) => {
                s.set_local_matrix(s.node(node), s.dice(seed).matrix())
            }
            Op::SetPositionBatch(count, seed) => s.set_position_batch(count, seed),
            Op::SetTransformBatch(count, seed) => s.set_transform_batch(count, seed),
            Op::EditTransforms(rarity, seed) => s.edit_transforms(None, rarity, seed),
            Op::SetPivot(node, seed) => s.set_pivot(s.node(node), s.dice(seed).pivot()),
            Op::SetWorldPosition(node, seed) => s.set_world_position(s.node(node), seed),
            Op::SetWorldMatrix(node, seed) => s.set_world_matrix(s.node(node), seed),
            Op::LookAt(node, seed) => s.look_at(s.node(node), seed),
            Op::WriteAs(node, seed) => s.write_as(s.node(node), seed),
            Op::WriteSubtrees(count, seed) => s.write_subtrees(count, seed),

            Op::Toggle(node, visibility) => s.toggle(s.node(node), visibility),
            Op::SetAttributes(count, seed) => s.set_attributes(count, seed),
            Op::ApplyLayers(node, seed) => s.apply_layers(s.node(node), seed),
            Op::DefineLayers(seed) => s.define_layers(seed),
            Op::SetData(count, seed) => s.set_data(count, seed),
            Op::Find(under, seed) => s.find(s.node(under), seed),
            Op::Tick => {
                s.scene.tick(1.0);
                s.model.tick();
            }
            Op::Propagate(choice) => {
                if choice < 32 || s.model.totals.is_none() {
                    s.set_propagation(choice >= 16);
                }
                s.propagate();
            }
            Op::Watch(choice) => s.versions.watch(choice),
            Op::TrackHierarchy(choice) => {
                s.scene.track_hierarchy_changes(choice % 4 != 0);
                s.model.log.track(choice % 4 != 0);
            }

            Op::AddGeometry(seed) => s.add_geometry(seed),
            Op::SetGeometry(node, geometry) => s.set_geometry(s.node(node), s.geometry(geometry)),
            Op::SetGeometryBounds(geometry, seed) => {
                let (geometry, bounds) = (s.some_geometry(geometry), s.dice(seed).bounds());
                both!(set_geometry_bounds(geometry, bounds));
            }
            Op::RemoveGeometry(Pick(224..)) => s.remove_unused_geometries(),
            Op::RemoveGeometry(geometry) => {
                let geometry = s.some_geometry(geometry);
                both!(remove_geometry(geometry));
            }

            Op::SetRenderState(count, seed) => s.set_render_state(count, seed),
            Op::SetSkins(count, seed) => s.set_skins(count, seed),
            Op::Track(choice) => match choice % 3 {
                0 => s.readers.is_on = true,
                1 => s.track_motion(choice < 192),
                _ => s.track_bounds(!s.model.tracks_bounds),
            },
            Op::Motion(node, true) => s.teleport(s.node(node)),
            Op::Motion(_, false) => s.end_frame(),
            Op::SetOrigin(seed) => s.set_origin(seed),
            Op::SetPrecisePositions(count, seed) => s.set_precise_positions(count, seed),
            Op::SetLevels(seed) => {
                s.set_levels(seed);
                s.check();
                s.update(s.node(Pick(0)), seed);
            }
            Op::SetPlayers(seed) => s.set_players(seed),
            Op::Animate(seed) => s.animate(seed),

            Op::Snapshot => s.snapshots.push((s.scene.snapshot(), s.model.tree.clone())),
            Op::Restore(index @ ..240) => s.restore(index.into()),
            Op::Restore(_) => {
                let foreign = self.other.scene.snapshot();
                s.expect(
                    |scene| scene.restore(&foreign),
                    Err(vec![Error::ForeignSnapshot]),
                );
            }
            Op::TrackRemovals(choice) => s.track_removals(choice % 4 != 0),
            Op::DrainRemovals => {
                let mut drained = vec![s.node(Pick(0))];
                s.scene.drain_removals(&mut drained);
                assert_eq!(drained, s.model.removals.drain(), "the removal queue");
            }
            Op::Reserve(count) => {
                let count = if count == u8::MAX {
                    usize::MAX
                } else {
                    count.into()
                };
                both!(try_reserve(count), may_hold(count));
            }
            Op::ShrinkToFit => s.scene.shrink_to_fit(),
            Op::SetBackend(best) => s.set_backend(if best {
                Backend::best()
            } else {
                Backend::Portable
            }),
            Op::Update(under, seed) => s.update(s.node(under), seed),
            Op::UpdateSubtree(root, seed) => s.update_subtree(s.node(root), seed),
            Op::Flurry(count, seed) => {
                for op in partial::flurry(count, s.dice(seed)) {
                    self.apply(op);
                }
            }
        }
    }
}
