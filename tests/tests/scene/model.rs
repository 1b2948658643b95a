//! Random programs and the fuzz seeds, run against the reference model.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::path::Path;
use std::sync::LazyLock;
use std::{io, mem};

use pleach::{Error, Limit};
use pleach_tests::{Checks, FirstUse, Numbers, Program, Reach};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` lengthen and vary the run.
fn check_random_programs(numbers: Numbers, checks: Checks) {
    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let header = any::<[u8; Program::HEADER_BYTES]>();
    let steps = vec(any::<[u8; Program::STEP_BYTES]>(), 0..=Program::MAX_STEPS);
    let programs = (header, steps).prop_map(move |(header, steps)| {
        Program::decode(&[&header, steps.as_flattened()].concat(), numbers, checks)
    });
    let outcome = TestRunner::new(config).run(&programs, |program| {
        program.run();
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

#[test]
fn random_edits_agree_with_the_model() {
    check_random_programs(Numbers::Ordinary, Checks::All);
}

#[test]
fn random_edits_of_the_hierarchy_alone_agree_with_the_model() {
    check_random_programs(Numbers::Ordinary, Checks::Hierarchy);
}

#[test]
fn hostile_numbers_spoil_only_what_the_model_says() {
    check_random_programs(Numbers::Hostile, Checks::All);
}

fn replay_seeds(target: &str, numbers: Numbers, checks: Checks) -> Vec<Reach> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/seeds");
    let replay = |file: io::Result<DirEntry>| {
        let path = file.unwrap().path();
        println!("{}", path.display());
        Program::decode(&fs::read(path).unwrap(), numbers, checks).run()
    };
    let runs = Vec::from_iter(fs::read_dir(folder.join(target)).unwrap().map(replay));
    assert!(!runs.is_empty(), "no seeds for {target}");
    runs
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "reads files")]
fn fuzz_seeds_agree_with_the_model() {
    replay_seeds("hierarchy", Numbers::Ordinary, Checks::Hierarchy);
    replay_seeds("hierarchy", Numbers::Ordinary, Checks::All);
    replay_seeds("numbers", Numbers::Hostile, Checks::All);

    let render = replay_seeds("render", Numbers::Ordinary, Checks::All);
    assert_common(&render, |run| run.render.sparse_looks);
    assert_common(&render, |run| run.render.clipped);
    assert_common(&render, |run| run.render.triangles);
    assert_common(&render, |run| run.render.partial_skins);
    assert_common(&render, |run| run.animation.moved);
    assert_common(&render, |run| run.levels.left_out);
}

/// What random programs of twelve steps reach.
fn short_programs(count: usize, numbers: Numbers, checks: Checks) -> Vec<Reach> {
    let mut rng = Pcg32::seed_from_u64(1);
    let mut bytes = [0; Program::HEADER_BYTES + 12 * Program::STEP_BYTES];
    let run = |_| {
        rng.fill_bytes(&mut bytes);
        Program::decode(&bytes, numbers, checks).run()
    };
    (0..count).map(run).collect()
}

static ORDINARY: LazyLock<Vec<Reach>> =
    LazyLock::new(|| short_programs(400, Numbers::Ordinary, Checks::All));

#[track_caller]
fn assert_common(runs: &[Reach], count: impl Fn(&Reach) -> usize) {
    let reached = runs.iter().filter(|run| count(run) > 0).count();
    assert!(
        reached * 20 >= runs.len(),
        "only {reached} of {} runs reach this",
        runs.len()
    );
}

#[test]
fn short_inputs_reach_every_path_of_the_storage() {
    assert_common(&ORDINARY, |run| run.counters.splits);
    assert_common(&ORDINARY, |run| run.counters.respreads);
    assert_common(&ORDINARY, |run| run.counters.splices);
    assert_common(&ORDINARY, |run| run.counters.branch_splits);
    assert_common(&ORDINARY, |run| run.counters.branch_merges);
    if pleach_tests::HAS_THREADS {
        assert_common(&ORDINARY, |run| run.tasks.saturating_sub(1));
    }
    assert_common(&ORDINARY, |run| run.kept.min(run.culled).min(run.hits));
}

#[test]
fn short_inputs_reach_partial_updates_that_leave_work() {
    assert_common(&ORDINARY, |run| run.partial.left_work);
    assert_common(&ORDINARY, |run| run.partial.stale_ancestors);
    assert_common(&ORDINARY, |run| run.partial.resumed);
    assert_common(&ORDINARY, |run| run.partial.across_branches);
}

#[test]
fn programs_of_the_hierarchy_alone_reach_the_same_paths_and_make_no_query() {
    let runs = short_programs(400, Numbers::Ordinary, Checks::Hierarchy);
    let paths: [fn(&Reach) -> usize; 11] = [
        |run| run.counters.splits,
        |run| run.counters.respreads,
        |run| run.counters.splices,
        |run| run.counters.branch_splits,
        |run| run.counters.branch_merges,
        |run| run.tasks.saturating_sub(1),
        |run| run.partial.left_work,
        |run| run.partial.stale_ancestors,
        |run| run.partial.resumed,
        |run| run.partial.across_branches,
        |run| run.pivoted_matrices,
    ];
    for (index, path) in paths.into_iter().enumerate() {
        let reaching = |runs: &[Reach]| runs.iter().filter(|run| path(run) > 0).count();
        let (alone, with_all) = (reaching(&runs), reaching(&ORDINARY));
        println!("path {index}: {alone} programs, and {with_all} with every check");
        // The programs differ in some steps, so chance accounts for a tenth.
        assert!(alone * 10 >= with_all * 9, "path {index}");
    }
    let queried = |run: &Reach| run.kept + run.culled + run.hits + run.found;
    assert_eq!(runs.iter().map(queried).sum::<usize>(), 0);
}

#[test]
fn short_inputs_reach_every_feature_of_a_node() {
    assert_common(&ORDINARY, |run| run.pivots);
    assert_common(&ORDINARY, |run| run.pivoted_matrices);
    assert_common(&ORDINARY, |run| run.pivoted_poses);
    assert_common(&ORDINARY, |run| run.aims);
    assert_common(&ORDINARY, |run| run.inherited);
    assert_common(&ORDINARY, |run| run.sieved.min(run.kept));
    assert_common(&ORDINARY, |run| run.translated);
    assert_common(&ORDINARY, |run| run.diagnostics);
    assert_common(&ORDINARY, |run| run.found);
    assert_common(&ORDINARY, |run| run.detached);
    assert_common(&ORDINARY, |run| run.ticked);
    assert_common(&ORDINARY, |run| run.propagated);
    assert_common(&ORDINARY, |run| run.logged);
    assert_common(&ORDINARY, |run| run.revised);
    assert_common(&ORDINARY, |run| run.shared_writes);
}

#[test]
fn short_inputs_reach_every_case_of_the_feed() {
    assert_common(&ORDINARY, |run| run.render.idle_looks);
    assert_common(&ORDINARY, |run| run.render.sparse_looks);
    assert_common(&ORDINARY, |run| run.render.partial_looks);
    assert_common(&ORDINARY, |run| run.render.reused_slots);
    assert_common(&ORDINARY, |run| run.render.in_motion);
    assert_common(&ORDINARY, |run| run.render.states_saved);
    assert_common(&ORDINARY, |run| run.render.saved_by_copy);
    assert_common(&ORDINARY, |run| run.render.sent_after_copy);
    assert_common(&ORDINARY, |run| run.render.shared_palettes);
}

#[test]
fn short_inputs_reach_every_option_of_a_view() {
    assert_common(&ORDINARY, |run| run.render.kept_without_bounds);
    assert_common(&ORDINARY, |run| run.render.many_views);
    assert_common(&ORDINARY, |run| run.render.never_culled);
    assert_common(&ORDINARY, |run| run.render.too_small);
    assert_common(&ORDINARY, |run| run.render.occluded);
    assert_common(&ORDINARY, |run| run.render.reordered);
    assert_common(&ORDINARY, |run| run.render.clipped);
    assert_common(&ORDINARY, |run| run.render.out_of_bits);
}

#[test]
fn short_inputs_reach_every_query_and_pick() {
    assert_common(&ORDINARY, |run| run.render.in_spheres);
    assert_common(&ORDINARY, |run| run.render.overlaps);
    assert_common(&ORDINARY, |run| run.render.cut_hits);
    assert_common(&ORDINARY, |run| run.render.pick_misses);
    assert_common(&ORDINARY, |run| run.render.triangles);
    assert_common(&ORDINARY, |run| run.render.back_faces);
    // These take several rare steps in a row, so they are mostly left to longer programs.
    assert!(ORDINARY.iter().any(|run| run.render.instances > 0));
    assert!(ORDINARY.iter().any(|run| run.render.poses > 0));
}

#[test]
fn short_inputs_reach_every_state_of_the_index() {
    assert_common(&ORDINARY, |run| run.index.followed);
    assert_common(&ORDINARY, |run| run.index.built_by_use);
    assert_common(&ORDINARY, |run| run.index.dropped_by_use);
    assert_common(&ORDINARY, |run| run.index.neighbors);
    assert_common(&ORDINARY, |run| run.index.excluded);
}

#[test]
fn short_inputs_reach_pairs_clashes_and_selections() {
    assert_common(&ORDINARY, |run| run.cad.pairs);
    assert_common(&ORDINARY, |run| run.cad.crossings);
    assert_common(&ORDINARY, |run| run.cad.gaps);
    assert_common(&ORDINARY, |run| run.cad.enclosed);
    assert_common(&ORDINARY, |run| run.cad.only_touched);
}

#[test]
fn short_inputs_reach_skins_and_large_worlds() {
    assert_common(&ORDINARY, |run| run.render.detached_joints);
    assert_common(&ORDINARY, |run| run.render.dead_joints);
    assert_common(&ORDINARY, |run| run.render.partial_skins);
    assert_common(&ORDINARY, |run| run.render.far_anchors);
    assert_common(&ORDINARY, |run| run.render.gave_way);
    assert_common(&ORDINARY, |run| run.render.precise_poses);
}

#[test]
fn short_inputs_reach_every_case_of_a_player() {
    assert_common(&ORDINARY, |run| run.animation.moved);
    assert_common(&ORDINARY, |run| run.animation.contested);
    assert_common(&ORDINARY, |run| run.animation.foreign);
    assert_common(&ORDINARY, |run| run.animation.dormant);
    assert_common(&ORDINARY, |run| run.animation.lost_targets);
    assert_common(&ORDINARY, |run| run.animation.fed_weights);
    assert_common(&ORDINARY, |run| run.animation.reloaded);
}

#[test]
fn short_inputs_reach_levels_and_batches() {
    assert_common(&ORDINARY, |run| run.levels.coarse_geometries);
    assert_common(&ORDINARY, |run| run.levels.coarse_subtrees);
    assert_common(&ORDINARY, |run| run.levels.left_out);
    assert_common(&ORDINARY, |run| run.levels.instanced);
    assert_common(&ORDINARY, |run| run.levels.held);
    assert_common(&ORDINARY, |run| run.levels.reloaded);
}

#[test]
fn short_inputs_use_lazy_features_never_or_from_midway() {
    let features: [fn(&Reach) -> FirstUse; 4] = [
        |run| run.versions,
        |run| run.side_tables,
        |run| run.render.feed,
        |run| run.render.any,
    ];
    for feature in features {
        assert_common(&ORDINARY, |run| usize::from(feature(run).after == 0));
        // The opening of most programs takes at most eight checks.
        assert_common(&ORDINARY, |run| {
            feature(run).before.min(feature(run).after) / 9
        });
    }
}

#[test]
fn short_inputs_reach_non_finite_nodes_and_every_error() {
    let runs = short_programs(600, Numbers::Hostile, Checks::All);
    assert_common(&runs, |run| run.spoiled.min(run.kept));

    let errors: Vec<_> = runs.into_iter().flat_map(|run| run.errors).collect();
    for limit in [
        Limit::Nodes,
        Limit::Depth,
        Limit::Geometries,
        Limit::Layers,
        Limit::Levels,
    ] {
        assert!(
            errors.contains(&Error::Limit(limit)),
            "{limit:?} is never exceeded"
        );
    }
    // All but those of the inspector, pick data, a clip's making, blend weights and the machine.
    let kinds: HashSet<_> = errors.iter().map(mem::discriminant).collect();
    assert_eq!(kinds.len(), 29, "{kinds:?}");
}

#[test]
fn programs_undo_and_redo() {
    assert_common(&ORDINARY, |run| run.undo.undone);
    assert_common(&ORDINARY, |run| run.undo.redone);
    assert_common(&ORDINARY, |run| run.undo.revived);
}
