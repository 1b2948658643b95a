//! The saved format: the extension `PLEACH_scene`, which holds what glTF has no place for. A
//! property that has its default is left out of the file.
//!
//! A reader skips the keys that it does not know, and refuses a version that it does not know. So new
//! keys need a new version, and a save has the earliest version that has all its keys.
//!
//! A node's `state` object is defined in [`super::state`].

use super::error::Error;
use super::json::{Id, JsonValue, Lossless, Uint, objects, serializable_objects};
use super::state::SavedState;
use crate::{AnimatedProperty, AssetRefs, FeatureIds, Interpolation, Level, Repeat};

pub(super) const EXTENSION: &str = "PLEACH_scene";
const NEWEST_VERSION: u32 = 2;

type Floats<const N: usize> = [Lossless<f32>; N];
pub(super) type SavedMatrix = Floats<12>;

const NO_ROTATION: Floats<4> = [Lossless(0.0), Lossless(0.0), Lossless(0.0), Lossless(1.0)];

objects! {
    /// The part of the root's extension that every version of the format has.
    struct Version {
        "version" => version: Option<Uint>,
    }
}

serializable_objects! {
    /// The extension on the file's root.
    struct SavedScene {
        "version" => version: Option<Uint>,
        "nextId" => next_id: Id,
        "origin" => origin: [Lossless<f64>; 3],
        "largeWorld" => is_large_world: bool,
        "layers" => layers: Vec<String>,
        "detached" => detached: Vec<Uint>,
        "geometries" => geometries: Vec<SavedGeometry>,
        "instanceSets" => instance_sets: Vec<Vec<SavedMatrix>>,
        "bindings" => bindings: Vec<Vec<SavedJoint>>,
        "arrays" => arrays: Vec<Vec<Lossless<f32>>>,
        "clips" => clips: Vec<SavedClip>,
        "restPoses" => rest_poses: Vec<Vec<SavedRest>>,
    }

    struct SavedGeometry {
        "box" => bounds: Floats<6>,
        "sphere" => sphere: Floats<4>,
        "triangles" => triangles: Option<Box<SavedElements>>,
        "lines" => lines: Option<Box<SavedElements>>,
        "points" => points: Option<Box<SavedElements>>,
        "mask" => mask: Option<SavedMask>,
        "instances" => instances: Option<Box<SavedInstances>>,
        "batchKey" => batch_key: Uint,
        "levels" => levels: Vec<SavedLevel>,
    }

    /// Its content is the index of a geometry or of a node, and is absent for a node that is dead.
    struct SavedLevel {
        "content" => content: Option<Uint>,
        "minSize" => min_size: Lossless<f32>,
    }

    struct SavedLevelGroup {
        "levels" => levels: Vec<SavedLevel>,
        "sphere" => sphere: Floats<4>,
    }

    /// Triangles have `corners`, lines have `ends`, and points have neither.
    struct SavedElements {
        "vertices" => vertices: Vec<Floats<3>>,
        "corners" => corners: Vec<[Uint; 3]>,
        "ends" => ends: Vec<[Uint; 2]>,
        "primitives" => primitives: Vec<Uint>,
        "weights" => weights: Option<SavedWeights>,
        "morphTargets" => morph_targets: Option<SavedMorphTargets>,
        "featureIds" => feature_ids: Vec<SavedFeatureIds>,
    }

    struct SavedFeatureIds {
        "first" => first: Uint,
        "ids" => ids: Vec<Option<Uint>>,
        "label" => label: Option<String>,
        "propertyTable" => property_table: Option<Uint>,
    }

    /// Each vertex in turn takes as many of the targets and offsets as its count says.
    struct SavedMorphTargets {
        "targetCount" => target_count: Uint,
        "counts" => counts: Vec<Uint>,
        "targets" => targets: Vec<Uint>,
        "offsets" => offsets: Vec<Floats<3>>,
    }

    /// Each vertex in turn takes as many of the joints and values as its count says.
    struct SavedWeights {
        "counts" => counts: Vec<Uint>,
        "joints" => joints: Vec<Uint>,
        "values" => values: Vec<Lossless<f32>>,
    }

    struct SavedInstances {
        "box" => mesh_bounds: Floats<6>,
        "set" => set: Uint,
        "mesh" => mesh: Option<Uint>,
        "featureIds" => feature_ids: Vec<SavedFeatureIds>,
    }

    struct SavedMask {
        "width" => width: Uint,
        "alphas" => alphas: String,
        "threshold" => threshold: Lossless<f32>,
    }

    struct SavedJoint {
        "inverseBind" => inverse_bind: Option<Floats<12>>,
        "box" => bounds: Option<Floats<6>>,
        "idle" => is_idle: bool,
    }

    struct SavedClip {
        "name" => name: String,
        "additive" => is_additive: bool,
        "channels" => channels: Vec<SavedChannel>,
    }

    /// Only one of morph weights has `first` and `count`.
    struct SavedChannel {
        "target" => target: Uint,
        "property" => property: Option<String>,
        "first" => first: Uint,
        "count" => count: Uint,
        "interpolation" => interpolation: Option<String>,
        "times" => times: Uint,
        "values" => values: Uint,
    }

    /// One target of a rest pose.
    struct SavedRest {
        "position" => position: Floats<3>,
        "rotation" => rotation: Floats<4> = NO_ROTATION,
        "scale" => scale: Floats<3> = [Lossless(1.0); 3],
        "visible" => is_visible: bool = true,
        "morphWeights" => morph_weights: Vec<Lossless<f32>>,
    }

    /// The extension on each node. The parts that few nodes have are boxed to keep it small.
    struct SavedNode {
        "id" => id: Option<Id>,
        "geometry" => geometry: Option<Uint>,
        "refs" => refs: SavedRefs,
        "transform" => transform: Option<Box<SavedTransform>>,
        "state" => state: Option<Box<SavedState>>,
        "data" => data: Option<Box<SavedData>>,
    }

    #[derive(Clone, Copy)]
    struct SavedRefs {
        "file" => file: Option<Uint>,
        "mesh" => mesh: Option<Uint>,
        "camera" => camera: Option<Uint>,
        "light" => light: Option<Uint>,
        "skin" => skin: Option<Uint>,
    }

    /// A node's exact transform. It overrides the node's standard properties, which then hold the
    /// nearest transform that glTF allows.
    struct SavedTransform {
        "position" => position: Floats<3>,
        "rotation" => rotation: Floats<4> = NO_ROTATION,
        "scale" => scale: Floats<3> = [Lossless(1.0); 3],
        "pivot" => pivot: Floats<3>,
        "matrix" => matrix: Option<Floats<12>>,
        "precise" => precise: Option<[Lossless<f64>; 3]>,
    }

    struct SavedData {
        "uuid" => uuid: Option<String>,
        "tags" => tags: Vec<String>,
        "metadata" => metadata: JsonValue,
        "nullExtras" => has_null_extras: bool,
        "skin" => skin: Option<SavedSkin>,
        "components" => components: Vec<SavedComponent>,
        "morphWeights" => morph_weights: Vec<Lossless<f32>>,
        "player" => player: Option<Box<SavedPlayer>>,
        "batchKey" => batch_key: Option<Uint>,
        "levelGroup" => level_group: Option<Box<SavedLevelGroup>>,
    }

    struct SavedPlayer {
        "targets" => targets: Vec<Option<Uint>>,
        "rest" => rest: Uint,
        "playbacks" => playbacks: Vec<SavedPlayback>,
        "rootJoint" => root_joint: Option<SavedRootJoint>,
        "rootMotion" => root_motion: SavedMotion,
        "paused" => is_paused: bool,
        "still" => is_still: bool,
    }

    struct SavedPlayback {
        "clip" => clip: Uint,
        "clock" => clock: Lossless<f64>,
        "speed" => speed: Lossless<f32> = Lossless(1.0),
        "weight" => weight: Lossless<f32> = Lossless(1.0),
        "fade" => fade: Option<SavedFade>,
        "mask" => mask: Option<Uint>,
        "repeat" => repeat: Option<String>,
        "layer" => layer: Uint,
        "stopping" => is_stopping: bool,
    }

    struct SavedFade {
        "to" => to: Lossless<f32>,
        "seconds" => seconds_left: Lossless<f64>,
    }

    struct SavedRootJoint {
        "target" => target: Uint,
        "up" => up: Option<Floats<3>>,
        "turns" => turns: bool,
    }

    struct SavedMotion {
        "position" => position: Floats<3>,
        "rotation" => rotation: Floats<4> = NO_ROTATION,
    }

    struct SavedSkin {
        "binding" => binding: Option<Uint>,
        "joints" => joints: Vec<Option<Uint>>,
    }

    #[derive(Clone)]
    struct SavedComponent {
        "type" => name: String,
        "value" => value: JsonValue,
    }
}

