//! The places of the copies of a mesh that one node draws.

use std::fmt;
use std::sync::Arc;

use super::{FeatureIds, Tally, items_of, tree_by_medians};
use crate::base::box_tree::BoxTree;
use crate::math::WideBox;
use crate::{Aabb, Affine, Error};

/// The copies of a mesh that one node draws, as with GPU instancing. A pick meets them one by one.
///
/// A geometry that [has instances](crate::Scene::set_geometry_instances) keeps its triangles,
/// lines, points and alpha mask in the space of one copy, while its bounds hold all the copies.
///
/// Clones share the data, and the tree that picks search it by.
///
/// ```
/// use pleach::{Aabb, Filter, Instances, Ray, Scene, Transform};
///
/// let post = Aabb::new([-0.1, 0.0, -0.1], [0.1, 1.0, 0.1]);
/// let place = |i| Transform::new([i as f32, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0], [1.0; 3]).to_matrix();
/// let posts = Instances::new(post, (0..100).map(place))?;
///
/// let mut scene = Scene::new();
/// let geometry = scene.add_geometry(posts.bounds())?;
/// scene.set_geometry_instances(geometry, Some(posts))?;
/// let fence = scene.spawn(None)?;
/// scene.node_mut(fence)?.set_geometry(Some(geometry))?;
///
/// let frame = scene.update();
/// let pick = |x| frame.pick(&Ray::new([x, 0.5, 5.0], [0.0, 0.0, -1.0]), &Filter::new());
/// assert_eq!(pick(42.0)?.unwrap().instance, Some(42));
/// assert_eq!(pick(42.5)?, None);
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone)]
pub struct Instances(Arc<Contents>);

#[derive(Clone)]
struct Contents {
    /// Several meshes may share them.
    matrices: Arc<[Affine]>,
    mesh_bounds: Aabb,
    bounds: Aabb,
    reach: f64,
    tree: Option<BoxTree>,
    feature_ids: Box<[FeatureIds]>,
}

impl Instances {
    /// The copies that `matrices` make of a mesh within the box `mesh_bounds`. Each matrix takes
    /// the mesh's space to its node's. It copies them.
    ///
    /// Over 16 instances also get a tree, of about 12 bytes each. It is built here, on this
    /// thread, in time n log n.
    ///
    /// # Errors
    /// [`Error::InvalidBounds`], for the mesh's box, if an instance or its box is not finite, or if
    /// there is no instance.
    pub fn new<M: Into<Affine>>(
        mesh_bounds: Aabb,
        matrices: impl IntoIterator<Item = M>,
    ) -> Result<Self, Error> {
        Self::sharing(mesh_bounds, matrices.into_iter().map(M::into).collect())
    }

    /// As [`Instances::new`], without a copy of the matrices.
    pub(crate) fn sharing(mesh_bounds: Aabb, matrices: Arc<[Affine]>) -> Result<Self, Error> {
        let mesh = WideBox::from(mesh_bounds);
        let place = |matrix: &Affine| {
            let bounds = mesh.transformed(&(*matrix).into()).rounded_out();
            (matrix.is_finite() && bounds.is_valid()).then_some(bounds)
        };
        let union = matrices.iter().map(place).reduce(|a, b| Some(a?.union(b?)));
        let bounds = union.flatten().filter(|_| mesh_bounds.is_valid());
        let entries = matrices.iter().flat_map(Affine::to_rows);
        let entries = entries.flat_map(|[x, y, z, _]| [x, y, z].map(f32::abs));
        Ok(Self(Arc::new(Contents {
            reach: 3.0 * f64::from(entries.fold(0.0, f32::max)) * mesh.magnitude(),
            bounds: bounds.ok_or(Error::InvalidBounds)?,
            tree: items_of(&matrices, place).map(tree_by_medians),
            matrices,
            mesh_bounds,
            feature_ids: Box::default(),
        })))
    }

    /// Gives the instances these sets of feature ids, in place of any that they had. If they have a clone,
    /// it copies their tree.
    ///
    /// # Errors
    /// [`Error::FeatureRange`].
    pub fn with_feature_ids(
        mut self,
        sets: impl IntoIterator<Item = FeatureIds>,
    ) -> Result<Self, Error> {
        let sets = FeatureIds::checked(sets, self.matrices().len())?;
        Arc::make_mut(&mut self.0).feature_ids = sets;
        Ok(self)
    }

    /// The instances' sets of feature ids.
    pub fn feature_ids(&self) -> &[FeatureIds] {
        &self.0.feature_ids
    }

    /// Each instance's matrix.
    pub fn matrices(&self) -> &[Affine] {
        &self.0.matrices
    }

    /// The box of the mesh, in its own space.
    pub fn mesh_bounds(&self) -> Aabb {
        self.0.mesh_bounds
    }

    /// The box of all the instances, in their node's space.
    pub fn bounds(&self) -> Aabb {
        self.0.bounds
    }

    /// A bound on how far any instance extends from its own origin, along an axis of the node.
    pub(crate) fn reach(&self) -> f64 {
        self.0.reach
    }

    /// The tree of the instances' boxes in their node's space, whose ids are their indexes. A few
    /// instances have none.
    pub(crate) fn tree(&self) -> Option<&BoxTree> {
        self.0.tree.as_ref()
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        if let Some(contents) = tally.add(&self.0) {
            tally.add(&contents.matrices);
            contents
                .feature_ids
                .iter()
                .for_each(|set| set.add_to(tally));
            tally.bytes += self.tree().map_or(0, BoxTree::heap_bytes);
        }
    }
}

impl PartialEq for Instances {
    fn eq(&self, other: &Self) -> bool {
        self.mesh_bounds() == other.mesh_bounds()
            && self.matrices() == other.matrices()
            && self.feature_ids() == other.feature_ids()
    }
}

impl fmt::Debug for Instances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} instances", self.matrices().len())
    }
}
