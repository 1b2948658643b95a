//! The triangles, lines and points of a mesh, from its primitives' positions, indices, weights and
//! morph targets.

use std::fmt::Display;

use hashbrown::{HashMap, HashSet};

use super::accessors::Accessors;
use super::bounds::moves_vertices;
use super::feature_ids::{FeatureCache, Holders};
use super::feature_sources::FeatureSource;
use super::limits::BoxCache;
use super::morph_weights::target_count;
use super::schema::{self, Attributes, Primitive};
use super::topology::Topology;
use super::weights::read_weights;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::tables::{Elements, Mesh, MorphOffset};
use crate::{FeatureIds, Influence, Lines, MorphTargets, Points, Triangles, VertexWeights};

const VERTEX_BYTES: usize = size_of::<[f32; 3]>();

/// The decoded vertices of each accessor. They are cached because many primitives may each use a
/// few vertices of one large accessor. `None` is for those that cannot be read.
#[derive(Default)]
pub(super) struct VertexCache {
    /// Those of primitives, and the offsets of morph targets.
    positions: HashMap<Uint, Option<Vec<[f32; 3]>>>,
    weights: HashMap<Attributes, Option<VertexWeights>>,
    pub(super) features: FeatureCache,
    /// The meshes that were read without a note. A file has a mesh for each material that one shape
    /// is drawn with, and those share their elements and trees.
    meshes: HashMap<MeshSource, Mesh>,
    /// The accessors that [`Self::correct_boxes`] has seen to.
    corrected: HashSet<Uint>,
}

