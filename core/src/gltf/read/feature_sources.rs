//! Where the sets of `EXT_mesh_features` and `EXT_instance_features` get their ids, as the file states it.

use crate::gltf::json::{Ignored, Lenient, Uint, objects};

objects! {
    /// Either extension.
    struct Features {
        "featureIds" => sets: Vec<Lenient<DeclaredSet>>,
    }

    struct DeclaredSet {
        "attribute" => attribute: Option<Uint>,
        "texture" => texture: Option<Ignored>,
        "nullFeatureId" => null_id: Option<Uint>,
        "label" => label: Option<String>,
        "propertyTable" => property_table: Option<Uint>,
    }
}

/// The accessors of the attributes from `_FEATURE_ID_0` to `_FEATURE_ID_3`.
pub(super) type IdAttributes = [Option<Uint>; 4];

/// One set of feature ids, not yet read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct FeatureSource {
    pub(super) origin: Origin,
    pub(super) null_id: Option<Uint>,
    pub(super) label: Option<String>,
    pub(super) property_table: Option<Uint>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// Each vertex or instance has its own index as its id.
    Index,
    Accessor(Uint),
    Texture,
    /// The attribute with this number is absent, or is not one of the [`IdAttributes`].
    NoAttribute(Uint),
    #[default]
    Malformed,
}

impl FeatureSource {
    /// The sets of an extension, if there is one.
    pub(super) fn all_of(
        extension: Option<&Lenient<Features>>,
        attributes: IdAttributes,
    ) -> Vec<Self> {
        let source = |set: &DeclaredSet| Self {
            origin: match (set.attribute, &set.texture) {
                (Some(number), _) => match attributes.get(number.get()) {
                    Some(&Some(accessor)) => Origin::Accessor(accessor),
                    _ => Origin::NoAttribute(number),
                },
                (None, Some(_)) => Origin::Texture,
                (None, None) => Origin::Index,
            },
            null_id: set.null_id,
            label: set.label.clone(),
            property_table: set.property_table,
        };
        match extension {
            None => Vec::new(),
            Some(Lenient(None)) => vec![Self::default()],
            Some(Lenient(Some(Features { sets }))) => {
                let sets = sets.iter().map(|set| set.0.as_ref());
                sets.map(|set| set.map(source).unwrap_or_default())
                    .collect()
            }
        }
    }

    /// The memory that a copy of it takes.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.label.as_ref().map_or(0, String::len)
    }
}
