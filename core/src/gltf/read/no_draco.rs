//! Stands in for `draco_streams.rs` without the `draco` feature. No stream fills any accessor.

use super::schema::Root;
use super::supply::Supply;
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::Budget;
use crate::gltf::note::Notes;

pub(super) struct DracoStreams(());

impl DracoStreams {
    pub(super) fn of(_: &mut Root, _: &mut Budget, _: &mut Notes) -> Result<Self, Error> {
        Ok(Self(()))
    }

    pub(super) fn fills(&self, _: Uint) -> bool {
        false
    }

    pub(super) fn is_damaged(&self, _: Uint) -> bool {
        false
    }

    pub(super) fn decode(
        &mut self,
        _: Uint,
        _: &Root,
        _: &mut Supply<'_, '_>,
        _: &mut Notes,
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn read<const N: usize, T>(
        &mut self,
        _: Uint,
        _: fn(f64) -> T,
        _: &Root,
        _: &mut Supply<'_, '_>,
        _: &mut Notes,
    ) -> Result<Option<Vec<[T; N]>>, Error> {
        Ok(None)
    }
}
