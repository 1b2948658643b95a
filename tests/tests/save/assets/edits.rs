//! What becomes of skins, animations, levels and extensions when the tree has been edited.

use pleach::gltf::OmissionKind::{
    Channel, Extension, Joint, LevelGroup, Scene, Skin, UnknownIndexes,
};
use pleach::{Aabb, Affine, AssetRefs, Level};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};

use super::model::{
    ARM, BODY, CRATE, HAND, LAMP, Model, RIG, Saved, assert_placed_alike, push, reader, source,
};
use crate::support::{Fires, all_nodes};

#[test]
fn an_unedited_model_has_all_that_its_source_has() {
    let source = source();
    let saved = Model::new(&source).save_as("unedited");
    for key in [
        "meshes",
        "materials",
        "textures",
        "samplers",
        "cameras",
        "accessors",
    ] {
        assert_eq!(saved.json[key], source[key], "{key}");
    }
    for name in ["ACME_paint", "KHR_lights_punctual"] {
        assert_eq!(saved.json["extensions"][name], source["extensions"][name]);
    }
    assert_eq!(saved.json["asset"]["copyright"], "Ada");
    assert_eq!(saved.json["scenes"][0]["name"], "yard");
    assert_eq!(
        saved.node("crate")["extensions"]["ACME_paint"]["colour"],
        "red"
    );
    assert_eq!(
        saved.node("lamp")["extensions"]["KHR_lights_punctual"]["light"],
        0
    );
    assert_eq!(saved.node("lamp")["camera"], 0);
    assert_eq!(saved.json["animations"][2], source["animations"][2]);
    assert_eq!(saved.omissions(), []);
    assert_eq!((saved.report.mesh_refs, saved.report.geometries), (0, 0));
}

#[test]
fn a_cloned_rig_shares_the_mesh_and_has_its_own_skin_and_channels() {
    let mut model = Model::new(&source());
    let twin = model.clone(RIG);
    model
        .scene
        .node_mut(twin)
        .unwrap()
        .set_position([5.0, 0.0, 0.0]);
    let saved = model.save_as("cloned-rig");
    assert_eq!(saved.node("body2")["mesh"], 0);
    for [body, arm, hand] in [["body", "arm", "hand"], ["body2", "arm2", "hand2"]] {
        let skin = saved.skin(body);
        assert_eq!(saved.names(&skin["joints"]), [arm, hand]);
        assert_eq!(skin["skeleton"], saved.index(arm));
        assert_eq!(
            (&skin["name"], &skin["inverseBindMatrices"]),
            (&json!("bones"), &json!(3))
        );
    }
    let channels = &saved.json["animations"][0]["channels"];
    for (rank, [hand, lamp]) in [["hand", "lamp"], ["hand2", "lamp2"]]
        .into_iter()
        .enumerate()
    {
        assert_eq!(channels[rank]["target"]["node"], saved.index(hand));
        let pointer = &channels[2 + rank]["target"]["extensions"]["KHR_animation_pointer"];
        let right = format!(
            "/nodes/{}/extensions/KHR_node_visibility/visible",
            saved.index(lamp)
        );
        assert_eq!(pointer["pointer"], right);
    }
    assert_eq!(saved.omissions(), []);
}

#[test]
fn a_mesh_cloned_without_its_joints_shares_the_skin() {
    let mut model = Model::new(&source());
    model.clone(BODY);
    let saved = model.save_as("cloned-body");
    assert_eq!(saved.json["skins"].as_array().unwrap().len(), 1);
    assert_eq!(saved.node("body2")["skin"], 0);
}

