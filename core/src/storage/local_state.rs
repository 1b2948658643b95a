//! All that decides a row's local matrix, as one value that can be put back bit for bit.

use pleach_simd::Matrix;

use super::{Location, Storage};
use crate::math::Precise;
use crate::{Affine, Transform};

#[derive(Debug)]
pub(crate) struct LocalState {
    parts: Transform,
    /// Most rows have none of these.
    options: Option<Box<Options>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Options {
    matrix: Option<Matrix>,
    pivot: Option<[f32; 3]>,
    precise: Option<Precise>,
}

impl LocalState {
    pub(crate) fn heap_bytes(&self) -> usize {
        self.options.as_deref().map_or(0, size_of_val)
    }
}

impl Storage {
    pub(crate) fn local_state(&self, at: Location) -> LocalState {
        self.local_state_with(at, Transform::of(self.local(at)))
    }

    /// What a row had before threads wrote its parts, which were `parts`. Its other values must be untouched still.
    pub(crate) fn local_state_with(&self, at: Location, parts: Transform) -> LocalState {
        let (header, mut local) = (&self[at.page()], *self.local(at));
        parts.write_to(&mut local);
        let matrix = header.explicit_matrix(at.row()).copied();
        let pivot = header.pivot(at.row());
        let precise = header.precise_position(at.row(), &local);
        let has_any = matrix.is_some() || pivot.is_some() || precise.is_some();
        let options = has_any.then(|| {
            Box::new(Options {
                matrix,
                pivot,
                precise,
            })
        });
        LocalState { parts, options }
    }

    /// Writes a row's state, and marks it as moved.
    pub(crate) fn set_local_state(&mut self, at: Location, state: &LocalState) {
        let Options {
            matrix,
            pivot,
            precise,
        } = state.options.as_deref().copied().unwrap_or_default();
        state.parts.write_to(self.transform_mut(at));
        self.set_optional(at, |all| &mut all.pivot, pivot);
        if let Some(matrix) = matrix {
            self.add_explicit_matrix(at, Affine::from_rows(matrix));
        }
        match precise {
            Some(precise) => self.refine_position(at, precise),
            None => self.set_optional(at, |all| &mut all.precise, None),
        }
    }
}
