//! Scenes, views and read-outs that several topics use.

use pleach::{
    Aabb, Depth, DrawBuffer, Error, Filter, Frame, GeometryId, NodeId, PickHit, Ray, Scene,
    Transform, Triangles, View,
};
use pleach_tests::Camera;

pub(crate) use crate::support::*;

pub(crate) type Outcome = Result<(), Error>;

pub(crate) const DEPTHS: [Depth; 3] = [Depth::ZeroToOne, Depth::NegOneToOne, Depth::Reversed];

pub(crate) const AHEAD: [f32; 3] = [0.0, 0.0, -1.0];

/// A square 90 degree view from the origin along -Z, from 1 to 200.
pub(crate) fn camera() -> View {
    Camera::new(1.0, 200.0).view()
}

/// A view that keeps everything.
pub(crate) fn everywhere() -> View {
    View::from_planes([])
}

/// The ray along -Z from a point at z = 0.
pub(crate) fn ahead_from(x: f32, y: f32) -> Ray {
    Ray::new([x, y, 0.0], AHEAD)
}

pub(crate) fn scaled(position: [f32; 3], scale: [f32; 3]) -> Transform {
    Transform::new(position, [0.0, 0.0, 0.0, 1.0], scale)
}

pub(crate) trait Stage {
    /// Spawns the box ±0.5 at a position.
    fn block(&mut self, parent: Option<NodeId>, position: [f32; 3]) -> NodeId;
    /// Spawns roots that share the box ±0.5; `position` maps an index to its place.
    fn field(&mut self, count: usize, position: impl Fn(usize) -> [f32; 3]) -> Vec<NodeId>;
    /// Spawns a root whose geometry has triangles, given by their corners.
    fn mesh(&mut self, transform: Transform, bounds: Aabb, faces: &[[[f32; 3]; 3]]) -> NodeId;
    /// The geometry of a node that has one.
    fn geometry_of(&self, node: NodeId) -> GeometryId;
    /// Updates and culls.
    fn seen(&mut self, view: &View) -> Vec<NodeId>;
    /// Updates, and gives the nodes of a draw list.
    fn drawn(&mut self, view: &View) -> Vec<NodeId>;
    /// Updates and picks, and holds the nearest hit to the first of all.
    fn picked(&mut self, ray: Ray, filter: &Filter) -> Result<Option<PickHit>, Error>;
    /// The distance to the nearest hit, with the default filter.
    fn distance(&mut self, ray: Ray) -> Option<f32>;
}

impl Stage for Scene {
    fn block(&mut self, parent: Option<NodeId>, position: [f32; 3]) -> NodeId {
        self.solid(parent, at(position), cube(0.5))
    }

    fn field(&mut self, count: usize, position: impl Fn(usize) -> [f32; 3]) -> Vec<NodeId> {
        let geometry = self.add_geometry(cube(0.5)).ok();
        let nodes = self.forest(None, count, geometry, |_| None);
        for (index, &node) in nodes.iter().enumerate() {
            self.place(node, position(index));
        }
        nodes
    }

    fn mesh(&mut self, transform: Transform, bounds: Aabb, faces: &[[[f32; 3]; 3]]) -> NodeId {
        let node = self.solid(None, transform, bounds);
        let corners = (0..faces.len() as u32).map(|face| [0, 1, 2].map(|i| 3 * face + i));
        let triangles = Triangles::new(faces.as_flattened().iter().copied(), corners).unwrap();
        self.set_geometry_triangles(self.geometry_of(node), Some(triangles))
            .unwrap();
        node
    }

    fn geometry_of(&self, node: NodeId) -> GeometryId {
        self.node(node).unwrap().geometry().unwrap()
    }

    fn seen(&mut self, view: &View) -> Vec<NodeId> {
        visible(self.update(), view)
    }

    fn drawn(&mut self, view: &View) -> Vec<NodeId> {
        self.update()
            .draw_list(view, &mut DrawBuffer::new())
            .nodes()
            .to_vec()
    }

    fn picked(&mut self, ray: Ray, filter: &Filter) -> Result<Option<PickHit>, Error> {
        let frame = self.update();
        let nearest = frame.pick(&ray, filter)?;
        assert_eq!(nearest, all_picks(frame, ray, filter)?.first().copied());
        Ok(nearest)
    }

    fn distance(&mut self, ray: Ray) -> Option<f32> {
        let pick = self.picked(ray, &Filter::new()).unwrap();
        pick.map(|pick| pick.distance)
    }
}

pub(crate) fn all_picks(frame: Frame, ray: Ray, filter: &Filter) -> Result<Vec<PickHit>, Error> {
    let mut picks = Vec::new();
    frame.pick_all(&ray, filter, &mut picks)?;
    Ok(picks)
}

#[track_caller]
pub(crate) fn assert_valid(scene: &Scene) {
    assert_eq!(pleach::internals::validate(scene), Ok(()));
}