impl SavedNode {
    pub(super) fn data(&self) -> Option<&SavedData> {
        self.data.as_deref()
    }

    /// Whether it has a key that version 1 of the format lacks.
    pub(super) fn needs_version_2(&self) -> bool {
        self.data().is_some_and(|data| {
            data.player.is_some()
                || !data.morph_weights.is_empty()
                || data.batch_key.is_some()
                || data.level_group.is_some()
        })
    }
}

impl SavedGeometry {
    /// The sets of its elements and of its instances.
    pub(super) fn feature_ids(&self) -> impl Iterator<Item = &SavedFeatureIds> {
        let kinds = [&self.triangles, &self.lines, &self.points]
            .into_iter()
            .flatten();
        let of_instances = self.instances.iter().flat_map(|all| &all.feature_ids);
        kinds.flat_map(|all| &all.feature_ids).chain(of_instances)
    }

    /// Whether it has a key that version 1 of the format lacks.
    pub(super) fn needs_version_2(&self) -> bool {
        let has_details = |all: &SavedElements| {
            !all.primitives.is_empty()
                || all.weights.is_some()
                || all.morph_targets.is_some()
                || !all.feature_ids.is_empty()
        };
        self.triangles.as_deref().is_some_and(has_details)
            || self.lines.is_some()
            || self.points.is_some()
            || self.instances.is_some()
            || self.batch_key.get() != 0
            || !self.levels.is_empty()
    }
}

