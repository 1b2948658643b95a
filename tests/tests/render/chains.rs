//! A chain of a million, on a small stack. Anything quadratic in its depth would never end.

use pleach::{DrawBuffer, FeedCursor, GpuState, Joint, NodeId, Scene, Skin};

use crate::stage::*;

const LINKS: usize = 1_000_000;

fn with_chain(test: fn(Scene, &[NodeId]) -> Outcome) {
    on_small_stack(move || {
        let mut scene = Scene::new();
        let geometry = scene.add_geometry(cube(0.5)).ok();
        let links = scene.forest(None, LINKS, geometry, |index| index.checked_sub(1));
        test(scene, &links).unwrap();
    });
}

#[test]
fn every_link_can_have_an_f64_position() {
    with_chain(|mut scene, links| {
        for &link in links {
            scene.node_mut(link)?.set_precise_position([6.4, 0.0, 0.0]);
        }
        scene.set_origin([6_399_999.0, 0.0, 0.0])?;
        let leaf = links[LINKS - 1];
        let (early, bounds) = (
            scene.position_of(leaf),
            scene.node(links[0])?.world_bounds(),
        );
        assert_eq!(scene.update().bounds(), bounds);
        assert!(
            scene.position_of(leaf) == early && (early[0] - 1.0).abs() < 1e-3,
            "{early:?}"
        );
        Ok(())
    });
}

#[test]
fn every_link_can_clip() {
    with_chain(|mut scene, links| {
        for &link in links {
            scene.node_mut(link)?.set_clips(true);
        }
        let (view, mut buffer) = (everywhere(), DrawBuffer::new());
        let list = scene.update().draw_list(&view, &mut buffer);
        assert_eq!((list.len(), list.diagnostics().len()), (LINKS, LINKS - 8));
        assert!(
            list.iter()
                .skip(8)
                .all(|draw| draw.stencil_test() == u8::MAX)
        );
        Ok(())
    });
}

#[test]
fn a_feed_with_motion_follows_a_chain_that_is_hidden_and_cut() {
    with_chain(|mut scene, links| {
        let mut cursor = FeedCursor::new();
        scene.track_motion(true);
        assert_eq!(scene.update().feed(&mut cursor).added().len(), LINKS);
        scene.end_frame();
        scene.node_mut(links[0])?.set_visible(false).teleport();
        scene.detach(links[LINKS / 2])?;
        let frame = scene.update();
        let feed = frame.feed(&mut cursor);
        assert!((feed.changed(), feed.removed()) == links.split_at(LINKS / 2));
        let flags = frame
            .records(feed.slots().iter().copied())
            .map(|state: GpuState| state.flags);
        let hidden = flags
            .filter(|flags| flags & (GpuState::PRESENT | GpuState::SHOWN) == GpuState::PRESENT);
        assert_eq!(hidden.count(), LINKS / 2);
        Ok(())
    });
}

#[test]
fn a_skin_can_have_a_whole_chain_for_joints_even_when_one_is_lost() {
    with_chain(|mut scene, links| {
        let mesh = scene.block(None, [0.0; 3]);
        let skin = Skin::new(links.iter().step_by(3).copied().map(Joint::new));
        scene.node_mut(mesh)?.set_skin(Some(skin))?;
        scene.update();
        scene.despawn(links[LINKS - 1])?;
        scene.place(links[0], [2.0; 3]);
        assert_box(scene.update().own_world_bounds(mesh)?, [-0.5; 3], [2.5; 3]);
        Ok(())
    });
}
