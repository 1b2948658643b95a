//! One node as the file has it: what every program reads, and then the extension.

use serde::Serialize;

use super::format::{
    AUTHORITIES, HIT_MODES, NAME, SavedData, SavedNode, SavedState, SavedTransform, floats,
};
use super::scene::Tables;
use super::{Codecs, SaveContext, SaveReport};
use crate::gltf::Error;
use crate::gltf::json::{AsJson, Exact, Free, Id, Rare, Whole, check_value};
use crate::math::length;
use crate::{NodeRef, Quat, Transform, Value};

/// How many objects and arrays enclose each kind of free-form value in a file.
const EXTRAS_DEPTH: usize = 3;
const METADATA_DEPTH: usize = 6;
const COMPONENT_DEPTH: usize = 8;

/// The validator refuses a rotation whose length is off by some more than this.
const UNIT_TOLERANCE: f64 = 1e-6;

#[derive(Serialize)]
pub(super) struct Node<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    translation: Option<Translation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotation: Option<[Exact<f32>; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<[Exact<f32>; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras: Option<AsJson<'a>>,
    extensions: Extensions<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Translation {
    Narrow([Exact<f32>; 3]),
    Wide([f64; 3]),
}

#[derive(Serialize)]
struct Extensions<'a> {
    #[serde(
        rename = "KHR_node_visibility",
        skip_serializing_if = "Option::is_none"
    )]
    visibility: Option<Visibility>,
    #[serde(rename = "SW_prefab_instance", skip_serializing_if = "Option::is_none")]
    prefab: Option<Prefab<'a>>,
    #[serde(rename = "PLEACH_scene")]
    saved: SavedNode,
}

#[derive(Serialize)]
struct Visibility {
    visible: bool,
}

#[derive(Serialize)]
struct Prefab<'a> {
    source: &'a str,
}

#[derive(Default)]
pub(super) struct ExtensionsUsed {
    visibility: bool,
    prefab: bool,
}

impl ExtensionsUsed {
    pub(super) fn note(&mut self, node: &Node<'_>) {
        self.visibility |= node.extensions.visibility.is_some();
        self.prefab |= node.extensions.prefab.is_some();
    }

    pub(super) fn names(&self) -> Vec<&'static str> {
        let others = [
            self.visibility.then_some("KHR_node_visibility"),
            self.prefab.then_some("SW_prefab_instance"),
        ];
        others.into_iter().flatten().chain([NAME]).collect()
    }
}

pub(super) fn describe<'a>(
    node: NodeRef<'a>,
    tables: &mut Tables<'_>,
    codecs: &Codecs,
    report: &mut SaveReport,
) -> Result<Node<'a>, Error> {
    let (refs, data) = (node.asset_refs(), data_of(node, tables, codecs)?);
    let local = node.local_matrix();
    let is_rough =
        !local.is_finite() || (node.has_explicit_matrix() && local.to_transform().is_none());
    report.nodes += 1;
    report.components += data.components.len();
    report.mesh_refs += usize::from(refs.mesh().is_some());
    report.camera_refs += usize::from(refs.camera().is_some());
    report.light_refs += usize::from(refs.light().is_some());
    report.approximated += usize::from(is_rough);
    report.listeners += node.total_listener_count();

    let (shown, exact) = (nearest_allowed(node), transform_of(node));
    let [position, scale] = [shown.position, shown.scale].map(floats);
    let (rotation, identity) = (floats(shown.rotation), SavedTransform::default());
    let all_shown = SavedTransform {
        position,
        rotation,
        scale,
        ..SavedTransform::default()
    };
    let wide = node
        .has_precise_position()
        .then(|| node.precise_local_translation());
    let translation = match wide.filter(|wide| wide.iter().all(|&n| (n as f32).is_finite())) {
        Some(wide) => Some(Translation::Wide(wide)),
        None => (position != identity.position).then_some(Translation::Narrow(position)),
    };
    Ok(Node {
        name: node.name(),
        children: node.children().map(|child| tables.node(child)).collect(),
        translation,
        rotation: (rotation != identity.rotation).then_some(rotation),
        scale: (scale != identity.scale).then_some(scale),
        extras: node
            .extras()
            .filter(|extras| **extras != Value::Null)
            .map(AsJson),
        extensions: Extensions {
            visibility: (!node.is_visible()).then_some(Visibility { visible: false }),
            prefab: node.prefab_source().map(|source| Prefab { source }),
            saved: SavedNode {
                id: Some(Id(node.stable_id().0)),
                geometry: node
                    .geometry()
                    .and_then(|geometry| tables.geometry(geometry)),
                refs: refs.into(),
                transform: (exact != all_shown).then(|| Rare(Box::new(exact))),
                state: Rare::unless_default(state_of(node)),
                data: Rare::unless_default(data),
            },
        },
    })
}

