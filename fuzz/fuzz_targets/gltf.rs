//! Any bytes as a glTF file: no panic, and what imports saves and loads without loss.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    pleach_tests::exercise_gltf(bytes);
});
