//! Node transforms, from the f64 that the file has.

use super::Error;
use super::schema::Node;
use crate::{Affine, Transform};

/// Exporters leave rounding error in the last row of a matrix that they inverted or multiplied.
const LAST_ROW_TOLERANCE: f64 = 1e-4;

/// From here on the step of an f32 is about two millimetres, and a translation is kept in f64.
const LARGE: f64 = 16_384.0;

pub(super) fn large_translation(node: &Node) -> Option<[f64; 3]> {
    let of_matrix = node.matrix.as_ref().map(|m| [m.0[12], m.0[13], m.0[14]]);
    Some(of_matrix.unwrap_or(node.translation)).filter(|all| all.iter().any(|n| n.abs() >= LARGE))
}

pub(super) fn check(index: usize, node: &Node) -> Result<(), Error> {
    let matrix = node.matrix.as_ref().map(|matrix| &*matrix.0);
    let properties: [(&str, &[f64]); 4] = [
        ("translation", &node.translation),
        ("rotation", &node.rotation),
        ("scale", &node.scale),
        ("matrix", matrix.map_or(&[], |matrix| matrix)),
    ];
    for (key, numbers) in properties {
        for (slot, &number) in numbers.iter().enumerate() {
            narrow(number).map_err(|cause| {
                Error::invalid(format_args!("nodes[{index}].{key}[{slot}]"), cause)
            })?;
        }
    }
    if let Some(matrix) = matrix {
        let row = [matrix[3], matrix[7], matrix[11], matrix[15]];
        let mut pairs = row.iter().zip([0.0, 0.0, 0.0, 1.0]);
        if pairs.any(|(found, affine)| (found - affine).abs() > LAST_ROW_TOLERANCE) {
            return Err(Error::invalid(
                format_args!("nodes[{index}].matrix"),
                format_args!("its last row is {row:?}, not [0, 0, 0, 1]; glTF lists columns first"),
            ));
        }
    }
    Ok(())
}

pub(super) fn narrow(number: f64) -> Result<f32, String> {
    Some(number as f32)
        .filter(|narrow| narrow.is_finite())
        .ok_or_else(|| format!("{number:e} is too large for a 32-bit float"))
}

pub(super) fn trs(node: &Node) -> Transform {
    Transform::new(
        round(node.translation),
        round(node.rotation),
        round(node.scale),
    )
}

/// The node's matrix, which overrides its translation, rotation and scale.
pub(super) fn matrix(node: &Node) -> Option<Affine> {
    let matrix = node.matrix.as_ref()?;
    Some(Affine::from_cols_array(round(*matrix.0)))
}

fn round<const N: usize>(numbers: [f64; N]) -> [f32; N] {
    numbers.map(|number| number as f32)
}
