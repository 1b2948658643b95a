//! Saving a scene, and the reading of what only a saved one has.

mod check;
mod codecs;
mod context;
mod file;
pub(super) mod format;
mod node;
mod report;
mod restore;
mod scene;
mod unknown;

use std::fmt;
use std::io::{Cursor, Seek, SeekFrom, Write};
use std::path::Path;

pub(super) use self::check::{Checked, check_version};
pub use self::codecs::Codecs;
pub use self::context::{LoadContext, SaveContext};
pub use self::report::SaveReport;
pub use self::unknown::UnknownComponents;
use super::{Error, container};
use crate::Scene;

/// The two forms of a glTF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// JSON text, with a line for each node.
    Gltf,
    /// The same in the binary container.
    Glb,
}

/// Saves scenes as glTF, so that [`Importer::load`](super::Importer::load) gives them back without
/// loss. The same scene gives the same bytes, in time linear in its size.
///
/// It saves the scene and not the assets: a node keeps its [references](crate::AssetRefs), and
/// meshes, materials and animations stay in the file that they came from. So do instance
/// transforms, a node's morph weights, unknown node extensions, the scene's name and the asset's
/// copyright. Listeners and propagations are code, and are not saved.
#[derive(Clone, Default)]
#[must_use]
pub struct Saver<'a> {
    codecs: Option<&'a Codecs>,
}

impl<'a> Saver<'a> {
    /// A saver of scenes without components.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes components with these. One without a codec is an error, and is never dropped.
    pub fn with_codecs(mut self, codecs: &'a Codecs) -> Self {
        self.codecs = Some(codecs);
        self
    }

    /// Saves to a file: in the binary form if its name ends in `.glb`, and otherwise as text.
    ///
    /// It writes a temporary file beside it and renames that, so a failure leaves an old file whole.
    ///
    /// # Errors
    /// [`Error::Io`], and those of [`write`](Self::write).
    pub fn save(&self, scene: &Scene, path: impl AsRef<Path>) -> Result<SaveReport, Error> {
        let path = path.as_ref();
        let is_glb = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("glb"));
        let format = if is_glb { Format::Glb } else { Format::Gltf };
        file::replace(path, |file| self.write_to(scene, format, file))
    }

    /// Replaces `bytes` with the file.
    ///
    /// # Errors
    /// [`Error::NoCodec`], [`Error::Unsavable`] and [`Error::TooLarge`]. `bytes` is then as it was.
    pub fn write(
        &self,
        scene: &Scene,
        format: Format,
        bytes: &mut Vec<u8>,
    ) -> Result<SaveReport, Error> {
        let mut file = Cursor::new(Vec::new());
        let report = self.write_to(scene, format, &mut file)?;
        *bytes = file.into_inner();
        Ok(report)
    }

    fn write_to(
        &self,
        scene: &Scene,
        format: Format,
        file: &mut (impl Write + Seek),
    ) -> Result<SaveReport, Error> {
        let is_glb = format == Format::Glb;
        if is_glb {
            file.write_all(&container::glb_head(0))?;
        }
        let report = scene::write(scene, self.codecs.unwrap_or(&Codecs::new()), file)?;
        if is_glb {
            let padding = file.stream_position()?.wrapping_neg() % 4;
            file.write_all(&b"   "[..padding as usize])?;
        }
        // A longer file could not be read again.
        let length = u32::try_from(file.stream_position()?).map_err(|_| Error::TooLarge)?;
        if is_glb {
            file.seek(SeekFrom::Start(0))?;
            file.write_all(&container::glb_head(length))?;
        }
        Ok(report)
    }
}

impl fmt::Debug for Saver<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saver")
            .field("codecs", &self.codecs)
            .finish()
    }
}
