//! Culls among objects that lie in no order, so that a page holds parts of distant ones.

use std::ops::RangeInclusive;

use pleach::{Indexing, NodeId, Scene, View};
use pleach_tests::Camera;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::stage::*;

struct Crowd {
    scene: Scene,
    sizes: RangeInclusive<usize>,
    random: Pcg64Mcg,
}

impl Crowd {
    fn new(sizes: RangeInclusive<usize>) -> Self {
        let mut crowd = Self {
            scene: Scene::new(),
            random: Pcg64Mcg::seed_from_u64(*sizes.start() as u64),
            sizes,
        };
        crowd.scene.set_indexing(Indexing::Never);
        while crowd.scene.len() < 9000 {
            crowd.spawn();
        }
        crowd
    }

    fn offset(&mut self, reach: f32) -> [f32; 3] {
        [reach, 3.0, reach].map(|reach| self.random.random_range(-reach..reach))
    }

    fn spawn(&mut self) {
        let place = self.offset(200.0);
        let root = self.scene.block(None, place);
        for _ in 1..self.random.random_range(self.sizes.clone()) {
            let place = self.offset(8.0);
            self.scene.block(Some(root), place);
        }
    }

    fn edit(&mut self) -> Outcome {
        let nodes = Vec::from_iter(self.scene.nodes());
        let [node, other] = [(); 2].map(|()| nodes[self.random.random_range(0..nodes.len())]);
        let root = self.scene.node(other)?.parent().unwrap_or(other);
        let (near, far) = (self.offset(8.0), self.offset(200.0));
        match self.random.random_range(0..8) {
            0 => self.scene.place(root, far),
            1 => self.scene.place(node, near),
            2 => self.scene.despawn_tree(root)?,
            3 => self.spawn(),
            4 => _ = self.scene.block(Some(root), near),
            5 => self.scene.despawn_tree(node)?,
            6 => _ = self.scene.node_mut(node)?.set_never_culled(true),
            _ => _ = self.scene.node_mut(node)?.set_visible(false),
        }
        Ok(())
    }

    fn view(&mut self) -> View {
        let rotation = [0.0, self.random.random_range(-3.0..3.0), 0.0, 1.0];
        let camera = Camera::new(1.0, self.random.random_range(60.0..300.0));
        Camera { rotation, ..camera }.view()
    }
}

#[test]
fn a_cull_lists_what_the_view_sees_among_objects_of_any_size_as_they_change() -> Outcome {
    // Pages with many segments, with two or three, with two, and with one or two.
    for sizes in [3..=30, 25..=70, 67..=67, 60..=200] {
        let mut crowd = Crowd::new(sizes);
        for round in 0..12 {
            let views = [
                crowd.view(),
                crowd.view().with_min_size(10.0, 1000.0),
                everywhere(),
            ];
            let nodes = Vec::from_iter(crowd.scene.nodes());
            let frame = crowd.scene.update();
            let mut together = Vec::new();
            frame.cull_unordered(&views, &mut together);
            for (view, mut unordered) in views.iter().zip(together) {
                let mut expected: Vec<NodeId> = nodes.clone();
                expected.retain(|&node| frame.sees(view, node));
                assert!(!expected.is_empty());
                assert_eq!(visible(frame, view), expected, "round {round}");
                expected.sort_unstable();
                unordered.sort_unstable();
                assert_eq!(unordered, expected, "round {round}");
            }
            assert_valid(&crowd.scene);
            (0..25).try_for_each(|_| crowd.edit())?;
            if round == 8 {
                crowd.scene.shrink_to_fit();
            }
        }
    }
    Ok(())
}
