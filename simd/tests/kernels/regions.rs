use std::array;

use pleach_simd::{Bounds, BoxColumn, Plane, ROWS, RowMask, UnitRay, Verdict};

use crate::samples::{Samples, apply, assert_near, corners, distance, for_each_case};

fn direction(samples: &mut Samples) -> [f32; 3] {
    let vector = samples.numbers::<3>(1.0).map(f64::from);
    let length = vector.iter().map(|n| n * n).sum::<f64>().sqrt();
    if length == 0.0 {
        [0.0, -1.0, 0.0]
    } else {
        vector.map(|n| (n / length) as f32)
    }
}

fn planes(samples: &mut Samples) -> Vec<Plane> {
    let count = samples.below(11);
    let plane = |_| {
        let ([x, y, z], [offset]) = (direction(samples), samples.numbers(5.0));
        [x, y, z, offset + 4.0]
    };
    (0..count).map(plane).collect()
}

#[test]
fn a_box_is_dropped_when_all_its_corners_are_outside_one_plane() {
    for_each_case(|kernels, samples| {
        let (planes, rows) = (planes(samples), samples.rows());
        let boxes = samples.boxes(rows);
        let verdict = kernels.classify_frustum(&planes, &boxes.0, rows);
        assert_eq!(
            verdict.touching,
            kernels.touch_frustum(&planes, &boxes.0, rows)
        );
        assert!(((verdict.inside - verdict.touching) | (verdict.touching - rows)).is_empty());
        for row in rows {
            let over_planes = |pick: fn(f64, f64) -> f64| {
                let of = |&plane| {
                    corners(&boxes.get(row))
                        .map(|c| apply(plane, c))
                        .into_iter()
                        .reduce(pick)
                };
                planes.iter().filter_map(of).fold(f64::MAX, f64::min)
            };
            let (innermost, outermost) = (over_planes(f64::max), over_planes(f64::min));
            if !(-1e-4..0.0).contains(&innermost) {
                assert_eq!(verdict.touching.contains(row), innermost >= 0.0);
            }
            if outermost.abs() > 1e-4 {
                assert_eq!(verdict.inside.contains(row), outermost > 0.0);
            }
        }
    });
}

#[test]
fn a_box_gets_the_same_verdict_alone_and_in_any_column() {
    // Columns of which the first two planes leave a few boxes, and most.
    let (mut narrow, mut wide) = (0, 0);
    for_each_case(|kernels, samples| {
        let (mut planes, rows) = (planes(samples), samples.rows());
        let mut boxes = samples.boxes(rows);
        // A segment may have no box, and is tested all the same.
        boxes.set(samples.below(ROWS), Bounds::EMPTY);
        if let [left, right, _, ..] = &mut planes[..]
            && rows.len() > ROWS / 2
        {
            // One corner lies just about on the left plane, where only equal rounding gives equal verdicts.
            let [x, y, z, _] = *left;
            let bounds = boxes.get(rows.first().unwrap());
            let reach = corners(&bounds).map(|corner| apply([x, y, z, 0.0], corner));
            left[3] = -reach
                .into_iter()
                .fold(f64::MAX, f64::min)
                .clamp(-20.0, 20.0) as f32;
            right[3] += [0.0, 20.0][samples.below(2)];
            match kernels.touch_frustum(&planes[..2], &boxes.0, rows).len() {
                1..=16 => narrow += 1,
                32.. => wide += 1,
                _ => {}
            }
        }
        let mut expected = Verdict::default();
        for row in rows {
            let alone = kernels.classify_frustum(&planes, &boxes.0, RowMask::only(row));
            expected.touching |= alone.touching;
            expected.inside |= alone.inside;
        }
        assert_eq!(kernels.classify_frustum(&planes, &boxes.0, rows), expected);
        let apart = boxes.0.map(Box::new);
        let blocks = array::from_fn(|block| &*apart[block]);
        assert_eq!(
            kernels.classify_frustum_blocks(&planes, &blocks, rows),
            expected
        );
    });
    assert!(narrow >= 5 && wide >= 5, "{narrow} and {wide}");
}

#[test]
fn rounding_drops_no_point_that_is_just_inside_a_distant_plane() {
    for_each_case(|kernels, samples| {
        let ([x, y, z], point) = (direction(samples), samples.numbers::<3>(1e6));
        let exact = -apply([x, y, z, 0.0], point);
        let rounded = exact as f32;
        let offset = if f64::from(rounded) < exact {
            rounded.next_up()
        } else {
            rounded
        };
        let mut boxes = BoxColumn::EMPTY;
        boxes.set(
            0,
            Bounds {
                min: point,
                max: point,
            },
        );
        let kept = |offset| kernels.touch_frustum(&[[x, y, z, offset]], &boxes.0, RowMask::only(0));
        assert_eq!(
            [kept(offset), kept(offset - 3.0)],
            [RowMask::only(0), RowMask::NONE]
        );
    });
}

