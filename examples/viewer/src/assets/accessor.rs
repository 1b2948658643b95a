//! Accessors as numbers, whether they are quantised, interleaved or sparse.

use std::array;

use anyhow::{Context, Result, bail, ensure};
use gltf::accessor::Item;
use gltf::json::accessor::ComponentType;
use gltf::json::validation::{Checked, USize64};
use gltf::json::{Accessor, Index};

use super::file::{File, View};

/// How the numbers of one element are stored.
#[derive(Clone, Copy)]
struct Format {
    component: ComponentType,
    width: usize,
    is_normalized: bool,
}

impl File {
    /// An accessor's elements, each cut to `N` numbers or filled up with ones, as an alpha needs.
    pub(super) fn floats<const N: usize>(&self, index: Index<Accessor>) -> Result<Vec<[f32; N]>> {
        self.elements(index, |format, bytes| {
            array::from_fn(|column| format.number(bytes, column).unwrap_or(1.0) as f32)
        })
    }

    pub(super) fn integers(&self, index: Index<Accessor>) -> Result<Vec<u32>> {
        self.elements(index, Format::integer)
    }

    /// Whether an accessor holds more than zeros. One that an extension fills does not.
    pub(super) fn has_data(&self, index: Index<Accessor>) -> Result<bool> {
        let accessor: Accessor = self.item("accessors", index.value())?;
        Ok(accessor.buffer_view.is_some() || accessor.sparse.is_some())
    }

    fn elements<T: Clone>(
        &self,
        index: Index<Accessor>,
        decode: impl Fn(Format, &[u8]) -> T,
    ) -> Result<Vec<T>> {
        let accessor: Accessor = self.item("accessors", index.value())?;
        let (Checked::Valid(component), Checked::Valid(kind)) =
            (accessor.component_type, accessor.type_)
        else {
            bail!("accessors[{index}] has an unknown type");
        };
        let format = Format {
            component: component.0,
            width: kind.multiplicity(),
            is_normalized: accessor.normalized,
        };
        let too_long = || format!("accessors[{index}] does not fit its buffer view");

        let count = accessor.count.0 as usize;
        self.reserve::<T>(count)?;
        let mut elements = match accessor.buffer_view {
            Some(view) => {
                let offset = accessor.byte_offset.unwrap_or_default();
                let stored = format.split(self.view(view.value())?, offset, count);
                let stored = stored.with_context(too_long)?;
                stored.map(|bytes| decode(format, bytes)).collect()
            }
            None => vec![decode(format, &vec![0; format.size()]); count],
        };

        if let Some(sparse) = accessor.sparse {
            let (places, values, count) = (sparse.indices, sparse.values, sparse.count.0 as usize);
            let Checked::Valid(component) = places.component_type else {
                bail!("accessors[{index}] has sparse indices of an unknown type");
            };
            let place_format = Format {
                component: component.0,
                width: 1,
                is_normalized: false,
            };
            let view = self.view(places.buffer_view.value())?;
            let places = place_format.split(view, places.byte_offset, count);
            let view = self.view(values.buffer_view.value())?;
            let values = format.split(view, values.byte_offset, count);
            let (places, values) = places.zip(values).with_context(too_long)?;
            for (place, value) in places.zip(values) {
                let place = place_format.integer(place) as usize;
                ensure!(
                    place < elements.len(),
                    "accessors[{index}] has a sparse index beyond its count"
                );
                elements[place] = decode(format, value);
            }
        }
        Ok(elements)
    }
}

impl Format {
    fn size(self) -> usize {
        self.component.size() * self.width
    }

    /// The bytes of each of `count` elements, if the view holds them all.
    fn split(
        self,
        view: View<'_>,
        offset: USize64,
        count: usize,
    ) -> Option<impl Iterator<Item = &[u8]>> {
        let stride = view.stride.unwrap_or(0).max(self.size());
        let stored = view.bytes.get(offset.0 as usize..)?;
        let elements = stored.windows(self.size()).step_by(stride);
        (elements.len() >= count).then(|| elements.take(count))
    }

    fn integer(self, element: &[u8]) -> u32 {
        self.number(element, 0).unwrap_or(0.0) as u32
    }

    fn number(self, element: &[u8], column: usize) -> Option<f64> {
        let bytes = element.chunks(self.component.size()).nth(column)?;
        let (stored, one): (f64, f64) = match self.component {
            ComponentType::I8 => (i8::from_slice(bytes).into(), i8::MAX.into()),
            ComponentType::U8 => (u8::from_slice(bytes).into(), u8::MAX.into()),
            ComponentType::I16 => (i16::from_slice(bytes).into(), i16::MAX.into()),
            ComponentType::U16 => (u16::from_slice(bytes).into(), u16::MAX.into()),
            ComponentType::U32 => (u32::from_slice(bytes).into(), u32::MAX.into()),
            ComponentType::F32 => return Some(f32::from_slice(bytes).into()),
        };
        Some(if self.is_normalized {
            (stored / one).max(-1.0)
        } else {
            stored
        })
    }
}
