//! Numbers, which are most of a large file.

/// The powers of ten that an f64 holds exactly, as far as 15 digits need them.
const POWERS: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// The number that `text` starts with, correctly rounded, and its length. `None` if JSON does not
/// allow it.
#[inline(always)]
pub(super) fn leading_number(text: &[u8]) -> Option<(f64, usize)> {
    let start = usize::from(text.first() == Some(&b'-'));
    let mut digits = 0;
    let point = take_digits(text, start, &mut digits)?;
    if text[start] == b'0' && point > start + 1 {
        return None;
    }
    let (mut end, mut decimals) = (point, 0);
    if text.get(point) == Some(&b'.') {
        end = take_digits(text, point + 1, &mut digits)?;
        decimals = end - point - 1;
    }
    if let Some(b'e' | b'E') = text.get(end) {
        let sign = usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = take_digits(text, end + 1 + sign, &mut 0)?;
    } else if point - start + decimals < POWERS.len() {
        // Both operands are exact, so the division rounds only once.
        let size = digits.cast_signed() as f64 / POWERS[decimals];
        return Some((f64::from_bits(size.to_bits() | (start as u64) << 63), end));
    }
    Some((any_number(&text[..end])?, end))
}

/// Appends the digits from `start` on to `value`, and returns where they end. `None` without any.
#[inline(always)]
fn take_digits(text: &[u8], start: usize, value: &mut u64) -> Option<usize> {
    let mut end = start;
    while let Some(digit @ ..10) = text.get(end).map(|byte| byte.wrapping_sub(b'0')) {
        *value = value.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (end > start).then_some(end)
}

#[inline(never)]
fn any_number(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}
