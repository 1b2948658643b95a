//! A scene as arrays, and the random edits of it.

use std::ops::Range;

use pleach::{Aabb, Affine, Transform, Triangles, Vec3};
use pleach_benches::{BOX, Node, Random, offset};
use rand::Rng;
use rand::seq::index;

/// How far a small move goes on each axis, at most.
const STEP: f32 = 0.1;

/// A shape that parts share.
#[derive(Clone)]
pub(crate) struct Mesh {
    pub(crate) bounds: Aabb,
    /// Without them, the box is the shape.
    pub(crate) triangles: Option<Triangles>,
}

/// A part's local transform.
#[derive(Clone, Copy)]
pub(crate) enum Placement {
    Matrix(Affine),
    Transform(Transform),
}

impl Placement {
    pub(super) fn position(&self) -> Vec3 {
        match self {
            Self::Matrix(matrix) => matrix.translation(),
            Self::Transform(transform) => transform.position,
        }
    }

    pub(super) fn set_position(&mut self, position: Vec3) {
        match self {
            Self::Matrix(matrix) => {
                let mut rows = matrix.to_rows();
                (0..3).for_each(|axis| rows[axis][3] = position[axis]);
                *matrix = Affine::from_rows(rows);
            }
            Self::Transform(transform) => transform.position = position,
        }
    }
}

/// A node with a mesh.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// The parent's index. Without one, the part is a child of the scene's root.
    pub(crate) parent: Option<usize>,
    pub(crate) placement: Placement,
    pub(crate) mesh: usize,
    pub(crate) tag: Option<&'static str>,
}

/// A scene. A part's index is its name on every side.
pub(crate) struct Model {
    pub(crate) meshes: Vec<Mesh>,
    /// Parents come before their children.
    pub(crate) parts: Vec<Part>,
    /// The subtrees that move as one, each with its root first.
    objects: Vec<Range<usize>>,
}

/// What has happened to the object that consists of these parts. The model has its new place.
pub(crate) enum Edit {
    Moved(Range<usize>),
    Respawned(Range<usize>),
}

impl Edit {
    pub(crate) fn parts(&self) -> Range<usize> {
        let (Self::Moved(parts) | Self::Respawned(parts)) = self;
        parts.clone()
    }
}

impl Model {
    pub(super) fn new(meshes: Vec<Mesh>, parts: Vec<Part>) -> Self {
        // Where the first part is the parent of all the others, those are the objects.
        let is_flat = parts.len() > 1 && parts[1..].iter().all(|part| part.parent == Some(0));
        let is_root = |&index: &usize| is_flat || parts[index].parent.is_none();
        let roots = (usize::from(is_flat)..parts.len()).filter(is_root);
        let ends = roots.clone().skip(1).chain([parts.len()]);
        let objects = roots.zip(ends).map(|(root, end)| root..end).collect();
        Self {
            meshes,
            parts,
            objects,
        }
    }

    /// A scene of the other benchmarks, where every node has a unit box.
    pub(super) fn of_boxes(nodes: Vec<Node>) -> Self {
        let cube = Mesh {
            bounds: Aabb::new([-BOX; 3], [BOX; 3]),
            triangles: None,
        };
        let part = |node: Node| Part {
            parent: node.parent,
            placement: Placement::Transform(node.transform),
            mesh: 0,
            tag: None,
        };
        Self::new(vec![cube], nodes.into_iter().map(part).collect())
    }

    /// Moves a percentage of the objects a little. The edits are in the order of the parts.
    pub(crate) fn nudge(&mut self, percent: usize, random: &mut Random) -> Vec<Edit> {
        let count = self.objects.len();
        let mut chosen = index::sample(random, count, (count * percent).div_ceil(100)).into_vec();
        chosen.sort_unstable();
        let nudge = |object| {
            let position = self.position(object) + offset([STEP; 3], random);
            Edit::Moved(self.place(object, position))
        };
        chosen.into_iter().map(nudge).collect()
    }

    /// One frame of churn. A hundredth of the objects move a little. One in 400 jumps to the side
    /// of a random other, and as many die and are born again at such a place.
    pub(crate) fn churn(&mut self, random: &mut Random) -> Vec<Edit> {
        let (mut edits, count) = (self.nudge(1, random), self.objects.len());
        for _ in 0..count.div_ceil(400) {
            for edit in [Edit::Moved, Edit::Respawned] {
                let [object, other] = [(); 2].map(|()| random.random_range(0..count));
                let position = self.position(other) + offset([2.0; 3], random);
                edits.push(edit(self.place(object, position)));
            }
        }
        edits
    }

    fn position(&self, object: usize) -> Vec3 {
        self.parts[self.objects[object].start].placement.position()
    }

    /// Puts an object somewhere, and returns its parts.
    fn place(&mut self, object: usize, position: Vec3) -> Range<usize> {
        let parts = self.objects[object].clone();
        self.parts[parts.start].placement.set_position(position);
        parts
    }
}
