//! Replaces a file all at once.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use crate::gltf::Error;

/// Removes a file, unless it has been renamed by then.
struct Temporary(PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

pub(super) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<T, Error>,
) -> Result<T, Error> {
    let path = follow_links(path)?;
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not an ordinary file").into());
    }
    let (temporary, file) = create_beside(&path)?;
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    let mut file = BufWriter::with_capacity(1 << 16, file);
    let result = write(&mut file)?;
    // Without this, a power cut could keep the rename and lose the bytes.
    file.into_inner().map_err(io::Error::from)?.sync_all()?;
    fs::rename(&temporary.0, &path)?;
    // The name is free again, and may be another save's by now.
    let mut renamed = std::mem::ManuallyDrop::new(temporary);
    drop(std::mem::take(&mut renamed.0));
    Ok(result)
}

/// Renaming over a link would replace the link, and not its file, which need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        match path.read_link() {
            Ok(target) => path = path.parent().unwrap_or(Path::new("")).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its links form a loop"))
}

fn create_beside(path: &Path) -> io::Result<(Temporary, File)> {
    let mut attempt = 0u32;
    loop {
        let name = path.with_file_name(format!(".pleach-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            created => return created.map(|file| (Temporary(name), file)),
        }
    }
}
