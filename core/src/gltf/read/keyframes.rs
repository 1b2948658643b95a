//! The times and values of an animation's samplers, decoded once for all the channels that share them.

use std::fmt::Display;
use std::sync::Arc;

use hashbrown::HashMap;

use super::accessors::Accessors;
use crate::AnimatedProperty;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;

/// What an accessor is read as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Content {
    Times,
    Scalars,
    /// Any number but zero is true, and becomes 1.
    Booleans,
    Vectors,
    Rotations,
}

impl Content {
    pub(super) fn of(property: AnimatedProperty) -> Self {
        match property {
            AnimatedProperty::Position | AnimatedProperty::Scale => Self::Vectors,
            AnimatedProperty::Rotation => Self::Rotations,
            AnimatedProperty::MorphWeights { .. } => Self::Scalars,
            AnimatedProperty::Visible => Self::Booleans,
        }
    }
}

/// The accessors that have been decoded.
#[derive(Default)]
pub(super) struct KeyframeCache(HashMap<(Uint, Content), Arc<[f32]>>);

impl KeyframeCache {
    /// The numbers of the accessor that the property at `place` names. If they cannot be read, the error
    /// is [`Error::Invalid`].
    pub(super) fn get(
        &mut self,
        accessor: Option<Uint>,
        content: Content,
        place: impl Display,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Arc<[f32]>, Error> {
        let index = accessor.ok_or_else(|| Error::invalid(&place, "missing"))?;
        if let Some(known) = self.0.get(&(index, content)) {
            return Ok(Arc::clone(known));
        }
        let mut numbers = match content {
            Content::Times | Content::Scalars | Content::Booleans => {
                decode::<1>(index, &place, accessors)?
            }
            Content::Vectors => decode::<3>(index, &place, accessors)?,
            Content::Rotations => decode::<4>(index, &place, accessors)?,
        };
        if content == Content::Booleans {
            numbers.iter_mut().for_each(|n| *n = f32::from(*n != 0.0));
        }
        if content == Content::Times && separate_repeats(&mut numbers) {
            accessors.notes.tolerate(
                format_args!("accessors[{}]", index.get()),
                "keys have the same time; they play as a jump",
            );
        }
        accessors.keep(1, cost::ENTRY + size_of_val(&*numbers), place)?;
        let numbers = Arc::from(numbers);
        self.0.insert((index, content), Arc::clone(&numbers));
        Ok(numbers)
    }
}

fn decode<const N: usize>(
    index: Uint,
    place: &impl Display,
    accessors: &mut Accessors<'_, '_>,
) -> Result<Vec<f32>, Error> {
    let elements = match accessors.is_buffer_missing(index) {
        true => None,
        false => accessors.floats::<N>(index, place)?,
    };
    elements.map(Vec::into_flattened).ok_or_else(|| {
        let cause = accessors.why_unread(index);
        Error::invalid(place, format_args!("accessors[{}] {cause}", index.get()))
    })
}

/// Exporters write a jump as two keys at one time. This moves the earlier of such keys back by the least
/// step, so that the last of them holds from that time on. Returns whether it moved any. Times that go
/// backwards are left to be refused.
fn separate_repeats(times: &mut [f32]) -> bool {
    if !times.is_sorted() || times.is_sorted_by(|a, b| a < b) {
        return false;
    }
    for key in (1..times.len()).rev() {
        times[key - 1] = times[key - 1].min(times[key].next_down());
    }
    true
}
