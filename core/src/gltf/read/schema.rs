//! The properties of glTF that pleach reads, as the file states them. All others are skipped. A
//! node's properties are in [`super::nodes`].

use super::feature_sources::{FeatureSource, Features};
use super::nodes::Nodes;
use crate::Value;
use crate::gltf::format::{SavedScene, Version};
use crate::gltf::json::{Ignored, Lenient, Uint, VersionText, objects};

objects! {
    struct Root {
        "asset" => asset: Asset,
        "extensionsRequired" => extensions_required: Vec<String>,
        "extensionsUsed" => extensions_used: Value,
        "extensions" => extensions: RootExtensions,
        "scene" => scene: Option<Uint>,
        "scenes" => scenes: Vec<Scene>,
        "nodes" => nodes: Nodes,
        "meshes" => meshes: Vec<Mesh>,
        "materials" => materials: Lenient<Vec<Ignored>>,
        "skins" => skins: Vec<Skin>,
        "cameras" => cameras: Vec<Ignored>,
        "animations" => animations: Vec<Animation>,
        "accessors" => accessors: Vec<Accessor>,
        "bufferViews" => views: Vec<BufferView>,
        "buffers" => buffers: Vec<Buffer>,
    }

    struct RootExtensions {
        "KHR_lights_punctual" => lights: Lights,
        "CESIUM_RTC" => rtc: RelativeToCenter,
        "PLEACH_scene" => saved: Option<SavedScene>,
    }

    struct RelativeToCenter {
        "center" => center: [f64; 3],
    }

    struct Lights {
        "lights" => lights: Vec<Ignored>,
    }

    /// The part of the root that every version of glTF has.
    struct AnyVersion {
        "asset" => asset: Asset,
    }

    /// The part of the root that every version of the saved format has.
    struct AnySavedVersion {
        "extensions" => extensions: AnySavedExtension,
    }

    struct AnySavedExtension {
        "PLEACH_scene" => saved: Option<Version>,
    }

    struct Asset {
        "version" => version: Option<VersionText>,
        "minVersion" => min_version: Option<VersionText>,
    }

    struct Scene {
        "name" => name: String,
        "nodes" => nodes: Vec<Uint>,
    }

    struct Mesh {
        "primitives" => primitives: Vec<Primitive>,
        "weights" => weights: Vec<f64>,
    }

    struct Primitive {
        "attributes" => attributes: Attributes,
        "indices" => indices: Option<Uint>,
        "mode" => mode: Option<Uint>,
        "material" => material: Lenient<Uint>,
        "targets" => targets: Vec<Target>,
        "extensions" => extensions: DataExtensions,
    }

    /// A fifth set of joints is read only to know that there is one.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Attributes {
        "POSITION" => position: Option<Uint>,
        "JOINTS_0" => joints_0: Option<Uint>,
        "JOINTS_1" => joints_1: Option<Uint>,
        "JOINTS_2" => joints_2: Option<Uint>,
        "JOINTS_3" => joints_3: Option<Uint>,
        "JOINTS_4" => joints_4: Option<Uint>,
        "WEIGHTS_0" => weights_0: Option<Uint>,
        "WEIGHTS_1" => weights_1: Option<Uint>,
        "WEIGHTS_2" => weights_2: Option<Uint>,
        "WEIGHTS_3" => weights_3: Option<Uint>,
        "_FEATURE_ID_0" => feature_id_0: Option<Uint>,
        "_FEATURE_ID_1" => feature_id_1: Option<Uint>,
        "_FEATURE_ID_2" => feature_id_2: Option<Uint>,
        "_FEATURE_ID_3" => feature_id_3: Option<Uint>,
    }

    struct Target {
        "POSITION" => position: Option<Uint>,
    }

    /// Those of a primitive or of a buffer view.
    struct DataExtensions {
        "EXT_mesh_features" => features: Option<Lenient<Features>>,
        "KHR_draco_mesh_compression" => draco: Option<Lenient<Box<DracoPrimitive>>>,
        "EXT_meshopt_compression" => meshopt: Option<Lenient<Box<MeshoptView>>>,
        "KHR_meshopt_compression" => ratified_meshopt: Option<Lenient<Box<MeshoptView>>>,
    }

    /// Its `attributes` are ids in the stream, not accessors.
    struct DracoPrimitive {
        "bufferView" => view: Option<Uint>,
        "attributes" => attributes: Attributes,
    }

    struct MeshoptView {
        "buffer" => buffer: Option<Uint>,
        "byteOffset" => offset: Uint,
        "byteLength" => length: Uint,
        "byteStride" => stride: Uint,
        "count" => count: Uint,
        "mode" => mode: String,
        "filter" => filter: String,
    }

    struct Skin {
        "joints" => joints: Vec<Uint>,
        "inverseBindMatrices" => inverse_binds: Option<Uint>,
    }

    struct Animation {
        "name" => name: Lenient<String>,
        "channels" => channels: Vec<Channel>,
        "samplers" => samplers: Vec<Sampler>,
    }

    struct Channel {
        "sampler" => sampler: Option<Uint>,
        "target" => target: ChannelTarget,
    }

    struct ChannelTarget {
        "node" => node: Option<Uint>,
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
        "input" => input: Option<Uint>,
        "interpolation" => interpolation: String,
        "output" => output: Option<Uint>,
    }

    /// `min` and `max` may hold `null`, which is how JavaScript writes an infinity.
    struct Accessor {
        "type" => element_type: String,
        "componentType" => component_type: Option<Uint>,
        "normalized" => normalized: bool,
        "count" => count: Option<Uint>,
        "bufferView" => view: Option<Uint>,
        "byteOffset" => offset: Uint,
        "min" => min: Vec<Option<f64>>,
        "max" => max: Vec<Option<f64>>,
        "sparse" => sparse: Option<Box<Sparse>>,
        "extensions" => extensions: Value,
    }

    struct Sparse {
        "count" => count: Uint,
        "indices" => indices: SparsePart,
        "values" => values: SparsePart,
    }

    struct SparsePart {
        "bufferView" => view: Option<Uint>,
        "byteOffset" => offset: Uint,
        "componentType" => component_type: Option<Uint>,
    }

    struct BufferView {
        "buffer" => buffer: Uint,
        "byteOffset" => offset: Uint,
        "byteLength" => length: Uint,
        "byteStride" => stride: Uint,
        "extensions" => extensions: DataExtensions,
    }

    struct Buffer {
        "uri" => uri: Option<String>,
        "byteLength" => length: Uint,
    }
}

