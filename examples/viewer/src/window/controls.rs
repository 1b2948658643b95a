//! The mouse and the keys.

use std::io::{self, Write};

use anyhow::Result;
use pleach::ultraviolet::Vec2;
use winit::event::{ElementState, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, NamedKey};

use crate::{Culling, Viewer};

/// A press that travels fewer pixels than this is a click.
const CLICK_TRAVEL: f32 = 4.0;
const PIXELS_A_NOTCH: f32 = 50.0;

pub(super) enum Response {
    Nothing,
    Redraw,
    Quit,
}

#[derive(Default)]
pub(super) struct Controls {
    pub(super) is_paused: bool,
    pointer: Vec2,
    held: Option<MouseButton>,
    /// Pixels since the last press.
    travel: f32,
}

impl Controls {
    pub(super) fn handle(&mut self, event: &WindowEvent, viewer: &mut Viewer) -> Result<Response> {
        match *event {
            WindowEvent::CursorMoved { position, .. } => {
                return Ok(self.drag(Vec2::new(position.x as f32, position.y as f32), viewer));
            }
            WindowEvent::MouseInput {
                state: ElementState::Pressed,
                button,
                ..
            } => {
                (self.held, self.travel) = (Some(button), 0.0);
            }
            WindowEvent::MouseInput {
                state: ElementState::Released,
                ..
            } => {
                if self.held.take() == Some(MouseButton::Left) && self.travel < CLICK_TRAVEL {
                    select(viewer, self.pointer)?;
                }
            }
            WindowEvent::MouseWheel { delta, .. } => viewer.camera.zoom(match delta {
                MouseScrollDelta::LineDelta(_, notches) => notches,
                MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_A_NOTCH,
            }),
            WindowEvent::KeyboardInput {
                ref event,
                is_synthetic: false,
                ..
            } if event.state.is_pressed() && !event.repeat => {
                return self.press(event.logical_key.as_ref(), viewer);
            }
            WindowEvent::Occluded(false) => {}
            _ => return Ok(Response::Nothing),
        }
        Ok(Response::Redraw)
    }

    fn drag(&mut self, to: Vec2, viewer: &mut Viewer) -> Response {
        let step = to - std::mem::replace(&mut self.pointer, to);
        self.travel += step.mag();
        let step = (step / viewer.size.height as f32).into();
        match self.held {
            Some(MouseButton::Left) if self.travel >= CLICK_TRAVEL => viewer.camera.orbit(step),
            Some(MouseButton::Right | MouseButton::Middle) => viewer.camera.pan(step),
            _ => return Response::Nothing,
        }
        Response::Redraw
    }

    fn press(&mut self, key: Key<&str>, viewer: &mut Viewer) -> Result<Response> {
        match (key, viewer.culling) {
            (Key::Character("f" | "F"), Culling::Frozen(_))
            | (Key::Character("c" | "C"), Culling::Off) => viewer.culling = Culling::On,
            (Key::Character("f" | "F"), _) => viewer.culling = Culling::Frozen(viewer.camera),
            (Key::Character("c" | "C"), _) => viewer.culling = Culling::Off,
            (Key::Named(NamedKey::Space), _) => self.is_paused = !self.is_paused,
            (Key::Character("n" | "N"), _) => viewer.stage.next_clip()?,
            (Key::Named(NamedKey::Escape), _) => return Ok(Response::Quit),
            _ => return Ok(Response::Nothing),
        }
        Ok(Response::Redraw)
    }
}

/// Highlights the node under the pointer, and says which it is.
fn select(viewer: &mut Viewer, pointer: Vec2) -> Result<()> {
    let pick = viewer.pick(pointer.into())?;
    viewer.selected = pick.map(|pick| pick.node);
    if let Some(pick) = pick {
        let node = viewer.stage.scene.node(pick.node)?;
        let name = match node.name() {
            "" => String::new(),
            name => format!(" {name:?}"),
        };
        let point: [f32; 3] = pick.point.into();
        // A closed pipe is no reason to close the window.
        let _ = writeln!(io::stdout(), "{}{name} at {point:?}", node.stable_id());
    }
    Ok(())
}
