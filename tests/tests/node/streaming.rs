//! What outliners and streaming need: relatives, handles as numbers, and tiles that share geometry.

use pleach::{Aabb, Error, GeometryId, Level, Match, NodeId, Scene};

#[test]
fn a_large_count_of_children_follows_every_edit() {
    let mut scene = Scene::new();
    let [parent, other] = [(); 2].map(|()| scene.spawn(None).unwrap());
    let children = Vec::from_iter((0..3000).map(|_| scene.spawn(Some(parent)).unwrap()));
    let count = |scene: &Scene| scene.node(parent).unwrap().child_count();
    let before = scene.snapshot();
    assert_eq!(count(&scene), 3000);

    scene.spawn(Some(children[0])).unwrap();
    scene.set_parent(children[1], Some(other)).unwrap();
    scene.despawn_tree(children[0]).unwrap();
    scene
        .set_parent_batch(&[(other, Some(parent)), (parent, Some(other))])
        .unwrap_err();
    assert_eq!(count(&scene), 2998);
    scene.despawn(parent).unwrap();
    assert_eq!(scene.root_count(), 2999);
    scene.restore(&before).unwrap();
    assert_eq!((count(&scene), scene.root_count()), (3000, 2));
}

#[test]
fn handles_go_to_numbers_and_back_but_no_number_names_a_hidden_row() {
    let mut scene = Scene::new();
    let geometry = scene.add_geometry(Aabb::new([0.0; 3], [1.0; 3])).unwrap();
    for node in [scene.spawn(None).unwrap(), NodeId::DEAD] {
        assert_eq!(NodeId::from_bits(node.to_bits()), Some(node));
    }
    assert_eq!(GeometryId::from_bits(geometry.to_bits()), Some(geometry));

    let numbers = (0..8).flat_map(|high| (0..3).map(move |low| high << 32 | low));
    let nodes = numbers.clone().filter_map(NodeId::from_bits);
    assert!(nodes.filter(|&node| scene.contains(node)).eq(scene.nodes()));
    let geometries = numbers.filter_map(GeometryId::from_bits);
    assert!(
        geometries
            .filter(|&id| scene.geometry_bounds(id).is_ok())
            .eq([geometry])
    );
}

#[test]
fn a_graft_adds_only_the_geometry_that_is_not_shared() {
    let bounds = Aabb::new([0.0; 3], [1.0; 3]);
    let (mut world, mut tile) = (Scene::new(), Scene::new());
    let [coarse, gone] = [(); 2].map(|()| world.add_geometry(bounds).unwrap());
    let [tile_fine, tile_coarse] = [(); 2].map(|()| tile.add_geometry(bounds).unwrap());
    tile.set_geometry_levels(tile_fine, [Level::new(tile_coarse, 0.0)])
        .unwrap();
    tile.spawn(None).unwrap();
    world.remove_geometry(gone).unwrap();

    let refused = world.graft_sharing(None, &mut tile, [(tile_coarse, gone)]);
    assert_eq!(
        (refused.unwrap_err(), tile.len()),
        (Error::DeadGeometry(gone), 1)
    );
    let map = world
        .graft_sharing(None, &mut tile, [(tile_coarse, coarse)])
        .unwrap();
    assert_eq!(
        (world.geometry_count(), map.geometry(tile_coarse)),
        (2, Some(coarse))
    );
    let levels = world
        .geometry_levels(map.resolve_geometry(tile_fine))
        .unwrap();
    assert!(levels.eq([Level::new(coarse, 0.0)]));
}

#[test]
fn a_search_under_a_small_subtree_builds_no_index() {
    let mut scene = Scene::new();
    let mut last = NodeId::DEAD;
    for index in 0..100 * 100 {
        let node = scene
            .spawn(Some(last).filter(|_| index % 100 != 0))
            .unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_name((index % 100).to_string())
            .add_tag("part");
        last = if index % 100 == 0 { node } else { last };
    }
    let (before, mut found) = (scene.memory_usage(), Vec::new());
    let subtree = scene.node(last).unwrap();
    assert_eq!(subtree.find("99"), subtree.last_child());
    subtree.find_all(Match::new().with_tag("part"), &mut found);
    assert!(subtree.children().eq(found));
    assert_eq!(scene.memory_usage(), before);
}
