//! Keeps the outputs off the inputs, and off each other.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pleach::gltf::{Document, Folder};

use crate::args::Args;

pub(crate) fn check(args: &Args, input: &Path, document: &Document) -> Result<()> {
    let folder = Folder::new(folder_of(input));
    for (option, output) in [("--save", &args.save), ("--png", &args.png)] {
        let Some(output) = output else { continue };
        ensure!(
            !is_same(output, input),
            "{option} would overwrite the input file"
        );
        let mut buffers = document.buffer_uris().flat_map(|uri| folder.locate(uri));
        ensure!(
            !buffers.any(|buffer| is_same(output, &buffer)),
            "{option} would overwrite a buffer of the input file"
        );
    }
    if let (Some(save), Some(png)) = (&args.save, &args.png) {
        let is_same_place = place(save).is_some_and(|save| Some(save) == place(png));
        ensure!(
            !is_same_place && !is_same(save, png),
            "--save and --png name the same file"
        );
    }
    Ok(())
}

fn is_same(a: &Path, b: &Path) -> bool {
    // The comparison opens both, and opening a pipe would wait.
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

/// Where a file would be, if it does not exist yet.
fn place(path: &Path) -> Option<PathBuf> {
    Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?))
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    folder.unwrap_or(Path::new("."))
}
