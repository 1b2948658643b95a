//! Clips, and the players that play them.

mod blending;
mod clocks;
mod curves;
mod lifetime;
mod random;
mod root_motion;
mod support;