#[test]
fn the_verdict_on_a_union_holds_for_its_members() {
    for_each_case(|kernels, samples| {
        let planes = planes(samples);
        let boxes = samples.boxes(RowMask::ALL);
        let members = kernels.touch_frustum(&planes, &boxes.0, RowMask::ALL);
        let pair = |row: usize| RowMask::only(row) | RowMask::only((row + 1) % ROWS);
        let mut unions = BoxColumn::EMPTY;
        for row in 0..ROWS {
            unions.set(row, kernels.union(&boxes.0, pair(row)));
        }
        let verdict = kernels.classify_frustum(&planes, &unions.0, RowMask::ALL);
        assert!(
            verdict
                .inside
                .into_iter()
                .all(|row| (pair(row) - members).is_empty())
        );
        assert!(
            (!verdict.touching)
                .into_iter()
                .all(|row| (pair(row) & members).is_empty())
        );
    });
}

#[test]
fn boxes_that_share_only_a_face_touch() {
    for_each_case(|kernels, samples| {
        let (rows, region) = (samples.rows(), samples.bounds(15.0));
        let mut boxes = samples.boxes(rows);
        boxes.set(
            5,
            Bounds {
                min: region.max,
                max: region.max.map(|n| n + 1.0),
            },
        );
        boxes.set(6, region);
        let verdict = kernels.classify_box(&region, &boxes.0, rows);
        let those = |test: &dyn Fn(&Bounds, usize) -> bool| -> RowMask {
            let passes = |&row: &usize| (0..3).all(|axis| test(&boxes.get(row), axis));
            rows.into_iter().filter(passes).collect()
        };
        assert_eq!(
            verdict.touching,
            those(&|b, i| b.min[i] <= region.max[i] && region.min[i] <= b.max[i])
        );
        assert_eq!(
            verdict.inside,
            those(&|b, i| region.min[i] <= b.min[i] && b.max[i] <= region.max[i])
        );
        assert_eq!(verdict.touching.contains(5), rows.contains(5));
    });
}

fn endless_ray(samples: &mut Samples, box_slack: f32) -> UnitRay {
    UnitRay {
        origin: samples.numbers(8.0),
        direction: direction(samples),
        near: 0.0,
        far: f32::MAX,
        box_slack,
        box_margin: 0.0,
    }
}

/// Where a ray enters and leaves a box. It misses if it leaves first.
fn passage(ray: &UnitRay, bounds: &Bounds) -> [f64; 2] {
    let (mut enter, mut leave) = (f64::from(ray.near), f64::from(ray.far));
    for axis in 0..3 {
        let [low, high] =
            [bounds.min, bounds.max].map(|c| f64::from(c[axis]) - f64::from(ray.origin[axis]));
        let speed = f64::from(ray.direction[axis]);
        if speed != 0.0 {
            enter = (low / speed).min(high / speed).max(enter);
            leave = (low / speed).max(high / speed).min(leave);
        } else if low > 0.0 || high < 0.0 {
            leave = -1.0;
        }
    }
    [enter, leave]
}

#[test]
fn a_ray_hits_the_closed_boxes_in_its_way() {
    let mut hit_count = 0;
    for_each_case(|kernels, samples| {
        let ray = endless_ray(samples, 0.0);
        let (rows, mut distances) = (samples.rows(), [f32::NAN; ROWS]);
        let mut boxes = samples.boxes(rows);
        // The ray starts on a corner of this one, and on an axis-aligned course runs along a face.
        boxes.set(
            9,
            Bounds {
                min: ray.origin,
                max: array::from_fn(|i| ray.origin[i] + 1.0),
            },
        );
        let hits = kernels.hit_by_ray(&ray, &boxes.0, rows, &mut distances);
        assert!((hits - rows).is_empty());
        for row in rows {
            let [enter, leave] = passage(&ray, &boxes.get(row));
            if enter <= leave {
                assert!(hits.contains(row) && distances[row].is_sign_positive());
                assert_near(distances[row], enter, 1e-6 * enter);
                hit_count += 1;
            } else if enter > leave * (1.0 + 1e-5) {
                assert!(!hits.contains(row));
            }
        }
    });
    assert!(hit_count > 100);
}

