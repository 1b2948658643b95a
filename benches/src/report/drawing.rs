//! The colours and shapes that the charts share. Lengths are in pixels.

use std::time::Duration;

use svg::node::element::{Rectangle, Text};
use svg::{Document, Node};

/// The colour of pleach's bars.
pub const PLEACH: &str = "#0b62c4";
/// The colour of a hand-written peer's bars.
pub const PEER: &str = "#b4bcc6";
/// The colour of the main text.
pub const INK: &str = "#1f2328";
/// The colour of other text.
pub const FAINT_INK: &str = "#59636e";
/// The colour of lines.
pub const RULE: &str = "#d8dee4";
/// The width of a chart.
pub const WIDTH: f64 = 880.0;
/// The space within its edges.
pub const MARGIN: f64 = 20.0;

/// An empty chart.
pub fn card(height: f64) -> Document {
    let mut svg = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, height))
        .set("width", WIDTH)
        .set("height", height)
        .set("font-family", "Helvetica, Arial, 'DejaVu Sans', sans-serif")
        .set("font-size", 12);
    // A ground of its own keeps it legible on a page of any colour.
    let card = block([0.5, 0.5], [WIDTH - 1.0, height - 1.0], "#ffffff");
    svg.append(card.set("rx", 8).set("stroke", RULE));
    svg
}

/// Milliseconds to two significant digits or the whole number, which is all that the noise allows.
pub fn label(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1e3;
    let decimals = (1.0 - millis.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{millis:.decimals$} ms")
}

/// A filled rectangle, by its top left corner and its size.
pub fn block([x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str) -> Rectangle {
    Rectangle::new()
        .set("x", tenths(x))
        .set("y", y)
        .set("width", tenths(width))
        .set("height", height)
        .set("fill", colour)
}

/// Text, by the left end of its baseline.
pub fn text([x, y]: [f64; 2], words: &str, colour: &str) -> Text {
    Text::new(words)
        .set("x", tenths(x))
        .set("y", y)
        .set("fill", colour)
}

/// The same in bold.
pub fn heading(at: [f64; 2], words: &str) -> Text {
    text(at, words, INK)
        .set("font-size", 13)
        .set("font-weight", "bold")
}

fn tenths(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}
