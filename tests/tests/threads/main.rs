//! Sharing work with other threads, whatever else those are doing.

#![cfg(not(target_family = "wasm"))]

#[cfg(feature = "parallel")]
mod busy_pool;
mod job_system;
mod protocol;
mod subtrees;
mod support;
