//! Compares a contender's results with an f64 walk.

use anyhow::{Result, ensure};
use glam::{DAffine3, DVec4, Mat4, Vec3};

use crate::model::{Bounds, Walk};
use crate::{Camera, Contender, Node};

/// Subtree boxes can cost a search each, so larger scenes have about this many checked.
const BOUNDS_CHECKED: usize = 50_000;

/// The right answers for one scene and one camera.
pub(crate) struct Reference {
    walk: Walk,
    camera: Camera,
    /// The scene's largest coordinate.
    size: f64,
}

impl Reference {
    pub(crate) fn new(nodes: &[Node], camera: Camera) -> Self {
        let walk = Walk::new(nodes);
        let extent = |bounds: &Bounds| bounds.min.abs().max(bounds.max.abs()).max_element();
        let size = walk.boxes.iter().map(extent).fold(0.0, f64::max);
        Self { walk, camera, size }
    }

    /// The share of the nodes that the camera sees.
    pub(crate) fn share_seen(&self) -> f64 {
        let planes = self.camera.planes();
        let seen = self
            .walk
            .boxes
            .iter()
            .filter(|bounds| bounds.reach(&planes) >= 0.0);
        seen.count() as f64 / self.walk.boxes.len() as f64
    }

    /// Checks an updated contender, in which `handles` name the nodes by index.
    pub(crate) fn check<C: Contender>(
        &self,
        contender: &mut C,
        handles: &[C::Handle],
    ) -> Result<()> {
        let (found, right) = (contender.node_count(), self.walk.matrices.len());
        ensure!(found == right, "there are {found} nodes, not {right}");

        for (node, &handle) in handles.iter().enumerate() {
            self.check_matrix(node, contender.world_matrix(handle))?;
        }
        let slack = self.slack();
        // An odd stride does not fall into step with the shapes.
        for node in (0..handles.len()).step_by((handles.len() / BOUNDS_CHECKED) | 1) {
            if let Some(found) = contender.subtree_bounds(handles[node]) {
                self.check_bounds(node, found, slack)?;
            }
        }
        let mut visible = Vec::new();
        contender.cull(&self.camera, &mut visible);
        let planes = self.camera.planes();
        let reach = |node: usize| {
            C::reach(&self.walk.matrices[node], &planes)
                .unwrap_or_else(|| self.walk.boxes[node].reach(&planes))
        };
        self.check_kept(reach, handles, &visible)
    }

    /// The error allowed to a coordinate.
    fn slack(&self) -> f64 {
        self.size * rounding(self.walk.depths.iter().copied().max().unwrap_or(0))
    }

    fn check_matrix(&self, node: usize, columns: [f32; 16]) -> Result<()> {
        let found = DAffine3::from_mat4(Mat4::from_cols_array(&columns).as_dmat4());
        let right = self.walk.matrices[node];
        let rounding = rounding(self.walk.depths[node]);
        let largest = right
            .matrix3
            .to_cols_array()
            .into_iter()
            .map(f64::abs)
            .fold(0.0, f64::max);
        ensure!(
            found
                .translation
                .abs_diff_eq(right.translation, rounding * self.size)
                && found
                    .matrix3
                    .abs_diff_eq(right.matrix3, (2.0 * rounding + 2e-5) * largest),
            "the matrix of node {node} is {found}, not {right}"
        );
        Ok(())
    }

    fn check_bounds(&self, node: usize, found: pleach::Aabb, slack: f64) -> Result<()> {
        let right = self.walk.subtree_boxes[node];
        let near = |found: pleach::Vec3, right| {
            Vec3::from_array(found.into())
                .as_dvec3()
                .abs_diff_eq(right, slack)
        };
        ensure!(
            near(found.min, right.min) && near(found.max, right.max),
            "the bounds of node {node} are {found:?}, not {right:?}"
        );
        Ok(())
    }

    /// Checks what a view with these planes keeps. A box within rounding of one may go either way.
    pub(crate) fn check_list<H: Ord + Clone>(
        &self,
        planes: &[DVec4],
        handles: &[H],
        visible: &[H],
    ) -> Result<()> {
        self.check_kept(|node| self.walk.boxes[node].reach(planes), handles, visible)
    }

