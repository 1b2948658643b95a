//! The checks that go with an update: matrices, bounds, culling and queries.

use pleach::{Aabb, Error, Filter, Frame, NodeId, Ray, RayHit, View};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Reach;
use super::subject::Subject;
use crate::input::camera::Camera;
use crate::input::{Dice, Seed};
use crate::model::matrix::{Bits, EPSILON, Matrix, dot, widen};
use crate::model::query::{Answer, Derived, in_view, on_ray, touches, union};

type World = FxHashMap<NodeId, Derived>;

impl Subject {
    pub(super) fn update(&mut self, under: NodeId, seed: Seed) {
        let world = self.model.tree.derive();
        // A read from a dirty scene costs its depth, so only some are made.
        for id in self.order.iter().skip(self.checks % 4).step_by(4) {
            let read = self.scene.node(*id).unwrap().world_matrix();
            assert_eq!(
                read.bits(),
                world[id].world.bits(),
                "{id:?} before the update"
            );
        }
        // A scene that claims to be clean must be right as it stands.
        if let Some(frame) = self.scene.frame() {
            self.check_derived(frame, &world);
        }

        let stats = self.scene.update().stats();
        let changed = self.model.tree.take_changes();
        assert!(
            changed.contains(&stats.nodes_changed),
            "{stats:?}, expected {changed:?} changed"
        );
        let frame = self.scene.frame().expect("a frame after an update");
        self.check_derived(frame, &world);

        let tree = &self.model.tree;
        let mut dice = self.dice(seed);
        let attached = tree.walk(&tree.roots);
        let spoiled: Vec<_> = attached
            .iter()
            .copied()
            .filter(|id| world[id].spoiled)
            .collect();
        assert_eq!(
            frame.non_finite_nodes().collect::<Vec<_>>(),
            spoiled,
            "non-finite nodes"
        );
        self.reach.spoiled += spoiled.len();
        self.reach.tasks = self.reach.tasks.max(stats.tasks);

        let whole = Scope::new(frame, &attached, &world);
        let view = checked_view(&mut dice);
        let visible = whole.check(&view, &mut dice, &mut self.reach);
        if !tree.contains(under) {
            return assert_eq!(frame.under(under).err(), Some(Error::DeadNode(under)));
        }
        self.check_relatives(under);
        let subtree = if tree.is_attached(under) {
            tree.walk(&[under])
        } else {
            Vec::new()
        };
        let part = Scope::new(frame.under(under).unwrap(), &subtree, &world);
        // Even a verdict that is too close to call must not depend on the scope.
        let inside: Vec<_> = visible
            .into_iter()
            .filter(|id| subtree.contains(id))
            .collect();
        assert_eq!(
            part.check(&view, &mut dice, &mut self.reach),
            inside,
            "a cull under {under:?}"
        );
    }

    fn check_derived(&self, frame: Frame, world: &World) {
        let tree = &self.model.tree;
        for &id in self.nodes.issued() {
            assert_eq!(
                self.scene.contains(id),
                tree.contains(id),
                "whether {id:?} is alive"
            );
            let Some(expected) = world.get(&id) else {
                let errors = [
                    frame.node(id).err(),
                    frame.world_bounds(id).err(),
                    frame.own_world_bounds(id).err(),
                ];
                assert!(
                    errors
                        .iter()
                        .all(|error| *error == Some(Error::DeadNode(id)))
                );
                continue;
            };
            let matrix = frame.node(id).unwrap().world_matrix();
            assert_eq!(
                matrix.bits(),
                expected.world.bits(),
                "the world matrix of {id:?}"
            );
            assert!(
                expected.reference.admits(matrix),
                "{matrix:?} is not {:?}",
                expected.reference
            );

            let own = frame.own_world_bounds(id).unwrap();
            assert_eq!(
                own.map(|b| b.bits()),
                expected.own_box.map(|b| b.bits()),
                "the box of {id:?}"
            );
            if let Some(local) = tree[id].geometry.map(|geometry| tree.geometries[&geometry]) {
                let right = Matrix::exact(matrix).admits_box(local, own);
                assert!(right, "{local:?} under {matrix:?} is not {own:?}");
            }
            assert_eq!(
                frame.world_bounds(id),
                Ok(expected.subtree_box),
                "the bounds of {id:?}"
            );
        }
    }
}

fn checked_view(dice: &mut Dice) -> View {
    let camera = dice.camera();
    let matrix = dice.view_projection(&camera);
    let view = View::from_view_projection(matrix, camera.depth);
    for &[x, y, z, w] in view.planes() {
        let normal = widen([x, y, z]);
        let sound = (dot(normal, normal) - 1.0).abs() < 8.0 * EPSILON && w.is_finite();
        assert!(sound, "the planes of {matrix:?} are {:?}", view.planes());
    }
    if matrix == camera.view_projection() {
        assert_planes(&view, &camera);
    }
    view
}

