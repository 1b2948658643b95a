//! A node's surface in the world, as a hierarchy of pieces that ends in triangles.
//!
//! Clashes and selections search it without knowing what it is made of: instances, a pose, and triangles,
//! segments, points or just a box. Segments and points come as triangles with repeated corners.
//!
//! Everything is taken forward into the world, in f64, and a box takes the same steps as the points in it. So a
//! piece's box holds its triangles whatever the matrices do: mirror, shear or flatten.

use std::ops::Range;

use pleach_simd::{Kernels, LANES};

use super::pose::Pose;
use super::probe::BOX_SLACK;
use super::surface::NodeSurface;
use crate::base::box_tree::{BoxTree, Builder, Contents, Item, Layout, Subtree, Workers};
use crate::math::{Precise, Triangle, WideAffine, WideBox, widen};
use crate::spatial::PosedTrees;
use crate::tables::{Elements, Mesh};
use crate::{Aabb, Instances, NodeRef};

/// The surface of a node in an updated part of the scene.
#[derive(Clone, Copy)]
pub(super) struct Body<'a> {
    kernels: Kernels,
    /// The identity for a skinned node, whose pose and box are in the world already.
    to_world: WideAffine,
    /// The box of one copy of the mesh, in the mesh's space.
    mesh_bounds: Aabb,
    /// `None` if the faces of that box stand in for it.
    mesh: Option<&'a Mesh>,
    instances: Option<&'a Instances>,
    pose: Option<Pose<'a>>,
    /// With a pose, these take the place of the mesh's trees.
    posed_trees: Option<&'a PosedTrees>,
    pub(super) whole: Piece,
}

/// A part of a body.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// A world box that holds it.
    pub(super) bounds: WideBox,
    /// The instance that it belongs to.
    instance: Option<usize>,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// The instances in a part of their tree, or all if they are too few to have one.
    Instances(Option<Subtree>),
    /// One copy of the mesh.
    Mesh,
    /// The elements of one kind in a part of their tree, or all if they have none.
    Elements(Kind, Option<Subtree>),
    /// The faces of the box that stands in for a mesh.
    Box,
}

/// A kind of element. Its number is an index into [`PosedTrees`].
#[derive(Clone, Copy)]
enum Kind {
    Triangles,
    Segments,
    Points,
}

const KINDS: [Kind; 3] = [Kind::Triangles, Kind::Segments, Kind::Points];

/// Evaluates `$body` with the elements of one kind, whose types differ, if the mesh has any.
macro_rules! with_elements {
    ($mesh:expr, $kind:expr, |$elements:ident| $body:expr) => {
        $mesh.and_then(|mesh| match $kind {
            Kind::Triangles => mesh.triangles().map(|$elements| $body),
            Kind::Segments => mesh.segments().map(|$elements| $body),
            Kind::Points => mesh.points().map(|$elements| $body),
        })
    };
}

impl Piece {
    /// Whether it [splits](Body::split) into pieces. Otherwise it has a few [triangles](Body::triangles).
    pub(super) fn can_split(&self) -> bool {
        match self.content {
            Content::Instances(_) | Content::Mesh => true,
            Content::Elements(_, subtree) => subtree.is_some_and(|subtree| !subtree.is_leaf()),
            Content::Box => false,
        }
    }
}

impl<'a> Body<'a> {
    /// The body of a node with a world box.
    pub(super) fn new(node: NodeRef<'a>, world_box: Aabb) -> Self {
        let surface = NodeSurface::of(node);
        let (instances, pose) = surface.map_or((None, None), |all| (all.instances, all.pose));
        let (to_world, own_bounds) = match node.own_bounds().filter(|_| node.skin().is_none()) {
            Some(bounds) => (node.world_matrix().into(), bounds),
            None => (WideAffine::IDENTITY, world_box),
        };
        let mut bounds = WideBox::from(own_bounds).transformed(&to_world);
        if pose.is_some() {
            // A pose can stick out of its rounded box.
            bounds = bounds.grown([f64::from(BOX_SLACK) * bounds.magnitude(); 3]);
        }
        let mesh = surface.map(|surface| surface.mesh);
        let has = |kind| with_elements!(mesh, kind, |all| all.len() > 0) == Some(true);
        let mesh = mesh.filter(|_| KINDS.into_iter().any(has));
        let content = match instances {
            Some(instances) => Content::Instances(instances.tree().and_then(BoxTree::root)),
            None => mesh.map_or(Content::Box, |_| Content::Mesh),
        };
        Self {
            kernels: node.scene().kernels,
            to_world,
            mesh_bounds: instances.map_or(own_bounds, Instances::mesh_bounds),
            mesh,
            instances,
            pose,
            posed_trees: None,
            whole: Piece {
                bounds,
                instance: None,
                content,
            },
        }
    }

