//! [`Saver`], which puts a scene's JSON in its container, and replaces a file atomically.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Cursor, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::assets::{Binary, Source, write_with_assets};
use super::writer::{SaveReport, write_scene};
use crate::Scene;
use crate::gltf::codecs::Codecs;
use crate::gltf::container;
use crate::gltf::error::Error;
use crate::gltf::read::Document;

/// The two forms of a glTF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// JSON text, with a line for each node.
    Gltf,
    /// The same JSON in the binary container.
    Glb,
}

/// Saves scenes as glTF, so that [`Importer::load`](crate::gltf::Importer::load) gives them back
/// without loss. The same scene gives the same bytes, in time linear in its size.
///
/// Without [`with_assets`](Self::with_assets), it saves the scene alone: a node keeps its [references](crate::AssetRefs), and
/// meshes and materials stay in the file that they came from. So do unknown node extensions, the
/// scene's name and the asset's copyright. What a geometry holds for picks is saved, and instance
/// transforms only as part of that. A [player](crate::Player) is saved with the clips that it is
/// playing, and no others. Listeners and propagations are code, and are not saved.
#[derive(Clone, Default)]
#[must_use]
pub struct Saver<'a> {
    codecs: Option<&'a Codecs>,
    source: Option<&'a Document>,
    file: Option<u32>,
}

impl<'a> Saver<'a> {
    /// A saver of scenes without components.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes components with `codecs`. A component without a codec is an error, and is never
    /// dropped.
    pub fn with_codecs(mut self, codecs: &'a Codecs) -> Self {
        self.codecs = Some(codecs);
        self
    }

    /// Saves a file that other programs draw: the scene, with the meshes, materials, images, skins,
    /// cameras, lights, animations and extensions of `source`, the document that it was imported from.
    /// That has to be [read with its assets](crate::gltf::Reader::with_assets).
    ///
    /// The file holds all its buffers and images. Clones share their meshes, and each gets its own skins and
    /// animation channels. [`SaveReport::omissions`] lists what could not be carried over. It takes time
    /// linear in the scene and the source, and in the depth of each joint.
    ///
    /// ```
    /// use pleach::gltf::{Format, Importer, Reader, Saver};
    ///
    /// // Or .open("ship.glb")
    /// let document = Reader::new().with_assets(true).read_slice(br#"{
    ///     "asset": {"version": "2.0"},
    ///     "nodes": [{"camera": 0}],
    ///     "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    /// }"#)?;
    /// let (mut scene, imported) = Importer::new(&document).load()?;
    /// scene.clone_tree(imported.roots()[0])?;
    ///
    /// let mut file = Vec::new();
    /// let report = Saver::new().with_assets(&document).write(&scene, Format::Glb, &mut file)?;
    /// assert_eq!((report.nodes, report.omissions.len()), (2, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_assets(mut self, source: &'a Document) -> Self {
        self.source = Some(source);
        self
    }

    /// Says which [file number](crate::gltf::Importer::with_file) the references to the source of the
    /// [assets](Self::with_assets) have. By default they have none. Other references stay references.
    pub fn with_file(mut self, number: u32) -> Self {
        self.file = Some(number);
        self
    }

    /// Saves to a file: in the binary form if its name ends in `.glb`, and otherwise as text.
    ///
    /// It writes a temporary file beside `path` and then renames it, so a failure leaves any old
    /// file whole.
    ///
    /// # Errors
    /// [`Error::Io`], also for a file that is read-only, and those of [`write`](Self::write).
    pub fn save(&self, scene: &Scene, path: impl AsRef<Path>) -> Result<SaveReport, Error> {
        let path = path.as_ref();
        let is_glb = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("glb"));
        let format = if is_glb { Format::Glb } else { Format::Gltf };
        replace_file(path, |file| self.write_to(scene, format, file))
    }

    /// Replaces `bytes` with the file.
    ///
    /// # Errors
    /// [`Error::NoCodec`], [`Error::Unsavable`] and [`Error::TooLarge`]. With assets, also
    /// [`Error::NoAssets`], and [`Error::Invalid`] or [`Error::TooMuchMemory`] for a source whose JSON passes
    /// the default limits. `bytes` is then as it was.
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
            // A placeholder, until the length is known.
            file.write_all(&container::glb_header(0, 0))?;
        }
        let no_codecs = Codecs::new();
        let codecs = self.codecs.unwrap_or(&no_codecs);
        let (report, binary) = match self.source {
            Some(document) => {
                let source = Source::new(document, self.file)?;
                write_with_assets(scene, &source, codecs, !is_glb, file)?
            }
            None => (write_scene(scene, codecs, file)?, Binary::default()),
        };
        let has_binary = binary.len() > 0;
        if is_glb {
            let alignment = if has_binary { Binary::ALIGNMENT } else { 4 };
            let padding = file.stream_position()?.wrapping_neg() % alignment;
            file.write_all(&b" ".repeat(padding as usize))?;
        }
        // A file of 4 GiB or more could not be read again.
        let checked = |length: u64| u32::try_from(length).map_err(|_| Error::TooLarge);
        let json_end = checked(file.stream_position()?)?;
        if has_binary {
            file.write_all(&container::binary_chunk_header(checked(binary.len())?))?;
            binary.write(file)?;
        }
        let length = checked(file.stream_position()?)?;
        if is_glb {
            file.seek(SeekFrom::Start(0))?;
            file.write_all(&container::glb_header(length, json_end))?;
        }
        Ok(report)
    }
}