impl From<&FeatureIds> for SavedFeatureIds {
    fn from(set: &FeatureIds) -> Self {
        Self {
            first: Uint::from(set.range().start as u32),
            ids: set
                .range()
                .map(|index| set.get(index).map(Uint::from))
                .collect(),
            label: set.label().map(str::to_owned),
            property_table: set.property_table().map(Uint::from),
        }
    }
}

impl SavedFeatureIds {
    pub(super) fn decode(&self) -> FeatureIds {
        FeatureIds::new(self.ids.iter().map(|id| id.map(u32::from)))
            .starting_at(self.first.get())
            .described(self.label.as_deref(), self.property_table.map(u32::from))
    }
}

/// The saved form of some levels. `index_of` gives the index of a level's content.
pub(super) fn from_levels<T>(
    levels: impl IntoIterator<Item = Level<T>>,
    index_of: impl Fn(T) -> Option<Uint>,
) -> Vec<SavedLevel> {
    let save = |level: Level<T>| SavedLevel {
        content: index_of(level.content),
        min_size: Lossless(level.min_size),
    };
    levels.into_iter().map(save).collect()
}

/// The inverse of [`from_levels`].
pub(super) fn to_levels<T>(
    saved: &[SavedLevel],
    content_at: impl Fn(Option<usize>) -> T,
) -> Vec<Level<T>> {
    let level =
        |saved: &SavedLevel| Level::new(content_at(saved.content.map(Uint::get)), saved.min_size.0);
    saved.iter().map(level).collect()
}

