//! The chart of single workloads: a row for each main workload, a column for each scene, and three bars in each.

use std::time::Duration;

use pleach_benches::Workload;
use pleach_benches::report::drawing::{
    FAINT_INK, INK, MARGIN, PEER, PLEACH, RULE, WIDTH, block, card, heading, label, text,
};
use svg::{Document, Node};

use crate::Results;
use crate::results::{SceneResults, is_bevys_worst_case};

const ROWS: [(Workload, [&str; 2]); 6] = [
    (Workload::AllUpdate, ["All moved", "the update"]),
    (Workload::Percent, ["1% moved", "writes and update"]),
    (Workload::Cull, ["Cull", "a tenth in view"]),
    (Workload::Reparent, ["1,000 reparents", "and the update"]),
    (Workload::Respawn, ["1,000 respawns", "and the update"]),
    (Workload::Build, ["Build", "spawns and update"]),
];

/// Names and colours, which differ in lightness as well as in hue.
const SERIES: [(&str, &str); 3] = [
    ("pleach", PLEACH),
    ("hand-written baseline, one thread", PEER),
    ("Bevy 0.20, best settings", "#e8963a"),
];

// In pixels.
const FIRST_COLUMN: f64 = 150.0;
const FIRST_ROW: f64 = 78.0;
const ROW_HEIGHT: f64 = 64.0;
const BAR_PITCH: f64 = 16.0;
const LABEL_WIDTH: f64 = 62.0;
const LINE_HEIGHT: f64 = 17.0;

/// Whether the chart has a row for `workload`.
pub fn is_charted(workload: Workload) -> bool {
    ROWS.iter().any(|row| row.0 == workload)
}

/// Draws an SVG, or nothing if no main workload was run. `subject` says what the scenes were.
pub fn chart(results: &Results, subject: &str) -> Option<String> {
    let scenes = &results.scenes;
    let was_run = |workload| scenes.iter().any(|scene| scene.times(workload).is_some());
    let rows: Vec<_> = ROWS.iter().filter(|row| was_run(row.0)).collect();
    if rows.is_empty() {
        return None;
    }
    let mut caption = vec![
        format!("Median times on {subject}. Shorter is better, and the fastest is in bold."),
        "Each row has its own linear scale. pleach and the baseline also keep world bounds; Bevy does not.".to_owned(),
    ];
    let left_out = |workload| {
        scenes
            .iter()
            .any(|scene| is_bevys_worst_case(workload, scene.shape))
    };
    if rows.iter().any(|row| left_out(row.0)) {
        caption.push("† Left out: taking children from one huge parent is Bevy's worst case, and far off the scale.".to_owned());
    }
    let foot = FIRST_ROW + ROW_HEIGHT * rows.len() as f64;
    let height = foot + LINE_HEIGHT * caption.len() as f64 + MARGIN;

    let mut svg = card(height);
    for ((name, colour), x) in SERIES.into_iter().zip([MARGIN, 110.0, 360.0]) {
        svg.append(block([x, MARGIN], [12.0; 2], colour));
        svg.append(text([x + 18.0, MARGIN + 10.5], name, INK).set("font-size", 13));
    }
    let column_width = (WIDTH - FIRST_COLUMN - MARGIN) / scenes.len() as f64;
    let columns = || {
        (0..)
            .map(|column| FIRST_COLUMN + column_width * f64::from(column))
            .zip(scenes)
    };
    for (x, scene) in columns() {
        svg.append(heading([x, FIRST_ROW - 10.0], &scene.shape.to_string()));
    }
    for (row, &&(workload, [title, detail])) in rows.iter().enumerate() {
        let y = FIRST_ROW + ROW_HEIGHT * row as f64;
        svg.append(block([MARGIN, y], [WIDTH - 2.0 * MARGIN, 1.0], RULE));
        svg.append(heading([MARGIN, y + 28.0], title));
        svg.append(text([MARGIN, y + 44.0], detail, FAINT_INK));
        let longest = scenes
            .iter()
            .flat_map(|scene| bars(scene, workload))
            .flatten()
            .max()?;
        let pixels_a_second = (column_width - LABEL_WIDTH) / longest.as_secs_f64();
        for (x, scene) in columns() {
            panel(
                &mut svg,
                [x, y + 10.0],
                bars(scene, workload),
                pixels_a_second,
            );
        }
    }
    for (line, words) in caption.iter().enumerate() {
        let y = foot + LINE_HEIGHT * (line + 1) as f64;
        svg.append(text([MARGIN, y], words, FAINT_INK));
    }
    Some(format!("{svg}\n"))
}

/// The times to draw, in the order of [`SERIES`].
fn bars(scene: &SceneResults, workload: Workload) -> [Option<Duration>; 3] {
    scene.times(workload).map_or([None; 3], |times| {
        let bevy = (!is_bevys_worst_case(workload, scene.shape)).then_some(times.bevy);
        [Some(times.pleach), Some(times.baseline), bevy]
    })
}

fn panel(
    svg: &mut Document,
    [x, top]: [f64; 2],
    times: [Option<Duration>; 3],
    pixels_a_second: f64,
) {
    let fastest = times.into_iter().flatten().min();
    for (index, (time, (_, colour))) in times.into_iter().zip(SERIES).enumerate() {
        let y = top + BAR_PITCH * index as f64;
        let Some(time) = time else {
            svg.append(text([x, y + 11.0], "†", FAINT_INK));
            continue;
        };
        let length = (time.as_secs_f64() * pixels_a_second).max(1.0);
        svg.append(block([x, y], [length, BAR_PITCH - 3.0], colour));
        let (at, words) = ([x + length + 4.0, y + 11.0], label(time));
        svg.append(if Some(time) == fastest {
            text(at, &words, INK).set("font-weight", "bold")
        } else {
            text(at, &words, FAINT_INK)
        });
    }
}

#[cfg(test)]
mod tests {
    use pleach_benches::Shape;

    use super::*;

    fn drawn(shape: Shape, workload: Workload) -> Option<String> {
        chart(
            &Results::invented(shape, &[(workload, [3, 2, 567])]),
            "a test",
        )
    }

    #[test]
    fn a_peer_that_wins_is_in_bold() {
        let svg = drawn(Shape::Rigs, Workload::Cull).unwrap();
        let is_bold = |label| {
            let element = svg.split("<text").find(|element| element.contains(label));
            element.unwrap().contains("font-weight")
        };
        assert_eq!(
            ["3.0 ms", "2.0 ms", "567 ms"].map(is_bold),
            [false, true, false]
        );
    }

    #[test]
    fn bevys_worst_case_is_left_out_with_a_note() {
        for (shape, left_out) in [(Shape::Flat, true), (Shape::Rigs, false)] {
            let svg = drawn(shape, Workload::Reparent).unwrap();
            assert_eq!(svg.contains("567 ms"), !left_out);
            assert_eq!(svg.contains("Left out"), left_out);
        }
    }

    #[test]
    fn there_is_no_chart_without_a_main_workload() {
        assert_eq!(drawn(Shape::Rigs, Workload::Idle), None);
    }
}
