//! The properties of glTF that pleach reads, as the file states them. All others are skipped. Those
//! of a node are in [`super::nodes`].

use super::nodes::Nodes;
use crate::gltf::format::{SavedScene, Version};
use crate::gltf::json::{Ignored, Rare, Whole, objects};

objects! {
    struct Root {
        "asset" => asset: Asset,
        "extensionsRequired" => extensions_required: Vec<String>,
        "extensions" => extensions: RootExtensions,
        "scene" => scene: Option<Whole>,
        "scenes" => scenes: Vec<Scene>,
        "nodes" => nodes: Nodes,
        "meshes" => meshes: Vec<Mesh>,
        "skins" => skins: Vec<Skin>,
        "cameras" => cameras: Vec<Ignored>,
        "animations" => animations: Vec<Animation>,
        "accessors" => accessors: Vec<Accessor>,
        "bufferViews" => views: Vec<BufferView>,
        "buffers" => buffers: Vec<Buffer>,
    }

    struct RootExtensions {
        "KHR_lights_punctual" => lights: Lights,
        "PLEACH_scene" => saved: Option<SavedScene>,
    }

    struct Lights {
        "lights" => lights: Vec<Ignored>,
    }

    /// The part of the root that every version of glTF, and of the saved format, has.
    struct AnyVersion {
        "asset" => asset: Asset,
    }

    struct AnySavedVersion {
        "extensions" => extensions: AnySavedExtension,
    }

    struct AnySavedExtension {
        "PLEACH_scene" => saved: Option<Version>,
    }

    struct Asset {
        "version" => version: Option<String>,
        "minVersion" => min_version: Option<String>,
    }

    struct Scene {
        "name" => name: String,
        "nodes" => nodes: Vec<Whole>,
    }

    struct Mesh {
        "primitives" => primitives: Vec<Primitive>,
        "weights" => weights: Vec<f64>,
    }

    struct Primitive {
        "attributes" => attributes: Attributes,
        "indices" => indices: Option<Whole>,
        "mode" => mode: Option<Whole>,
        "targets" => targets: Vec<Target>,
        "extensions" => extensions: Compression,
    }

    /// A fifth set of joints is read only to know that there is one.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Attributes {
        "POSITION" => position: Option<Whole>,
        "JOINTS_0" => joints_0: Option<Whole>,
        "JOINTS_1" => joints_1: Option<Whole>,
        "JOINTS_2" => joints_2: Option<Whole>,
        "JOINTS_3" => joints_3: Option<Whole>,
        "JOINTS_4" => joints_4: Option<Whole>,
        "WEIGHTS_0" => weights_0: Option<Whole>,
        "WEIGHTS_1" => weights_1: Option<Whole>,
        "WEIGHTS_2" => weights_2: Option<Whole>,
        "WEIGHTS_3" => weights_3: Option<Whole>,
    }

    struct Target {
        "POSITION" => position: Option<Whole>,
    }

    struct Compression {
        "KHR_draco_mesh_compression" => draco: Option<Ignored>,
        "EXT_meshopt_compression" => meshopt: Option<Ignored>,
        "KHR_meshopt_compression" => ratified_meshopt: Option<Ignored>,
    }

    struct Skin {
        "joints" => joints: Vec<Whole>,
        "inverseBindMatrices" => inverse_binds: Option<Whole>,
    }

    struct Animation {
        "channels" => channels: Vec<Channel>,
        "samplers" => samplers: Vec<Sampler>,
    }

    struct Channel {
        "sampler" => sampler: Option<Whole>,
        "target" => target: ChannelTarget,
    }

    struct ChannelTarget {
        "node" => node: Option<Whole>,
        "path" => path: String,
        "extensions" => extensions: TargetExtensions,
    }

    struct TargetExtensions {
        "KHR_animation_pointer" => pointer: Pointer,
    }

    struct Pointer {
        "pointer" => path: String,
    }

    struct Sampler {
        "input" => input: Option<Whole>,
        "interpolation" => interpolation: String,
        "output" => output: Option<Whole>,
    }

    /// JavaScript writes an infinite limit as `null`, which matters only for positions.
    struct Accessor {
        "type" => shape: String,
        "componentType" => component_type: Option<Whole>,
        "normalized" => normalized: bool,
        "count" => count: Whole,
        "bufferView" => view: Option<Whole>,
        "byteOffset" => offset: Whole,
        "min" => min: Vec<Option<f64>>,
        "max" => max: Vec<Option<f64>>,
        "sparse" => sparse: Option<Rare<Sparse>>,
    }

    struct Sparse {
        "count" => count: Whole,
        "indices" => indices: SparsePart,
        "values" => values: SparsePart,
    }

    struct SparsePart {
        "bufferView" => view: Option<Whole>,
        "byteOffset" => offset: Whole,
        "componentType" => component_type: Option<Whole>,
    }

    struct BufferView {
        "buffer" => buffer: Whole,
        "byteOffset" => offset: Whole,
        "byteLength" => length: Whole,
        "byteStride" => stride: Whole,
        "extensions" => extensions: Compression,
    }

    struct Buffer {
        "uri" => uri: Option<String>,
        "byteLength" => length: Whole,
    }
}

impl Compression {
    pub(super) fn is_used(&self) -> bool {
        self.draco.is_some() || self.meshopt.is_some() || self.ratified_meshopt.is_some()
    }
}
