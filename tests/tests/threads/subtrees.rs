//! The writers of subtrees, on threads that run at the same time.

use std::sync::Barrier;
use std::thread;

use pleach::{Error, NewNode, NodeId, Scene, Transform, internals};

const THREADS: usize = 4;

/// Chains of these lengths, and their roots.
fn chains(lengths: impl Iterator<Item = usize>) -> (Scene, Vec<NodeId>) {
    let mut scene = Scene::new();
    let link = |index: usize| NewNode::new().with_parent(index.checked_sub(1));
    let spawn = |length| {
        let links = Vec::from_iter((0..length).map(link));
        scene.spawn_forest(None, &links).unwrap()[0]
    };
    let roots = lengths.map(spawn).collect();
    (scene, roots)
}

/// Starts `job` on every thread at once, with the thread's number, and gives what each returned.
fn race<T: Send>(job: impl Fn(usize) -> T + Sync) -> [T; THREADS] {
    let (start, job) = (&Barrier::new(THREADS), &job);
    thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                job(number)
            })
        };
        std::array::from_fn(spawn).map(|thread| thread.join().unwrap())
    })
}

fn pose(id: NodeId, transform: &mut Transform) {
    transform.position.x += (id.gpu_slot() % 3) as f32;
}

#[test]
fn threads_that_share_every_page_give_what_one_edit_of_all_does() {
    let [(mut written, roots), (mut swept, _)] =
        [(); 2].map(|()| chains((0..3000).map(|index| 1 + index % 23)));
    for _ in 0..10 {
        swept.edit_transforms(pose);
        written.write_subtrees(|subtrees| {
            race(|number| {
                for &root in roots.iter().skip(number).step_by(THREADS) {
                    subtrees.writer(root).unwrap().edit_transforms(pose);
                }
            })
        });
        assert_eq!(internals::validate(&written), Ok(()));
        let [found, right] = [&mut written, &mut swept].map(|scene| {
            let frame = scene.update();
            let matrix = |id| frame.node(id).unwrap().world_matrix();
            let matrices = Vec::from_iter(frame.scene().nodes().map(matrix));
            (frame.stats().nodes_changed, matrices)
        });
        assert!(found == right);
    }
}

#[test]
fn of_threads_that_race_for_nested_subtrees_just_one_gets_its_writer() {
    const LENGTH: usize = 300;
    let (mut scene, _) = chains([LENGTH; 200].into_iter());
    let nodes = Vec::from_iter(scene.nodes());
    let wins = scene.write_subtrees(|subtrees| {
        race(|number| {
            let try_chain = |chain: &[NodeId]| {
                let root = chain[number * LENGTH / THREADS];
                let writer = subtrees.writer(root);
                let outcome =
                    writer.map(|mut writer| writer.edit_transforms(|_, t| t.scale.x += 1.0));
                assert!(outcome.is_ok() || outcome == Err(Error::SubtreeOverlap(root)));
                outcome.is_ok()
            };
            Vec::from_iter(nodes.chunks(LENGTH).map(try_chain))
        })
    });
    for (index, chain) in nodes.chunks(LENGTH).enumerate() {
        let winners = Vec::from_iter((0..THREADS).filter(|&number| wins[number][index]));
        assert_eq!(winners.len(), 1, "chain {index}");
        for (depth, &id) in chain.iter().enumerate() {
            let edits = u8::from(depth >= winners[0] * LENGTH / THREADS);
            assert_eq!(scene.node(id).unwrap().scale().x, f32::from(1 + edits));
        }
    }
}
