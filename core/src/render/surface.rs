//! A node's surface, and what places it in the world: its morph weights, and then its matrix,
//! its instances or its skin.

use super::pose::{Pose, SkinPose};
use crate::tables::Mesh;
use crate::{AlphaMask, Instances, NodeRef};

/// The picking data of a node in an updated part of the scene.
#[derive(Clone, Copy)]
pub(crate) struct NodeSurface<'a> {
    pub(crate) mesh: &'a Mesh,
    pub(crate) mask: Option<&'a AlphaMask>,
    /// A node with a skin has none.
    pub(crate) instances: Option<&'a Instances>,
    /// With a pose, the mesh's trees do not apply.
    pub(crate) pose: Option<Pose<'a>>,
}

impl<'a> NodeSurface<'a> {
    /// `None` if only the node's box is known: its geometry has no picking data, or it has a skin
    /// and lacks the weights for that.
    #[inline(always)]
    pub(crate) fn of(node: NodeRef<'a>) -> Option<Self> {
        let scene = node.scene();
        let surface = scene.geometries.surface(node.geometry()?.0.slot())?;
        let (mesh, instances) = (&surface.mesh, surface.instances.as_ref());
        let morph_weights = match node.morph_weights() {
            all if all.iter().any(|&weight| weight != 0.0) && mesh.has_morph_targets() => all,
            _ => &[],
        };
        if !node.is_skinned() {
            return Some(Self {
                mesh,
                mask: surface.mask.as_ref(),
                instances,
                pose: (!morph_weights.is_empty()).then_some(Pose {
                    morph_weights,
                    skin: None,
                }),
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
            instances: None,
            pose: Some(Pose {
                morph_weights,
                skin: Some(SkinPose {
                    palette,
                    world: node.world_matrix(),
                    is_mirrored: node.is_mirrored(),
                }),
            }),
        })
    }
}
