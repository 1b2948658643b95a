//! The checks of what a frame finds: its bounds, a cull and each query, against a flat list.

use pleach::{Aabb, Filter, Frame, NodeId, Ray, RayHit, View};
use rustc_hash::FxHashSet;

use super::Reach;
use super::check_frame::World;
use crate::input::Dice;
use crate::input::camera::Camera;
use crate::model::matrix::{EPSILON, dot, widen};
use crate::model::query::{Answer, in_view, on_ray, touches, union};
use crate::model::{Sieve, Tree};

/// A view, and its options as the model has them.
pub(super) struct Lookout {
    view: View,
    sieve: Sieve,
}

impl Lookout {
    pub(super) fn new(dice: &mut Dice) -> Self {
        let mut view = checked_view(dice);
        let sieve = Sieve {
            layers: dice.at_times(4, Dice::mask),
            shadow_casters_only: dice.one_in(3),
            ..Sieve::default()
        };
        if let Some(layers) = sieve.layers {
            view = view.layers(layers);
        }
        if sieve.shadow_casters_only {
            view = view.shadow_casters_only();
        }
        Self { view, sieve }
    }
}

fn some_filter(dice: &mut Dice) -> (Filter, Sieve) {
    let sieve = Sieve {
        layers: dice.at_times(4, Dice::mask),
        shadow_casters_only: false,
        include_hidden: dice.one_in(3),
        collidable_only: dice.one_in(3),
        colliding_with: dice.at_times(4, Dice::collision),
        exclude_triggers: dice.one_in(3),
    };
    let mut filter = Filter::new();
    if let Some(layers) = sieve.layers {
        filter = filter.layers(layers);
    }
    if sieve.include_hidden {
        filter = filter.include_hidden();
    }
    if sieve.collidable_only {
        filter = filter.collidable_only();
    }
    if let Some(collision) = sieve.colliding_with {
        filter = filter.colliding_with(collision);
    }
    if sieve.exclude_triggers {
        filter = filter.exclude_triggers();
    }
    (filter, sieve)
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

/// A frame, and the nodes that it should answer for, in order.
pub(super) struct Scope<'a> {
    frame: Frame<'a>,
    pub(super) nodes: Vec<NodeId>,
    tree: &'a Tree,
    world: &'a World,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        frame: Frame<'a>,
        nodes: Vec<NodeId>,
        tree: &'a Tree,
        world: &'a World,
    ) -> Self {
        Self {
            frame,
            nodes,
            tree,
            world,
        }
    }

    /// Of a frame that is confined to `root`.
    pub(super) fn under(frame: Frame<'a>, root: NodeId, tree: &'a Tree, world: &'a World) -> Self {
        let roots = tree.is_attached(root).then_some(root);
        Self::new(frame, tree.walk(roots.as_slice()), tree, world)
    }

    /// Checks the bounds, a cull and each query, and gives the visible nodes.
    pub(super) fn check(
        &self,
        lookout: &Lookout,
        dice: &mut Dice,
        reach: &mut Reach,
    ) -> Vec<NodeId> {
        let nodes = self.nodes.iter().copied();
        let spoiled: Vec<_> = nodes.clone().filter(|id| self.world[id].spoiled).collect();
        assert_eq!(
            Vec::from_iter(self.frame.non_finite_nodes()),
            spoiled,
            "non-finite nodes"
        );
        reach.spoiled += spoiled.len();

        let all: Vec<_> = nodes
            .filter_map(|id| Some((id, self.world[&id].own_box?)))
            .collect();
        let boxes = all.iter().map(|&(_, bounds)| Some(bounds));
        assert_eq!(self.frame.bounds(), union(boxes), "the bounds of a frame");
        let mut sieved = |sieve: Sieve| {
            let mut boxes = all.clone();
            boxes.retain(|&(id, _)| sieve.takes(self.tree, id));
            reach.sieved += all.len() - boxes.len();
            Candidates {
                frame: self.frame,
                boxes,
            }
        };

        let (filter, sieve) = some_filter(dice);
        let (queried, viewed) = (sieved(sieve), sieved(lookout.sieve));
        let target = (!all.is_empty()).then(|| dice.choose(&all).1);
        let (ray, direction) = dice.ray(target);
        reach.hits += queried.check_ray(&ray, widen(direction), &filter).len();
        queried.check_box_query(dice.region(target), &filter);

        let visible = viewed.check_cull(&lookout.view);
        reach.kept += visible.len();
        reach.culled += viewed.boxes.len() - visible.len();
        visible
    }
}

/// The boxes of a scope whose nodes a view or a filter takes.
struct Candidates<'a> {
    frame: Frame<'a>,
    boxes: Vec<(NodeId, Aabb)>,
}

impl Candidates<'_> {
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

    fn check_box_query(&self, region: Aabb, filter: &Filter) {
        let mut found: Vec<_> = self.frame.scene().roots().take(1).collect();
        self.frame.query_box(&region, filter, &mut found);
        let touching = self
            .boxes
            .iter()
            .filter(|(_, bounds)| touches(region, *bounds));
        let expected: Vec<_> = touching.map(|&(id, _)| id).collect();
        assert_eq!(found, expected, "the nodes in {region:?}");
    }

    fn check_ray(&self, ray: &Ray, direction: [f64; 3], filter: &Filter) -> Vec<RayHit> {
        let mut hits = Vec::new();
        // Twice, to show that the buffer is cleared.
        self.frame.query_ray(ray, filter, &mut hits);
        self.frame.query_ray(ray, filter, &mut hits);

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
