//! The libraries that are compared, behind one trait.

mod frustum;
mod subject;
mod parry;
mod obvhs;

use std::rc::Rc;

use glam::Affine3A;
use pleach::{Aabb, Ray};
use pleach_benches::Camera;

use self::obvhs::{Binary, Obvhs, Wide};
use self::parry::Parry;
pub(crate) use self::subject::Subject;
use crate::scenes::Mesh;

/// Whether a cull has to list its parts in depth-first order. The peers never do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    DepthFirst,
    Any,
}

/// One library, holding one scene. A query leaves its result in a buffer that the side keeps, so
/// that converting it is not timed.
pub(crate) trait Side {
    /// The distance to the nearest hit of a ray with a unit direction. A miss is infinite.
    fn pick(&self, ray: &Ray) -> f32;

    /// Finds the parts whose world boxes touch a region, and returns their number.
    fn query_box(&mut self, region: &Aabb) -> usize;

    /// Finds the parts whose world boxes no plane of the camera rules out.
    fn cull(&mut self, camera: &Camera, order: Order);

    /// The parts that the last box query or cull found.
    fn found(&self) -> Vec<u32>;

    /// Finds all pairs of parts whose world boxes touch.
    fn find_pairs(&mut self);

    /// Calls `visit` with each of those pairs.
    fn visit_pairs(&self, visit: &mut dyn FnMut([u32; 2]));

    /// Frees the tree over the parts.
    fn drop_tree(&mut self);

    /// Builds that tree.
    fn build_tree(&mut self);
}

/// A side that has to be told where the parts are.
pub(crate) trait Peer: Side {
    /// Takes the new world boxes of some parts. Only box queries are right afterwards.
    fn follow(&mut self, moves: &[Move]);
}

pub(crate) struct Move {
    pub(crate) part: u32,
    pub(crate) bounds: Aabb,
}

/// When more than one part in so many moves, a peer refits its whole tree in one pass.
const REFIT_ALL_ABOVE_ONE_IN: usize = 5;

/// What a peer is given, off the clock: the outcome of pleach's update.
pub(crate) struct World {
    pub(crate) meshes: Vec<Mesh>,
    /// By part.
    pub(crate) boxes: Vec<Aabb>,
    /// By part.
    pub(crate) instances: Vec<Instance>,
}

/// What it takes to test a ray against a part, in one cache line.
#[repr(align(64))]
pub(crate) struct Instance {
    /// The inverse of the world matrix's 3 x 3 part.
    to_local: glam::Mat3A,
    position: glam::Vec3,
    mesh: u32,
}

impl Instance {
    fn new(world: Affine3A, mesh: usize) -> Self {
        Self {
            to_local: world.matrix3.inverse(),
            position: world.translation.into(),
            mesh: mesh as u32,
        }
    }

    /// The origin and the direction of a ray in the part's space. Distances stay those of the world.
    #[inline]
    fn localize(&self, ray: &Ray) -> [glam::Vec3A; 2] {
        let offset = to_glam(ray.origin()) - glam::Vec3A::from(self.position);
        [offset, to_glam(ray.direction())].map(|vector| self.to_local * vector)
    }
}

#[inline]
pub(crate) fn to_glam(vector: pleach::Vec3) -> glam::Vec3A {
    glam::Vec3A::from_array(vector.into())
}

/// A peer, and how it builds its trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Setting {
    /// obvhs's `Bvh2`, by its fastest build
    ObvhsFast,
    /// obvhs's `Bvh2`, by `medium_build`
    ObvhsBinary,
    /// obvhs's `CwBvh`, by `medium_build`
    ObvhsWide,
    /// parry3d's `Bvh`, by its default binned build
    ParryBinned,
    /// parry3d's `Bvh`, by locally-ordered clustering
    ParryPloc,
}

impl Setting {
    /// Whether it is the one that its library offers for scenes that change.
    pub(crate) fn is_dynamic(self) -> bool {
        matches!(self, Self::ObvhsFast | Self::ParryBinned)
    }

    pub(crate) fn enter(self, world: Rc<World>) -> Box<dyn Peer> {
        use ::obvhs::BvhBuildParams as Params;
        use parry3d::partitioning::BvhBuildStrategy::{Binned, Ploc};
        match self {
            Self::ObvhsFast => Box::new(Obvhs::<Binary>::new(world, Params::fastest_build())),
            Self::ObvhsBinary => Box::new(Obvhs::<Binary>::new(world, Params::medium_build())),
            Self::ObvhsWide => Box::new(Obvhs::<Wide>::new(world, Params::medium_build())),
            Self::ParryBinned => Box::new(Parry::new(world, Binned)),
            Self::ParryPloc => Box::new(Parry::new(world, Ploc)),
        }
    }
}
