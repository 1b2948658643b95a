//! Gives geometries what they are picked by: triangles, weights, instances and masks.

use std::array::from_fn;

use pleach::{
    Aabb, Affine, AlphaMask, GeometryId, Influence, Instances, Shape, Triangles, VertexWeights,
};

use super::subject::Subject;
use crate::input::Dice;
use crate::model::Surface;

/// The fewest triangles or instances that get a tree.
const MANY: usize = 17;

impl Subject {
    pub(super) fn set_surfaces(&mut self, dice: &mut Dice) {
        for id in self.live_geometries() {
            let surface = some_surface(self.model.tree.geometries[&id], dice);
            self.set_surface(id, surface);
        }
    }

    fn set_surface(&mut self, id: GeometryId, mut surface: Surface) {
        let vertices = surface.vertices.iter().copied();
        let triangles = surface.triangles.clone().map(|corners| {
            let triangles = Triangles::new(vertices.clone(), corners).unwrap();
            match surface.weights.clone().map(VertexWeights::new) {
                Some(weights) => triangles.with_vertex_weights(weights.unwrap()).unwrap(),
                None => triangles,
            }
        });
        // The box of an instance may overflow.
        let place = |all| Instances::new(Shape::from_points(vertices).bounds(), all).ok();
        let instances = surface.instances.clone().and_then(place);
        surface.instances.take_if(|_| instances.is_none());
        let mask = (surface.mask).map(|rows| AlphaMask::new(3, 2, rows.concat()).unwrap());

        self.scene.set_geometry_triangles(id, triangles).unwrap();
        self.scene.set_geometry_instances(id, instances).unwrap();
        self.scene.set_geometry_alpha_mask(id, mask).unwrap();
        self.model.tree.surfaces.insert(id, surface);
    }
}

fn some_surface(bounds: Aabb, dice: &mut Dice) -> Surface {
    let is_instanced = dice.one_in(3);
    let vertex_count = if !is_instanced && dice.one_in(4) {
        MANY
    } else {
        6
    };
    let triangles = (1..vertex_count + usize::from(vertex_count == MANY)).map(|_| {
        let first = dice.below(vertex_count);
        [0, 1 + dice.below(2), 3 + dice.below(3)].map(|step| ((first + step) % vertex_count) as u32)
    });
    let triangles = Some(triangles.collect()).filter(|_| is_instanced || !dice.one_in(4));
    let weights = (0..vertex_count).map(|_| some_influences(dice)).collect();
    let instances = is_instanced.then(|| {
        let count = dice.choose(&[1, 4, 8, MANY]);
        (0..count).map(|_| some_instance(bounds, dice)).collect()
    });
    let mask = dice.at_times(3, |dice| {
        from_fn(|_| from_fn(|_| dice.choose(&[0, 1, 255])))
    });
    Surface {
        vertices: (0..vertex_count).map(|_| dice.point_in(bounds)).collect(),
        triangles,
        weights: Some(weights).filter(|_| !dice.one_in(4)),
        instances,
        mask: mask.filter(|_| !is_instanced),
    }
}

/// They name the first two joints, which most skins have.
fn some_influences(dice: &mut Dice) -> Vec<Influence> {
    let count = dice.choose(&[0, 1, 1, 1, 2, 2]);
    let influence = |_| Influence::new(dice.choose(&[0, 0, 1]), dice.choose(&[0.25, 1.0, 3.0]));
    (0..count).map(influence).collect()
}

/// A copy at half the size, with its axes swapped round and perhaps mirrored, about a point of a box.
fn some_instance(bounds: Aabb, dice: &mut Dice) -> Affine {
    let (place, middle, shift) = (dice.point_in(bounds), bounds.center(), dice.below(3));
    Affine::from_rows(from_fn(|row| {
        let (axis, scale) = ((row + shift) % 3, dice.choose(&[0.5, -0.5]));
        let mut entries = [0.0, 0.0, 0.0, place[row] - scale * middle[axis]];
        entries[axis] = scale;
        entries
    }))
}