impl fmt::Debug for Saver<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saver")
            .field("codecs", &self.codecs)
            .field("source", &self.source)
            .field("file", &self.file)
            .finish()
    }
}

/// Removes its file when dropped, so that a failed save leaves nothing behind.
struct TemporaryFile(PathBuf);

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// Replaces the file at `path` atomically with what `write` writes, keeping its permissions.
fn replace_file<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<T, Error>,
) -> Result<T, Error> {
    let path = follow_links(path)?;
    let old = fs::metadata(&path).ok();
    if let Some(old) = &old {
        check_writable(&path, old)?;
    }
    let (temporary, file) = create_beside(&path)?;
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    let mut file = BufWriter::with_capacity(1 << 16, file);
    let result = write(&mut file)?;
    // Without the sync, a power cut could keep the rename and lose the bytes.
    file.into_inner().map_err(io::Error::from)?.sync_all()?;
    fs::rename(&temporary.0, &path)?;
    // Do not remove the temporary name now: it is free again, and another save may have taken it.
    let mut renamed = std::mem::ManuallyDrop::new(temporary);
    drop(std::mem::take(&mut renamed.0));
    Ok(result)
}

/// Refuses a file that could not be written in place. A rename asks only for the right to write the
/// folder, so it would replace such a file all the same.
fn check_writable(path: &Path, file: &fs::Metadata) -> io::Result<()> {
    let refusal = |kind, cause: &str| Err(io::Error::new(kind, cause));
    if !file.is_file() {
        return refusal(ErrorKind::InvalidInput, "it is not an ordinary file");
    }
    // The system lets an administrator open even a read-only file.
    if file.permissions().readonly() {
        return refusal(ErrorKind::PermissionDenied, "it is read-only");
    }
    File::options().write(true).open(path).map(drop)
}

/// The path that `path` leads to through any links. Renaming over a link would replace the link and
/// not its target. The target need not exist yet, so `canonicalize` cannot do this.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        match path.read_link() {
            Ok(target) => path = path.parent().unwrap_or(Path::new("")).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its links form a loop"))
}

fn create_beside(path: &Path) -> io::Result<(TemporaryFile, File)> {
    let mut attempt = 0u32;
    loop {
        let name = path.with_file_name(format!(".pleach-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            created => return created.map(|file| (TemporaryFile(name), file)),
        }
    }
}
