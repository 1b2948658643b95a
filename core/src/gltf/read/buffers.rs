//! Fetches a file's buffers, each when it is first needed: from the binary chunk, from a data URI,
//! or through a [`Resolver`].

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::layout::Reach;
use super::schema::Buffer;
use crate::gltf::error::Error;
#[cfg(any(feature = "draco", feature = "meshopt"))]
use crate::gltf::json::Uint;
use crate::gltf::note::Notes;

/// Fetches the buffers that lie outside a file. Any closure with the arguments of
/// [`fetch`](Self::fetch) is a resolver.
pub trait Resolver {
    /// The bytes at a URI, of which the first `length` are needed.
    ///
    /// The URI is as the file has it, except that tabs and line breaks are removed, as are spaces
    /// and controls at its ends. It may be percent-encoded, and may be hostile. It is never a data
    /// URI. For an image, which only [`Reader::with_assets`](super::Reader::with_assets) fetches, all
    /// bytes are needed, and `length` is the most that there is room for.
    ///
    /// # Errors
    /// Any. The reader passes it on in [`Error::Unavailable`].
    fn fetch(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>>;
}

impl<F: FnMut(&str, usize) -> io::Result<Vec<u8>>> Resolver for F {
    fn fetch(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>> {
        self(uri, length)
    }
}

/// Fetches ordinary files from one folder and its subfolders.
///
/// It refuses a URL, an absolute path, and a path or a link that leads out of the folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// A resolver for the folder at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The file that a URI names, with its links followed. Use it to watch that file, or to avoid
    /// overwriting it.
    ///
    /// # Errors
    /// The file system's, or `PermissionDenied` for what a fetch would refuse.
    pub fn locate(&self, uri: &str) -> io::Result<PathBuf> {
        let first = uri.split(['/', '\\']).next();
        if first.is_some_and(|first| first.contains(':')) {
            return Err(refusal(
                "it is a URL or an absolute path, and only the model's folder is read",
            ));
        }
        // Some exporters do not encode a percent sign in a name, so the URI is also tried
        // undecoded.
        let path = match self.find(&percent_decode_str(uri).decode_utf8_lossy()) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.find(uri),
            found => found,
        }?;
        // Opening a pipe would wait for ever.
        if !fs::metadata(&path)?.is_file() {
            return Err(refusal("it is not an ordinary file"));
        }
        Ok(path)
    }

    fn find(&self, relative: &str) -> io::Result<PathBuf> {
        // Exporters on Windows write backslashes.
        let relative = relative.replace('\\', "/");
        let outside = || refusal("it leads out of the model's folder");
        // `..` is resolved before the file system is asked, so that no error reveals what lies
        // outside the folder.
        let mut path = PathBuf::new();
        for part in Path::new(&relative).components() {
            match part {
                Component::Normal(name) => path.push(name),
                Component::CurDir => {}
                Component::ParentDir if path.pop() => {}
                _ => return Err(outside()),
            }
        }
        let folder = self.0.canonicalize()?;
        let real = folder.join(path).canonicalize()?;
        real.starts_with(folder).then_some(real).ok_or_else(outside)
    }
}

impl Resolver for Folder {
    fn fetch(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(self.locate(uri)?)?
            .take(length as u64)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn refusal(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, cause)
}

/// The limit on all fetched buffers together, since a small file may name one large buffer many
/// times over.
const MAX_FETCHED_BYTES: u64 = 1 << 32;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) struct Buffers<'a, 'r> {
    declared: &'a [Buffer],
    reaches: Vec<Reach>,
    binary: Option<&'a [u8]>,
    resolver: Option<&'r mut dyn Resolver>,
    fetched: Vec<Option<Cow<'a, [u8]>>>,
    /// For each buffer, why [`Self::try_fetch`] has failed on it, if it has. It will not try again.
    failures: Vec<Option<Box<str>>>,
    /// The total size of the buffers that came from the resolver.
    bytes_fetched: usize,
}

impl<'a, 'r> Buffers<'a, 'r> {
    pub(super) fn new(
        declared: &'a [Buffer],
        reaches: Vec<Reach>,
        binary: Option<&'a [u8]>,
        resolver: Option<&'r mut dyn Resolver>,
    ) -> Self {
        Self {
            declared,
            reaches,
            binary,
            resolver,
            fetched: vec![None; declared.len()],
            failures: vec![None; declared.len()],
            bytes_fetched: 0,
        }
    }

    pub(super) fn bytes_fetched(&self) -> usize {
        self.bytes_fetched
    }

    /// The bytes of a buffer that has been fetched.
    #[inline]
    pub(super) fn bytes(&self, index: usize) -> &[u8] {
        self.fetched[index].as_deref().unwrap_or_default()
    }

    /// Fetches a buffer that an import can do without, and says whether it is there.
    pub(super) fn try_fetch(&mut self, index: usize, notes: &mut Notes) -> bool {
        if self.failures[index].is_none() {
            self.failures[index] = self
                .fetch(index, notes)
                .err()
                .map(|error| error.to_string().into());
        }
        self.failures[index].is_none()
    }

