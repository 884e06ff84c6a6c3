//! Sets of tasks, aborts, and the runtime's own entry points.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use adapters::Tokio;
use adapters::runtime::{Runtime, in_tasks};
use measure::{Sample, Setup, meter};
use tokio::sync::Semaphore;

use crate::tasks::compute;

/// Fills a `JoinSet` and drains it.
pub fn join_set(setup: &Setup) -> Sample {
    let tasks = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| async move {
        let mut set = tokio::task::JoinSet::new();
        while lane.begin(tasks) {
            for _ in 0..tasks {
                set.spawn(async { 1 });
            }
            let mut joined = 0;
            while let Some(one) = set.join_next().await {
                joined += one.unwrap();
            }
            assert_eq!(joined, tasks);
        }
    })
}

/// Spawns tasks that never finish, lets them start, aborts them and joins them.
pub fn abort(setup: &Setup) -> Sample {
    let tasks = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| async move {
        let mut handles = Vec::new();
        while lane.begin(tasks) {
            handles.extend((0..tasks).map(|_| tokio::spawn(pending::<()>())));
            // Joining the last task spawned waits for the rest on any first-in, first-out queue.
            tokio::spawn(tokio::task::yield_now()).await.unwrap();
            handles.iter().for_each(|handle| handle.abort());
            for handle in handles.drain(..) {
                assert!(handle.await.unwrap_err().is_cancelled());
            }
        }
    })
}

/// Spawns and joins local tasks.
pub fn local_set(setup: &Setup) -> Sample {
    let tasks = setup.size;
    let Tokio(runtime) = Tokio::start(setup);
    meter::on_this_thread(setup, |mut lane| {
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let mut handles = Vec::new();
            while lane.begin(tasks) {
                handles
                    .extend((0..tasks).map(|index| tokio::task::spawn_local(async move { index })));
                for (index, handle) in handles.drain(..).enumerate() {
                    assert_eq!(handle.await.unwrap(), index);
                }
            }
        });
    })
}

/// A round trip from synchronous code to a task and back.
pub fn block_on_spawned(setup: &Setup) -> Sample {
    let Tokio(runtime) = Tokio::start(setup);
    meter::on_this_thread(setup, |mut lane| {
        while lane.begin(1) {
            runtime.block_on(runtime.spawn(async {})).unwrap();
        }
    })
}

/// `main` spawns tasks of about 10 µs, and a semaphore keeps it to `size` at a time.
pub fn limited_spawn(setup: &Setup) -> Sample {
    let (Tokio(runtime), room) = (Tokio::start(setup), Arc::new(Semaphore::new(setup.size)));
    meter::on_this_thread(setup, |mut lane| {
        runtime.block_on(async {
            while lane.begin(1) {
                let permit = room.clone().acquire_owned().await.unwrap();
                tokio::spawn(async move {
                    compute(10_000);
                    drop(permit);
                });
            }
        });
    })
}

/// A runtime's whole life, as in a test, ending with `sleepers` tasks still unfinished.
pub fn build_and_drop(setup: &Setup) -> Sample {
    let sleepers = setup.size;
    meter::on_this_thread(setup, |mut lane| {
        while lane.begin(1) {
            Tokio::start(setup).block_on(async {
                for _ in 0..sleepers {
                    tokio::spawn(tokio::time::sleep(Duration::from_secs(60)));
                }
                tokio::spawn(async {}).await.unwrap();
            });
        }
    })
}