fn assert_planes(view: &View, camera: &Camera) {
    // The far plane is a difference of rows that agree to within near / far.
    let tolerance = 8.0 * EPSILON * camera.far / camera.near;
    let reach = camera.far + dot(camera.eye, camera.eye).sqrt();
    let expected = camera.planes();
    let close = |(actual, expected): (&[f32; 4], &[f64; 4])| {
        let scale = [1.0, 1.0, 1.0, reach];
        (0..4).all(|i| (f64::from(actual[i]) - expected[i]).abs() <= tolerance * scale[i])
    };
    let same =
        view.planes().len() == expected.len() && view.planes().iter().zip(&expected).all(close);
    assert!(
        same,
        "the planes of {camera:?} are {:?}, expected {expected:?}",
        view.planes()
    );
}

/// A frame, and the boxes that it should answer for, in order.
struct Scope<'a> {
    frame: Frame<'a>,
    boxes: Vec<(NodeId, Aabb)>,
}

impl<'a> Scope<'a> {
    fn new(frame: Frame<'a>, nodes: &[NodeId], world: &World) -> Self {
        let boxes = nodes
            .iter()
            .filter_map(|id| Some((*id, world[id].own_box?)))
            .collect();
        Self { frame, boxes }
    }

    /// Checks the bounds, a cull and each query, and gives the visible nodes.
    fn check(&self, view: &View, dice: &mut Dice, reach: &mut Reach) -> Vec<NodeId> {
        let boxes = self.boxes.iter().map(|&(_, bounds)| Some(bounds));
        assert_eq!(self.frame.bounds(), union(boxes), "the bounds of a frame");

        let target = (!self.boxes.is_empty()).then(|| dice.choose(&self.boxes).1);
        let (ray, direction) = dice.ray(target);
        reach.hits += self.check_ray(&ray, widen(direction)).len();

        self.check_box_query(dice.region(target));

        let visible = self.check_cull(view);
        reach.kept += visible.len();
        reach.culled += self.boxes.len() - visible.len();
        visible
    }

    fn check_cull(&self, view: &View) -> Vec<NodeId> {
        // Not empty, to show that it is cleared.
        let mut visible: Vec<_> = self.frame.scene().roots().take(1).collect();
        let stats = self.frame.cull(view, &mut visible);
        assert_eq!(stats.emitted, visible.len());
        let mut rest = visible.iter().peekable();
        for (id, bounds) in &self.boxes {
            let kept = rest.next_if_eq(&id).is_some();
            let right = in_view(view.planes(), *bounds).admits(kept);
            assert!(
                right,
                "{id:?} with {bounds:?} in {:?}: kept is {kept}",
                view.planes()
            );
        }
        assert_eq!(
            rest.next(),
            None,
            "a visible node is out of order or has no place here"
        );
        visible
    }

    fn check_box_query(&self, region: Aabb) {
        let mut found: Vec<_> = self.frame.scene().roots().take(1).collect();
        self.frame
            .query_box(&region, &Filter::default(), &mut found);
        let touching = self
            .boxes
            .iter()
            .filter(|(_, bounds)| touches(region, *bounds));
        let expected: Vec<_> = touching.map(|&(id, _)| id).collect();
        assert_eq!(found, expected, "the nodes in {region:?}");
    }

    fn check_ray(&self, ray: &Ray, direction: [f64; 3]) -> Vec<RayHit> {
        let mut hits = Vec::new();
        // Twice, to show that the buffer is cleared.
        self.frame.query_ray(ray, &Filter::default(), &mut hits);
        self.frame.query_ray(ray, &Filter::default(), &mut hits);

        let length = dot(direction, direction).sqrt();
        if length == 0.0
            || !length.is_finite()
            || !widen(ray.origin()).iter().all(|x| x.is_finite())
        {
            assert!(hits.is_empty(), "{ray:?} along {direction:?} hit something");
            return hits;
        }
        let unit = widen(ray.direction());
        let aligned = (0..3).all(|i| (unit[i] - direction[i] / length).abs() <= 4.0 * EPSILON);
        assert!(aligned, "{ray:?} is not along {direction:?}");
        assert!(
            hits.is_sorted_by(|a, b| (a.distance, a.node) < (b.distance, b.node)),
            "{hits:?}"
        );

        let mut missed: FxHashSet<_> = self.boxes.iter().map(|&(id, _)| id).collect();
        for hit in &hits {
            assert!(
                missed.remove(&hit.node),
                "{hit:?} is repeated or has no place here"
            );
        }
        for (id, bounds) in &self.boxes {
            let (answer, distances) = on_ray(ray, *bounds);
            if missed.contains(id) {
                assert!(answer != Answer::Yes, "{ray:?} missed {bounds:?}");
            } else {
                let distance = hits.iter().find(|hit| hit.node == *id).unwrap().distance;
                let right = answer != Answer::No && distances.contains(&distance.into());
                assert!(
                    right,
                    "{ray:?} hit {bounds:?} at {distance}: {answer:?}, {distances:?}"
                );
            }
        }
        hits
    }
}
