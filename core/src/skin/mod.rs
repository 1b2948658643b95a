//! Skins: the joints that move a mesh, their matrices, and the box that follows them.

mod joint;
mod pose;
mod posing;
mod store;
mod users;

use std::fmt;
use std::sync::Arc;

pub use self::joint::Joint;
use self::joint::Reach;
use self::pose::Binding;
pub(crate) use self::store::Skins;
use crate::error::Result;
use crate::storage::{Location, Storage};
use crate::update::world_matrix;
use crate::{Aabb, Affine, Error, NodeId};

/// The joints that move a node's vertices. There is no limit on their number.
///
/// Clones share their inverse bind matrices and boxes, and so do skins that are
/// [retargeted](Self::retargeted) from one, which is faster for a crowd than each having its own.
#[derive(Clone)]
pub struct Skin {
    nodes: Box<[NodeId]>,
    binding: Arc<Binding>,
}

impl Skin {
    /// The skin of these joints, in the order in which vertices name them. It takes time linear in
    /// their number, as `retargeted` does.
    pub fn new(joints: impl IntoIterator<Item = Joint>) -> Self {
        let joints: Vec<Joint> = joints.into_iter().collect();
        Self {
            nodes: joints.iter().map(Joint::node).collect(),
            binding: Arc::new(Binding::of(&joints)),
        }
    }

    /// This skin on other nodes: `joint` gives the new one for each of its own.
    #[must_use]
    pub fn retargeted(&self, joint: impl FnMut(NodeId) -> NodeId) -> Self {
        Self {
            nodes: self.nodes.iter().copied().map(joint).collect(),
            binding: Arc::clone(&self.binding),
        }
    }

    /// Its joints.
    pub fn joints(&self) -> impl ExactSizeIterator<Item = Joint> + Clone {
        let nodes = self.nodes.iter().enumerate();
        nodes.map(|(index, &node)| self.binding.joint(index, node))
    }

    /// The same for skins that share their inverse bind matrices and boxes.
    pub(crate) fn binding_key(&self) -> usize {
        Arc::as_ptr(&self.binding).addr()
    }

    pub(crate) fn check(&self, storage: &Storage) -> Result<()> {
        self.joints().try_for_each(|joint| match joint.reach {
            Reach::Within(bounds) if !bounds.is_valid() => Err(Error::InvalidBounds),
            _ => storage.locate(joint.node()).map(drop),
        })
    }

    /// The palette that an update would give `mesh`.
    pub(crate) fn current_palette(
        &self,
        storage: &Storage,
        mesh: Location,
    ) -> impl Iterator<Item = Affine> {
        self.joints()
            .map(move |joint| match storage.locate(joint.node()) {
                Ok(at) => world_matrix(storage, at) * joint.inverse_bind(),
                Err(_) => world_matrix(storage, mesh),
            })
    }

    /// The box that an update would give `mesh`, whose local box is `whole`, if that is finite.
    pub(crate) fn current_bounds(
        &self,
        storage: &Storage,
        mesh: Location,
        whole: Aabb,
    ) -> Option<Aabb> {
        let world = Some(world_matrix(storage, mesh)).filter(Affine::is_finite)?;
        let posed = self.joints().zip(self.current_palette(storage, mesh));
        let boxes =
            posed.filter_map(|(joint, matrix)| Some(joint.reach.or(whole)?.transformed(&matrix)));
        let mut finite = boxes.map(|bounds| bounds.is_valid().then_some(bounds));
        // With no joint that moves a vertex, it is as if there were no skin.
        let unskinned = || Some(whole.transformed(&world)).filter(Aabb::is_valid);
        let first = finite.next().unwrap_or_else(unskinned)?;
        finite.try_fold(first, |union, bounds| Some(union.union(bounds?)))
    }
}

impl PartialEq for Skin {
    fn eq(&self, other: &Self) -> bool {
        self.joints().eq(other.joints())
    }
}

impl fmt::Debug for Skin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.joints()).finish()
    }
}
