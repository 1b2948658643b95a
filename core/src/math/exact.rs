//! A determinant whose sign is never wrong, for decisions that rounding must not sway.
//!
//! What rounding takes from the sum or the product of two floats is itself a float. Keeping those
//! errors gives an exact result, unless a product overflows or underflows.

use super::Precise;

/// How many floats a determinant comes to: six products of three numbers, each in four parts.
const TERMS: usize = 24;

/// The determinant of three vectors, `a · (b × c)`, to within a few units in its last place
/// however much cancels. So it is zero only if they lie in one plane.
pub(crate) fn exact_determinant([a, b, c]: [Precise; 3]) -> f64 {
    let mut sum = ExactSum::default();
    for (i, j, k) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
        for pair in [
            product_and_error(b[j], c[k]),
            product_and_error(-b[k], c[j]),
        ] {
            for term in pair.into_iter().flat_map(|n| product_and_error(a[i], n)) {
                sum.add(term);
            }
        }
    }
    sum.rounded()
}

fn product_and_error(a: f64, b: f64) -> [f64; 2] {
    let product = a * b;
    // Not `mul_add`, which may fall back on a C library that rounds twice.
    [product, libm::fma(a, b, -product)]
}

fn sum_and_error(a: f64, b: f64) -> [f64; 2] {
    let sum = a + b;
    let share_of_b = sum - a;
    [sum, (a - (sum - share_of_b)) + (b - share_of_b)]
}

/// A sum of up to [`TERMS`] floats, held as parts whose bits do not overlap, smallest first. This
/// is Shewchuk's *expansion*.
#[derive(Default)]
struct ExactSum {
    parts: [f64; TERMS],
    len: usize,
}

impl ExactSum {
    fn add(&mut self, mut term: f64) {
        let mut kept = 0;
        for index in 0..self.len {
            let [sum, error] = sum_and_error(term, self.parts[index]);
            (term, self.parts[kept]) = (sum, error);
            kept += usize::from(error != 0.0);
        }
        self.parts[kept] = term;
        self.len = kept + 1;
    }

    fn rounded(&self) -> f64 {
        self.parts[..self.len].iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::exact_determinant;

    #[test]
    fn it_agrees_with_integers_where_nearly_everything_cancels() {
        let mut state = 1_u64;
        let mut random = |bits: u32| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            i128::from(state.cast_signed() >> (64 - bits))
        };
        for _ in 0..2000 {
            // The vectors differ by 3 at most, so that some determinants are zero.
            let base: [i128; 3] = from_fn(|_| random(41));
            let vectors @ [a, b, c] = from_fn(|_| base.map(|n| n + random(2)));
            let term = |i: usize, j: usize, k: usize| a[i] * (b[j] * c[k] - b[k] * c[j]);
            let expected = term(0, 1, 2) + term(1, 2, 0) + term(2, 0, 1);
            let actual = exact_determinant(vectors.map(|vector| vector.map(|n| n as f64)));
            assert_eq!(actual, expected as f64, "{vectors:?}");
        }
    }
}
