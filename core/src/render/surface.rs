//! A node's surface, and what places it in the world: its matrix, its instances or its skin.

use crate::math::{Precise, WideAffine, WideBox, add_scaled, widen};
use crate::tables::{Elements, Mesh, Run};
use crate::{Affine, AlphaMask, Instances, NodeRef};

/// The picking data of a node in an updated part of the scene.
#[derive(Clone, Copy)]
pub(crate) struct NodeSurface<'a> {
    pub(crate) mesh: &'a Mesh,
    pub(crate) mask: Option<&'a AlphaMask>,
    pub(crate) placement: Placement<'a>,
}

/// What takes a mesh's stored vertices to the world.
#[derive(Clone, Copy)]
pub(crate) enum Placement<'a> {
    /// The node's world matrix.
    Rigid,
    /// The node's world matrix times that of each instance.
    Instanced(&'a Instances),
    /// The node's skin. The mesh's trees are those of the bind pose, and do not apply.
    Posed(Pose<'a>),
}

impl<'a> NodeSurface<'a> {
    /// `None` if only the node's box is known: its geometry has no picking data, or it has a skin
    /// and lacks the weights for that.
    #[inline(always)]
    pub(crate) fn of(node: NodeRef<'a>) -> Option<Self> {
        let scene = node.scene();
        let surface = scene.geometries.surface(node.geometry()?.0.slot())?;
        let (mesh, instances) = (&surface.mesh, surface.instances.as_ref());
        if node.skin().is_none() {
            return Some(Self {
                mesh,
                mask: surface.mask.as_ref(),
                placement: instances.map_or(Placement::Rigid, Placement::Instanced),
            });
        }
        let skins = &scene.tables.skins;
        let palette = skins
            .palette(skins.palette_of(node.id().slot())?)
            .matrices();
        let can_pose = instances.is_none() && mesh.joint_count()? <= palette.len();
        can_pose.then(|| Self {
            mesh,
            // It lies across the box of the bind pose.
            mask: None,
            placement: Placement::Posed(Pose {
                palette,
                world: node.world_matrix(),
                is_mirrored: node.is_mirrored(),
            }),
        })
    }
}

/// The matrices that take the vertices of a skinned node to the world.
#[derive(Clone, Copy)]
pub(crate) struct Pose<'a> {
    /// It has every joint that the node's mesh names.
    palette: &'a [Affine],
    /// The node's own, for the vertices that no joint moves.
    world: Affine,
    /// Whether the posed corners of a triangle run clockwise, seen from its front.
    pub(crate) is_mirrored: bool,
}

impl Pose<'_> {
    /// The corners of an element of the node's mesh, in the world. A vertex comes out the same in
    /// each element that has it.
    #[inline]
    pub(crate) fn corners<const N: usize>(
        &self,
        elements: &Elements<N>,
        element: usize,
    ) -> [Precise; N] {
        let weights = elements.weights();
        elements.indices()[element].map(|corner| {
            let stored = widen(elements.vertices()[corner as usize]);
            let influences = weights.map_or(&[][..], |all| all.of(corner as usize));
            if influences.is_empty() {
                return WideAffine::from(self.world).point(stored);
            }
            let (mut sum, mut total) = ([0.0; 3], 0.0);
            for influence in influences {
                let moved = WideAffine::from(self.palette[influence.joint as usize]).point(stored);
                sum = add_scaled(sum, influence.weight.into(), moved);
                total += f64::from(influence.weight);
            }
            sum.map(|n| n / total)
        })
    }

    /// A world box that holds the finite [corners](Self::corners) of a run's elements.
    pub(crate) fn bounds(&self, run: &Run) -> WideBox {
        /// More than the mean of a vertex's places can be rounded by, relative to the farthest.
        const ROUNDING: f64 = 1e-13;
        let stored = WideBox::from(run.bounds);
        let joints = run
            .joints()
            .iter()
            .map(|&joint| self.palette[joint as usize]);
        let matrices = joints.chain(run.follows_node.then_some(self.world));
        let boxes = matrices.map(|matrix| stored.transformed(&matrix.into()));
        let union = boxes.reduce(WideBox::union).unwrap_or(stored);
        union.grown([ROUNDING * union.magnitude(); 3])
    }
}
