//! fusee's cost for each operation under Criterion: for confidence intervals, and for comparing a
//! change with a saved baseline.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use measure::Contender;
use measure::sample::{CPU, WALL};
use runner::catalog;
use runner::programs::Programs;

fn costs(criterion: &mut Criterion) {
    let mut rows = catalog::rows();
    rows.retain(|row| [WALL, CPU].contains(&row.reading) && row.section != "services");
    for row in &mut rows {
        row.contenders = vec![Contender::Fusee];
    }
    let programs = Programs::default();
    programs.build(&rows).unwrap();

    let mut group = criterion.benchmark_group("fusee");
    group.sampling_mode(SamplingMode::Flat);
    for row in &rows {
        for setup in row.workers.iter().flat_map(|&workers| row.setups(workers)) {
            group.bench_function(BenchmarkId::new(&row.id, setup.workers), |bencher| {
                // A workload runs for a window and not for a count, so its cost for each operation
                // is scaled to the count that Criterion will divide by.
                bencher.iter_custom(|count| {
                    let nanos = programs.sample(&setup).unwrap()[row.reading];
                    Duration::from_secs_f64(nanos * count as f64 / 1e9)
                });
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(300));
    targets = costs
}
criterion_main!(benches);
