//! The saved format: version 1 of the extension `PLEACH_scene`, which holds what glTF has no place
//! for. A property that has its default is left out of the file.
//!
//! A node's `state` object is defined in [`super::state`].

use super::error::Error;
use super::json::{Exact, Free, Id, Rare, Whole, objects, two_way_objects};
use super::state::SavedState;
use crate::AssetRefs;

pub(super) const NAME: &str = "PLEACH_scene";
pub(super) const VERSION: u32 = 1;

type Floats<const N: usize> = [Exact<f32>; N];

objects! {
    /// What every version has.
    struct Version {
        "version" => version: Option<Whole>,
    }
}

two_way_objects! {
    /// On the root.
    struct SavedScene {
        "version" => version: Option<Whole>,
        "nextId" => next_id: Id,
        "origin" => origin: [Exact<f64>; 3],
        "layers" => layers: Vec<String>,
        "detached" => detached: Vec<Whole>,
        "geometries" => geometries: Vec<SavedGeometry>,
        "bindings" => bindings: Vec<Vec<SavedJoint>>,
    }

    struct SavedGeometry {
        "box" => bounds: Floats<6>,
        "sphere" => sphere: Floats<4>,
        "triangles" => triangles: Option<SavedTriangles>,
        "mask" => mask: Option<SavedMask>,
    }

    struct SavedTriangles {
        "vertices" => vertices: Vec<Floats<3>>,
        "corners" => corners: Vec<[Whole; 3]>,
    }

    struct SavedMask {
        "width" => width: Whole,
        "alphas" => alphas: String,
        "threshold" => threshold: Exact<f32>,
    }

    struct SavedJoint {
        "inverseBind" => inverse_bind: Option<Floats<12>>,
        "box" => bounds: Option<Floats<6>>,
        "idle" => is_idle: bool,
    }

    /// On each node. What few nodes have is out of line.
    struct SavedNode {
        "id" => id: Option<Id>,
        "geometry" => geometry: Option<Whole>,
        "refs" => refs: SavedRefs,
        "transform" => transform: Option<Rare<SavedTransform>>,
        "state" => state: Option<Rare<SavedState>>,
        "data" => data: Option<Rare<SavedData>>,
    }

    #[derive(Clone, Copy)]
    struct SavedRefs {
        "file" => file: Option<Whole>,
        "mesh" => mesh: Option<Whole>,
        "camera" => camera: Option<Whole>,
        "light" => light: Option<Whole>,
        "skin" => skin: Option<Whole>,
    }

    /// It overrides the node's own, which is then the nearest that glTF allows.
    struct SavedTransform {
        "position" => position: Floats<3>,
        "rotation" => rotation: Floats<4> = [0.0, 0.0, 0.0, 1.0].map(Exact),
        "scale" => scale: Floats<3> = [Exact(1.0); 3],
        "pivot" => pivot: Floats<3>,
        "matrix" => matrix: Option<Floats<12>>,
        "precise" => precise: Option<[Exact<f64>; 3]>,
    }

    struct SavedData {
        "uuid" => uuid: Option<String>,
        "tags" => tags: Vec<String>,
        "metadata" => metadata: Free,
        "nullExtras" => has_null_extras: bool,
        "skin" => skin: Option<SavedSkin>,
        "components" => components: Vec<SavedComponent>,
    }

    struct SavedSkin {
        "binding" => binding: Option<Whole>,
        "joints" => joints: Vec<Option<Whole>>,
    }

    #[derive(Clone)]
    struct SavedComponent {
        "type" => name: String,
        "value" => value: Free,
    }
}

impl SavedNode {
    pub(super) fn data(&self) -> Option<&SavedData> {
        Some(&self.data.as_ref()?.0)
    }
}

impl From<SavedRefs> for AssetRefs {
    fn from(refs: SavedRefs) -> Self {
        let index = |index: Option<Whole>| index.map(u32::from);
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
        let index = |index: Option<u32>| index.map(Whole::from);
        Self {
            file: index(refs.file()),
            mesh: index(refs.mesh()),
            camera: index(refs.camera()),
            light: index(refs.light()),
            skin: index(refs.skin()),
        }
    }
}

/// Any plain floats as the format has them.
pub(super) fn floats<const N: usize>(value: impl bytemuck::Pod) -> Floats<N> {
    bytemuck::cast::<_, [f32; N]>(value).map(Exact)
}

/// The inverse of [`floats`].
pub(super) fn plain<T: bytemuck::Pod, const N: usize>(floats: Floats<N>) -> T {
    bytemuck::cast(floats.map(|float| float.0))
}

pub(super) fn check_version(version: Option<Whole>) -> Result<(), Error> {
    match version.map(u32::from) {
        Some(VERSION) => Ok(()),
        Some(found @ VERSION..) => Err(Error::NewerFormat {
            found,
            newest: VERSION,
        }),
        _ => Err(Error::invalid(
            format_args!("extensions.{NAME}.version"),
            "missing, or zero",
        )),
    }
}

pub(super) fn repeated_name(components: &[SavedComponent]) -> Option<&str> {
    let mut names: Vec<&str> = components.iter().map(|saved| saved.name.as_str()).collect();
    names.sort_unstable();
    names
        .windows(2)
        .find(|pair| pair[0] == pair[1])
        .map(|pair| pair[0])
}