    /// Makes a posed body quick to search, by building trees of its elements in `trees`. It leaves out those in
    /// world boxes that are of no interest. Any other body has its trees already.
    pub(super) fn with_posed_trees(
        mut self,
        trees: &'a mut PosedTrees,
        is_of_interest: impl Fn(&WideBox) -> bool,
    ) -> Self {
        let Some(pose) = &self.pose else {
            return self;
        };
        // Without a skin the trees are in the mesh's space, and serve every instance.
        let is_of_interest = |bounds: &WideBox| match (pose.skin, self.instances) {
            (Some(_), _) => is_of_interest(bounds),
            (None, None) => is_of_interest(&bounds.transformed(&self.to_world)),
            (None, Some(_)) => true,
        };
        let PosedTrees { by_kind, builder } = trees;
        for (kind, tree) in KINDS.into_iter().zip(by_kind) {
            with_elements!(self.mesh, kind, |all| add_posed(
                all,
                pose,
                is_of_interest,
                builder
            ));
            tree.rebuild(builder, Layout::FULL, Workers::THIS_THREAD);
        }
        self.posed_trees = Some(trees);
        self
    }

    /// Visits the pieces that a piece [splits](Piece::can_split) into.
    pub(super) fn split(&self, piece: &Piece, mut visit: impl FnMut(Piece)) {
        match piece.content {
            Content::Instances(subtree) => self.split_instances(subtree, visit),
            Content::Mesh => {
                for kind in KINDS {
                    let root = match self.tree(kind) {
                        Some(tree) => tree.root().map(Some),
                        None => with_elements!(self.mesh, kind, |_all| None),
                    };
                    if let Some(root) = root {
                        let content = Content::Elements(kind, root);
                        visit(Piece { content, ..*piece });
                    }
                }
            }
            Content::Elements(kind, subtree) => {
                if let Some((tree, node)) = self.tree(kind).zip(subtree) {
                    let content = |child| Content::Elements(kind, Some(child));
                    self.split_node(tree, node, piece.instance, content, visit);
                }
            }
            Content::Box => {}
        }
    }

    fn split_instances(&self, subtree: Option<Subtree>, mut visit: impl FnMut(Piece)) {
        let Some(instances) = self.instances else {
            return;
        };
        let tree = instances.tree().zip(subtree);
        if let Some((tree, node)) = tree.filter(|(_, subtree)| !subtree.is_leaf()) {
            return self.split_node(
                tree,
                node,
                None,
                |child| Content::Instances(Some(child)),
                visit,
            );
        }
        for_each_entry(tree, 0..instances.matrices().len(), |index| {
            visit(Piece {
                bounds: self.space(Some(index)).bounds(self.mesh_bounds.into()),
                instance: Some(index),
                content: self.mesh.map_or(Content::Box, |_| Content::Mesh),
            });
        });
    }

    /// Visits a piece for each child of a node of a tree.
    fn split_node(
        &self,
        tree: &BoxTree,
        node: Subtree,
        instance: Option<usize>,
        content: impl Fn(Subtree) -> Content,
        mut visit: impl FnMut(Piece),
    ) {
        let space = self.space(instance);
        tree.open(self.kernels, node, |Contents { boxes, rows, ids }| {
            for row in rows {
                visit(Piece {
                    bounds: space.bounds(boxes[row / LANES].get(row % LANES).into()),
                    instance,
                    content: content(node.child(ids[row])),
                });
            }
        });
    }

