//! `Handle::tasks` says what every task is doing, and where.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;

use fusee::io::AsyncReadExt;
use fusee::runtime::{Handle, TaskInfo, TaskState, Wait};
use fusee::sync::{Barrier, Mutex, Notify, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use fusee::task::{Builder, Id, JoinSet, LocalSet, Priority, yield_now};
use fusee::time::{interval, sleep, timeout};

use crate::runtimes::*;

fn find(runtime: &Handle, id: Id) -> TaskInfo {
    runtime
        .tasks()
        .into_iter()
        .find(|task| task.id() == id)
        .expect("it is listed")
}

/// Checks a task whose last `.await` is in the statement that calls this.
#[track_caller]
fn assert_waits(wait: Wait, future: impl Future<Output: Send> + Send + 'static) {
    let here = std::panic::Location::caller();
    let runtime = current_thread().start_paused(true).build().unwrap();
    let id = runtime.spawn(future).id();
    // The clock moves only once the task can go no further.
    runtime.block_on(async { sleep(millis(1)).await });
    let task = find(runtime.handle(), id);
    assert_eq!(
        (task.state(), task.waits_on()),
        (TaskState::Waiting, Some(wait)),
        "{task}"
    );
    let line = task.awaits_at().expect("it has a line");
    assert!(
        line.file() == here.file() && (here.line()..here.line() + 8).contains(&line.line()),
        "{task}"
    );
}

#[test]
fn timers_sockets_and_tasks_show_the_line_of_their_await() {
    assert_waits(Wait::Timer, async { sleep(HOUR).await });
    assert_waits(Wait::Timer, async {
        let mut ticks = interval(HOUR);
        (ticks.tick().await, ticks.tick().await)
    });
    assert_waits(Wait::Io, async {
        let (mut near, _far) = socket_pair();
        near.read_u8().await
    });
    assert_waits(Wait::Io, async {
        let listener = fusee::net::TcpListener::bind("127.0.0.1:0").await?;
        listener.accept().await
    });
    assert_waits(Wait::Task, async { fusee::spawn(pending::<()>()).await });
    assert_waits(Wait::Task, async {
        JoinSet::from_iter([pending::<()>()]).join_next().await
    });
}

#[test]
fn locks_and_channels_show_the_line_of_their_await() {
    assert_waits(Wait::Lock, async {
        let lock = Arc::new(Mutex::new(()));
        (lock.clone().lock_owned().await, drop(lock.lock().await))
    });
    assert_waits(Wait::Lock, async {
        let lock = RwLock::new(());
        drop((lock.read().await, lock.write().await));
    });
    assert_waits(Wait::Lock, async {
        drop(Semaphore::new(0).acquire().await)
    });
    assert_waits(Wait::Lock, async { Barrier::new(2).wait().await });
    assert_waits(Wait::Channel, async { Notify::new().notified().await });
    assert_waits(Wait::Channel, async {
        let (sender, _receiver) = mpsc::channel(1);
        (sender.send(()).await, sender.send(()).await)
    });
    assert_waits(Wait::Channel, async {
        let (_sender, receiver) = oneshot::channel::<()>();
        receiver.await
    });
    assert_waits(Wait::Channel, async {
        let (_sender, mut receiver) = watch::channel(());
        receiver.changed().await
    });
    assert_waits(Wait::Channel, async {
        let (_sender, mut receiver) = broadcast::channel::<()>(1);
        receiver.recv().await
    });
}

#[test]
fn cells_limiters_and_compound_waits_show_the_line_of_their_await() {
    use fusee::sync::{OnceCell, SetOnce, fan_in};
    use fusee::task::Limiter;

    assert_waits(Wait::Lock, async { *SetOnce::<()>::new().wait().await });
    assert_waits(Wait::Other, async {
        *OnceCell::<()>::new().get_or_init(pending).await
    });
    assert_waits(Wait::Channel, async {
        let (sender, _receiver) = mpsc::channel(1);
        (sender.try_send(()), sender.send_timeout((), HOUR).await)
    });
    assert_waits(Wait::Channel, async {
        let (_senders, mut receiver) = fan_in::<()>(1, 1);
        receiver.recv().await
    });
    assert_waits(Wait::Lock, async {
        let limiter = Limiter::new(1);
        limiter.spawn(pending::<()>()).await;
        limiter.spawn(async {}).await;
    });
}

#[test]
fn the_line_and_the_kind_hold_through_timeout_and_select() {
    assert_waits(Wait::Channel, async {
        let (_sender, mut receiver) = mpsc::channel::<()>(1);
        timeout(HOUR, receiver.recv()).await
    });
    assert_waits(Wait::Other, async { timeout(HOUR, pending::<()>()).await });
    // Each polls its branches in another order.
    for _ in 0..10 {
        assert_waits(Wait::Channel, async {
            let ((_sender, mut receiver), mut deadline) =
                (oneshot::channel::<()>(), pin!(sleep(HOUR)));
            fusee::select! { _ = &mut receiver => {}, _ = &mut deadline => {}, _ = sleep(HOUR) => {} }
        });
    }
    assert_waits(Wait::Timer, async {
        let (_sender, receiver) = oneshot::channel::<()>();
        fusee::select! { biased; _ = receiver => {}, _ = async {} => {} }
        sleep(HOUR).await;
    });
}

#[test]
fn a_foreign_future_is_other_and_inherits_nothing_from_its_neighbour() {
    as_root_and_task(one_worker(), || async {
        fusee::spawn(sleep(HOUR));
        let id = fusee::spawn(pending::<()>()).id();
        eventually_listed(id, TaskState::Waiting).await;
        let task = find(&Handle::current(), id);
        assert_eq!(
            (task.waits_on(), task.awaits_at()),
            (Some(Wait::Other), None)
        );
    });
}

async fn eventually_listed(id: Id, state: TaskState) {
    while !(Handle::current().tasks().iter()).any(|task| task.id() == id && task.state() == state) {
        sleep(millis(1)).await;
    }
}

#[test]
fn it_finds_tasks_that_have_never_been_polled_behind_stuck_workers() {
    for count in [1, 2] {
        with_each([workers(count)], |runtime| {
            let all_stuck = Arc::new(std::sync::Barrier::new(count + 1));
            let blocker = |all_stuck: Arc<std::sync::Barrier>| async move {
                all_stuck.wait();
                // More than the queue has slots for.
                (0..3000).for_each(|_| drop(fusee::spawn(async {})));
                all_stuck.wait();
                all_stuck.wait();
            };
            let (stuck, line) = (
                Vec::from_iter((0..count).map(|_| runtime.spawn(blocker(all_stuck.clone())))),
                line!(),
            );
            all_stuck.wait();
            all_stuck.wait();
            let low = Builder::new().name("batch").priority(Priority::Low);
            let low = low.spawn_on(async {}, runtime.handle()).unwrap();
            let tasks = runtime.handle().tasks();
            let low = find(runtime.handle(), low.id());
            all_stuck.wait();

            let in_state = |state| tasks.iter().filter(move |task| task.state() == state);
            assert_eq!(in_state(TaskState::Queued).count(), 3000 * count + 1);
            assert!(
                in_state(TaskState::Running)
                    .map(TaskInfo::id)
                    .eq(stuck.iter().map(|task| task.id()))
            );
            assert!(
                in_state(TaskState::Running)
                    .all(|task| task.spawned_at().line().abs_diff(line) < 4)
            );
            assert_eq!(
                (low.name(), low.priority(), low.state()),
                (Some("batch"), Priority::Low, TaskState::Queued)
            );
        });
    }
}

#[test]
fn a_task_is_queued_once_it_yields_or_is_woken_and_gone_once_it_ends() {
    with_each([current_thread()], |runtime| {
        let (wake, woken) = oneshot::channel::<()>();
        let waiter = runtime.spawn(woken);
        let yielder = runtime.spawn(keep_yielding());
        runtime.block_on(yield_now());
        drop(wake);
        for id in [waiter.id(), yielder.id()] {
            assert_eq!(find(runtime.handle(), id).state(), TaskState::Queued);
        }
        yielder.abort();
        runtime.block_on(yield_now());
        assert!(runtime.handle().tasks().is_empty());
    });
}

#[test]
fn it_includes_the_tasks_of_a_local_set_while_that_lasts() {
    with_each(flavours(), |runtime| {
        let set = LocalSet::new();
        let id = set.spawn_local(async { sleep(HOUR).await }).id();
        set.block_on(&runtime, eventually_listed(id, TaskState::Waiting));
        drop(set);
        assert!(runtime.handle().tasks().is_empty());
    });
}

#[test]
fn the_display_has_a_line_for_each_group_with_the_largest_first_and_the_named_apart() {
    with_each([current_thread()], |runtime| {
        let _entered = runtime.enter();
        Builder::new()
            .name("health")
            .priority(Priority::High)
            .spawn(async { sleep(HOUR).await })
            .unwrap();
        fusee::spawn(pending::<()>());
        for number in 0..10_000 {
            fusee::spawn(async { sleep(HOUR).await });
            Builder::new()
                .name(&format!("peer {number}"))
                .spawn(pending::<()>())
                .unwrap();
        }
        runtime.block_on(yield_now());
        let text = runtime.handle().tasks().to_string();
        let starts = [
            "20002 tasks: 0 running, 0 queued, 20002 waiting",
            "  10000 waiting on a timer at tests",
            "      1 (id ",
            "named:",
            r#"  10000 "peer 0" "peer 1" "peer 2" "peer 3" "peer 4" and others waiting on some other"#,
            r#"      1 "health" waiting on a timer at tests"#,
        ];
        assert_eq!(text.lines().count(), starts.len(), "{text}");
        assert!(
            text.lines()
                .zip(starts)
                .all(|(line, start)| line.starts_with(start)),
            "{text}"
        );
        assert!(text.contains("High priority"), "{text}");
    });
}

#[test]
fn every_task_that_stays_is_listed_while_others_come_and_go() {
    with_each([workers(2)], |runtime| {
        let churn = || async {
            loop {
                JoinSet::from_iter((0..300).map(|_| yield_now()))
                    .join_all()
                    .await;
            }
        };
        let _churners = [runtime.spawn(churn()), runtime.spawn(churn())];
        let stayers: Vec<_> = (0..2000).map(|_| runtime.spawn(pending::<()>())).collect();
        let waiting = || {
            let tasks = runtime.handle().tasks();
            tasks
                .iter()
                .filter(|task| task.waits_on() == Some(Wait::Other))
                .count()
        };
        eventually(|| waiting() == stayers.len());
        (0..30).for_each(|_| assert!(waiting() >= stayers.len()));
    });
}

#[test]
fn a_task_that_blocks_in_place_in_its_first_poll_is_listed() {
    as_task([workers(1), workers(2)], || async {
        let state = || find(&Handle::current(), fusee::task::id()).state();
        for _ in 0..2 {
            assert_eq!(fusee::task::block_in_place(state), TaskState::Running);
            assert_eq!(state(), TaskState::Running);
        }
    });
}
