//! Edits, writes, updates and dead handles, compared with the reference model after each step.

#![no_main]

use pleach_tests::{Numbers, Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Program::decode(bytes, Numbers::Ordinary).run();
});
