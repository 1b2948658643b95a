//! Random views and filters, each beside its options as the model has them.

use pleach::{Filter, NodeId, View};
use rustc_hash::FxHashMap;

use crate::input::Dice;
use crate::input::camera::Camera;
use crate::model::matrix::{EPSILON, dot, widen};
use crate::model::query::unit_plane;
use crate::model::{Past, Sieve};

pub(super) struct Lookout {
    pub(super) view: View,
    pub(super) sieve: Sieve,
    /// Unless the view has no matrix, or a spoiled one.
    pub(super) camera: Option<Camera>,
    /// As a share of the viewport's height.
    pub(super) min_size: Option<f64>,
    pub(super) heeds_occlusion: bool,
    pub(super) is_sorted: bool,
    pub(super) sorts_by_bounds: bool,
    pub(super) has_stencil: bool,
    bias: f32,
    pub(super) hysteresis: f32,
    pub(super) last_levels: LastLevels,
}

/// What is known of the levels that a buffer keeps for a view.
#[derive(Default)]
pub(super) struct LastLevels {
    pub(super) of_geometries: FxHashMap<NodeId, Past>,
    pub(super) of_groups: FxHashMap<NodeId, Past>,
    /// Of the nodes that those do not list.
    pub(super) of_others: Past,
}

impl Lookout {
    pub(super) fn new(dice: &mut Dice) -> Self {
        let (mut view, camera) = match dice.one_in(4) {
            true => (View::from_planes([]).with_eye(dice.calm().position()), None),
            false => checked_frustum(dice),
        };
        let (mut planes, mut filter) = (view.planes().to_vec(), Filter::new());
        for _ in 0..dice.choose(&[0, 0, 0, 0, 1, 2, 3, 5]) {
            let plane = dice.plane();
            view = view.with_plane(plane);
            filter = filter.with_plane(plane);
            planes.extend(unit_plane(plane));
        }
        if camera.is_some() && dice.one_in(4) {
            view = view.without_near_plane();
            planes.remove(4);
        }
        assert_eq!(view.planes(), planes, "the planes of a view");

        let sieve = Sieve {
            layers: dice.at_times(4, Dice::mask),
            shadow_casters_only: dice.one_in(3),
            ..Sieve::default()
        };
        let pixels = dice.at_times(3, |dice| dice.choose(&[0.0, 4.0, 10.0, 25.0, 60.0]));
        let pixels = pixels.filter(|_| camera.is_some());
        let [ignores_occlusion, is_unsorted, lacks_stencil] = [4, 4, 6].map(|n| dice.one_in(n));
        if let Some(layers) = sieve.layers {
            view = view.with_layers(layers);
            filter = filter.with_layers(layers);
        }
        assert_eq!(view.filter(), filter, "the filter of a view");
        if let Some(pixels) = pixels {
            view = view.with_min_size(pixels, 100.0);
        }
        let sorts_by_bounds = dice.one_in(3);
        let options: [Switch<View>; 5] = [
            (sorts_by_bounds, View::sorted_by_bounds),
            (sieve.shadow_casters_only, View::shadow_casters_only),
            (ignores_occlusion, View::include_occluded),
            (is_unsorted, View::unsorted),
            (lacks_stencil, View::without_stencil),
        ];
        Self {
            view: with_options(view, options),
            sieve,
            camera,
            min_size: pixels.map(|pixels| f64::from(pixels) / 100.0),
            heeds_occlusion: !ignores_occlusion && !sieve.shadow_casters_only,
            is_sorted: !is_unsorted,
            sorts_by_bounds,
            has_stencil: !lacks_stencil,
            bias: 1.0,
            hysteresis: 0.0,
            last_levels: LastLevels::default(),
        }
    }

