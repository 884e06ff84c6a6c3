use std::cell::Cell;
use std::future::pending;
use std::marker::PhantomPinned;
use std::rc::Rc;
use std::sync::Arc;

use fusee::runtime::Builder;
use fusee::task::{JoinSet, LocalSet, yield_now};
use fusee::time::{Duration, sleep, timeout};

use crate::runtimes::{HANG, Probe, assert_panics_here};
use crate::support::within;

async fn after_seconds(seconds: u64) -> u64 {
    sleep(Duration::from_secs(seconds)).await;
    seconds
}

async fn hold_for_ever(_held: Arc<()>) {
    pending().await
}

#[fusee::test(start_paused = true)]
async fn tasks_are_joined_in_the_order_they_finish() {
    let mut set: JoinSet<_> = [3, 1, 4].map(after_seconds).into_iter().collect();
    set.extend([5, 2].map(after_seconds));
    // Some finish before the joining starts, and some during it.
    after_seconds(3).await;
    assert_eq!(set.len(), 5);
    assert_eq!(set.join_all().await, [1, 2, 3, 4, 5]);
}

#[fusee::test(start_paused = true)]
async fn each_outcome_carries_its_task_id() {
    let mut set = JoinSet::new();
    let aborted = set.spawn(after_seconds(9));
    aborted.abort();
    let finished = set.spawn(after_seconds(1));
    let panicked = set.spawn(async { panic!("after {}", after_seconds(2).await) });

    let error = set.join_next_with_id().await.unwrap().unwrap_err();
    assert!(error.is_cancelled() && error.id() == aborted.id());
    assert_eq!(
        set.join_next_with_id().await.unwrap().unwrap(),
        (finished.id(), 1)
    );
    assert!(set.try_join_next_with_id().is_none());
    after_seconds(5).await;
    let error = set.try_join_next_with_id().unwrap().unwrap_err();
    assert!(error.is_panic() && error.id() == panicked.id());
    assert!(set.join_next().await.is_none());
}

#[fusee::test(start_paused = true)]
async fn a_cancelled_join_loses_nothing() {
    let mut set = JoinSet::from_iter([after_seconds(2)]);
    assert!(
        timeout(Duration::from_secs(1), set.join_next())
            .await
            .is_err()
    );
    assert_eq!(set.join_next().await.unwrap().unwrap(), 2);
}

#[fusee::test(start_paused = true)]
async fn the_latest_waker_hears_of_a_task_added_since() {
    let mut set = JoinSet::from_iter([after_seconds(100)]);
    let (earlier, latest) = (Probe::default(), Probe::default());
    assert!(earlier.with(|cx| set.poll_join_next(cx)).is_pending());
    assert!(latest.with(|cx| set.poll_join_next(cx)).is_pending());
    set.spawn(after_seconds(1));
    after_seconds(2).await;
    assert_eq!((earlier.wakes(), latest.wakes()), (0, 1));
}

#[fusee::test(start_paused = true)]
async fn dropping_the_set_aborts_its_tasks_and_frees_the_waker() {
    let (held, probe) = (Arc::new(()), Probe::default());
    let mut set: JoinSet<_> = (0..3).map(|_| hold_for_ever(held.clone())).collect();
    assert!(probe.with(|cx| set.poll_join_next(cx)).is_pending());
    drop(set);
    assert!(!probe.is_held());
    after_seconds(1).await;
    assert_eq!(Arc::strong_count(&held), 1);
}

#[fusee::test]
async fn shutdown_returns_once_every_task_is_gone() {
    let held = Arc::new(());
    let mut set: JoinSet<_> = (0..3).map(|_| hold_for_ever(held.clone())).collect();
    set.spawn(async { panic!("discarded") });
    yield_now().await;
    set.shutdown().await;
    assert!(set.is_empty());
    assert_eq!(Arc::strong_count(&held), 1);
}

