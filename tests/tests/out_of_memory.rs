//! A capped allocator stands for a machine that is short of memory.
//!
//! The cap holds for the whole process, so the tests of this binary take turns.

use std::alloc::System;
use std::io::ErrorKind;
use std::sync::Mutex;

use cap::Cap;
use pleach::{Error, Scene, gltf, internals};

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);
static TURN: Mutex<()> = Mutex::new(());

#[test]
fn a_reservation_that_cannot_be_met_is_an_error_that_changes_nothing() {
    let _turn = TURN.lock();
    let mut scene = Scene::new();
    let root = scene.spawn(None).unwrap();
    let before = scene.memory_usage();

    // From far too little to nearly enough.
    for megabytes in [1, 8, 32, 128] {
        ALLOCATOR
            .set_limit(ALLOCATOR.allocated() + (megabytes << 20))
            .unwrap();
        let outcome = scene.try_reserve(1_000_000);
        ALLOCATOR.set_limit(usize::MAX).unwrap();

        assert_eq!(
            outcome,
            Err(Error::OutOfMemory),
            "with {megabytes} MB to spare"
        );
        assert!(
            scene.memory_usage() <= before + 4096,
            "a failed reservation holds on to memory"
        );
        assert_eq!(internals::validate(&scene), Ok(()));
    }

    // One that is met is good for that many nodes.
    scene.try_reserve(100_000).unwrap();
    let reserved = scene.memory_usage();
    for _ in 0..100_000 {
        scene.spawn(Some(root)).unwrap();
    }
    let used = scene.memory_usage();
    assert!(
        used <= reserved * 21 / 20,
        "{reserved} bytes reserved, {used} used"
    );
}

/// With 32-bit addresses, that is any file of 2 GiB.
#[test]
fn a_file_that_does_not_fit_in_memory_is_an_error() {
    let _turn = TURN.lock();
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(64 << 20).unwrap();

    ALLOCATOR
        .set_limit(ALLOCATOR.allocated() + (8 << 20))
        .unwrap();
    let error = gltf::Document::open(file.path()).err();
    ALLOCATOR.set_limit(usize::MAX).unwrap();

    assert!(
        matches!(&error, Some(gltf::Error::Io(cause)) if cause.kind() == ErrorKind::OutOfMemory),
        "{error:?}"
    );
}
