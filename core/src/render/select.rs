//! Selecting nodes by a rectangle of the screen.
//!
//! The search behind culls lists the nodes whose boxes no one plane of the rectangle's region rules out. Each of those
//! is then tested exactly, in f64.

use super::body::{Body, Piece};
use crate::base::threads::Chunks;
use crate::math::{Convex, Triangle, WideBox};
use crate::spatial::{MarqueeRegion, PosedTrees};
use crate::{Error, Filter, Frame, Marquee, NodeId, View};

/// The cost of testing one node by its box, in rows of an update.
const BOX_COST: usize = 4;
/// The same by its triangles. Only the nodes on the rectangle's edge cost more than their boxes.
const SURFACE_COST: usize = 64;

/// How far outside the region a node may seem and still count, as a share of its largest coordinate. It is well
/// above the rounding, so that a rectangle without width slips through no edge that triangles share.
const SLACK: f64 = 1e-13;

/// # Selecting
impl Frame<'_> {
    /// Replaces `found` with the [pickable](crate::NodeRef::is_pickable) nodes that a view shows in a rectangle, in
    /// depth-first order. Nodes behind others count too.
    ///
    /// A node *touches* the rectangle if some of it lies behind that, between the view's near and far plane, and is
    /// not cut away by the filter's planes. It is *enclosed* if, besides, all of it lies behind the rectangle,
    /// including what those planes cut away. The tests are exact: unlike a cull, they keep no box that lies off a
    /// corner. As for a pick, only the filter says which nodes count: [`View::filter`] has a view's layers and
    /// sections.
    ///
    /// It costs what a [cull](Self::cull) of the rectangle does, and a test of each box that this finds. By
    /// triangles, a node whose box reaches across a plane also takes time by its triangles near that plane. A posed
    /// one then costs a step for each joint of every 32 elements, and up to n log n for a tree of its n elements.
    ///
    /// ```
    /// use pleach::ultraviolet::projection::perspective_wgpu_dx;
    /// use pleach::{Aabb, Affine, Depth, Marquee, Scene, View};
    ///
    /// let mut scene = Scene::new();
    /// let cube = scene.add_geometry(Aabb::new([-0.5; 3], [0.5; 3]))?;
    /// let [left, middle] = [scene.spawn(None)?, scene.spawn(None)?];
    /// for (node, x) in [(left, -3.0), (middle, 0.0)] {
    ///     scene.node_mut(node)?.set_position([x, 0.0, -10.0]).set_geometry(Some(cube))?;
    /// }
    /// let lens = *perspective_wgpu_dx(1.0, 800.0 / 600.0, 0.1, 100.0).as_array();
    /// let view = View::from_camera(Affine::IDENTITY, lens, Depth::ZeroToOne);
    ///
    /// let (frame, mut found) = (scene.update(), Vec::new());
    /// let left_half = Marquee::from_pixels([400.0, 600.0], [0.0, 0.0], [800.0, 600.0]);
    /// frame.select(&view, &left_half, &view.filter(), &mut found)?;
    /// assert_eq!(found, [left, middle]);
    /// frame.select(&view, &left_half.enclosed_only(), &view.filter(), &mut found)?;
    /// assert_eq!(found, [left]);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidMarquee`] and [`Error::NoProjection`]. `found` is then empty.
    pub fn select(
        &self,
        view: &View,
        marquee: &Marquee,
        filter: &Filter,
        found: &mut Vec<NodeId>,
    ) -> Result<(), Error> {
        found.clear();
        let region = &MarqueeRegion::new(view, marquee, filter)?;
        self.list(region, found);

        let source = self.scene.spatial();
        let cost = if marquee.tests_triangles {
            SURFACE_COST
        } else {
            BOX_COST
        };
        let tasks = source.threads.task_count(found.len().saturating_mul(cost));
        source.scratch.with(|scratch| {
            let verdicts = &mut scratch.verdicts;
            verdicts.resize(found.len(), false);
            source.threads.run(Chunks::new(verdicts, tasks), &|task| {
                source.scratch.with(|scratch| {
                    let [trees, _] = &mut scratch.surfaces.posed;
                    for (verdict, &node) in task.items.iter_mut().zip(&found[task.start..]) {
                        *verdict = self
                            .is_selected(node, region, marquee, trees)
                            .unwrap_or(false);
                    }
                });
            });
            let mut verdicts = verdicts.drain(..);
            found.retain(|_| verdicts.next() == Some(true));
        });
        Ok(())
    }

    /// `None` if the node has no box.
    fn is_selected(
        &self,
        node: NodeId,
        region: &MarqueeRegion<'_>,
        marquee: &Marquee,
        trees: &mut PosedTrees,
    ) -> Option<bool> {
        let bounds = WideBox::from(self.own_world_bounds(node).ok()??);
        // The least term gives a thickness to a point at the origin.
        let slack = SLACK * bounds.magnitude() + 1e-100;
        let (sides, shown) = (
            &region.sides().loosened(slack),
            &region.shown().loosened(slack),
        );
        let all_shown = |bounds: &WideBox| shown.clone().all(|plane| plane.holds(bounds));
        if all_shown(&bounds) {
            return Some(true);
        }
        let may_stick_out = |bounds: &WideBox| !sides.clone().all(|side| side.holds(bounds));
        let must_check_sides = marquee.must_enclose && may_stick_out(&bounds);
        if !marquee.tests_triangles {
            let solid = bounds.grown([slack / 2.0; 3]);
            return Some(!must_check_sides && shown.clone().touches_box(&solid));
        }
        let may_show = |bounds: &WideBox| shown.clone().all(|plane| plane.reaches(bounds));
        let is_of_interest = |bounds: &WideBox| must_check_sides || may_show(bounds);
        let body = &self.body(node)?.with_posed_trees(trees, is_of_interest);
        let sticks_out = |Triangle { corners, .. }| {
            (sides.clone()).any(|side| corners.iter().any(|&corner| side.depth_of(corner) < 0.0))
        };
        if must_check_sides && has_triangle(body, &body.whole, &may_stick_out, &sticks_out) {
            return Some(false);
        }
        let shows = |Triangle { corners, bounds }| {
            may_show(&bounds) && shown.clone().point_in_triangle(corners).is_some()
        };
        Some(has_triangle(body, &body.whole, &may_show, &shows))
    }
}

/// Whether a piece has a triangle that passes `test`. It looks only in the boxes that `may_hold` one, and recurses as
/// deep as the body's trees are high.
fn has_triangle(
    body: &Body<'_>,
    piece: &Piece,
    may_hold: &impl Fn(&WideBox) -> bool,
    test: &impl Fn(Triangle) -> bool,
) -> bool {
    let mut is_found = false;
    if !may_hold(&piece.bounds) {
        return false;
    } else if piece.can_split() {
        body.split(piece, |part| {
            is_found = is_found || has_triangle(body, &part, may_hold, test)
        });
    } else {
        body.triangles(piece, |triangle| is_found = is_found || test(triangle));
    }
    is_found
}