#[test]
fn slack_grows_each_box_by_a_share_of_its_largest_coordinate() {
    let mut gained = 0;
    for_each_case(|kernels, samples| {
        let ray = endless_ray(samples, 0.125);
        let (boxes, mut distances) = (samples.boxes(RowMask::ALL), [f32::NAN; ROWS]);
        let hits = kernels.hit_by_ray(&ray, &boxes.0, RowMask::ALL, &mut distances);
        for row in 0..ROWS {
            let bounds @ Bounds { min, max } = boxes.get(row);
            let largest = min
                .iter()
                .chain(&max)
                .fold(0.0, |most, n| n.abs().max(most));
            let grown = Bounds {
                min: min.map(|n| n - largest * ray.box_slack),
                max: max.map(|n| n + largest * ray.box_slack),
            };
            let [enter, leave] = passage(&ray, &grown);
            if (enter - leave).abs() > 1e-4 {
                assert_eq!(hits.contains(row), enter < leave);
            }
            let [enter, leave] = passage(&ray, &bounds);
            gained += usize::from(hits.contains(row) && enter > leave);
        }
    });
    assert!(gained > 100);
}

#[test]
fn a_ray_counts_only_between_its_ends_and_at_them() {
    let mut cut_count = 0;
    for_each_case(|kernels, samples| {
        let [near, length] = samples.numbers(8.0).map(f32::abs);
        let (origin, far) = (samples.numbers(3.0), near + length);
        let ray = UnitRay {
            origin,
            direction: direction(samples),
            near,
            far,
            box_slack: 0.0,
            box_margin: 0.0,
        };
        let (mut boxes, mut distances) = (samples.boxes(RowMask::ALL), [f32::NAN; ROWS]);
        boxes.set(
            0,
            Bounds {
                min: [-50.0; 3],
                max: [50.0; 3],
            },
        );
        let hits = kernels.hit_by_ray(&ray, &boxes.0, RowMask::ALL, &mut distances);
        assert!(hits.contains(0) && distances[0] == near);
        for (row, along) in distances.into_iter().enumerate() {
            let [enter, leave] = passage(&ray, &boxes.get(row));
            if (enter - leave).abs() > 1e-4 {
                assert_eq!(hits.contains(row), enter < leave);
            }
            if hits.contains(row) {
                assert_near(along, enter, 1e-6 * enter);
            } else {
                let [enter, leave] = passage(
                    &UnitRay {
                        near: 0.0,
                        far: f32::MAX,
                        ..ray
                    },
                    &boxes.get(row),
                );
                cut_count += usize::from(enter < leave);
            }
        }

        let ray = UnitRay {
            origin: [0.0; 3],
            direction: [1.0, 0.0, 0.0],
            near,
            far,
            box_slack: 0.0,
            box_margin: 0.0,
        };
        for (row, x) in [near, far, near - 0.001, far.next_up()]
            .into_iter()
            .enumerate()
        {
            boxes.set(
                row,
                Bounds {
                    min: [x, 0.0, 0.0],
                    max: [x, 0.0, 0.0],
                },
            );
        }
        assert_eq!(
            kernels.hit_by_ray(&ray, &boxes.0, RowMask::before(4), &mut distances),
            RowMask::before(2)
        );
    });
    assert!(cut_count > 100);
}

#[test]
fn a_sphere_of_any_size_touches_by_the_nearest_point_and_holds_by_the_farthest_corner() {
    let mut counts = [0; 3];
    for_each_case(|kernels, samples| {
        let (rows, size) = (samples.rows(), [1.0, 1e-30, 1e30][samples.below(3)]);
        let (center, [radius]) = (
            samples.numbers(5.0).map(|n| n * size),
            samples.numbers(16.0).map(|n| n.abs() * size),
        );
        let mut boxes = samples.boxes(rows);
        for row in rows {
            let Bounds { min, max } = boxes.get(row);
            let [min, max] = [min, max].map(|corner| corner.map(|n| n * size));
            boxes.set(row, Bounds { min, max });
        }
        let verdict = kernels.classify_sphere(center, radius, &boxes.0, rows);
        assert!(((verdict.inside - verdict.touching) | (verdict.touching - rows)).is_empty());
        for row in rows {
            let bounds = boxes.get(row);
            let nearest = distance(
                center,
                array::from_fn(|i| center[i].clamp(bounds.min[i], bounds.max[i])),
            );
            let farthest = corners(&bounds)
                .map(|corner| distance(center, corner))
                .into_iter()
                .fold(0.0, f64::max);
            for (reach, rows) in [(nearest, verdict.touching), (farthest, verdict.inside)] {
                let is_within = reach <= f64::from(radius);
                assert!(
                    rows.contains(row) == is_within
                        || !is_within && reach < f64::from(radius) * 1.000_001
                );
            }
            counts[usize::from(verdict.touching.contains(row))
                + usize::from(verdict.inside.contains(row))] += 1;
        }
    });
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}
