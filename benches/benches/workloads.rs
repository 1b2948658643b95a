//! Every workload under criterion, named `scene/workload/contender`.

use std::time::Duration;

use clap::ValueEnum;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode};
use pleach_benches::{Arena, Baseline, Contender, Model, Pleach, Shape, Workload, enter};

/// `cargo test --all-targets` runs each benchmark once, unoptimised.
const NODES: usize = if cfg!(debug_assertions) {
    10_000
} else {
    1_000_000
};

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
    pool.build_global().expect("no pool has started yet");
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for &shape in Shape::value_variants() {
        let mut group = criterion.benchmark_group(shape.to_string());
        group.sampling_mode(SamplingMode::Flat);
        bench::<Pleach>(&mut group, shape);
        bench::<Baseline>(&mut group, shape);
        group.finish();
    }
    criterion.final_summary();
}

fn bench<C: Contender + Default + 'static>(group: &mut BenchmarkGroup<'_, WallTime>, shape: Shape) {
    // Built on first use, so that a filtered run is quick.
    let mut arena = None;
    let build = || Arena::new(Model::new(shape, NODES), vec![enter(C::default())]);
    for &workload in Workload::value_variants() {
        for setting in 0..C::settings(workload) {
            let name = match C::settings(workload) {
                1 => C::NAME.to_owned(),
                _ => format!("{}-{setting}", C::NAME),
            };
            let mut begun = false;
            group.bench_function(BenchmarkId::new(workload.to_string(), name), |bencher| {
                let arena = arena.get_or_insert_with(build);
                if !std::mem::replace(&mut begun, true) {
                    arena.begin(workload);
                }
                bencher.iter_custom(|steps| (0..steps).map(|_| arena.play(1, setting)[0][0]).sum());
            });
            if let Some(arena) = arena.as_mut().filter(|_| begun) {
                arena.check().expect("the results are right");
            }
        }
    }
}
