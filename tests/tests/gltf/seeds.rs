//! The seeds of the `gltf` fuzz target.

use std::fs;
use std::path::Path;

use pleach_tests::exercise_gltf;

#[test]
fn seeds_round_trip_and_so_do_they_with_any_digit_changed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/seeds/gltf");
    let mut survivors = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let seed = fs::read(&path).unwrap();
        assert!(exercise_gltf(&seed).is_some(), "{}", path.display());
        for offset in (0..seed.len()).filter(|&offset| seed[offset].is_ascii_digit()) {
            for digit in *b"019" {
                let mut changed = seed.clone();
                changed[offset] = digit;
                survivors.extend(exercise_gltf(&changed));
            }
        }
    }
    assert!(survivors.iter().filter(|run| run.animated > 0).count() > 100);
    assert!(survivors.iter().filter(|run| run.drawn > 0).count() > 100);
}