    /// Visits the finite triangles of a piece that does not [split](Piece::can_split).
    pub(super) fn triangles(&self, piece: &Piece, mut visit: impl FnMut(Triangle)) {
        let space = self.space(piece.instance);
        let mut visit = |corners| Triangle::new(corners).map_or((), &mut visit);
        let Content::Elements(kind, leaf) = piece.content else {
            return box_faces(self.mesh_bounds.into(), &space).for_each(visit);
        };
        with_elements!(self.mesh, kind, |all| {
            for_each_entry(self.tree(kind).zip(leaf), 0..all.len(), |index| {
                visit(as_triangle(match &self.pose {
                    Some(pose) if pose.skin.is_some() => pose.corners(all, index),
                    Some(pose) => pose.corners(all, index).map(|corner| space.point(corner)),
                    None => all.corners(index).map(|corner| space.point(widen(corner))),
                }));
            });
        });
    }

    fn tree(&self, kind: Kind) -> Option<&'a BoxTree> {
        match self.pose {
            Some(_) => self.posed_trees.map(|trees| &trees.by_kind[kind as usize]),
            None => with_elements!(self.mesh, kind, |all| all.tree()).flatten(),
        }
    }

    fn space(&self, instance: Option<usize>) -> Space<'_> {
        let instance = self.instances.zip(instance);
        Space {
            to_node: instance.map(|(all, index)| all.matrices()[index].into()),
            to_world: &self.to_world,
        }
    }
}

/// The way from the space of an instance, or of a node, to the world.
struct Space<'a> {
    to_node: Option<WideAffine>,
    to_world: &'a WideAffine,
}

impl Space<'_> {
    fn point(&self, point: Precise) -> Precise {
        let in_node = self
            .to_node
            .as_ref()
            .map_or(point, |matrix| matrix.point(point));
        self.to_world.point(in_node)
    }

    fn bounds(&self, bounds: WideBox) -> WideBox {
        let in_node = self
            .to_node
            .as_ref()
            .map_or(bounds, |matrix| bounds.transformed(matrix));
        in_node.transformed(self.to_world)
    }
}

/// Visits the ids in a leaf of a tree, or without one, `all`.
fn for_each_entry(
    leaf: Option<(&BoxTree, Subtree)>,
    all: Range<usize>,
    mut visit: impl FnMut(usize),
) {
    match leaf.map(|(tree, leaf)| tree.rows_and_ids(leaf)) {
        Some((rows, ids)) => rows.into_iter().for_each(|row| visit(ids[row] as usize)),
        None => all.for_each(visit),
    }
}

fn as_triangle<const N: usize>(corners: [Precise; N]) -> [Precise; 3] {
    [0, 1, 2].map(|corner| corners[corner.min(N - 1)])
}

/// The twelve triangles of a box's faces.
fn box_faces(
    WideBox { min, max }: WideBox,
    space: &Space<'_>,
) -> impl Iterator<Item = [Precise; 3]> {
    // Bit `i` of a corner's number says whether it is at the greater end of axis `i`.
    const FACES: [[usize; 4]; 6] = [
        [0, 2, 6, 4],
        [1, 3, 7, 5],
        [0, 1, 5, 4],
        [2, 3, 7, 6],
        [0, 1, 3, 2],
        [4, 5, 7, 6],
    ];
    let corners: [Precise; 8] = std::array::from_fn(|corner| {
        space.point([0, 1, 2].map(|axis| [min, max][corner >> axis & 1][axis]))
    });
    let triangles = FACES
        .into_iter()
        .flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
    triangles.map(move |triangle| triangle.map(|corner| corners[corner]))
}

/// Gives `builder` an item for each posed element that is of interest.
fn add_posed<const N: usize>(
    elements: &Elements<N>,
    pose: &Pose<'_>,
    is_of_interest: impl Fn(&WideBox) -> bool,
    builder: &mut Builder,
) {
    let runs = pose.runs(elements);
    let runs = runs.filter(|(_, bounds)| bounds.as_ref().is_none_or(&is_of_interest));
    let items = runs.flat_map(|(indexes, _)| indexes).filter_map(|index| {
        let Triangle { bounds, .. } = Triangle::new(as_triangle(pose.corners(elements, index)))?;
        let rounded = is_of_interest(&bounds).then(|| bounds.rounded_out())?;
        Some(Item {
            bounds: rounded.is_valid().then(|| rounded.to_bounds())?,
            id: u32::try_from(index).ok()?,
        })
    });
    builder.items.extend(items);
}
