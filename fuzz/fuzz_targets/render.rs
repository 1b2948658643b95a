//! Random programs with every check: attributes, data, culls, picks, draw lists, the feed and skins.

#![no_main]

use pleach_tests::{Checks, Numbers, Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Program::decode(bytes, Numbers::Ordinary, Checks::All).run();
});
