//! The properties of glTF that pleach reads, as the file states them. All others are skipped.

use serde::de::IgnoredAny;

use super::json::{Rare, Whole, objects};

objects! {
    struct Root {
        "asset" => asset: Asset,
        "extensionsRequired" => extensions_required: Vec<String>,
        "scene" => scene: Option<Whole>,
        "scenes" => scenes: Vec<Scene>,
        "nodes" => nodes: Vec<Node>,
        "meshes" => meshes: Vec<Mesh>,
        "accessors" => accessors: Vec<Accessor>,
        "skins" => skins: Vec<IgnoredAny>,
    }

    /// The part of the root that every version of glTF has.
    struct AnyVersion {
        "asset" => asset: Asset,
    }

    struct Asset {
        "version" => version: Option<String>,
        "minVersion" => min_version: Option<String>,
    }

    struct Scene {
        "name" => name: String,
        "nodes" => nodes: Vec<Whole>,
    }

    struct Node {
        "name" => name: String,
        "children" => children: Vec<Whole>,
        "translation" => translation: [f64; 3],
        "rotation" => rotation: [f64; 4] = [0.0, 0.0, 0.0, 1.0],
        "scale" => scale: [f64; 3] = [1.0; 3],
        "matrix" => matrix: Option<Rare<[f64; 16]>>,
        "mesh" => mesh: Option<Whole>,
        "skin" => skin: Option<Whole>,
        "extensions" => extensions: NodeExtensions,
    }

    struct NodeExtensions {
        "EXT_mesh_gpu_instancing" => instancing: Option<IgnoredAny>,
    }

    struct Mesh {
        "primitives" => primitives: Vec<Primitive>,
    }

    struct Primitive {
        "attributes" => attributes: Attributes,
        "targets" => targets: Vec<Attributes>,
    }

    struct Attributes {
        "POSITION" => position: Option<Whole>,
    }

    /// JavaScript writes an infinite limit as `null`, which matters only for positions.
    struct Accessor {
        "type" => shape: String,
        "componentType" => component_type: Option<Whole>,
        "normalized" => normalized: bool,
        "min" => min: Vec<Option<f64>>,
        "max" => max: Vec<Option<f64>>,
    }
}
