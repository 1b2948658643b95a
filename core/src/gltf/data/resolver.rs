use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

/// Fetches the buffers that lie outside a file. A closure with the same arguments is one.
pub trait Resolver {
    /// The bytes at a URI, of which the first `length` are needed.
    ///
    /// The URI is as the file has it, but for tabs, line breaks, and spaces and controls at its
    /// ends: perhaps percent-encoded, and perhaps hostile. It is never a data URI.
    ///
    /// # Errors
    /// Any. The reader passes it on in [`Error::Unavailable`](crate::gltf::Error::Unavailable).
    fn fetch(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>>;
}

impl<F: FnMut(&str, usize) -> io::Result<Vec<u8>>> Resolver for F {
    fn fetch(&mut self, uri: &str, length: usize) -> io::Result<Vec<u8>> {
        self(uri, length)
    }
}

/// Fetches ordinary files from one folder and those in it.
///
/// It refuses a URL, an absolute path, and a path or a link that leads out of the folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The resolver of this folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The file that a URI names, with its links followed, as for watching it or not overwriting it.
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
        // Some exporters leave a name with a percent sign as it is.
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
        // Exporters on Windows write its separator.
        let relative = relative.replace('\\', "/");
        let outside = || refusal("it leads out of the model's folder");
        // Before the file system is asked, so that no error tells what lies outside.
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