#[test]
fn a_joint_that_is_dead_or_elsewhere_leaves_its_vertices_in_place() {
    type Edit = fn(&mut Model);
    let edits: [(&str, Edit, &[&str]); 5] = [
        (
            "dead-joint",
            |m| m.scene.despawn_tree(m.node(HAND)).unwrap(),
            &["arm", ""],
        ),
        (
            "dead-joints",
            |m| m.scene.despawn_tree(m.node(ARM)).unwrap(),
            &["", ""],
        ),
        (
            "detached-joints",
            |m| m.scene.detach(m.node(ARM)).unwrap(),
            &["", ""],
        ),
        (
            "stray-joint",
            |m| {
                m.scene
                    .set_parent(m.node(HAND), Some(m.node(CRATE)))
                    .unwrap()
            },
            &["arm", ""],
        ),
        (
            "dead-joint-apart",
            |m| {
                m.scene.set_parent(m.node(BODY), None).unwrap();
                m.scene.despawn_tree(m.node(HAND)).unwrap();
            },
            &["arm", ""],
        ),
    ];
    for (name, edit, joints) in edits {
        let mut model = Model::new(&source());
        for (node, x) in [(RIG, 2.0), (BODY, 3.0), (ARM, 5.0), (CRATE, 7.0)] {
            let mut node = model.scene.node_mut(model.node(node)).unwrap();
            node.translate([x, 0.0, 1.0]).set_scale([0.5; 3]);
        }
        edit(&mut model);
        let saved = model.save_as(name);
        assert_eq!(saved.names(&saved.skin("body")["joints"]), joints, "{name}");
        let lost = joints.iter().filter(|name| name.is_empty()).count();
        assert_eq!(saved.omissions()[0], (Joint, "skins[0]", lost), "{name}");
    }
}

#[test]
fn what_belonged_to_despawned_nodes_is_left_out_and_reported() {
    let mut model = Model::new(&source());
    for node in [LAMP, BODY, CRATE] {
        model.scene.despawn_tree(model.node(node)).unwrap();
    }
    let saved = model.save_as("despawned");
    let animations = saved.json["animations"].as_array().unwrap();
    let names = Vec::from_iter(animations.iter().map(|one| &one["name"]));
    assert_eq!(names, ["wave", "polish"]);
    assert_eq!(animations[0]["channels"].as_array().unwrap().len(), 1);
    assert_eq!(saved.json.get("skins"), None);
    let right = [
        (Skin, "skins[0]", 1),
        (Channel, "animations[0]", 1),
        (Channel, "animations[1]", 1),
    ];
    assert_eq!(saved.omissions(), right);
    assert!(
        saved
            .report
            .to_string()
            .contains("animations[1]: a channel has lost its target")
    );

    model.scene.despawn_tree(model.node(RIG)).unwrap();
    assert_eq!(model.save_as("emptied").json.get("nodes"), None);
}

#[test]
fn a_node_without_its_mesh_loses_its_instances_and_the_channels_of_its_weights() {
    let mut source = source();
    let instances = json!({"attributes": {"TRANSLATION": 9}});
    source["nodes"][CRATE]["extensions"]["EXT_mesh_gpu_instancing"] = instances.clone();
    push(
        &mut source["extensionsUsed"],
        json!("EXT_mesh_gpu_instancing"),
    );
    let mut model = Model::new(&source);
    model.clone(CRATE);
    let saved = model.save_as("instanced");
    assert_eq!(
        saved.node("crate2")["extensions"]["EXT_mesh_gpu_instancing"],
        instances
    );
    assert_eq!(saved.report.geometries, 0);

    model
        .scene
        .node_mut(model.node(CRATE))
        .unwrap()
        .set_asset_refs(AssetRefs::NONE);
    let saved = model.save();
    let channels =
        json!([{"sampler": 0, "target": {"node": saved.index("crate2"), "path": "weights"}}]);
    assert_eq!(saved.json["animations"][1]["channels"], channels);
    assert_eq!(
        saved.omissions(),
        [(Extension, "EXT_mesh_gpu_instancing", 1)]
    );
}

