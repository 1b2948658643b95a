//! The container around the JSON: finds the JSON and the binary chunk in a .gltf or .glb file, and
//! makes the header of a GLB to save.

use super::error::Error;
use super::note::Notes;

const GLB_MAGIC: &[u8] = b"glTF";
const GLB_HEADER_LEN: usize = 12;
const CHUNK_HEADER_LEN: usize = 8;
const JSON_CHUNK: u32 = u32::from_le_bytes(*b"JSON");
const BINARY_CHUNK: u32 = u32::from_le_bytes(*b"BIN\0");
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Container<'a> {
    /// Without a byte-order mark or padding.
    pub(super) json: &'a [u8],
    pub(super) binary: Option<&'a [u8]>,
    /// The error for a GLB that ends before it says it does, but after its JSON. It may lack only
    /// padding, and it takes the JSON to tell.
    pub(super) early_end: Option<Error>,
}

/// The header of a binary chunk with `length` bytes of data.
pub(super) fn binary_chunk_header(length: u32) -> Vec<u8> {
    [length, BINARY_CHUNK].map(u32::to_le_bytes).concat()
}

/// The file header and the first chunk header of a GLB that is `length` bytes long, and whose JSON
/// chunk ends at `json_end`.
pub(super) fn glb_header(length: u32, json_end: u32) -> Vec<u8> {
    let json_length = json_end.saturating_sub((GLB_HEADER_LEN + CHUNK_HEADER_LEN) as u32);
    let words = [2, length, json_length, JSON_CHUNK].map(u32::to_le_bytes);
    [GLB_MAGIC, words.as_flattened()].concat()
}

/// Splits a file into its parts. The content tells a .gltf from a .glb.
pub(super) fn open<'a>(file: &'a [u8], notes: &mut Notes) -> Result<Container<'a>, Error> {
    if file.starts_with(GLB_MAGIC) {
        return open_glb(file, notes);
    }
    let text = trim(file);
    let cause = match text.trim_ascii_start() {
        [] => "it is empty",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            "it looks like UTF-16 text, and glTF must be saved as UTF-8"
        }
        [b'{', ..] => {
            return Ok(Container {
                json: text,
                binary: None,
                early_end: None,
            });
        }
        _ => "not glTF: it starts with neither a JSON object nor a GLB header",
    };
    Err(Error::invalid("file", cause))
}

/// Removes a byte-order mark and trailing padding.
fn trim(text: &[u8]) -> &[u8] {
    let mut text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    // Some exporters pad with zeros where the specification asks for spaces.
    while let [rest @ .., 0 | b' '] = text {
        text = rest;
    }
    text
}

fn open_glb<'a>(file: &'a [u8], notes: &mut Notes) -> Result<Container<'a>, Error> {
    let (declared, actual) = (declared_length(file)?, file.len());
    let mut early_end = (declared > actual).then(|| {
        let cause = format!("the file is cut short: it has {actual} of its {declared} bytes");
        Error::invalid("GLB header", cause)
    });
    let (mut json, mut binary) = (None, None);
    let (mut index, mut start) = (0, GLB_HEADER_LEN);
    // Unknown chunks are not needed, but are still walked: a chunk that overruns the file shows
    // that the file is damaged.
    let headers = &file[..declared.min(actual)];
    while let (Some(len), Some(kind)) = (u32_at(headers, start), u32_at(headers, start + 4)) {
        let place = format_args!("GLB chunk {index}");
        let rest = &file[start + CHUNK_HEADER_LEN..];
        let whole = rest.get(..len as usize);
        if whole.is_none() && early_end.is_none() {
            let cause = format!("it declares {len} bytes, but only {} remain", rest.len());
            early_end = Some(Error::invalid(place, cause));
        }
        let data = whole.unwrap_or(rest);
        match kind {
            JSON_CHUNK if json.is_none() => {
                json = whole;
                if index > 0 {
                    notes.tolerate(place, "the JSON should come first");
                }
            }
            BINARY_CHUNK => binary = binary.or(Some(data)),
            _ => {}
        }
        (index, start) = (index + 1, start + CHUNK_HEADER_LEN + data.len());
    }
    let Some(json) = json.map(trim) else {
        return Err(early_end.unwrap_or_else(|| match index {
            0 => Error::invalid("GLB chunk 0", "the file ends before its header"),
            _ => Error::invalid("file", "it has no JSON chunk"),
        }));
    };
    if start > declared {
        let cause = format_args!("it declares {declared} bytes, but the chunks take {start}");
        notes.tolerate("GLB header", cause);
    }
    Ok(Container {
        json,
        binary,
        early_end,
    })
}

/// The length of the file, according to a GLB's header.
fn declared_length(file: &[u8]) -> Result<usize, Error> {
    let cause = match (u32_at(file, 4), u32_at(file, 8).map(|len| len as usize)) {
        (Some(2), Some(len @ GLB_HEADER_LEN..)) => return Ok(len),
        (Some(2), Some(len)) => format!("a length of {len} bytes is less than the header's own"),
        (Some(version), Some(_)) => format!("container version {version} is not supported, only 2"),
        _ => format!("the file is cut short: it has {} bytes", file.len()),
    };
    Err(Error::invalid("GLB header", cause))
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    let word = bytes.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*word))
}
