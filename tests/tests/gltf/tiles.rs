//! Tiles that other threads import, and that share the main scene's geometry.

use std::thread;

use pleach::Scene;
use pleach::gltf::{Error, Importer};
use serde_json::json;

use crate::model::{Model, full_reader};

#[test]
fn a_hundred_tiles_of_one_model_leave_one_geometry_for_each_mesh() {
    const MESHES: usize = 51;
    let mut model = Model::flat();
    let mesh = json!({"primitives": [{"attributes": {"POSITION": 0}}]});
    model
        .set("meshes", vec![mesh; MESHES])
        .set(
            "nodes",
            Vec::from_iter((0..MESHES).map(|mesh| json!({"mesh": mesh}))),
        )
        .set("scenes", json!([{"nodes": Vec::from_iter(0..MESHES)}]));
    let [document, other] = [(); 2].map(|()| full_reader().read_slice(&model.file()).unwrap());
    let build = || Vec::from_iter((0..100).map(|_| Importer::new(&document).load().unwrap()));
    let tiles = thread::scope(|scope| scope.spawn(build).join().unwrap());

    let (mut scene, mut importer) = (Scene::new(), Importer::new(&document));
    let refused = Importer::new(&other).share_geometry(&mut scene, &tiles[0].1);
    assert!(matches!(refused, Err(Error::ForeignImport)));
    for (mut tile, imported) in tiles {
        let shared = importer.share_geometry(&mut scene, &imported).unwrap();
        scene.graft_sharing(None, &mut tile, shared).unwrap();
    }
    importer.import(&mut scene, None).unwrap();
    assert_eq!(
        (scene.len(), scene.geometry_count()),
        (101 * MESHES, MESHES)
    );
    let geometries = Vec::from_iter(
        scene
            .nodes()
            .map(|node| scene.node(node).unwrap().geometry().unwrap()),
    );
    assert!(
        geometries
            .chunks(MESHES)
            .all(|tile| tile.iter().copied().eq(scene.geometries()))
    );
}