impl VertexCache {
    /// Grows the boxes of a mesh's positions and offsets to hold what has been decoded of them. A declared
    /// `min` and `max` may be rounded or stale, and a morphed mesh's box is made from those.
    pub(super) fn correct_boxes(
        &mut self,
        mesh: &schema::Mesh,
        boxes: &mut BoxCache,
        place: &str,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<(), Error> {
        for primitive in &mesh.primitives {
            let offsets = primitive.targets.iter().filter_map(|all| all.position);
            for index in offsets.chain(primitive.attributes.position) {
                if let Some(Some(elements)) = self.positions.get(&index)
                    && self.corrected.insert(index)
                {
                    boxes.grow(index, elements, place, accessors)?;
                }
            }
        }
        Ok(())
    }

    /// Decodes an accessor of positions or offsets, unless that has been done. Returns how many it has, or
    /// `None` if they cannot be read.
    fn decode(
        &mut self,
        index: Uint,
        place: impl Display,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Option<usize>, Error> {
        if !self.positions.contains_key(&index) {
            let read = accessors.floats(index, &place)?;
            accessors.keep(read.as_ref().map_or(0, Vec::len), VERTEX_BYTES, place)?;
            self.positions.insert(index, read);
        }
        Ok(self.positions[&index].as_ref().map(Vec::len))
    }
}

/// All that the elements of a mesh depend on.
#[derive(PartialEq, Eq, Hash)]
struct MeshSource {
    primitives: Box<[PrimitiveSource]>,
    is_skinned: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct PrimitiveSource {
    attributes: Attributes,
    indices: Option<Uint>,
    mode: Option<Uint>,
    targets: Box<[Option<Uint>]>,
    features: Vec<FeatureSource>,
    is_compressed: bool,
}

impl MeshSource {
    fn of(mesh: &schema::Mesh, is_skinned: bool) -> Self {
        let source = |primitive: &Primitive| PrimitiveSource {
            attributes: primitive.attributes,
            indices: primitive.indices,
            mode: primitive.mode,
            targets: primitive.targets.iter().map(|all| all.position).collect(),
            features: primitive.feature_sources(),
            is_compressed: primitive.extensions.is_compressed(),
        };
        let primitives = mesh.primitives.iter().map(source).collect();
        Self {
            primitives,
            is_skinned,
        }
    }
}

/// Reads one mesh.
pub(super) struct MeshReader<'m, 'a, 'r> {
    index: usize,
    mesh: &'m schema::Mesh,
    cache: &'m mut VertexCache,
    accessors: &'m mut Accessors<'a, 'r>,
    /// Whether a node has it with a skin, and every weight so far could be read.
    has_weights: bool,
    morphs: bool,
    has_features: bool,
    /// Whether an element has named a vertex that does not exist.
    has_dropped: bool,
    has_notes: bool,
}

/// The elements of one kind, as they are collected from the primitives.
#[derive(Default)]
struct Collected<const N: usize> {
    /// Only those that an element has.
    vertices: Vec<[f32; 3]>,
    indices: Vec<[u32; N]>,
    /// How many elements each primitive has, up to the last of this kind.
    counts: Vec<usize>,
    /// For a mesh with weights, morph targets or feature ids, where each vertex comes from.
    sources: Vec<VertexSource>,
    feature_ids: Vec<FeatureIds>,
}

struct VertexSource {
    primitive: u32,
    vertex: u32,
}

impl<'m, 'a, 'r> MeshReader<'m, 'a, 'r> {
    /// The elements of `meshes[index]`, in the order of its primitives. They have weights if it
    /// `is_skinned`. The result is empty if its triangles cannot be read.
    pub(super) fn read(
        index: usize,
        mesh: &'m schema::Mesh,
        is_skinned: bool,
        cache: &'m mut VertexCache,
        accessors: &'m mut Accessors<'a, 'r>,
    ) -> Result<Mesh, Error> {
        let place = format_args!("meshes[{index}]");
        accessors.keep(mesh.primitives.len(), size_of::<PrimitiveSource>(), place)?;
        let targets = mesh.primitives.iter().map(|all| all.targets.len());
        accessors.keep(targets.sum(), size_of::<Option<Uint>>(), place)?;
        let source = MeshSource::of(mesh, is_skinned);
        let features = source.primitives.iter().flat_map(|all| &all.features);
        let feature_bytes = features.map(FeatureSource::bytes).sum();
        accessors.keep(1, feature_bytes, place)?;
        if let Some(known) = cache.meshes.get(&source) {
            // Each user's box is grown over the elements, and a save writes them for each.
            accessors.spend(known.corner_count(), place)?;
            return Ok(known.clone());
        }
        let mut reader = Self {
            index,
            mesh,
            cache,
            accessors,
            has_weights: is_skinned,
            morphs: moves_vertices(mesh),
            has_features: feature_bytes > 0,
            has_dropped: false,
            has_notes: false,
        };
        let read = reader.read_elements()?;
        if !reader.has_notes {
            reader.accessors.keep(2, cost::ENTRY, place)?;
            reader.cache.meshes.insert(source, read.clone());
        }
        Ok(read)
    }

    fn read_elements(&mut self) -> Result<Mesh, Error> {
        let (index, is_skinned) = (self.index, self.has_weights);
        let Some(triangles) = self.collect::<3>()? else {
            self.note(Note::NoTriangles { mesh: index });
            return Ok(Mesh::default());
        };
        // A fault in the lines or the points does not cost the mesh its triangles.
        let (segments, points) = match self.collect_lines_and_points() {
            Ok(Some(both)) => both,
            Ok(None) | Err(Error::Invalid { .. }) => {
                self.note(Note::NoLinesOrPoints { mesh: index });
                Default::default()
            }
            Err(error) => return Err(error),
        };
        if self.has_dropped {
            self.note(Note::DroppedElements { mesh: index });
        }
        if is_skinned && !self.has_weights {
            self.note(Note::NoVertexWeights { mesh: index });
        }
        Ok(Mesh {
            triangles: self.finish(triangles)?.map(Triangles::from_elements),
            lines: self.finish(segments)?.map(Lines::from_elements),
            points: self.finish(points)?.map(Points::from_elements),
        })
    }

    fn needs_sources(&self) -> bool {
        self.has_weights || self.morphs || self.has_features
    }

    fn note(&mut self, note: Note) {
        self.accessors.notes.push(note);
        self.has_notes = true;
    }

    fn collect_lines_and_points(&mut self) -> Result<Option<(Collected<2>, Collected<1>)>, Error> {
        Ok(self.collect()?.zip(self.collect()?))
    }

    /// The elements that have `N` corners, or `None` if a primitive of those cannot be read.
    fn collect<const N: usize>(&mut self) -> Result<Option<Collected<N>>, Error> {
        let mut collected = Collected::default();
        for (slot, primitive) in self.mesh.primitives.iter().enumerate() {
            let topology = Topology::of(primitive).filter(|topology| topology.corners() == N);
            let (Some(position), Some(topology)) = (primitive.attributes.position, topology) else {
                continue;
            };
            let needed = [Some(position), primitive.indices];
            // A missing buffer is an error only if it holds triangles.
            let is_missing = match N {
                3 => self.accessors.is_fallback_missing(primitive, &needed),
                _ => self.accessors.is_any_missing(primitive, &needed),
            };
            if is_missing {
                return Ok(None);
            }
            let place = format!("meshes[{}].primitives[{slot}]", self.index);
            let Some(vertex_count) = self.cache_vertices(primitive, position, &place)? else {
                return Ok(None);
            };
            if !self.cache_offsets(primitive, vertex_count, &place)? {
                return Ok(None);
            }
            let Some(order) = self.draw_order(primitive, vertex_count, &place)? else {
                return Ok(None);
            };
            // A Draco stream holds a list of triangles, even if they were a strip.
            let topology = match primitive.indices {
                Some(indices) if N == 3 && self.accessors.is_decoded_by_draco(indices) => {
                    Topology::Triangles
                }
                _ => topology,
            };
            let elements = topology.element_count(order.len());
            let used = order
                .len()
                .min(if N == 1 { elements } else { vertex_count });
            self.take_memory::<N>(elements, used, &place)?;

            let vertices = self.cache.positions[&position]
                .as_deref()
                .unwrap_or_default();
            let exists = |vertex: &u32| (*vertex as usize) < vertices.len();
            self.has_dropped |= !order.iter().all(exists);
            let first = collected.vertices.len();
            let mut renumbered: HashMap<u32, u32> = HashMap::new();
            let mut renumber = |vertex: u32| {
                let mut add = || {
                    collected.vertices.push(vertices[vertex as usize]);
                    if self.needs_sources() {
                        let primitive = slot as u32;
                        collected.sources.push(VertexSource { primitive, vertex });
                    }
                    collected.vertices.len() as u32 - 1
                };
                // A point is known by its vertex, so each has its own.
                match N {
                    1 => add(),
                    _ => *renumbered.entry(vertex).or_insert_with(add),
                }
            };
            let (all, before) = (
                topology.assemble(&order, vertex_count),
                collected.indices.len(),
            );
            let whole = all.filter(|element: &[u32; N]| element.iter().all(exists));
            (collected.indices).extend(whole.map(|element| element.map(&mut renumber)));
            collected.counts.resize(slot, 0);
            collected.counts.push(collected.indices.len() - before);
            if self.has_features {
                let holders = Holders {
                    place: &place,
                    primitive: Some(primitive),
                    count: vertex_count,
                    kept: collected.sources[first..]
                        .iter()
                        .map(|source| source.vertex as usize),
                };
                let (sources, notes) = (primitive.feature_sources(), self.accessors.notes.len());
                let sets = self
                    .cache
                    .features
                    .read(&sources, &holders, self.accessors)?;
                self.has_notes |= self.accessors.notes.len() > notes;
                (collected.feature_ids).extend(sets.into_iter().map(|set| set.starting_at(first)));
            }
        }
        Ok(Some(collected))
    }

    /// Puts a primitive's positions in the cache, and its weights if they are wanted. Returns how
    /// many vertices it has, or `None` if the positions cannot be read.
    fn cache_vertices(
        &mut self,
        primitive: &Primitive,
        position: Uint,
        place: &str,
    ) -> Result<Option<usize>, Error> {
        let (accessors, key) = (
            &mut *self.accessors,
            format_args!("{place}.attributes.POSITION"),
        );
        let Some(count) = self.cache.decode(position, key, accessors)? else {
            return Ok(None);
        };
        let (attributes, weights) = (primitive.attributes, &mut self.cache.weights);
        if self.has_weights && attributes.joints_0.is_some() {
            if !weights.contains_key(&attributes) {
                accessors.keep(1, cost::ENTRY, place)?;
                weights.insert(
                    attributes,
                    read_weights(primitive, count, place, accessors)?,
                );
            }
            self.has_weights = weights[&attributes].is_some();
        }
        Ok(Some(count))
    }

    /// Puts the offsets of a primitive's morph targets in the cache. Returns whether each target that has
    /// any has one for every vertex.
    fn cache_offsets(
        &mut self,
        primitive: &Primitive,
        vertex_count: usize,
        place: &str,
    ) -> Result<bool, Error> {
        for index in primitive.targets.iter().filter_map(|all| all.position) {
            if self.accessors.is_buffer_missing(index)
                || self.cache.decode(index, place, self.accessors)? != Some(vertex_count)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A primitive's vertices in the order in which they are drawn, if that can be read.
    fn draw_order(
        &mut self,
        primitive: &Primitive,
        vertex_count: usize,
        place: &str,
    ) -> Result<Option<Vec<u32>>, Error> {
        if let Some(indices) = primitive.indices {
            let read = (self.accessors).indexes::<1>(indices, format_args!("{place}.indices"))?;
            return Ok(read.map(Vec::into_flattened));
        }
        self.accessors.spend(vertex_count, place)?;
        (self.accessors).take_scratch(vertex_count, size_of::<u32>(), place)?;
        Ok(Some((0..vertex_count as u32).collect()))
    }

    /// Counts a primitive's elements and vertices against the limit on memory.
    fn take_memory<const N: usize>(
        &mut self,
        elements: usize,
        vertices: usize,
        place: &str,
    ) -> Result<(), Error> {
        let source = usize::from(self.needs_sources()) * size_of::<VertexSource>();
        let bytes = (elements.saturating_mul(size_of::<[u32; N]>()))
            .saturating_add(vertices.saturating_mul(VERTEX_BYTES + source));
        self.accessors.keep(bytes, 1, place)?;
        // The vectors that collect them grow by doubling, and the renumbering takes a table.
        self.accessors.take_scratch(bytes, 3, place)
    }

    /// Gives the elements their tree, primitives, morph targets and weights. `None` if there are no elements.
    fn finish<const N: usize>(&mut self, all: Collected<N>) -> Result<Option<Elements<N>>, Error> {
        let (count, place) = (all.indices.len(), &format!("meshes[{}]", self.index));
        if count == 0 {
            return Ok(None);
        }
        self.accessors
            .keep(1, cost::ELEMENTS + cost::tree(count), place)?;
        self.accessors
            .keep(all.counts.len(), size_of::<usize>(), place)?;
        let scratch = if N == 1 {
            cost::CLUSTERED_ITEM
        } else {
            cost::TREE_ITEM
        };
        self.accessors.take_scratch(count, scratch, place)?;
        let elements = Elements::new(all.vertices.into(), all.indices.into())?;
        let mut elements = elements
            .with_primitives(all.counts)?
            .with_feature_ids(all.feature_ids)?;
        if let Some(targets) = self.morph_targets(&all.sources, place)? {
            self.accessors.keep(count, cost::MORPHED_ELEMENT, place)?;
            elements = elements.with_morph_targets(targets)?;
        }
        if !self.has_weights {
            return Ok(Some(elements));
        }

        // A primitive without joints has no entry, and its vertices follow the node.
        let weights =
            |primitive: &Primitive| self.cache.weights.get(&primitive.attributes)?.as_ref();
        let by_primitive = Vec::from_iter(self.mesh.primitives.iter().map(weights));
        let influences = all.sources.iter().map(|source| {
            let weights = by_primitive[source.primitive as usize];
            weights.map_or(&[][..], |all| all.of(source.vertex as usize))
        });
        let each = |own: &[Influence]| size_of::<usize>() + size_of_val(own);
        let bytes = influences.clone().map(each).fold(0, usize::saturating_add);
        self.accessors.keep(bytes, 1, place)?;
        self.accessors.take_scratch(bytes, 2, place)?;
        self.accessors.keep(count, cost::WEIGHTED_ELEMENT, place)?;
        let weights = VertexWeights::new(influences.map(|own| own.iter().copied()))?;
        Ok(Some(elements.with_vertex_weights(weights)?))
    }

    /// The morph targets of the vertices that come from `sources`, or `None` if none of those moves.
    fn morph_targets(
        &mut self,
        sources: &[VertexSource],
        place: &str,
    ) -> Result<Option<MorphTargets>, Error> {
        if !self.morphs {
            return Ok(None);
        }
        let (count, positions) = (target_count(self.mesh), &self.cache.positions);
        self.accessors
            .spend(sources.len().saturating_mul(count), place)?;
        let decoded = |target: &schema::Target| positions.get(&target.position?)?.as_deref();
        let by_primitive = Vec::from_iter(self.mesh.primitives.iter().map(|primitive| {
            let numbered = (0..).zip(&primitive.targets);
            Vec::from_iter(numbered.filter_map(|(number, target)| Some((number, decoded(target)?))))
        }));
        let by_vertex = sources.iter().map(|source| {
            let targets = by_primitive[source.primitive as usize].iter();
            targets.map(|&(target, offsets)| MorphOffset {
                target,
                offset: offsets[source.vertex as usize],
            })
        });
        let moved = by_vertex
            .clone()
            .flatten()
            .filter(|each| each.offset != [0.0; 3])
            .count();
        if moved == 0 {
            return Ok(None);
        }
        let entries = sources.len() + moved;
        self.accessors
            .keep(entries, size_of::<MorphOffset>(), place)?;
        self.accessors
            .take_scratch(entries, cost::MORPH_OFFSET, place)?;
        Ok(Some(MorphTargets::by_vertex(count, by_vertex)?))
    }
}
