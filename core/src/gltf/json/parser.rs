//! The JSON parser: a cursor that steps through a text one value at a time.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::Deserializer;

use super::error::{ParseError, PathStep, Slip, line_and_column};
use crate::gltf::memory::Budget;
use crate::gltf::note::Notes;

/// How deep arrays and objects may nest, which bounds the recursion. Skipped values are exempt.
pub(super) const MAX_DEPTH: usize = 127;

/// A position in a JSON text. White space is skipped after each token, so between calls the
/// position is at a token or at the end.
pub(crate) struct Parser<'a> {
    text: &'a [u8],
    position: usize,
    depth: usize,
    /// Counts the memory of the values read.
    pub(super) budget: Budget,
    /// Each kind of slip met so far, with the position of the first.
    slips: Vec<(Slip, usize)>,
}

/// The kinds of JSON value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a [u8], budget: Budget) -> Self {
        let (position, depth) = (0, 0);
        let mut parser = Self {
            text,
            position,
            depth,
            budget,
            slips: Vec::new(),
        };
        parser.advance(0);
        parser
    }

    /// Checks that nothing follows the value that has been read.
    pub(super) fn finish(&self) -> Result<(), ParseError> {
        match self.byte() {
            Some(_) => Err(self.error("trailing characters")),
            None => Ok(()),
        }
    }

    /// Where the next value starts in the text.
    pub(super) fn position(&self) -> usize {
        self.position
    }

    /// Counts `bytes` against the limit on memory.
    #[inline]
    pub(crate) fn take_memory(&mut self, bytes: usize) -> Result<(), ParseError> {
        let taken = self.budget.take(bytes);
        taken.map_err(|cause| ParseError::over_budget(cause, self.position))
    }

    /// Adds a note for each kind of slip that has been read past.
    pub(super) fn report_slips(&self, notes: &mut Notes) {
        for &(slip, byte) in &self.slips {
            let (what, position) = (slip.describe(), line_and_column(self.text, byte));
            notes.tolerate("JSON", format_args!("{what}, first at {position}"));
        }
    }

    /// Reads a number where a version's string belongs, and returns it as it is written.
    pub(super) fn unquoted_version(&mut self) -> Result<String, ParseError> {
        self.record(Slip::NumberForVersion, self.position);
        let (_, written) = self.number_as_written()?;
        Ok(String::from_utf8_lossy(written).into())
    }

    /// The kind of the next value, judged by its first byte. Anything that is not JSON counts as a
    /// number, and then fails when it is read.
    #[inline]
    pub(super) fn kind(&self) -> Kind {
        match self.byte() {
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'"') => Kind::String,
            Some(b'[') => Kind::Array,
            Some(b'{') => Kind::Object,
            _ => Kind::Number,
        }
    }

    pub(super) fn bool(&mut self) -> Result<bool, ParseError> {
        if self.eat_word("true") {
            return Ok(true);
        }
        if self.eat_word("false") {
            return Ok(false);
        }
        match scan_number(&self.text[self.position..]) {
            Some((number @ (0.0 | 1.0), len)) => {
                self.record(Slip::NumberForBool, self.position);
                self.advance(len);
                Ok(number == 1.0)
            }
            _ => Err(self.mismatch("a boolean")),
        }
    }

    /// A finite number.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Result<f64, ParseError> {
        match scan_number(&self.text[self.position..]) {
            Some((number, len)) if number.is_finite() => {
                self.advance(len);
                Ok(number)
            }
            Some(_) => Err(self.error("number out of range")),
            None => self.quoted_number(),
        }
    }

    #[cold]
    fn quoted_number(&mut self) -> Result<f64, ParseError> {
        if let Some(rest) = self.text[self.position..].strip_prefix(b"\"")
            && let Some((number, len)) = scan_number(rest)
            && number.is_finite()
            && rest.get(len) == Some(&b'"')
        {
            self.record(Slip::QuotedNumber, self.position);
            self.advance(len + 2);
            return Ok(number);
        }
        Err(self.mismatch("a number"))
    }

    /// A number, which is infinite if it is beyond f64, and the text that it was parsed from.
    #[inline(always)]
    pub(super) fn number_as_written(&mut self) -> Result<(f64, &'a [u8]), ParseError> {
        let rest = &self.text[self.position..];
        let (number, len) = scan_number(rest).ok_or_else(|| self.mismatch("a number"))?;
        self.advance(len);
        Ok((number, &rest[..len]))
    }

    /// A string, with U+FFFD in place of anything that is not Unicode.
    #[inline]
    pub(super) fn string(&mut self) -> Result<String, ParseError> {
        let start = self.position;
        let bytes = self.string_bytes()?;
        let text = String::from_utf8_lossy(&bytes);
        if let Cow::Owned(_) = text {
            self.record(Slip::InvalidUnicode, start);
        }
        Ok(text.into_owned())
    }

    /// The unescaped bytes of a string, not checked to be UTF-8.
    #[inline(always)]
    pub(super) fn string_bytes(&mut self) -> Result<Cow<'a, [u8]>, ParseError> {
        let start = self.position;
        let (quoted, has_escapes) = self.quoted()?;
        if has_escapes {
            let unescaped = serde_json::Deserializer::from_slice(quoted).deserialize_bytes(Bytes);
            return unescaped
                .map(Cow::from)
                .map_err(|error| ParseError::new(error, start));
        }
        Ok(quoted[1..quoted.len() - 1].into())
    }

    /// Reads an array by calling `element` with each index in turn. Each call must read one value.
    /// Returns the array's length.
    #[inline(always)]
    pub(crate) fn array(
        &mut self,
        mut element: impl FnMut(&mut Self, usize) -> Result<(), ParseError>,
    ) -> Result<usize, ParseError> {
        let (mut has_more, mut len) = (self.enter(*b"[]", "an array")?, 0);
        while has_more {
            element(self, len).map_err(|error| error.within(PathStep::Element(len)))?;
            (has_more, len) = (self.has_next_entry(b']')?, len + 1);
        }
        self.depth -= 1;
        Ok(len)
    }

    /// For each entry of an object, calls `key` to read its key and `value` to read its value.
    #[inline(always)]
    pub(super) fn object<K>(
        &mut self,
        key: impl Fn(&mut Self) -> Result<K, ParseError>,
        mut value: impl FnMut(&mut Self, K) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        let mut has_more = self.enter(*b"{}", "an object")?;
        while has_more {
            let found = key(self)?;
            self.colon()?;
            value(self, found)?;
            has_more = self.has_next_entry(b'}')?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Reads a value with `read`, or skips it if that refuses it.
    pub(super) fn read_or_skip<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, ParseError>,
    ) -> Result<Option<T>, ParseError> {
        let start = (self.position, self.depth);
        match read(self) {
            Err(error) if !error.is_over_budget() => {
                (self.position, self.depth) = start;
                self.skip().map(|()| None)
            }
            read => read.map(Some),
        }
    }

    /// Skips a value, checking only its syntax. It may nest to any depth, and its strings and
    /// numbers need not be representable.
    pub(super) fn skip(&mut self) -> Result<(), ParseError> {
        // The closing bracket of each open array and object, in place of recursion.
        let mut closers = Vec::new();
        loop {
            let closer = match self.kind() {
                Kind::Array => Some(b']'),
                Kind::Object => Some(b'}'),
                _ => self.skip_scalar().map(|()| None)?,
            };
            let opened = closer.filter(|&closer| {
                self.advance(1);
                !self.eat(closer)
            });
            closers.extend(opened);
            let mut is_at_entry = opened.is_some();
            while !is_at_entry {
                let Some(&closer) = closers.last() else {
                    return Ok(());
                };
                is_at_entry = self.has_next_entry(closer)?;
                closers.pop_if(|_| !is_at_entry);
            }
            if closers.last() == Some(&b'}') {
                self.quoted()?;
                self.colon()?;
            }
        }
    }

    #[cold]
    pub(super) fn error(&self, cause: impl Display) -> ParseError {
        match self.byte() {
            Some(_) => ParseError::new(cause, self.position),
            None => ParseError::new("the text ends too early", self.position),
        }
    }

    fn skip_scalar(&mut self) -> Result<(), ParseError> {
        if self.kind() == Kind::String {
            return self.quoted().map(drop);
        }
        if let Some((_, len)) = scan_number(&self.text[self.position..]) {
            self.advance(len);
        } else if !["null", "true", "false"].iter().any(|w| self.eat_word(w)) {
            return Err(self.error("expected a JSON value"));
        }
        Ok(())
    }

    /// Reads a string as it is written, quotes included. Also returns whether it has escapes.
    #[inline(always)]
    fn quoted(&mut self) -> Result<(&'a [u8], bool), ParseError> {
        if self.byte() != Some(b'"') {
            return Err(self.mismatch("a string"));
        }
        let (rest, mut len, mut has_escapes) = (&self.text[self.position..], 1, false);
        loop {
            match rest.get(len) {
                Some(b'"') => break,
                Some(b'\\') if is_escape(&rest[len + 1..]) => (len, has_escapes) = (len + 2, true),
                Some(&byte @ b' '..) if byte != b'\\' => len += 1,
                _ => {
                    self.position += len;
                    return Err(self.error("a control character or a bad escape in a string"));
                }
            }
        }
        self.advance(len + 1);
        Ok((&rest[..=len], has_escapes))
    }

    #[cold]
    fn record(&mut self, slip: Slip, position: usize) {
        if self.slips.iter().all(|&(known, _)| known != slip) {
            self.slips.push((slip, position));
        }
    }

    /// Opens an array or an object, and returns whether it has entries. If not, it is closed too.
    #[inline(always)]
    fn enter(&mut self, [opener, closer]: [u8; 2], name: &str) -> Result<bool, ParseError> {
        self.depth += 1;
        if !self.eat(opener) {
            return self.empty_of_other_kind(name).map(|()| false);
        }
        if self.depth > MAX_DEPTH {
            return Err(self.error("recursion limit exceeded"));
        }
        Ok(!self.eat(closer))
    }

    /// Reads `[]` for `{}`, or the reverse. Languages such as Lua and PHP have one type for both.
    #[cold]
    fn empty_of_other_kind(&mut self, expected: &str) -> Result<(), ParseError> {
        let start = self.position;
        for [opener, closer] in [*b"[]", *b"{}"] {
            if self.eat(opener) && self.eat(closer) {
                self.record(Slip::WrongBrackets, start);
                return Ok(());
            }
            self.position = start;
        }
        Err(self.mismatch(expected))
    }

    /// Consumes the comma or the closing bracket after an entry, and returns whether it was a
    /// comma.
    #[inline(always)]
    fn has_next_entry(&mut self, closer: u8) -> Result<bool, ParseError> {
        match self.eat(b',') {
            false if !self.eat(closer) => Err(self.missing_separator(closer)),
            has_more => Ok(has_more),
        }
    }

    #[cold]
    fn missing_separator(&self, closer: u8) -> ParseError {
        self.error(format_args!("expected `,` or `{}`", char::from(closer)))
    }

    #[inline(always)]
    fn colon(&mut self) -> Result<(), ParseError> {
        match self.eat(b':') {
            true => Ok(()),
            false => Err(self.error("expected `:`")),
        }
    }

    /// The error for a value of the wrong kind, which says what was found instead.
    #[cold]
    fn mismatch(&mut self, expected: &str) -> ParseError {
        let start = self.position;
        let found = match self.kind() {
            Kind::Array => Ok("an array".into()),
            Kind::Object => Ok("an object".into()),
            Kind::String => self.string().map(|text| format!("string {text:?}")),
            _ => self.skip_scalar().map(|()| {
                let written = self.text[start..self.position].trim_ascii_end();
                String::from_utf8_lossy(written).into()
            }),
        };
        match found {
            Ok(found) => ParseError::new(format_args!("found {found}, expected {expected}"), start),
            Err(error) => error,
        }
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.byte() == Some(byte);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.text[self.position..].starts_with(word.as_bytes());
        if is_next {
            self.advance(word.len());
        }
        is_next
    }

    /// Moves past `len` bytes and any white space after them.
    #[inline(always)]
    fn advance(&mut self, len: usize) {
        self.position += len;
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.byte() {
            self.position += 1;
        }
    }
}

