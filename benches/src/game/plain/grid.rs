//! A uniform grid of boxes on the ground, and the walk of a ray through it.

use glam::{IVec2, Vec2, Vec3A, Vec3Swizzles};

use crate::boxes::Bounds;

/// A ray that is ready for slab tests.
pub(super) struct Segment {
    pub(super) origin: Vec3A,
    pub(super) direction: Vec3A,
    /// One over each component of the direction.
    rate: Vec3A,
    /// Where it ends. Each hit shortens it.
    pub(super) length: f32,
}

impl Segment {
    #[inline]
    pub(super) fn new(origin: Vec3A, direction: Vec3A, length: f32) -> Self {
        Self {
            origin,
            direction,
            rate: direction.recip(),
            length,
        }
    }

    /// How far along it enters a box, which is zero from inside.
    #[inline]
    pub(super) fn entry(&self, bounds: &Bounds) -> Option<f32> {
        let [a, b] = [bounds.min, bounds.max].map(|corner| (corner - self.origin) * self.rate);
        let enter = a.min(b).max_element().max(0.0);
        (enter <= a.max(b).min_element().min(self.length)).then_some(enter)
    }
}

/// Lists each box in every cell that it touches.
pub(super) struct Grid {
    cell_size: f32,
    /// The union of the boxes.
    pub(super) bounds: Bounds,
    /// How many cells there are along x and z.
    cells: IVec2,
    /// By cell, where its entries start. One more at the end closes the last.
    starts: Vec<u32>,
    /// Indexes of boxes, cell after cell.
    entries: Vec<u32>,
}

impl Grid {
    pub(super) fn new(cell_size: f32) -> Self {
        Self {
            cell_size,
            bounds: Bounds::EMPTY,
            cells: IVec2::ONE,
            starts: Vec::new(),
            entries: Vec::new(),
        }
    }

    /// Replaces what it holds with at least one box, by a counting sort.
    pub(super) fn fill(&mut self, boxes: impl Iterator<Item = Bounds> + Clone) {
        self.bounds = boxes.clone().fold(Bounds::EMPTY, Bounds::union);
        self.cells = ((self.bounds.max - self.bounds.min).xz() / self.cell_size).as_ivec2() + 1;

        let mut starts = std::mem::take(&mut self.starts);
        starts.clear();
        starts.resize(self.cells.element_product() as usize + 1, 0);
        for bounds in boxes.clone() {
            self.each_cell(&bounds, |cell| starts[cell] += 1);
        }
        // These are the cells' ends at first. Filling each cell backwards leaves its start.
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut entries = std::mem::take(&mut self.entries);
        entries.resize(total as usize, 0);
        for (index, bounds) in (0..).zip(boxes) {
            self.each_cell(&bounds, |cell| {
                starts[cell] -= 1;
                entries[starts[cell] as usize] = index;
            });
        }
        (self.starts, self.entries) = (starts, entries);
    }

    /// Visits the boxes of the cells along a ray, from near to far, until it ends. A box in several
    /// cells may be visited several times.
    #[inline]
    pub(super) fn walk(&self, ray: &mut Segment, mut visit: impl FnMut(usize, &mut Segment)) {
        let Some(entry) = ray.entry(&self.bounds) else {
            return;
        };
        let mut cell = self.cell_at(ray.origin + ray.direction * entry);
        let step = ray.direction.xz().signum().as_ivec2();
        let border = (cell + step.max(IVec2::ZERO)).as_vec2() * self.cell_size;
        // For each axis, the distance at which the ray next crosses into another cell.
        let mut crossing = (self.bounds.min.xz() + border - ray.origin.xz()) * ray.rate.xz();
        let stride: Vec2 = ray.rate.xz().abs() * self.cell_size;
        loop {
            let index = self.index(cell);
            let entries = self.starts[index] as usize..self.starts[index + 1] as usize;
            for &entry in &self.entries[entries] {
                visit(entry as usize, ray);
            }
            let axis = usize::from(crossing.y < crossing.x);
            cell[axis] += step[axis];
            if crossing[axis] > ray.length || !(0..self.cells[axis]).contains(&cell[axis]) {
                return;
            }
            crossing[axis] += stride[axis];
        }
    }

    #[inline]
    fn each_cell(&self, bounds: &Bounds, mut visit: impl FnMut(usize)) {
        let (first, end) = (self.cell_at(bounds.min), self.cell_at(bounds.max) + 1);
        for z in first.y..end.y {
            for x in first.x..end.x {
                visit(self.index(IVec2::new(x, z)));
            }
        }
    }

    #[inline]
    fn cell_at(&self, point: Vec3A) -> IVec2 {
        let cell = (point - self.bounds.min) * self.cell_size.recip();
        cell.xz().as_ivec2().clamp(IVec2::ZERO, self.cells - 1)
    }

    #[inline]
    fn index(&self, cell: IVec2) -> usize {
        (cell.y * self.cells.x + cell.x) as usize
    }
}
