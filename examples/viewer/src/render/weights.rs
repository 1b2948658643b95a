//! The morph weights of all nodes, in one array. pleach says whose have changed, and gives them no place.

use anyhow::Result;
use pleach::{Changed, Frame, Upload};

use super::table::Table;
use crate::Gpu;
use crate::assets::Span;

#[derive(Debug)]
pub(super) struct Weights {
    /// By slot. A slot keeps its place for as long as its nodes need no more room.
    places: Vec<Place>,
    values: Vec<f32>,
    pub(super) span_table: Table<Span>,
    pub(super) value_table: Table<f32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    span: Span,
    room: usize,
}

impl Weights {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self {
            places: Vec::new(),
            values: Vec::new(),
            span_table: Table::new(gpu, wgpu::BufferUsages::STORAGE),
            value_table: Table::new(gpu, wgpu::BufferUsages::STORAGE),
        }
    }

    pub(super) fn sync(&mut self, gpu: &Gpu, frame: &Frame, upload: &Upload) -> Result<()> {
        let slots = frame.scene().gpu_slot_count() as usize;
        if self.places.len() < slots {
            self.places.resize(slots, Place::default());
            self.span_table.grow(gpu, slots)?;
        }
        let (mut has_new_spans, mut has_new_values) = (false, false);
        for (node, what) in upload.changes() {
            if !what.contains(Changed::MORPH_WEIGHTS) {
                continue;
            }
            let weights = frame.node(node)?.morph_weights();
            let place = &mut self.places[node.gpu_slot() as usize];
            has_new_spans |= weights.len() != place.span.range().len();
            has_new_values |= !weights.is_empty();
            if weights.len() > place.room {
                place.span = Span::push(&mut self.values, weights.iter().copied());
                place.room = weights.len();
            } else {
                place.span.end = place.span.start + weights.len() as u32;
                self.values[place.span.range()].copy_from_slice(weights);
            }
        }
        // In a crowd most of them change at once, so each array goes whole.
        if has_new_spans {
            let spans: Vec<_> = self.places.iter().map(|place| place.span).collect();
            self.span_table.write(gpu, &spans)?;
        }
        if has_new_values {
            self.value_table.write(gpu, &self.values)?;
        }
        Ok(())
    }
}
