//! Stands in for `meshopt_views.rs` without the `meshopt` feature. No view is ever decoded.

use super::schema::BufferView;
use super::supply::Supply;
use crate::gltf::error::Error;
use crate::gltf::note::Notes;

#[derive(Default)]
pub(super) struct MeshoptViews(());

impl MeshoptViews {
    pub(super) fn decode(
        &mut self,
        _: usize,
        _: &BufferView,
        _: &mut Supply<'_, '_>,
        _: &mut Notes,
    ) -> Result<bool, Error> {
        Ok(false)
    }

    pub(super) fn bytes(&self, _: usize) -> Option<&[u8]> {
        None
    }
}
