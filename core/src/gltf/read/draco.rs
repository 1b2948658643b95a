//! Decodes the streams of `KHR_draco_mesh_compression`.

use draco_core::{
    DataType, DecodeLimits, DecoderBuffer, DracoError, ErrorKind, GeometryMetadata, Mesh,
    MeshDecoder, PointAttribute, PointIndex,
};

use super::layout::ComponentType;

/// The counts that a stream starts with. The decoder builds the mesh's connectivity from them before it
/// applies a limit of its own, so the reader has to see them first.
#[derive(Clone, Copy)]
pub(super) struct Header {
    faces: usize,
    vertices: usize,
    /// How many attributes have a connectivity of their own.
    seamed_attributes: usize,
}

impl Header {
    /// An error is its cause.
    pub(super) fn of(stream: &[u8]) -> Result<Self, String> {
        match stream {
            // Earlier versions lay out their counts in another way, and glTF does not allow them.
            [b'D', b'R', b'A', b'C', b'O', 2, 2..=u8::MAX, rest @ ..] => {
                let mut buffer = DecoderBuffer::new(rest);
                Self::read(&mut buffer).map_err(|_| "its header is damaged".to_owned())
            }
            [b'D', b'R', b'A', b'C', b'O', major, minor, ..] => {
                Err(format!("version {major}.{minor} of Draco is not supported"))
            }
            _ => Err("it is not a Draco stream".to_owned()),
        }
    }

    /// Reads what follows the version.
    fn read(buffer: &mut DecoderBuffer<'_>) -> Result<Self, DracoError> {
        const POINT_CLOUD: u8 = 0;
        const EDGEBREAKER: u8 = 1;
        const HAS_METADATA: u16 = 0x8000;
        let (geometry, method) = (buffer.decode_u8()?, buffer.decode_u8()?);
        if buffer.decode_u16()? & HAS_METADATA != 0 {
            GeometryMetadata::decode(buffer)?;
        }
        let count = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        Ok(match (geometry, method) {
            (POINT_CLOUD, _) => Self {
                faces: 0,
                vertices: count(buffer.decode_u32()?.into()),
                seamed_attributes: 0,
            },
            (_, EDGEBREAKER) => {
                let _traversal = buffer.decode_u8()?;
                Self {
                    vertices: count(buffer.decode_varint()?),
                    faces: count(buffer.decode_varint()?),
                    seamed_attributes: buffer.decode_u8()?.into(),
                }
            }
            _ => Self {
                faces: count(buffer.decode_varint()?),
                vertices: count(buffer.decode_varint()?),
                seamed_attributes: 0,
            },
        })
    }

    /// Its corners and its vertices.
    pub(super) fn numbers(self) -> usize {
        self.faces.saturating_mul(3).saturating_add(self.vertices)
    }

    /// An estimate of the tables that the decoder holds while it works.
    pub(super) fn scratch_bytes(self) -> usize {
        const BYTES_PER_NUMBER: usize = 16;
        const FOR_EACH_SEAMED: usize = 12;
        self.numbers()
            .saturating_mul(BYTES_PER_NUMBER + FOR_EACH_SEAMED * self.seamed_attributes)
    }

    /// The most that a real mesh of this size has in all its attributes. Seams can give every corner a
    /// vertex of its own.
    pub(super) fn most_attribute_bytes(self) -> usize {
        const BYTES_PER_VERTEX: usize = 512;
        self.numbers().saturating_mul(BYTES_PER_VERTEX)
    }
}

/// Why a stream was not decoded.
pub(super) enum Failure {
    /// Its attributes have more bytes than were allowed.
    TooLarge,
    /// The cause.
    Damaged(String),
}

/// One decoded stream.
pub(super) struct Decoded(Mesh);

impl Decoded {
    /// The decoder holds each attribute in up to this many forms at once.
    pub(super) const COPIES: usize = 3;

    pub(super) fn of(stream: &[u8], max_attribute_bytes: usize) -> Result<Self, Failure> {
        let limits = DecodeLimits::permissive().with_max_decoded_bytes(max_attribute_bytes as u64);
        let (mut buffer, mut mesh) = (DecoderBuffer::new(stream).with_limits(limits), Mesh::new());
        match MeshDecoder::new().decode(&mut buffer, &mut mesh) {
            Ok(()) => Ok(Self(mesh)),
            Err(error) if error.kind() == ErrorKind::LimitExceeded => Err(Failure::TooLarge),
            Err(error) => Err(Failure::Damaged(error.to_string())),
        }
    }

    fn attributes(&self) -> impl Iterator<Item = &PointAttribute> {
        (0..self.0.num_attributes()).map(|index| self.0.attribute(index))
    }

    pub(super) fn attribute_bytes(&self) -> usize {
        self.attributes().map(|all| all.buffer().data_size()).sum()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let maps = self.attributes().filter_map(|all| all.explicit_mapping());
        self.attribute_bytes() + size_of_val(self.0.faces()) + maps.map(size_of_val).sum::<usize>()
    }

    /// The vertex at each corner of each triangle.
    pub(super) fn corners(&self) -> impl ExactSizeIterator<Item = u32> {
        self.0.faces().as_flattened().iter().map(|vertex| vertex.0)
    }

    /// The attribute with an id, which must have `components` numbers for each vertex. An error is its
    /// cause.
    pub(super) fn attribute(&self, id: u32, components: usize) -> Result<Attribute<'_>, String> {
        let values = self.0.attribute_by_unique_id(id);
        let values = values.ok_or_else(|| format!("it has no attribute {id}"))?;
        let found = usize::from(values.num_components());
        if found != components {
            return Err(format!(
                "its attribute {id} has {found} components, and the accessor {components}"
            ));
        }
        let component_type = match values.data_type() {
            DataType::Int8 => ComponentType::I8,
            DataType::Uint8 => ComponentType::U8,
            DataType::Int16 => ComponentType::I16,
            DataType::Uint16 => ComponentType::U16,
            DataType::Uint32 => ComponentType::U32,
            DataType::Float32 => ComponentType::F32,
            other => return Err(format!("its attribute {id} is {other:?}, which glTF lacks")),
        };
        Ok(Attribute {
            values,
            component_type,
            len: self.0.num_points(),
        })
    }
}

/// The values that one attribute gives the vertices.
pub(super) struct Attribute<'a> {
    values: &'a PointAttribute,
    component_type: ComponentType,
    pub(super) len: usize,
}

impl Attribute<'_> {
    /// The numbers of a vertex, or `None` if the stream gives it none.
    pub(super) fn get<const N: usize>(
        &self,
        vertex: usize,
        is_normalized: bool,
    ) -> Option<[f64; N]> {
        let (component, size) = (self.component_type, self.component_type.size());
        let entry = self.values.mapped_index(PointIndex(vertex as u32)).0 as usize;
        let start = entry.checked_mul(usize::try_from(self.values.byte_stride()).ok()?)?;
        let bytes = self.values.buffer().data().get(start..)?.get(..N * size)?;
        let stored = |i: usize| component.decode(&bytes[i * size..]);
        Some(std::array::from_fn(|i| {
            component.normalize(stored(i), is_normalized)
        }))
    }

    /// Whether the stream itself says that its integers stand for fractions.
    pub(super) fn is_normalized(&self) -> bool {
        self.values.normalized()
    }
}