    fn check_kept<H: Ord + Clone>(
        &self,
        reach: impl Fn(usize) -> f64,
        handles: &[H],
        visible: &[H],
    ) -> Result<()> {
        let (mut visible, slack) = (visible.to_vec(), self.slack());
        visible.sort_unstable();
        let mut allowed = 0;
        for (node, handle) in handles.iter().enumerate() {
            let reach = reach(node);
            if reach >= -2.0 * slack {
                let listed = visible.binary_search(handle).is_ok();
                ensure!(
                    listed || reach <= 2.0 * slack,
                    "node {node} is in view, but was culled"
                );
                allowed += usize::from(listed);
            }
        }
        let extra = visible.len() - allowed;
        ensure!(
            extra == 0,
            "{extra} visible nodes are out of view, dead or repeated"
        );
        Ok(())
    }
}

/// The relative error allowed to f32 at this depth, which is half a unit in the last place a level.
fn rounding(depth: u32) -> f64 {
    3e-6 + 6e-8 * f64::from(depth)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Baseline, Model, Shape};

    struct Fixture {
        model: Model,
        reference: Reference,
        baseline: Baseline,
        handles: Vec<<Baseline as Contender>::Handle>,
    }

    impl Fixture {
        fn new() -> Self {
            let model = Model::new(Shape::Rigs, 2000);
            let reference = Reference::new(model.nodes(), model.camera(&mut crate::seeded("test")));
            let (mut baseline, mut handles) = (Baseline::default(), Vec::new());
            baseline.build(model.nodes(), &mut handles);
            let mut fixture = Self {
                model,
                reference,
                baseline,
                handles,
            };
            fixture.check().unwrap();
            fixture
        }

        fn check(&mut self) -> Result<()> {
            self.baseline.update();
            self.reference.check(&mut self.baseline, &self.handles)
        }
    }

    fn assert_refused(result: Result<()>, reason: &str) {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }

    #[test]
    fn a_misplaced_node_is_refused() {
        for error in [0.1, f32::NAN] {
            let mut fixture = Fixture::new();
            let position =
                fixture.model.nodes()[66].transform.position + pleach::Vec3::unit_x() * error;
            fixture
                .baseline
                .set_positions(&[(fixture.handles[66], position)]);
            assert_refused(fixture.check(), "matrix of node 66");
        }
    }

    #[test]
    fn a_slightly_turned_node_is_refused() {
        let mut fixture = Fixture::new();
        fixture.reference.walk.matrices[66] *= DAffine3::from_rotation_x(0.001);
        assert_refused(fixture.check(), "matrix of node 66");
    }

    #[test]
    fn a_lost_node_is_refused() {
        let mut fixture = Fixture::new();
        fixture.baseline.despawn_leaves(&[fixture.handles[66]]);
        assert_refused(fixture.check(), "1999 nodes");
    }

    #[test]
    fn loose_and_tight_bounds_are_refused() {
        for error in [-0.1, 0.1] {
            let mut fixture = Fixture::new();
            fixture.reference.walk.subtree_boxes[67].max.z += error;
            assert_refused(fixture.check(), "bounds of node 67");
        }
    }

    #[test]
    fn a_visible_list_with_a_node_missing_repeated_or_out_of_view_is_refused() {
        let Fixture {
            reference,
            mut baseline,
            handles,
            ..
        } = Fixture::new();
        let mut visible = Vec::new();
        baseline.cull(&reference.camera, &mut visible);
        let unseen = *handles.iter().find(|node| !visible.contains(node)).unwrap();
        let planes = reference.camera.planes();
        let check = |list: &[&[_]]| reference.check_list(&planes, &handles, &list.concat());

        check(&[&visible]).unwrap();
        assert_refused(check(&[&visible[1..]]), "was culled");
        assert_refused(check(&[&visible, &visible[..1]]), "1 visible nodes");
        assert_refused(check(&[&visible, &[unseen]]), "1 visible nodes");
    }
}
