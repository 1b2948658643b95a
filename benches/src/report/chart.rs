//! The README's chart: a pair of bars for the game's frame, and for each of its stages.

use std::time::Duration;

use svg::Node;

use super::Ratio;
use super::drawing::{
    FAINT_INK, INK, MARGIN, PEER, PLEACH, RULE, WIDTH, block, card, heading, label, text,
};

// In pixels.
const FIRST_ROW: f64 = 46.0;
const ROW_HEIGHT: f64 = 52.0;
const BARS_LEFT: f64 = 270.0;
const LONGEST_BAR: f64 = 470.0;
const BAR_PITCH: f64 = 17.0;

/// The median times of a part of the frame.
pub(super) struct Bars {
    pub(super) title: &'static str,
    pub(super) detail: &'static str,
    pub(super) pleach: Duration,
    pub(super) plain: Duration,
}

/// Draws an SVG in which all rows have one scale.
pub(super) fn chart(rows: &[Bars], caption: &str) -> String {
    let foot = FIRST_ROW + ROW_HEIGHT * rows.len() as f64;
    let mut svg = card(foot + 2.0 * MARGIN);
    let series = [
        ("pleach", PLEACH),
        ("plain: arrays written for this one scene", PEER),
    ];
    for ((name, colour), x) in series.into_iter().zip([BARS_LEFT, BARS_LEFT + 90.0]) {
        svg.append(block([x, MARGIN], [12.0; 2], colour));
        svg.append(text([x + 18.0, MARGIN + 10.5], name, INK).set("font-size", 13));
    }
    let longest = rows.iter().map(|row| row.pleach.max(row.plain)).max();
    for (index, row) in rows.iter().enumerate() {
        let top = FIRST_ROW + ROW_HEIGHT * index as f64;
        svg.append(block([MARGIN, top], [WIDTH - 2.0 * MARGIN, 1.0], RULE));
        svg.append(heading([MARGIN, top + 22.0], row.title));
        svg.append(text([MARGIN, top + 38.0], row.detail, FAINT_INK));
        for (time, colour, y) in [
            (row.pleach, PLEACH, top + 10.0),
            (row.plain, PEER, top + 10.0 + BAR_PITCH),
        ] {
            let length = LONGEST_BAR * Ratio::of(time, longest.unwrap_or(time)).0;
            let mut words = label(time);
            if colour == PLEACH {
                words += &format!(", {:.1}× plain", Ratio::of(time, row.plain).0);
            }
            svg.append(block(
                [BARS_LEFT, y],
                [length.max(1.0), BAR_PITCH - 3.0],
                colour,
            ));
            svg.append(text([BARS_LEFT + length + 5.0, y + 11.0], &words, INK));
        }
    }
    svg.append(text([MARGIN, foot + MARGIN], caption, FAINT_INK));
    format!("{svg}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_have_one_scale_and_give_the_ratio() {
        let row = |[pleach, plain]: [u64; 2]| Bars {
            title: "",
            detail: "",
            pleach: Duration::from_millis(pleach),
            plain: Duration::from_millis(plain),
        };
        let svg = chart(&[[40, 20], [4, 5]].map(row), "");
        for part in [
            "40 ms, 2.0× plain",
            "4.0 ms, 0.8× plain",
            r#"width="470""#,
            r#"width="47""#,
        ] {
            assert!(svg.contains(part), "no {part} in\n{svg}");
        }
    }
}
