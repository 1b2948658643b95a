//! Stencil bits.

use pleach::{Diagnostic, DrawBuffer, Frame, NodeId, Scene, View};

use crate::stage::*;

/// A draw list's masks and draws, each with its bits.
struct Stencil {
    masks: Vec<(NodeId, u8)>,
    tests: Vec<(NodeId, u8)>,
    diagnostics: Vec<Diagnostic>,
}

fn stencil(frame: Frame, view: &View) -> Stencil {
    let mut buffer = DrawBuffer::new();
    // What an earlier list leaves in the buffer must not show.
    frame.draw_list(&everywhere(), &mut buffer);
    let list = frame.draw_list(view, &mut buffer);
    Stencil {
        masks: list
            .masks()
            .iter()
            .map(|mask| (mask.node, mask.bit))
            .collect(),
        tests: list
            .iter()
            .map(|draw| (draw.id(), draw.stencil_test()))
            .collect(),
        diagnostics: list.diagnostics().to_vec(),
    }
}

/// A clip and a child of it, both in the camera's view.
fn window(scene: &mut Scene, parent: Option<NodeId>) -> [NodeId; 2] {
    let clip = scene.block(parent, [0.0, 0.0, -5.0]);
    scene.node_mut(clip).unwrap().set_clips(true);
    [clip, scene.block(Some(clip), [0.0; 3])]
}

#[test]
fn nested_clips_intersect_and_a_clip_does_not_mask_itself() -> Outcome {
    let mut scene = Scene::new();
    let [a, b] = window(&mut scene, None);
    scene.node_mut(b)?.set_clips(true);
    let x = scene.block(Some(b), [0.0; 3]);
    let [c, y] = window(&mut scene, None);
    let free = scene.block(None, [0.0, 0.0, -5.0]);
    let list = stencil(scene.update(), &camera());
    assert_eq!(list.masks, [(a, 1), (b, 2), (c, 4)]);
    assert_eq!(
        list.tests,
        [(a, 0), (b, 1), (x, 3), (c, 0), (y, 4), (free, 0)]
    );
    assert_eq!(list.diagnostics, []);

    scene.node_mut(y)?.set_render_order(-1);
    scene.node_mut(b)?.set_blended(true);
    let sorted = stencil(scene.update(), &camera());
    assert_eq!(sorted.masks, list.masks);
    assert_eq!(
        sorted.tests,
        [(y, 4), (a, 0), (x, 3), (c, 0), (free, 0), (b, 1)]
    );
    Ok(())
}

#[test]
fn from_the_ninth_clip_on_content_is_drawn_unmasked_with_a_diagnostic() {
    let mut scene = Scene::new();
    let windows = [(); 11].map(|()| window(&mut scene, None));
    let list = stencil(scene.update(), &camera());
    let bits = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0];
    let pairs = windows.iter().zip(bits);
    assert_eq!(
        list.masks,
        Vec::from_iter(pairs.clone().take(8).map(|(w, bit)| (w[0], bit)))
    );
    assert_eq!(
        list.tests,
        Vec::from_iter(pairs.flat_map(|(w, bit)| [(w[0], 0), (w[1], bit)]))
    );
    assert_eq!(list.diagnostics.len(), 3);
    for (diagnostic, [clip, _]) in list.diagnostics.iter().zip(&windows[8..]) {
        assert!(matches!(diagnostic, Diagnostic::ClipWithoutBit { node, .. } if node == clip));
    }
}

#[test]
fn a_refused_clip_passes_on_the_bits_that_it_inherited() {
    let mut scene = Scene::new();
    let [outer, _] = window(&mut scene, None);
    let [.., [_, last]] = [(); 8].map(|()| window(&mut scene, Some(outer)));
    assert_eq!(
        stencil(scene.update(), &camera()).tests.last(),
        Some(&(last, 1))
    );
}

#[test]
fn a_clip_takes_no_bit_if_it_is_hidden_or_nothing_of_it_is_in_view() -> Outcome {
    let mut scene = Scene::new();
    let [[hidden, _], [disabled, _], [gone, _], [clip, _]] =
        [(); 4].map(|()| window(&mut scene, None));
    scene.node_mut(hidden)?.set_visible(false);
    scene.node_mut(disabled)?.set_enabled(false);
    scene.place(gone, [0.0, 0.0, 50.0]);
    let list = stencil(scene.update(), &camera());
    assert_eq!((list.masks, list.diagnostics), (vec![(clip, 1)], vec![]));
    Ok(())
}

#[test]
fn a_clip_that_is_off_screen_on_another_layer_or_occluded_still_masks() -> Outcome {
    let mut scene = Scene::new();
    let [[away, a], [overlay, b], [occluded, c]] = [(); 3].map(|()| window(&mut scene, None));
    scene.place(away, [0.0, 0.0, 50.0]);
    scene.place(a, [0.0, 0.0, -60.0]);
    scene.node_mut(overlay)?.set_layers(2);
    scene.node_mut(occluded)?.set_occluded(true);
    let list = stencil(scene.update(), &camera().with_layers(1));
    assert_eq!(list.masks, [(away, 1), (overlay, 2), (occluded, 4)]);
    assert_eq!(list.tests, [(a, 1), (b, 2), (c, 4)]);
    Ok(())
}

#[test]
fn a_list_of_one_subtree_keeps_the_clips_above_it() -> Outcome {
    let mut scene = Scene::new();
    let [_, [clip, content]] = [(); 2].map(|()| window(&mut scene, None));
    let list = stencil(scene.update().under(content)?, &camera());
    assert_eq!(
        (list.masks, list.tests),
        (vec![(clip, 1)], vec![(content, 1)])
    );
    Ok(())
}

#[test]
fn a_clip_without_geometry_or_a_stencil_buffer_is_inert_with_a_diagnostic() -> Outcome {
    let mut scene = Scene::new();
    let [clip, content] = window(&mut scene, None);
    let list = stencil(scene.update(), &camera().without_stencil());
    assert_eq!(
        (list.masks, list.tests),
        (vec![], vec![(clip, 0), (content, 0)])
    );
    assert!(
        matches!(list.diagnostics[..], [Diagnostic::ClipWithoutStencil { node, .. }] if node == clip)
    );

    scene.node_mut(clip)?.set_geometry(None)?;
    let [next, more] = window(&mut scene, None);
    let list = stencil(scene.update(), &camera());
    assert_eq!(list.tests, [(content, 0), (next, 0), (more, 1)]);
    assert!(
        matches!(list.diagnostics[..], [Diagnostic::ClipWithoutGeometry { node, .. }] if node == clip)
    );
    Ok(())
}