/// The values of an enum, with the names that they are saved by. The first is the default.
type Names<T, const N: usize> = [(&'static str, T); N];

pub(super) const REPEATS: Names<Repeat, 3> = [
    ("loop", Repeat::Loop),
    ("once", Repeat::Once),
    ("pingPong", Repeat::PingPong),
];

pub(super) const INTERPOLATIONS: Names<Interpolation, 3> = [
    ("linear", Interpolation::Linear),
    ("step", Interpolation::Step),
    ("cubic", Interpolation::Cubic),
];

/// Stands for any morph weights among the [`PROPERTIES`].
pub(super) const MORPH_WEIGHTS: AnimatedProperty =
    AnimatedProperty::MorphWeights { first: 0, count: 0 };

pub(super) const PROPERTIES: Names<AnimatedProperty, 5> = [
    ("position", AnimatedProperty::Position),
    ("rotation", AnimatedProperty::Rotation),
    ("scale", AnimatedProperty::Scale),
    ("morphWeights", MORPH_WEIGHTS),
    ("visible", AnimatedProperty::Visible),
];

/// The saved form of a value, which is `None` for the default.
pub(super) fn name_of<T: PartialEq>(value: T, names: &[(&str, T)]) -> Option<String> {
    let index = names.iter().position(|(_, known)| *known == value);
    let index = index.expect("each value has a name");
    (index > 0).then(|| names[index].0.to_owned())
}

/// The inverse of [`name_of`]. `None` if no value has the name.
pub(super) fn named<T: Copy>(name: &Option<String>, names: &[(&str, T)]) -> Option<T> {
    let name = name.as_deref().unwrap_or(names[0].0);
    Some(names.iter().find(|(known, _)| *known == name)?.1)
}

impl SavedChannel {
    /// `None` if there is no such property.
    pub(super) fn property(&self) -> Option<AnimatedProperty> {
        Some(match named(&self.property, &PROPERTIES)? {
            MORPH_WEIGHTS => AnimatedProperty::MorphWeights {
                first: self.first.get().try_into().ok()?,
                count: self.count.get().try_into().ok()?,
            },
            other => other,
        })
    }
}

impl From<SavedRefs> for AssetRefs {
    fn from(refs: SavedRefs) -> Self {
        let index = |index: Option<Uint>| index.map(u32::from);
        Self::NONE
            .with_file(index(refs.file))
            .with_mesh(index(refs.mesh))
            .with_camera(index(refs.camera))
            .with_light(index(refs.light))
            .with_skin(index(refs.skin))
    }
}

impl From<AssetRefs> for SavedRefs {
    fn from(refs: AssetRefs) -> Self {
        let index = |index: Option<u32>| index.map(Uint::from);
        Self {
            file: index(refs.file()),
            mesh: index(refs.mesh()),
            camera: index(refs.camera()),
            light: index(refs.light()),
            skin: index(refs.skin()),
        }
    }
}

/// Converts a value that consists of `N` f32s, such as a vector, a box or a matrix, to its saved
/// form.
pub(super) fn to_floats<const N: usize>(value: impl bytemuck::Pod) -> Floats<N> {
    bytemuck::cast::<_, [f32; N]>(value).map(Lossless)
}

/// The inverse of [`to_floats`].
pub(super) fn from_floats<T: bytemuck::Pod, const N: usize>(to_floats: Floats<N>) -> T {
    bytemuck::cast(to_floats.map(|float| float.0))
}

pub(super) fn check_version(version: Option<Uint>) -> Result<(), Error> {
    match version.map(u32::from) {
        Some(1..=NEWEST_VERSION) => Ok(()),
        Some(found) if found > NEWEST_VERSION => Err(Error::NewerFormat {
            found,
            newest: NEWEST_VERSION,
        }),
        _ => Err(Error::invalid(
            format_args!("extensions.{EXTENSION}.version"),
            "missing, or zero",
        )),
    }
}

/// A name that two of `components` share, if there is any. The format allows each name once on a
/// node.
pub(super) fn repeated_name(components: &[SavedComponent]) -> Option<&str> {
    let mut names: Vec<&str> = components.iter().map(|saved| saved.name.as_str()).collect();
    names.sort_unstable();
    names
        .windows(2)
        .find(|pair| pair[0] == pair[1])
        .map(|pair| pair[0])
}