#[fusee::test(start_paused = true)]
async fn detached_tasks_run_on_and_leave_no_trace_in_the_set() {
    let mut set = JoinSet::from_iter([after_seconds(1)]);
    let detached = set.spawn(after_seconds(3));
    after_seconds(2).await;
    set.detach_all();
    assert!(set.is_empty());

    set.extend([5, 6].map(after_seconds));
    yield_now().await;
    assert!(!detached.is_finished());
    assert_eq!(set.join_all().await, [5, 6]);
    assert!(detached.is_finished());
}

#[fusee::test]
#[should_panic = "the task's own words"]
async fn join_all_resumes_a_panic() {
    let mut set = JoinSet::<()>::from_iter([pending()]);
    set.spawn(async { panic!("the task's own words") });
    set.join_all().await;
}

#[fusee::test]
#[should_panic = "use `join_next`"]
async fn join_all_refuses_to_leave_out_an_aborted_task() {
    let mut set = JoinSet::<()>::from_iter([pending()]);
    set.abort_all();
    set.join_all().await;
}

#[fusee::test(start_paused = true)]
async fn joining_spends_the_budget_but_trying_does_not() {
    let mut set: JoinSet<_> = (0..2000).map(|_| async {}).collect();
    after_seconds(1).await;
    let probe = Probe::default();
    while probe.with(|cx| set.poll_join_next(cx)).is_ready() {
        assert!(set.len() > 1000, "the loop was never made to yield");
    }
    while set.try_join_next().is_some() {}
    assert!(set.is_empty());
}

#[test]
fn every_kind_of_spawn_joins_alike() {
    let other = Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .unwrap();
    let (mut set, local) = (JoinSet::new(), LocalSet::new());
    let not_send = |number| {
        let number = Rc::new(number);
        async move { *number }
    };
    set.spawn_on(async { 1 }, other.handle());
    set.spawn_blocking_on(|| 2, other.handle());
    set.spawn_local_on(not_send(3), &local);
    let mut outputs = local.block_on(&Builder::new_current_thread().build().unwrap(), async {
        set.spawn_local(not_send(4));
        set.spawn_blocking(|| 5);
        set.join_all().await
    });
    outputs.sort();
    assert_eq!(outputs, [1, 2, 3, 4, 5]);
}

#[test]
fn a_task_that_ends_before_it_is_added_is_still_joined() {
    let gone = Builder::new_current_thread()
        .build()
        .unwrap()
        .handle()
        .clone();
    let mut set = JoinSet::new();
    set.spawn_on(async {}, &gone);
    assert!(set.try_join_next().unwrap().unwrap_err().is_cancelled());
}

#[test]
fn slots_are_reused_while_other_workers_finish_tasks() {
    #[fusee::main(worker_threads = 3)]
    async fn churn(tasks: usize) -> Vec<usize> {
        let (mut set, mut outputs) = (JoinSet::new(), Vec::new());
        for number in 0..tasks {
            set.spawn(async move { number });
            while set.len() > number % 50 {
                outputs.push(set.join_next().await.unwrap().unwrap());
            }
        }
        outputs.extend(set.join_all().await);
        outputs
    }
    let mut outputs = within(HANG, || churn(20_000));
    outputs.sort();
    assert!(outputs.into_iter().eq(0..20_000));
}

#[test]
fn spawning_needs_a_runtime() {
    assert_panics_here("runtime", || JoinSet::new().spawn(async {}));
    assert_panics_here("runtime", || JoinSet::new().spawn_blocking(|| ()));
    assert_panics_here("runtime", || JoinSet::from_iter([async {}]));
}

const _: () = {
    const fn is_send_sync_and_unpin<T: Send + Sync + Unpin>() {}
    is_send_sync_and_unpin::<JoinSet<(Cell<u8>, PhantomPinned)>>();
};

#[fusee::test]
async fn a_built_task_has_its_name_and_is_in_the_set() {
    let mut set = JoinSet::new();
    set.build_task().name("upload").spawn(async { 1 }).unwrap();
    let tasks = fusee::runtime::Handle::current().tasks().to_string();
    assert!(tasks.contains("upload"), "{tasks}");
    assert_eq!(set.join_all().await, [1]);
}
