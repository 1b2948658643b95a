//! The saved format: version 1 of the extension `PLEACH_scene`, which holds what glTF has no place
//! for. A property that has its default is left out of the file.
//!
//! A node's `state` object is defined in [`super::state`].

use super::error::Error;
use super::json::{Id, JsonValue, Lossless, Uint, objects, serializable_objects};
use super::state::SavedState;
use crate::AssetRefs;

pub(super) const EXTENSION: &str = "PLEACH_scene";
pub(super) const VERSION: u32 = 1;

type Floats<const N: usize> = [Lossless<f32>; N];
pub(super) type SavedMatrix = Floats<12>;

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
    }

    struct SavedGeometry {
        "box" => bounds: Floats<6>,
        "sphere" => sphere: Floats<4>,
        "triangles" => triangles: Option<Box<SavedElements>>,
        "lines" => lines: Option<Box<SavedElements>>,
        "points" => points: Option<Box<SavedElements>>,
        "mask" => mask: Option<SavedMask>,
        "instances" => instances: Option<Box<SavedInstances>>,
    }

    /// Triangles have `corners`, lines have `ends`, and points have neither.
    struct SavedElements {
        "vertices" => vertices: Vec<Floats<3>>,
        "corners" => corners: Vec<[Uint; 3]>,
        "ends" => ends: Vec<[Uint; 2]>,
        "primitives" => primitives: Vec<Uint>,
        "weights" => weights: Option<SavedWeights>,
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
        "rotation" => rotation: Floats<4> = [0.0, 0.0, 0.0, 1.0].map(Lossless),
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
        Some(VERSION) => Ok(()),
        Some(found @ VERSION..) => Err(Error::NewerFormat {
            found,
            newest: VERSION,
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
