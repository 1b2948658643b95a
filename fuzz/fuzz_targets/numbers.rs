//! Hostile numbers in transforms, boxes, views and rays: no panic, and healthy nodes are unharmed.

#![no_main]

use pleach_tests::{Checks, Numbers, Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Program::decode(bytes, Numbers::Hostile, Checks::All).run();
});
