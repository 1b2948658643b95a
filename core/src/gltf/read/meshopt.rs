//! Decodes the buffer views of `EXT_meshopt_compression` and `KHR_meshopt_compression`.

use meshoptimizer_rs::codec;
use meshoptimizer_rs::{Error, Limits, Workspace};

use super::schema::MeshoptView;

/// The decoded bytes of `view`, whose compressed bytes are `stream`. An error is its cause.
pub(super) fn decode(view: &MeshoptView, stream: &[u8]) -> Result<Vec<u8>, String> {
    let decode_stream = match view.mode.as_str() {
        "ATTRIBUTES" => codec::decode_vertex_buffer,
        "TRIANGLES" => codec::decode_index_buffer,
        "INDICES" => codec::decode_index_sequence,
        other => return Err(format!("its mode {other:?} is unknown")),
    };
    let undo_filter: Option<fn(&mut [u8], _, _, &mut Workspace) -> _> = match view.filter.as_str() {
        "" | "NONE" => None,
        "OCTAHEDRAL" => Some(codec::decode_filter_oct),
        "QUATERNION" => Some(codec::decode_filter_quat),
        "EXPONENTIAL" => Some(codec::decode_filter_exp),
        "COLOR" => Some(codec::decode_filter_color),
        other => return Err(format!("its filter {other:?} is unknown")),
    };
    if undo_filter.is_some() && view.mode != "ATTRIBUTES" {
        return Err("indices cannot have a filter".to_owned());
    }
    let (count, stride) = (view.count.get(), view.stride.get());
    let describe = |error| match error {
        Error::InvalidLayout => format!("its mode or its filter cannot have a stride of {stride}"),
        Error::InvalidTopology => format!("{count} indices are not whole triangles"),
        other => other.to_string(),
    };
    // The reader has applied its own limits.
    let mut workspace = Workspace::new(Limits {
        max_bytes: usize::MAX,
        max_work: u64::MAX,
    });
    let mut bytes = decode_stream(count, stride, stream, &mut workspace).map_err(describe)?;
    if let Some(undo_filter) = undo_filter {
        undo_filter(&mut bytes, count, stride, &mut workspace).map_err(describe)?;
    }
    Ok(bytes)
}
