//! Random programs, with only their structure, matrices and boxes compared with the reference model.

#![no_main]

use pleach_tests::{Checks, Numbers, Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Program::decode(bytes, Numbers::Ordinary, Checks::Hierarchy).run();
});
