//! A program that depends on pleach as a user's would. `.ci/package` builds it outside the checkout.

use pleach::{
    Aabb, Affine, AnimatedProperty, AnimationClip, Channel, Depth, DrawBuffer, Error, FeedCursor,
    Interpolation, NodeId, Scene, View,
};

/// The scene is a square of cubes, one at each whole x and y. Each row is a root with its children.
const SIDE: usize = 1000;
/// How many cubes the view takes in, along x and y.
const WINDOW: [usize; 2] = [300, 200];

/// Looks down -Z at the first cubes of the first rows. Its sides pass between cubes.
fn view() -> View {
    let [x, y] = WINDOW.map(|cubes| 2.0 / cubes as f32);
    let columns = [
        [x, 0.0, 0.0, 0.0],
        [0.0, y, 0.0, 0.0],
        [0.0, 0.0, -0.1, 0.0],
        [x / 2.0 - 1.0, y / 2.0 - 1.0, 0.5, 1.0],
    ];
    let flat = std::array::from_fn(|i| columns[i / 4][i % 4]);
    View::from_view_projection(flat, Depth::ZeroToOne)
}

fn main() -> Result<(), Error> {
    let mut scene = Scene::new();
    let cube = scene.add_geometry(Aabb::new([-0.25; 3], [0.25; 3]))?;
    let mut rows: Vec<Vec<NodeId>> = Vec::new();
    for y in 0..SIDE {
        let mut row = Vec::new();
        for x in 0..SIDE {
            let node = scene.spawn(row.first().copied())?;
            let height = if x == 0 { y } else { 0 };
            scene
                .node_mut(node)?
                .set_position([x as f32, height as f32, 0.0])
                .set_geometry(Some(cube))?;
            row.push(node);
        }
        rows.push(row);
    }
    assert_eq!(scene.len(), 1_000_000);

    let (mut visible, [width, height]) = (Vec::new(), WINDOW);
    scene.update().cull(&view(), &mut visible);
    assert_eq!(visible.len(), width * height);

    // In half a second, a clip takes each row five further left than the one before, so the last ones no longer fill
    // the view. Odd and even rows have different materials.
    for (y, row) in rows.iter().enumerate() {
        let path = [0.0, y as f32, 0.0, -10.0 * y as f32, y as f32, 0.0];
        let slide = Channel::new(
            0,
            AnimatedProperty::Position,
            Interpolation::Linear,
            [0.0, 1.0],
            path,
        )?;
        let clip = AnimationClip::new("slide", [slide])?;
        scene.insert_player(row[0], [row[0]])?.play(&clip)?;
        for &node in row {
            scene.node_mut(node)?.set_batch_key(Some(y as u32 % 2));
        }
    }
    scene.animate(0.5)?;
    let frame = scene.update();
    frame.cull(&view(), &mut visible);
    let in_view = |y: usize| rows[y].iter().skip(5 * y).take(width);
    let expected: Vec<NodeId> = (0..height).flat_map(in_view).copied().collect();
    assert_eq!(visible.len(), expected.len());
    assert!(visible == expected, "other nodes are in view");

    let mut cursor = FeedCursor::drawable();
    let upload = frame.upload(&mut cursor);
    let patch = upload.records::<Affine>();
    let mut matrices = vec![Affine::IDENTITY; patch.buffer_len()];
    patch.write(&mut matrices)?;

    let mut buffer = DrawBuffer::new();
    let batches = frame.batches(&[view()], &mut buffer);
    let calls = batches.lists().next().unwrap().batches();
    assert_eq!(calls.len(), 2);
    assert_eq!(batches.slots().len(), expected.len());
    for call in calls {
        for instance in call.instance_range() {
            let place = matrices[batches.slots()[instance as usize] as usize].translation();
            assert!(
                (0.0..width as f32).contains(&place.x),
                "{place:?} is not in view"
            );
            assert_eq!(place.y as u32 % 2, call.key);
        }
    }
    println!(
        "{} nodes, {} in view, {} draw calls",
        matrices.len(),
        visible.len(),
        calls.len()
    );
    Ok(())
}
