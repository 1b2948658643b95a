//! Reads the feature ids of a primitive's vertices, or of a node's instances.

use hashbrown::HashMap;

use super::accessors::Accessors;
use super::feature_sources::{FeatureSource, Origin};
use super::schema::Primitive;
use crate::FeatureIds;
use crate::gltf::error::{Error, shorten};
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;

/// The vertices or the instances that get ids.
pub(super) struct Holders<'a, I> {
    /// The primitive or the node.
    pub(super) place: &'a str,
    /// `None` for instances.
    pub(super) primitive: Option<&'a Primitive>,
    /// How many the file has there.
    pub(super) count: usize,
    /// The index in the file of each that is kept, in its new order.
    pub(super) kept: I,
}

/// The decoded ids of each accessor, which many primitives or nodes may share.
#[derive(Default)]
pub(super) struct FeatureCache(HashMap<Uint, Vec<u32>>);

impl FeatureCache {
    /// A set for each source. One that cannot be read gets a note and has no features, so that the later
    /// ones keep their numbers. A file loads without any, so there are none if they would pass a limit.
    pub(super) fn read(
        &mut self,
        sources: &[FeatureSource],
        holders: &Holders<'_, impl ExactSizeIterator<Item = usize> + Clone>,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Vec<FeatureIds>, Error> {
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        // This is not optional work, as each node may ask for it again.
        accessors.spend(sources.len(), holders.place)?;
        let read = accessors.attempt(|accessors| {
            let numbered = sources.iter().enumerate();
            numbered
                .map(|(set, source)| self.read_set(set, source, holders, accessors))
                .collect()
        });
        match read {
            Some(sets) => Ok(sets),
            None => note(holders.place, "they would pass a limit", accessors).map(|()| Vec::new()),
        }
    }

    fn read_set(
        &mut self,
        set: usize,
        source: &FeatureSource,
        holders: &Holders<'_, impl ExactSizeIterator<Item = usize> + Clone>,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<FeatureIds, Error> {
        let (place, kept) = (holders.place, holders.kept.clone());
        accessors.spend(kept.len(), place)?;
        accessors.keep(kept.len(), size_of::<u32>(), place)?;
        accessors.keep(1, cost::ELEMENTS + source.bytes(), place)?;
        let unless_null = |id: u32| Some(id).filter(|&id| Some(id.into()) != source.null_id);
        let ids = match source.origin {
            Origin::Index => Ok(FeatureIds::new(kept.map(|index| unless_null(index as u32)))),
            Origin::Accessor(accessor) => match self.decode(accessor, holders, accessors) {
                Ok(ids) => Ok(FeatureIds::new(kept.map(|index| unless_null(ids[index])))),
                Err(Error::Invalid { cause, .. }) => Err(format!("cannot be read: {cause}")),
                Err(error) => return Err(error),
            },
            Origin::Texture => Err("is in a texture".to_owned()),
            Origin::NoAttribute(number) => Err(format!(
                "needs _FEATURE_ID_{}, which is absent or is not one of the first four",
                number.get()
            )),
            Origin::Malformed => Err("is malformed".to_owned()),
        };
        let ids = ids.or_else(|fault| {
            note(place, &format!("featureIds[{set}] {fault}"), accessors)?;
            Ok::<_, Error>(FeatureIds::new(holders.kept.clone().map(|_| None)))
        })?;
        Ok(ids.described(
            source.label.as_deref(),
            source.property_table.map(u32::from),
        ))
    }

    /// An id for each of the file's vertices or instances.
    fn decode<I>(
        &mut self,
        accessor: Uint,
        &Holders {
            place,
            primitive,
            count,
            ..
        }: &Holders<'_, I>,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<&[u32], Error> {
        let fault = |cause: &str| {
            Error::invalid(place, format_args!("accessors[{}] {cause}", accessor.get()))
        };
        if !self.0.contains_key(&accessor) {
            let is_missing = match primitive {
                Some(primitive) => accessors.is_any_missing(primitive, &[Some(accessor)]),
                None => accessors.is_buffer_missing(accessor),
            };
            let ids = match is_missing {
                true => None,
                false => accessors.read::<1, _>(accessor, place, to_id)?,
            };
            let ids = ids.ok_or_else(|| fault(accessors.why_unread(accessor)))?;
            accessors.keep(1, cost::ENTRY + size_of_val(&*ids), place)?;
            self.0.insert(accessor, ids.into_flattened());
        }
        match &self.0[&accessor] {
            ids if ids.len() == count => Ok(ids),
            ids => Err(fault(&format!(
                "has {} ids, and {count} are needed",
                ids.len()
            ))),
        }
    }
}

/// Ids are often floats, which quantisation leaves slightly off. A negative one or a NaN gives the id that
/// stands for no feature.
fn to_id(number: f64) -> u32 {
    if number > -0.5 {
        number.round() as u32
    } else {
        u32::MAX
    }
}

fn note(place: &str, cause: &str, accessors: &mut Accessors<'_, '_>) -> Result<(), Error> {
    accessors.keep(2, cost::ENTRY, place)?;
    let (place, cause) = (place.to_owned(), shorten(cause.to_owned()));
    accessors.notes.push(Note::NoFeatureIds { place, cause });
    Ok(())
}