/// Takes a JSON string as bytes. Asked for text, serde_json would refuse a lone surrogate or a byte
/// that is not UTF-8.
struct Bytes;

impl serde::de::Visitor<'_> for Bytes {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}

/// Whether `text`, which follows a backslash, starts with a valid escape.
fn is_escape(text: &[u8]) -> bool {
    match text {
        [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => true,
        [b'u', a, b, c, d, ..] => [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}

/// The powers of ten that a number of up to 15 digits can need. An f64 holds each exactly.
const POWERS_OF_TEN: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// Parses the number at the start of `text`, correctly rounded, and returns it with its length in
/// bytes. `None` if `text` does not start with a JSON number.
///
/// Numbers are most of a large file, so those with at most 15 digits and no exponent take a fast
/// path of one division. The rest go to the standard library.
#[inline(always)]
pub(super) fn scan_number(text: &[u8]) -> Option<(f64, usize)> {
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
    } else if point - start + decimals < POWERS_OF_TEN.len() {
        // Both operands are exact, so the division rounds only once.
        let magnitude = digits.cast_signed() as f64 / POWERS_OF_TEN[decimals];
        return Some((
            f64::from_bits(magnitude.to_bits() | (start as u64) << 63),
            end,
        ));
    }
    Some((parse_slow(&text[..end])?, end))
}

/// Appends the decimal digits from `start` on to `value`, and returns where they end. `None` if
/// there are no digits.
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
fn parse_slow(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}