#[test]
fn hidden_and_detached_nodes_and_morph_weights_are_as_the_scene_has_them() {
    let mut model = Model::new(&source());
    let spare = model.clone(CRATE);
    model.scene.detach(spare).unwrap();
    model
        .scene
        .node_mut(spare)
        .unwrap()
        .set_morph_weights(&[f32::NAN, 1.0]);
    model
        .scene
        .node_mut(model.node(LAMP))
        .unwrap()
        .set_visible(false);
    model
        .scene
        .node_mut(model.node(CRATE))
        .unwrap()
        .set_visible(false)
        .set_morph_weights(&[0.25]);
    let saved = model.save_as("hidden");
    assert_eq!(
        saved.names(&saved.json["scenes"][0]["nodes"]),
        ["rig", "crate"]
    );
    for name in ["lamp", "crate"] {
        assert_eq!(
            saved.node(name)["extensions"]["KHR_node_visibility"],
            json!({"visible": false})
        );
    }
    assert_eq!(saved.node("crate")["weights"], json!([0.25]));
    assert_eq!(saved.node("crate2")["weights"], json!([0.0]));
}

#[test]
fn a_sheared_node_gets_a_parent_unless_it_is_animated() {
    let mut random = Pcg64::seed_from_u64(1);
    for round in 0..100 {
        let mut model = Model::new(&source());
        for node in [RIG, ARM] {
            let matrix = Affine::from_rows(
                [(); 3].map(|()| [(); 4].map(|()| random.random_range(-2.0..2.0))),
            );
            model
                .scene
                .node_mut(model.node(node))
                .unwrap()
                .set_local_matrix(matrix);
        }
        let mut saved = if round < 3 {
            model.save_as(&format!("sheared-{round}"))
        } else {
            model.save()
        };
        assert_eq!(saved.report.approximated, 0);
        assert_eq!(
            saved.names(&saved.json["scenes"][0]["nodes"]),
            ["", "crate"]
        );
        // Without the exact transforms, which only pleach reads.
        for node in saved.json["nodes"].as_array_mut().unwrap() {
            if let Some(Value::Object(own)) = node.pointer_mut("/extensions/PLEACH_scene") {
                own.remove("transform");
            }
        }
        saved.file = saved.json.to_string().into();
        assert_placed_alike(&model.scene, &saved.load());
    }

    let mut model = Model::new(&source());
    let shear = Affine::from_rows([[1., 1., 0., 0.], [0., 1., 0., 0.], [0., 0., 1., 0.]]);
    model
        .scene
        .node_mut(model.node(HAND))
        .unwrap()
        .set_local_matrix(shear);
    let saved = model.save();
    assert_eq!(saved.report.approximated, 1);
    assert_eq!(saved.names(&saved.node("arm")["children"]), ["hand"]);
}

/// The body has a coarser level, with the same skin and a child.
fn with_levels() -> Value {
    let mut source = source();
    source["nodes"][BODY]["extensions"] = json!({"MSFT_lod": {"ids": [7]}});
    source["nodes"][BODY]["extras"] = json!({"MSFT_screencoverage": [0.25, 0.125]});
    push(&mut source["nodes"], json!({"name": "badge", "mesh": 1}));
    push(
        &mut source["nodes"],
        json!({"name": "far", "mesh": 0, "skin": 0, "children": [6]}),
    );
    push(&mut source["extensionsUsed"], json!("MSFT_lod"));
    source
}

#[test]
fn each_clone_has_its_own_coarser_levels_whether_they_were_imported_or_not() {
    for is_followed in [false, true] {
        let mut model = Model::read(reader().with_levels(is_followed), &with_levels());
        model.clone(RIG);
        // The finest level alone, so that there are more of it than of its joints.
        model.clone(BODY);
        let saved = model.save_as(&format!("levels-{is_followed}"));
        assert_eq!(
            saved.names(&saved.node("rig")["children"]),
            ["arm", "body", "lamp"]
        );
        for body in ["body", "body2"] {
            let ids = &saved.node(body)["extensions"]["MSFT_lod"]["ids"];
            let far = &saved.json["nodes"][ids[0].as_u64().unwrap() as usize];
            assert!(saved.names(ids)[0].starts_with("far"));
            assert!(saved.names(&far["children"])[0].starts_with("badge"));
            assert_eq!(far["skin"], saved.node(body)["skin"]);
            assert_eq!(
                saved.node(body)["extras"]["MSFT_screencoverage"],
                json!([0.25, 0.125])
            );
        }
        assert_eq!(saved.omissions(), []);
        let loaded = saved.load();
        let groups = loaded
            .nodes()
            .flat_map(|id| loaded.node(id).unwrap().level_group());
        assert_eq!(groups.count(), if is_followed { 2 } else { 3 });
    }
}