    /// At times gives it a bias and hysteresis, or the levels of another view of the same call.
    pub(super) fn with_levels(mut self, other: Option<&Self>, dice: &mut Dice) -> Self {
        if let Some(other) = other.filter(|_| dice.one_in(4)) {
            self.view = self.view.with_levels_of(&other.view);
            (self.bias, self.hysteresis) = (other.bias, other.hysteresis);
        } else if !dice.one_in(4) {
            self.hysteresis = dice.choose(&[0.0, 0.1, 0.5, 0.5]);
            self.view = self.view.with_hysteresis(self.hysteresis);
            self.zoom(dice.choose(&[1.0, 0.25, 2.0]));
        }
        self
    }

    /// Multiplies the sizes that levels are chosen by, and changes nothing else.
    pub(super) fn zoom(&mut self, factor: f32) {
        self.bias *= factor;
        self.view = self.view.clone().with_level_bias(self.bias);
    }
}

/// Whether to apply an option, and the call that does.
type Switch<T> = (bool, fn(T) -> T);

fn with_options<T, const N: usize>(plain: T, options: [Switch<T>; N]) -> T {
    let chosen = options.into_iter().filter(|option| option.0);
    chosen.fold(plain, |value, (_, option)| option(value))
}

/// A filter.
pub(super) struct Net {
    pub(super) filter: Filter,
    pub(super) sieve: Sieve,
    pub(super) sections: Vec<[f32; 4]>,
    pub(super) skips_back_faces: bool,
}

impl Net {
    pub(super) fn new(dice: &mut Dice) -> Self {
        let sieve = Sieve {
            layers: dice.at_times(4, Dice::mask),
            shadow_casters_only: false,
            include_hidden: dice.one_in(3),
            include_coarse: false,
            collidable_only: dice.one_in(3),
            colliding_with: dice.at_times(4, Dice::collision),
            exclude_triggers: dice.one_in(3),
        };
        let skips_back_faces = dice.one_in(3);
        let options: [Switch<Filter>; 4] = [
            (sieve.include_hidden, Filter::include_hidden),
            (sieve.collidable_only, Filter::collidable_only),
            (sieve.exclude_triggers, Filter::exclude_triggers),
            (skips_back_faces, Filter::skip_back_faces),
        ];
        let mut filter = with_options(Filter::new(), options);
        if let Some(layers) = sieve.layers {
            filter = filter.with_layers(layers);
        }
        if let Some(collision) = sieve.colliding_with {
            filter = filter.colliding_with(collision);
        }
        let count = dice.choose(&[0, 0, 0, 0, 0, 1, 2, 9]);
        let planes: Vec<_> = (0..count).map(|_| dice.plane()).collect();
        Self {
            filter: planes.iter().copied().fold(filter, Filter::with_plane),
            sieve,
            sections: planes.into_iter().filter_map(unit_plane).collect(),
            skips_back_faces,
        }
    }
}

fn checked_frustum(dice: &mut Dice) -> (View, Option<Camera>) {
    let camera = dice.camera();
    let matrix = dice.view_projection(&camera);
    let view = View::from_view_projection(matrix, camera.depth);
    for &[x, y, z, w] in view.planes() {
        let normal = widen([x, y, z]);
        let sound = (dot(normal, normal) - 1.0).abs() < 8.0 * EPSILON && w.is_finite();
        assert!(sound, "the planes of {matrix:?} are {:?}", view.planes());
    }
    let camera = Some(camera).filter(|camera| matrix == camera.view_projection());
    if let Some(camera) = &camera {
        assert_planes(&view, camera);
    }
    (view, camera)
}

fn assert_planes(view: &View, camera: &Camera) {
    // The far plane is a difference of rows that agree to within near / far.
    let tolerance = 8.0 * EPSILON * camera.far / camera.near;
    let reach = camera.far + dot(camera.eye, camera.eye).sqrt();
    let expected = camera.planes();
    let close = |(actual, expected): (&[f32; 4], &[f64; 4])| {
        let scale = [1.0, 1.0, 1.0, reach];
        (0..4).all(|i| (f64::from(actual[i]) - expected[i]).abs() <= tolerance * scale[i])
    };
    let same =
        view.planes().len() == expected.len() && view.planes().iter().zip(&expected).all(close);
    assert!(
        same,
        "the planes of {camera:?} are {:?}, expected {expected:?}",
        view.planes()
    );
}
