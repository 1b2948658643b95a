//! Which accessors a Draco stream fills, and with which part of itself.

use hashbrown::{HashMap, HashSet};

use super::schema::{Accessor, Root};
use super::topology::Topology;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::{Budget, cost};
use crate::gltf::note::{Note, Notes};

/// What fills one accessor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DracoPart {
    /// The buffer view that holds the stream.
    pub(super) view: Uint,
    /// The id of an attribute in the stream, or `None` for the corners of its triangles.
    pub(super) attribute: Option<Uint>,
}

/// The part that fills each accessor of a compressed primitive.
#[derive(Default)]
pub(super) struct DracoParts(HashMap<Uint, DracoPart>);

impl DracoParts {
    /// Later stages know data by its accessor alone. But a compressed accessor is only a description, so
    /// optimisers merge those that are alike, though their streams differ. Each further stream therefore
    /// gets a copy of the accessor, at the end of the file's. So do triangles that have no `indices`.
    pub(super) fn of(
        root: &mut Root,
        memory: &mut Budget,
        notes: &mut Notes,
    ) -> Result<Self, Error> {
        let (mut parts, mut copies) = (HashMap::new(), HashMap::new());
        let (declared, mut without_view) = (root.accessors.len(), HashSet::new());
        for (index, mesh) in root.meshes.iter_mut().enumerate() {
            for (slot, primitive) in mesh.primitives.iter_mut().enumerate() {
                let Some(draco) = &primitive.extensions.draco else {
                    continue;
                };
                let place = format_args!("meshes[{index}].primitives[{slot}]");
                let mut take = |bytes| memory.take(bytes).map_err(|over| over.at(place));
                let stream = draco
                    .0
                    .as_ref()
                    .and_then(|all| Some((all.view?, all.attributes)));
                let Some((view, mut ids)) = stream else {
                    if without_view.insert(index) {
                        take(cost::ENTRY)?;
                        notes.undecoded(Error::invalid(place, Note::NAMES_NO_DATA))?;
                    }
                    continue;
                };
                let mut add = |accessors: &mut Vec<Accessor>, accessor| {
                    take(2 * (cost::ENTRY + size_of::<Accessor>()))?;
                    accessors.push(accessor);
                    Ok::<_, Error>(Uint::from(accessors.len() as u32 - 1))
                };
                let has_faces = Topology::of(primitive).is_some_and(|all| all.corners() == 3);
                if has_faces && primitive.indices.is_none() {
                    let indices = add(&mut root.accessors, Accessor::of_indices())?;
                    parts.insert(
                        indices,
                        DracoPart {
                            view,
                            attribute: None,
                        },
                    );
                    primitive.indices = Some(indices);
                }
                let attributes = primitive.attributes.each_mut().zip(ids.each_mut());
                let attributes =
                    attributes.filter_map(|(own, id)| Some((own.as_mut()?, Some((*id)?))));
                let indices = primitive.indices.as_mut().filter(|_| has_faces);
                for (own, attribute) in attributes.chain(indices.map(|own| (own, None))) {
                    let part = DracoPart { view, attribute };
                    if own.get() >= declared
                        || root.accessors[own.get()].is_empty()
                        || *parts.entry(*own).or_insert(part) == part
                    {
                        continue;
                    }
                    if !copies.contains_key(&(*own, part)) {
                        let copy = root.accessors[own.get()].description();
                        copies.insert((*own, part), add(&mut root.accessors, copy)?);
                    }
                    *own = copies[&(*own, part)];
                    parts.insert(*own, part);
                }
            }
        }
        Ok(Self(parts))
    }

    pub(super) fn get(&self, accessor: Uint) -> Option<DracoPart> {
        self.0.get(&accessor).copied()
    }
}

impl Accessor {
    fn of_indices() -> Self {
        const UNSIGNED_INT: u32 = 5125;
        Self {
            element_type: "SCALAR".to_owned(),
            component_type: Some(UNSIGNED_INT.into()),
            ..Self::default()
        }
    }

    /// A copy without its data, and without whatever else the file can make large.
    fn description(&self) -> Self {
        const LONGEST: usize = 8;
        Self {
            element_type: self.element_type.chars().take(LONGEST).collect(),
            component_type: self.component_type,
            normalized: self.normalized,
            count: self.count,
            min: self.min.iter().copied().take(LONGEST).collect(),
            max: self.max.iter().copied().take(LONGEST).collect(),
            ..Self::default()
        }
    }
}