#[test]
fn what_stands_in_for_a_dead_joint_of_a_coarser_level_is_with_the_other_joints() {
    let mut model = Model::read(reader().with_levels(true), &with_levels());
    model.scene.despawn(model.node(HAND)).unwrap();
    let saved = model.save_as("level-with-dead-joint");
    let stand_in = &saved.skin("far")["joints"][1];
    assert!(
        saved.node("rig")["children"]
            .as_array()
            .unwrap()
            .contains(stand_in)
    );
}

#[test]
fn a_despawned_level_stays_gone_and_a_group_that_gltf_cannot_hold_is_reported() {
    let mut model = Model::read(reader().with_levels(true), &with_levels());
    model.scene.despawn_tree(model.node(7)).unwrap();
    let levels = [
        Level::new(model.node(LAMP), 0.5),
        Level::new(model.node(CRATE), 0.0),
    ];
    let group = pleach::LevelGroup::new(levels);
    model
        .scene
        .node_mut(model.node(RIG))
        .unwrap()
        .set_level_group(Some(group))
        .unwrap();
    let saved = model.save();
    assert_eq!(saved.json["nodes"].as_array().unwrap().len(), 6);
    assert_eq!(saved.node("body")["extensions"].get("MSFT_lod"), None);
    assert_eq!(saved.omissions(), [(LevelGroup, "nodes", 1)]);
}

#[test]
fn node_indexes_in_extensions_are_remapped_or_reported() {
    let mut source = source();
    source["extensions"]["VRMC_vrm"] =
        json!({"humanoid": {"humanBones": {"leftHand": {"node": HAND}}}});
    source["extensions"]["ACME_paint"]["wet"] = json!([CRATE]);
    source["nodes"][LAMP]["extensions"]["VRMC_node_constraint"] =
        json!({"constraint": {"aim": {"source": HAND}}});
    let mut model = Model::new(&source);
    let twin = model.clone(RIG);
    let saved = model.save();
    let bones = &saved.json["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"];
    assert_eq!(bones["leftHand"]["node"], saved.index("hand"));
    for [lamp, hand] in [["lamp", "hand"], ["lamp2", "hand2"]] {
        let constraint = &saved.node(lamp)["extensions"]["VRMC_node_constraint"]["constraint"];
        assert_eq!(constraint["aim"]["source"], saved.index(hand));
    }
    assert_eq!(
        saved.json["extensions"]["ACME_paint"],
        source["extensions"]["ACME_paint"]
    );
    assert_eq!(saved.omissions(), [(UnknownIndexes, "ACME_paint", 1)]);

    model.scene.despawn_tree(twin).unwrap();
    model.scene.despawn_tree(model.node(HAND)).unwrap();
    let saved = model.save();
    assert_eq!(saved.json["extensions"].get("VRMC_vrm"), None);
    for name in ["VRMC_vrm", "VRMC_node_constraint"] {
        assert!(saved.omissions().contains(&(Extension, name, 1)), "{name}");
    }
}

#[test]
fn the_centre_of_cesium_rtc_moves_the_roots_only_once() {
    let mut source = source();
    source["extensions"]["CESIUM_RTC"] = json!({"center": [6e6, 0, 0]});
    source["extensionsRequired"] = json!(["CESIUM_RTC"]);
    push(&mut source["extensionsUsed"], json!("CESIUM_RTC"));
    let moves = json!({"sampler": 0, "target": {"node": RIG, "path": "translation"}});
    push(&mut source["animations"][0]["channels"], moves);
    let saved = Model::new(&source).save_as("centred");
    assert!(!String::from_utf8_lossy(&saved.file).contains("CESIUM_RTC"));
    assert_eq!(saved.node("rig")["translation"][0], 6e6);
    assert_eq!(saved.omissions(), [(Channel, "animations[0]", 1)]);
}

