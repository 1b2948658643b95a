//! Finds where values lie in a text without reading them, so that each can be read when it is needed.

use std::ops::Range;

use super::error::ParseError;
use super::parser::Parser;
use super::typed::FromJson;
use crate::gltf::memory::cost;

/// The bytes of the text that one value takes.
pub(crate) struct Span(pub(crate) Range<usize>);

impl FromJson for Span {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let start = parser.position();
        parser.skip().map(|()| Self(start..parser.position()))
    }
}

/// The keys of an object, in the order of the text, each with the span of its value.
pub(crate) struct Members(pub(crate) Vec<(String, Span)>);

impl FromJson for Members {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let mut members = Vec::new();
        parser.object(String::from_json, |parser, key| {
            parser.take_memory(cost::ENTRY)?;
            Span::from_json(parser).map(|span| members.push((key, span)))
        })?;
        Ok(Self(members))
    }
}