/// glTF has no pivot, no shear and no infinity, and wants a unit rotation. It allows some matrices,
/// but parts say the same and are never refused.
fn nearest_allowed(node: NodeRef<'_>) -> Transform {
    let finite_or = |other: f32| move |n: f32| if n.is_finite() { n } else { other };
    let own = node.transform();
    let is_plain = !node.has_explicit_matrix() && node.pivot() == Default::default();
    let position = if is_plain {
        own.position
    } else {
        node.local_matrix().translation()
    };
    let rotation @ [x, y, z, w] = <[f32; 4]>::from(own.rotation).map(f64::from);
    let rotation = match length([length([x, y, z]), w, 0.0]) {
        length
            if (length - 1.0).abs() <= UNIT_TOLERANCE
                && rotation.iter().all(|n| n.abs() <= 1.0) =>
        {
            own.rotation
        }
        length if length.is_normal() => rotation.map(|n| (n / length) as f32).into(),
        _ => Quat::IDENTITY,
    };
    Transform {
        position: position.map(finite_or(0.0)),
        rotation,
        scale: own.scale.map(finite_or(1.0)),
    }
}

fn transform_of(node: NodeRef<'_>) -> SavedTransform {
    SavedTransform {
        position: floats(node.position()),
        rotation: floats(node.rotation()),
        scale: floats(node.scale()),
        pivot: floats(node.pivot()),
        matrix: node
            .has_explicit_matrix()
            .then(|| floats(node.local_matrix())),
        precise: node
            .has_precise_position()
            .then(|| node.precise_position().map(Exact)),
    }
}

fn state_of(node: NodeRef<'_>) -> SavedState {
    // The first of each is the default.
    let name = |names: &[&str], index: usize| (index > 0).then(|| names[index].to_owned());
    SavedState {
        is_enabled: node.is_enabled(),
        authority: name(&AUTHORITIES, node.authority() as usize),
        layers: node.layers().bits().into(),
        opacity: Exact(node.opacity()),
        is_blended: node.is_blended(),
        render_order: node.render_order(),
        sub_order: node.sub_order(),
        clips: node.clips(),
        casts_shadow: node.casts_shadow(),
        receives_shadow: node.receives_shadow(),
        is_never_culled: node.is_never_culled(),
        is_occluded: node.is_occluded(),
        is_pickable: node.is_pickable(),
        hit_mode: name(&HIT_MODES, node.hit_mode() as usize),
        is_collidable: node.is_collidable(),
        is_trigger: node.is_trigger(),
        collision_layer: node.collision().layer.into(),
        collision_mask: node.collision().mask.into(),
    }
}

fn data_of(
    node: NodeRef<'_>,
    tables: &mut Tables<'_>,
    codecs: &Codecs,
) -> Result<SavedData, Error> {
    let check = |value: &Value, depth: usize, what: std::fmt::Arguments<'_>| {
        check_value(value, depth)
            .map_err(|cause| Error::unsavable(node, format_args!("{what}: {cause}")))
    };
    if let Some(extras) = node.extras() {
        check(extras, EXTRAS_DEPTH, format_args!("its extras"))?;
    }
    for (key, value) in node.metadata_entries() {
        check(
            value,
            METADATA_DEPTH + 1,
            format_args!("its metadata {key:?}"),
        )?;
    }
    let components = codecs.encode(node, &SaveContext(tables))?;
    for saved in &components {
        check(
            &saved.value.0,
            COMPONENT_DEPTH,
            format_args!("its component {:?}", saved.name),
        )?;
    }
    let mut metadata = node
        .metadata_entries()
        .map(|(key, value)| (key, value.clone()))
        .peekable();
    Ok(SavedData {
        uuid: node.uuid().map(str::to_owned),
        tags: node.tags().map(str::to_owned).collect(),
        metadata: Free(if metadata.peek().is_some() {
            metadata.collect()
        } else {
            Value::Null
        }),
        has_null_extras: node.extras() == Some(&Value::Null),
        skin: node.skin().map(|skin| tables.skin(skin)),
        components,
    })
}
