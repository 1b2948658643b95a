//! The window and its event loop.

mod controls;
mod screen;

use std::time::Instant;

use anyhow::{Context, Result};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::WindowId;

use self::controls::{Controls, Response};
use self::screen::Screen;
use crate::{Size, Viewer};

/// Shows `viewer` in a window until that is closed.
pub fn run(viewer: Viewer) -> Result<()> {
    let events = EventLoop::new().context("cannot open a window; --screenshot needs none")?;
    let mut app = App {
        viewer,
        controls: Controls::default(),
        screen: None,
        last_frame: Instant::now(),
        outcome: Ok(()),
    };
    events.run_app(&mut app)?;
    app.outcome
}

struct App {
    viewer: Viewer,
    controls: Controls,
    screen: Option<Screen>,
    last_frame: Instant,
    outcome: Result<()>,
}

impl App {
    fn handle(&mut self, events: &ActiveEventLoop, event: &WindowEvent) -> Result<()> {
        let Some(screen) = &mut self.screen else {
            return Ok(());
        };
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Resized(_) => screen.window.request_redraw(),
            WindowEvent::RedrawRequested => {
                let step = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
                let (width, height) = screen.window.inner_size().into();
                if width == 0 || height == 0 {
                    return Ok(());
                }
                self.viewer.size = Size { width, height };
                if self.viewer.stage.is_animated() && !self.controls.is_paused {
                    // Capped, so that nothing jumps after a pause.
                    self.viewer.stage.advance(step.as_secs_f64().min(0.1))?;
                    screen.window.request_redraw();
                }
                screen.show(&mut self.viewer)?;
            }
            _ => match self.controls.handle(event, &mut self.viewer)? {
                Response::Nothing => {}
                Response::Redraw => screen.window.request_redraw(),
                Response::Quit => events.exit(),
            },
        }
        Ok(())
    }

    fn stop_on_error(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened =
            Screen::open(events, self.viewer.size).map(|screen| self.screen = Some(screen));
        self.stop_on_error(events, opened);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let handled = self.handle(events, &event);
        self.stop_on_error(events, handled);
    }

    /// The surface must go while the display is still connected.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
