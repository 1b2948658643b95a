//! `--png`.

use std::fs::File;
use std::io::BufReader;

use crate::tool::{SHIP, Tool};

const VISIBLE: [u8; 3] = [0, 90, 200];
const CULLED: [u8; 3] = [140, 144, 150];
const FRUSTUM: [u8; 3] = [230, 90, 0];

/// The square map, without the legend below it.
struct Map {
    side: usize,
    rgb: Vec<u8>,
}

impl Map {
    fn draw(args: &str) -> Self {
        let tool = Tool::with_model(SHIP);
        tool.stdout(&format!("model.gltf --png out.png {args}"));
        let file = BufReader::new(File::open(tool.path("out.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let side = reader.next_frame(&mut rgb).unwrap().width as usize;
        rgb.truncate(3 * side * side);
        Self { side, rgb }
    }

    /// The width and height of the area that has `colour`.
    fn extent(&self, colour: [u8; 3]) -> Option<[usize; 2]> {
        let pixels = self.rgb.chunks(3).enumerate();
        let found: Vec<_> = pixels
            .filter(|(_, pixel)| *pixel == colour)
            .map(|(at, _)| at)
            .collect();
        let columns = found.iter().map(|at| at % self.side);
        let width = columns.clone().max()? - columns.min()?;
        Some([
            width,
            found.last()? / self.side - found.first()? / self.side,
        ])
    }
}

#[test]
fn a_model_is_drawn_from_above_all_visible() {
    let map = Map::draw("");
    // The ship and its gun span 4 in X, 6 in Y and 10 in Z.
    let [width, height] = map.extent(VISIBLE).unwrap();
    assert!(
        width > 100 && (width * 10).abs_diff(height * 4) <= 14,
        "{width} by {height}"
    );
    assert!(map.extent(FRUSTUM).unwrap()[0] > width);
    assert_eq!(map.extent(CULLED), None);
}

#[test]
fn copies_are_drawn_visible_near_the_frustum_and_culled_beyond() {
    let map = Map::draw("--copies 400");
    let [visible, culled] = [VISIBLE, CULLED].map(|colour| map.extent(colour).unwrap()[0]);
    assert!(
        culled > map.side * 3 / 4 && visible < culled * 3 / 4,
        "{visible}, {culled}"
    );
}
