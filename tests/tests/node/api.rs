//! What the released API promises beyond behaviour: its core calls, auto traits and field ids.

use std::fmt::Debug;
use std::hash::Hash;

use pleach::*;

use crate::probes::Amount;

#[test]
fn the_core_calls_keep_their_exact_shape() -> Result<(), Error> {
    let mut scene = Scene::new();
    let cube: GeometryId = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?;
    scene.set_geometry_bounds(cube, Aabb::new([-0.5; 3], [0.5; 3]))?;
    let ship: NodeId = scene.spawn(None)?;
    let gun = scene.spawn(Some(ship))?;
    scene
        .node_mut(gun)?
        .set_position([0.0, -1.0, -3.0])
        .set_rotation([0.0, 0.0, 0.0, 1.0])
        .set_scale([2.0; 3])
        .set_geometry(Some(cube))?;
    scene.set_parent(gun, None)?;
    scene.edit_transforms(|_id, t| {
        t.position.y += 1.0;
        t.rotation = <[f32; 4]>::from(t.rotation).into();
    });
    let world: [f32; 16] = scene.node(gun)?.world_matrix().to_cols_array();
    assert_eq!(world[12..], [0.0, 0.0, -3.0, 1.0]);

    let frame = scene.update();
    let bounds: Option<Aabb> = frame.world_bounds(gun)?;
    assert_eq!(bounds.map(|b| b.max), Some(Vec3::new(1.0, 1.0, -2.0)));
    let lens = ultraviolet::projection::perspective_wgpu_dx(1.0, 1.0, 0.1, 9.0);
    let view = View::from_view_projection(*lens.as_array(), Depth::ZeroToOne);
    let (mut visible, mut hits) = (Vec::<NodeId>::new(), Vec::new());
    frame.cull(&view, &mut visible);
    let ray = Ray::new([0.0; 3], [0.0, 0.0, -1.0]);
    frame.query_ray(&ray, &Filter::default(), &mut hits);
    assert_eq!(
        (visible, hits[0].node, hits[0].distance),
        (vec![gun], gun, 2.0)
    );

    scene.despawn_tree(ship)?;
    assert_eq!((scene.len(), size_of::<Option<NodeId>>()), (1, 8));
    Ok(())
}

/// A field of the wrong type would take these away unseen, so they are checked as it compiles.
macro_rules! all_are {
    ($bounds:tt: $($type:ty),* $(,)?) => {
        all_are!(@ $bounds, $($type),*);
    };
    (@ ($($bound:tt)*), $($type:ty),*) => {
        const _: fn() = || {
            fn is<T: $($bound)*>() {}
            $(is::<$type>();)*
        };
    };
}

all_are!((Copy + Ord + Hash): NodeId, GeometryId, StableId, ListenerId);
all_are!((std::error::Error + 'static): Error, ParseStableIdError, gltf::Error);
all_are!((Send + Sync + Debug):
    Aabb, Added, Affine, AlphaMask, AnyComponent, AssetRefs, Authority, Backend, Cause, ClipMask,
    Collision, Context, CullStats, Depth, Diagnostic, Draw, DrawBuffer, DrawList, DrawLists, Draws,
    Error, Euler, Feed, FeedCursor, Field, FieldKind, FieldValue, Filter, Frame, GeometryId,
    GpuBounds, GpuState, HierarchyChange, HitMode, Joint, Layers, Limit, ListenerId, Match, NewNode,
    NodeId, NodeMap, NodeMut, NodeRef, Overlap, ParseStableIdError, PickHit, PreviousMatrix, Probe,
    Property<Amount>, Quat, Ray, RayHit, Removed, Scene, Shape, Skin, Snapshot, Sphere, StableId,
    Changed, GpuSkin, Patch<Affine>, StageTimes, Upload,
    SubtreeWriter, Subtrees, SurfaceHit, Transform, Triangles, UpdateStats, Value, View,
    gltf::Codecs, gltf::Document, gltf::Error, gltf::Folder, gltf::Format, gltf::Imported,
    gltf::Importer, gltf::LoadContext, gltf::Note, gltf::SaveContext, gltf::SaveReport, gltf::Saver,
    gltf::UnknownComponents,
);

#[test]
fn a_node_keeps_the_field_ids_that_are_documented() -> Result<(), Error> {
    let mut scene = Scene::new();
    let node = scene.spawn(None)?;
    let ids = "name visible enabled position rotation scale pivot authority layers opacity blended \
        render_order sub_order clips casts_shadow receives_shadow never_culled pickable hit_mode \
        collidable trigger collision_layer collision_mask";
    for id in ids.split_whitespace() {
        assert!(scene.node(node)?.field(id).is_ok(), "{id}");
    }
    Ok(())
}