#[test]
fn the_scene_that_was_imported_is_saved_and_the_others_are_reported() {
    let mut source = source();
    source["scenes"] =
        json!([{"name": "all", "nodes": [RIG, CRATE]}, {"name": "rig", "nodes": [RIG]}]);
    let model = Model::new(&source);
    let mut scene = pleach::Scene::new();
    pleach::gltf::Importer::new(&model.document)
        .import_scene(&mut scene, None, 1)
        .unwrap();
    let second = Saved::of(
        pleach::gltf::Saver::new().with_assets(&model.document),
        &scene,
    );
    for (saved, name, other) in [
        (model.save(), "all", "scenes[1]"),
        (second, "rig", "scenes[0]"),
    ] {
        assert_eq!(saved.json["scenes"][0]["name"], name);
        assert_eq!(saved.omissions()[0], (Scene, other, 1));
    }
}

#[test]
fn geometries_are_saved_only_where_they_hold_more_than_their_meshes() {
    let mut model = Model::read(reader().with_triangles(true), &source());
    assert_eq!(model.save().report.geometries, 0);
    let geometry_of = |node| {
        model
            .scene
            .node(model.node(node))
            .unwrap()
            .geometry()
            .unwrap()
    };
    let (of_crate, of_body) = (geometry_of(CRATE), geometry_of(BODY));
    model.scene.set_geometry_batch_key(of_crate, 7).unwrap();
    model
        .scene
        .insert_component(model.node(LAMP), Fires(of_body))
        .unwrap();
    let cube = Aabb::new([-9.0; 3], [9.0; 3]);
    let own = model.scene.add_geometry(cube).unwrap();
    let twin = model.clone(CRATE);
    model
        .scene
        .node_mut(twin)
        .unwrap()
        .set_geometry(Some(own))
        .unwrap();

    let saved = model.save_as("geometries");
    assert_eq!(saved.report.geometries, 3);
    let loaded = saved.load();
    let named = |name| all_nodes(&loaded).find(|node| node.name() == name).unwrap();
    assert_eq!(
        loaded.geometry_batch_key(named("crate").geometry().unwrap()),
        Ok(7)
    );
    assert_eq!(
        loaded.geometry_bounds(named("crate2").geometry().unwrap()),
        Ok(cube)
    );
    assert_eq!(
        Some(named("lamp").component::<Fires>().unwrap().0),
        named("body").geometry()
    );
}

#[test]
fn triangles_that_are_not_the_sources_are_saved() {
    let mut model = Model::new(&source());
    let geometry = model
        .scene
        .node(model.node(CRATE))
        .unwrap()
        .geometry()
        .unwrap();
    let vertices = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let triangles = pleach::Triangles::new(vertices, vec![[0, 1, 2]]).unwrap();
    model
        .scene
        .set_geometry_triangles(geometry, Some(triangles))
        .unwrap();
    let loaded = model.save().load();
    let same = all_nodes(&loaded)
        .find(|node| node.name() == "crate")
        .unwrap();
    assert!(
        loaded
            .geometry_triangles(same.geometry().unwrap())
            .unwrap()
            .is_some()
    );
}

#[test]
fn a_save_that_is_loaded_and_saved_again_does_not_grow() {
    let mut model = Model::new(&with_levels());
    model.clone(RIG);
    model.scene.despawn_tree(model.node(HAND)).unwrap();
    let again = |saved: &Saved| Model::read(reader().with_levels(true), &saved.json).save();
    let second = again(&model.save());
    assert_eq!(second.omissions(), []);
    assert_eq!(again(&second).json, second.json);
}
