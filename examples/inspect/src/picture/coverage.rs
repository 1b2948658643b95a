//! Counts the rectangles over each pixel of a square, at a fixed cost for each rectangle.
//!
//! A million boxes may each cover the whole picture, so filling them one by one will not do. A
//! rectangle marks only its four corners, and one pass of running sums gives the counts.

use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

pub(super) struct Coverage {
    side: u32,
    /// `side + 1` rows of `side + 1`, since a rectangle is marked just past its last pixel.
    marks: Vec<i32>,
}

impl Coverage {
    pub(super) fn new(side: u32) -> Self {
        Self {
            side,
            marks: vec![0; (side as usize + 1).pow(2)],
        }
    }

    fn square(&self) -> Rectangle {
        Rectangle::new(Point::zero(), Size::new_equal(self.side))
    }

    fn mark(&mut self, at: Point) -> &mut i32 {
        &mut self.marks[at.y as usize * (self.side as usize + 1) + at.x as usize]
    }

    pub(super) fn add(&mut self, rectangle: Rectangle, weight: i32) {
        let Rectangle { top_left, size } = rectangle.intersection(&self.square());
        *self.mark(top_left) += weight;
        *self.mark(top_left + size.x_axis()) -= weight;
        *self.mark(top_left + size.y_axis()) -= weight;
        *self.mark(top_left + size) += weight;
    }

    /// Each pixel, row by row, with the total weight over it.
    pub(super) fn counts(mut self) -> impl Iterator<Item = (Point, i32)> {
        let mut columns = vec![0; self.side as usize];
        let mut row = 0;
        self.square().points().map(move |pixel| {
            if pixel.x == 0 {
                row = 0;
            }
            row += *self.mark(pixel);
            columns[pixel.x as usize] += row;
            (pixel, columns[pixel.x as usize])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_equal_a_test_of_every_rectangle() {
        let corners = [
            [0, 0, 7, 7],
            [2, 3, 4, 6],
            [4, 4, 4, 4],
            [-3, 5, 2, 20],
            [9, 9, 12, 12],
        ];
        let rectangles = corners.map(|[x, y, to_x, to_y]| {
            Rectangle::with_corners(Point::new(x, y), Point::new(to_x, to_y))
        });
        let mut coverage = Coverage::new(8);
        for rectangle in rectangles {
            coverage.add(rectangle, 1);
        }
        let counts: Vec<_> = coverage.counts().collect();
        assert_eq!(counts.len(), 64);
        for (pixel, count) in counts {
            let over = rectangles
                .iter()
                .filter(|rectangle| rectangle.contains(pixel));
            assert_eq!(count as usize, over.count(), "{pixel}");
        }
    }
}
