//! The container around the JSON: finds the JSON and the binary chunk in a .gltf or .glb file, and
//! makes the header of a GLB to save.

use super::error::Error;

const GLB_MAGIC: &[u8] = b"glTF";
const GLB_HEADER_LEN: usize = 12;
const CHUNK_HEADER_LEN: usize = 8;
const JSON_CHUNK: u32 = u32::from_le_bytes(*b"JSON");
const BINARY_CHUNK: u32 = u32::from_le_bytes(*b"BIN\0");
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

struct Chunk<'a> {
    kind: u32,
    data: &'a [u8],
}

pub(super) struct Container<'a> {
    /// Without a byte-order mark or padding.
    pub(super) json: &'a [u8],
    pub(super) binary: Option<&'a [u8]>,
}

/// The file header and the chunk header of a GLB that is `length` bytes long and has only a JSON
/// chunk.
pub(super) fn glb_header(length: u32) -> Vec<u8> {
    let json_length = length.saturating_sub((GLB_HEADER_LEN + CHUNK_HEADER_LEN) as u32);
    let words = [2, length, json_length, JSON_CHUNK].map(u32::to_le_bytes);
    [GLB_MAGIC, words.as_flattened()].concat()
}

/// Splits a file into its parts. The content tells a .gltf from a .glb.
pub(super) fn open(file: &[u8]) -> Result<Container<'_>, Error> {
    if file.starts_with(GLB_MAGIC) {
        return open_glb(file);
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

fn open_glb(file: &[u8]) -> Result<Container<'_>, Error> {
    let mut rest = glb_body(file)?;
    let first = take_chunk(&mut rest, 0)?;
    if first.kind != JSON_CHUNK {
        let kind = first.kind.to_le_bytes();
        let cause = format!(
            "its type is \"{}\", but JSON must come first",
            kind.escape_ascii()
        );
        return Err(Error::invalid("GLB chunk 0", cause));
    }
    // Unknown chunks are not needed, but are still checked: a chunk that overruns the file shows
    // that the file is damaged.
    let (mut index, mut binary) = (1, None);
    while rest.len() >= CHUNK_HEADER_LEN {
        let chunk = take_chunk(&mut rest, index)?;
        binary = binary.or((chunk.kind == BINARY_CHUNK).then_some(chunk.data));
        index += 1;
    }
    let json = trim(first.data);
    Ok(Container { json, binary })
}

/// The bytes after a GLB's header, up to the length that the header declares.
fn glb_body(file: &[u8]) -> Result<&[u8], Error> {
    let actual = file.len();
    let cause = match (u32_at(file, 4), u32_at(file, 8).map(|len| len as usize)) {
        (Some(2), Some(len)) => match file.get(GLB_HEADER_LEN..len) {
            Some(body) => return Ok(body),
            None if len > actual => {
                format!("the file is cut short: it has {actual} of its {len} bytes")
            }
            None => format!("a length of {len} bytes is less than the header's own"),
        },
        (Some(version), Some(_)) => format!("container version {version} is not supported, only 2"),
        _ => format!("the file is cut short: it has {actual} bytes"),
    };
    Err(Error::invalid("GLB header", cause))
}

fn take_chunk<'a>(rest: &mut &'a [u8], index: usize) -> Result<Chunk<'a>, Error> {
    let invalid = |cause: &str| Error::invalid(format_args!("GLB chunk {index}"), cause);
    let (Some(len), Some(kind)) = (u32_at(rest, 0), u32_at(rest, 4)) else {
        return Err(invalid("the file ends before its header"));
    };
    let body = &rest[CHUNK_HEADER_LEN..];
    let (data, after) = body.split_at_checked(len as usize).ok_or_else(|| {
        invalid(&format!(
            "it declares {len} bytes, but only {} remain",
            body.len()
        ))
    })?;
    *rest = after;
    Ok(Chunk { kind, data })
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    let word = bytes.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*word))
}