    pub(super) fn fetch(&mut self, index: usize, notes: &mut Notes) -> Result<(), Error> {
        if self.fetched[index].is_some() {
            return Ok(());
        }
        let (buffer, place) = (&self.declared[index], format!("buffers[{index}]"));
        let (length, uri_place) = (buffer.length.get(), format_args!("{place}.uri"));
        let reach = self.reaches[index];
        let bytes: Cow<'_, [u8]> = match (&buffer.uri, self.binary.filter(|_| index == 0)) {
            (None, Some(chunk)) => chunk.into(),
            (None, None) => {
                return Err(Error::invalid(
                    uri_place,
                    "missing, and it is no GLB's binary chunk",
                ));
            }
            (Some(uri), _) if is_data_uri(uri) => decode_data_uri(uri, uri_place, notes)?.into(),
            (Some(uri), _) => {
                let unavailable = |cause| Error::unavailable(uri_place, uri, cause);
                self.resolve(uri, length.max(reach.furthest))
                    .map_err(unavailable)?
                    .into()
            }
        };
        if bytes.len() < length {
            let cause = format!(
                "it is cut short: it has {} of its {length} bytes",
                bytes.len()
            );
            let error = Error::invalid(place, cause);
            if bytes.len() < reach.needed {
                return Err(error);
            }
            notes.forgive(error, "every accessor lies within those")?;
        }
        self.fetched[index] = Some(bytes);
        Ok(())
    }

    fn resolve(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>> {
        if self.bytes_fetched as u64 + length as u64 > MAX_FETCHED_BYTES {
            return Err(io::Error::other(
                "the buffers that are needed take over 4 GiB",
            ));
        }
        let no_resolver = || io::Error::other("it lies outside the file, and there is no resolver");
        let bytes = self
            .resolver
            .as_mut()
            .ok_or_else(no_resolver)?
            .fetch(uri, length)?;
        self.bytes_fetched = self.bytes_fetched.saturating_add(bytes.len());
        Ok(bytes)
    }
}

/// Compressed bytes, which lie within a buffer that has been fetched.
#[cfg(any(feature = "draco", feature = "meshopt"))]
pub(super) struct Stream {
    buffer: usize,
    bytes: std::ops::Range<usize>,
}

#[cfg(any(feature = "draco", feature = "meshopt"))]
impl Buffers<'_, '_> {
    /// Fetches the stream of the part at `place`. Any error is [`Error::Invalid`].
    pub(super) fn fetch_stream(
        &mut self,
        buffer: Uint,
        offset: Uint,
        length: Uint,
        place: &str,
        notes: &mut Notes,
    ) -> Result<Stream, Error> {
        let (buffer, start) = (buffer.get(), offset.get());
        Error::check_index(Some(buffer), "buffers", self.declared.len(), place)?;
        self.try_fetch(buffer, notes);
        if let Some(failure) = &self.failures[buffer] {
            return Err(Error::invalid(place, failure));
        }
        let (end, has) = (start.saturating_add(length.get()), self.bytes(buffer).len());
        if end > has {
            let cause = format_args!("it ends at byte {end} of buffers[{buffer}], which has {has}");
            return Err(Error::invalid(place, cause));
        }
        Ok(Stream {
            buffer,
            bytes: start..end,
        })
    }

    pub(super) fn bytes_of(&self, stream: &Stream) -> &[u8] {
        &self.bytes(stream.buffer)[stream.bytes.clone()]
    }
}

/// Removes what a URL parser ignores: spaces and controls at the ends, and tabs and line breaks.
pub(super) fn clean_uri(uri: &mut String) {
    let trimmed = uri.trim_matches(|letter| letter <= ' ');
    let has_breaks = b"\t\n\r".iter().any(|byte| uri.as_bytes().contains(byte));
    if has_breaks || trimmed.len() < uri.len() {
        *uri = trimmed.replace(['\t', '\n', '\r'], "");
    }
}

pub(crate) fn is_data_uri(uri: &str) -> bool {
    uri.get(..5)
        .is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

pub(super) fn decode_data_uri(
    uri: &str,
    place: impl Display,
    notes: &mut Notes,
) -> Result<Vec<u8>, Error> {
    let no_comma = || Error::invalid(&place, "a data URI needs a comma");
    let (kind, text) = uri.split_once(',').ok_or_else(no_comma)?;
    let mut text: Cow<'_, [u8]> = percent_decode_str(text).into();
    if !kind.to_ascii_lowercase().ends_with(";base64") {
        return Ok(text.into_owned());
    }
    if text.trim_ascii().contains(&b' ') {
        text.to_mut().retain(|&byte| byte != b' ');
        notes.tolerate(&place, "its base64 has spaces; they are skipped");
    }
    let damaged = |error| Error::invalid(place, format_args!("its base64 is damaged: {error}"));
    BASE64.decode(text.trim_ascii()).map_err(damaged)
}
