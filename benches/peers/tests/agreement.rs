//! Bevy beside the other two on small scenes, and the check that keeps it honest.

use bevy_ecs::entity::Entity;
use clap::Parser;
use glam::{DAffine3, DVec4};
use pleach::{Aabb, Transform, Vec3};
use pleach_benches::{Arena, Camera, Contender, Model, Node, Shape, Workload, enter};
use pleach_peers::{Bevy, Options, Results};

#[test]
fn all_three_match_the_walk_on_every_scene_fresh_and_aged() {
    let options = Options::parse_from(["peers", "--nodes", "10000", "--rounds", "1"]);
    for aged in [false, true] {
        Results::measure(&options.flags.plan(aged).unwrap(), 2, aged).unwrap();
    }
}

#[test]
fn a_wrong_result_from_bevy_is_caught() {
    for (fault, workload, reason) in [
        (Fault::SkipsMoves, Workload::Leaf, "the matrix of node"),
        (
            Fault::SkipsReparents,
            Workload::Reparent,
            "the matrix of node",
        ),
        (Fault::SkipsDespawns, Workload::Respawn, "nodes, not 10000"),
        (Fault::LosesAVisibleNode, Workload::Cull, "was culled"),
        (Fault::ListsANodeTwice, Workload::Cull, "1 visible nodes"),
    ] {
        let entrant = enter(Faulty(Bevy::new(2), fault));
        let arena = Arena::new(Model::new(Shape::Rigs, 10_000), vec![entrant]);
        let message = format!("{:#}", Arena::race(&mut [arena], workload, 1).unwrap_err());
        assert!(
            message.contains("Bevy disagrees") && message.contains(reason),
            "{message}"
        );
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    SkipsMoves,
    SkipsReparents,
    SkipsDespawns,
    LosesAVisibleNode,
    ListsANodeTwice,
}

struct Faulty(Bevy, Fault);

impl Contender for Faulty {
    type Handle = Entity;

    const NAME: &'static str = Bevy::NAME;

    fn configure(&mut self, workload: Workload, setting: usize) {
        self.0.configure(workload, setting);
    }

    fn emptied(&self) -> Self {
        Self(self.0.emptied(), self.1)
    }

    fn build(&mut self, nodes: &[Node], handles: &mut Vec<Entity>) {
        self.0.build(nodes, handles);
    }

    fn lift_all(&mut self, height: f32) {
        self.0.lift_all(height);
    }

    fn set_positions(&mut self, moves: &[(Entity, Vec3)]) {
        if self.1 != Fault::SkipsMoves {
            self.0.set_positions(moves);
        }
    }

    fn reparent_leaves(&mut self, edits: &[(Entity, Option<Entity>)]) {
        if self.1 != Fault::SkipsReparents {
            self.0.reparent_leaves(edits);
        }
    }

    fn despawn_leaves(&mut self, leaves: &[Entity]) {
        if self.1 != Fault::SkipsDespawns {
            self.0.despawn_leaves(leaves);
        }
    }

    fn spawn_leaves(
        &mut self,
        parents: &[Option<Entity>],
        locals: &[Transform],
        spawned: &mut Vec<Entity>,
    ) {
        self.0.spawn_leaves(parents, locals, spawned);
    }

    fn update(&mut self) {
        self.0.update();
    }

    fn cull(&mut self, camera: &Camera, visible: &mut Vec<Entity>) {
        self.0.cull(camera, visible);
        match self.1 {
            Fault::LosesAVisibleNode => visible.truncate(visible.len() - 1),
            Fault::ListsANodeTwice => visible.push(visible[0]),
            _ => {}
        }
    }

    fn reach(matrix: &DAffine3, planes: &[DVec4; 6]) -> Option<f64> {
        Bevy::reach(matrix, planes)
    }

    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    fn world_matrix(&self, node: Entity) -> [f32; 16] {
        self.0.world_matrix(node)
    }

    fn subtree_bounds(&self, node: Entity) -> Option<Aabb> {
        self.0.subtree_bounds(node)
    }
}
