//! Finds the JSON in a .gltf or .glb file, telling the two apart by content.

use super::Error;

const GLB_MAGIC: &[u8] = b"glTF";
const GLB_HEADER_LEN: usize = 12;
const CHUNK_HEADER_LEN: usize = 8;
const JSON_CHUNK: u32 = u32::from_le_bytes(*b"JSON");
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

struct Chunk<'a> {
    kind: u32,
    data: &'a [u8],
}

/// The JSON text of `file`, without a byte-order mark or padding.
pub(super) fn json(file: &[u8]) -> Result<&[u8], Error> {
    if file.starts_with(GLB_MAGIC) {
        return glb_json(file).map(trim);
    }
    let text = trim(file);
    let cause = match text.trim_ascii_start() {
        [] => "it is empty",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            "it looks like UTF-16 text, and glTF must be saved as UTF-8"
        }
        [b'{', ..] => return Ok(text),
        _ => "not glTF: it starts with neither a JSON object nor a GLB header",
    };
    Err(Error::invalid("file", cause))
}

fn trim(text: &[u8]) -> &[u8] {
    let mut text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    // Some exporters pad with zeros where the specification asks for spaces.
    while let [rest @ .., 0 | b' '] = text {
        text = rest;
    }
    text
}

fn glb_json(file: &[u8]) -> Result<&[u8], Error> {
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
    // The other chunks are not needed, but one that overruns the file shows damage.
    let mut index = 1;
    while rest.len() >= CHUNK_HEADER_LEN {
        take_chunk(&mut rest, index)?;
        index += 1;
    }
    Ok(first.data)
}

/// The bytes from the end of the header to the length that it declares.
fn glb_body(file: &[u8]) -> Result<&[u8], Error> {
    let actual = file.len();
    let cause = match (word(file, 4), word(file, 8).map(|len| len as usize)) {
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
    let (Some(len), Some(kind)) = (word(rest, 0), word(rest, 4)) else {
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

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    let word = bytes.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*word))
}
