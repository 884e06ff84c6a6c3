//! The rows that measure a cost for each operation, under Criterion: for confidence intervals,
//! and for comparing a change with a saved baseline.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use workloads::sample::{CPU, WALL};
use workloads::{Workload, catalog};

const WINDOW: Duration = Duration::from_millis(20);

fn costs(criterion: &mut Criterion) {
    for row in catalog::rows() {
        if ![WALL, CPU].contains(&row.reading) || row.workload == Workload::CleanBuild {
            continue;
        }
        let mut group = criterion.benchmark_group(&row.id);
        group.sampling_mode(SamplingMode::Flat);
        for &(workers, _) in &row.lines {
            for contender in row.contenders(workers) {
                let setup = row.setup(contender, workers, WINDOW);
                group.bench_function(
                    BenchmarkId::new(contender.to_string(), workers),
                    |bencher| {
                        // A workload runs for a window and not for a count, so its cost for each
                        // operation is scaled to the count that Criterion will divide by.
                        bencher.iter_custom(|count| {
                            let sample = fusee_bench::run(row.workload, &setup);
                            let nanos =
                                sample.expect("the catalog lists who can run it")[row.reading];
                            Duration::from_secs_f64(nanos * count as f64 / 1e9)
                        });
                    },
                );
            }
        }
        group.finish();
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(300));
    targets = costs
}
criterion_main!(benches);