#[cfg(feature = "draco")]
impl Attributes {
    pub(super) fn each_mut(&mut self) -> impl Iterator<Item = &mut Option<Uint>> {
        [
            &mut self.position,
            &mut self.joints_0,
            &mut self.joints_1,
            &mut self.joints_2,
            &mut self.joints_3,
            &mut self.weights_0,
            &mut self.weights_1,
            &mut self.weights_2,
            &mut self.weights_3,
            &mut self.feature_id_0,
            &mut self.feature_id_1,
            &mut self.feature_id_2,
            &mut self.feature_id_3,
        ]
        .into_iter()
    }
}

impl Primitive {
    pub(super) fn feature_sources(&self) -> Vec<FeatureSource> {
        let all = &self.attributes;
        let ids = [
            all.feature_id_0,
            all.feature_id_1,
            all.feature_id_2,
            all.feature_id_3,
        ];
        FeatureSource::all_of(self.extensions.features.as_ref(), ids)
    }
}

impl Accessor {
    /// Whether it says that it has no elements, which glTF forbids and optimisers write.
    pub(super) fn is_empty(&self) -> bool {
        self.count == Some(Uint::from(0))
    }

    pub(super) fn len(&self) -> usize {
        self.count.map_or(0, Uint::get)
    }
}

impl BufferView {
    /// Where it ends in its buffer.
    pub(super) fn end(&self) -> u64 {
        self.offset.get() as u64 + self.length.get() as u64
    }
}

impl DataExtensions {
    pub(super) fn is_compressed(&self) -> bool {
        self.draco.is_some() || self.meshopt.is_some() || self.ratified_meshopt.is_some()
    }
}
