//! No wake-up is lost. Rescue is off and nothing else runs, so a lost one is a hang.

use std::future::poll_fn;
use std::io::Write;
use std::pin::Pin;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use fusee::io::AsyncReadExt;
use fusee::runtime::{Builder, Handle};
use fusee::sync::oneshot;
use fusee::task::yield_now;
use fusee::time::{Sleep, sleep};

use crate::runtimes::*;

/// The park hook holds a worker where it has run out of tasks, and does not yet count as parked.
#[test]
fn work_from_outside_just_before_the_only_worker_parks_is_seen() {
    type Work = fn(&Handle, oneshot::Sender<()>) -> Option<Pin<Box<Sleep>>>;
    let wake: Work = |_, done| done.send(()).ok().and(None);
    let spawn: Work = |runtime, done| {
        runtime.spawn(async { done.send(()) });
        None
    };
    let arm: Work = |runtime, done| {
        let (_entered, done) = (runtime.enter(), Mutex::new(Some(done)));
        let waker = waker_from(move || _ = done.lock().unwrap().take().unwrap().send(()));
        let mut timer = Box::pin(sleep(millis(2)));
        if poll_with(timer.as_mut(), &waker).is_ready() {
            waker.wake();
        }
        Some(timer)
    };
    for work in [wake, spawn, arm] {
        let (asked, timer) = (Arc::new(Mutex::new(None)), Arc::new(Mutex::new(None)));
        let ask = || {
            let asked = asked.clone();
            async move {
                let (done, is_done) = oneshot::channel();
                *asked.lock().unwrap() = Some(done);
                is_done.await.unwrap();
            }
        };
        let hooked = |mut builder: Builder| {
            let (asked, timer) = (asked.clone(), timer.clone());
            builder.on_thread_park(move || {
                if let Some(done) = asked.lock().unwrap().take() {
                    let runtime = Handle::current();
                    let outsider = thread::spawn(move || work(&runtime, done));
                    *timer.lock().unwrap() = outsider.join().unwrap();
                }
            });
            builder
        };
        as_root_and_task([hooked(current_thread())], ask);
        as_task([hooked(workers(1))], ask);
    }
}

#[test]
fn a_spawn_from_outside_as_the_workers_park_runs() {
    with_each([workers(1), workers(2), workers(8)], |runtime| {
        let (report, ran) = mpsc::channel();
        for delay in delays() {
            compute_for(delay);
            let report = report.clone();
            runtime.spawn(async move { report.send(()) });
            ran.recv().unwrap();
        }
    });
}

#[test]
fn a_wake_from_a_plain_thread_as_the_workers_park_arrives() {
    as_root_and_task(flavours(), || async {
        let (ask, asked) = mpsc::channel::<(Duration, oneshot::Sender<()>)>();
        thread::spawn(move || {
            for (delay, reply) in asked {
                compute_for(delay);
                reply.send(()).unwrap();
            }
        });
        for delay in delays() {
            let (reply, replied) = oneshot::channel();
            ask.send((delay, reply)).unwrap();
            replied.await.unwrap();
        }
    });
}

#[test]
fn a_socket_event_as_the_workers_park_arrives() {
    as_root_and_task(flavours(), || async {
        let ((mut near, mut far), (ask, asked)) = (socket_pair(), mpsc::channel());
        thread::spawn(move || {
            for delay in asked {
                compute_for(delay);
                far.write_all(&[0]).unwrap();
            }
        });
        for delay in delays() {
            ask.send(delay).unwrap();
            near.read_u8().await.unwrap();
        }
    });
}

#[test]
fn a_wake_during_a_poll_leads_to_another_poll() {
    as_root_and_task(flavours(), || async {
        let mut polls = 0;
        poll_fn(|cx| {
            polls += 1;
            let waker = cx.waker().clone();
            thread::spawn(|| waker.wake()).join().unwrap();
            if polls < 20 {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    });
}

#[test]
fn as_many_tasks_as_idle_workers_all_run_at_once() {
    async fn meet(spawn: impl Fn(Arc<Barrier>) -> fusee::task::JoinHandle<()>, count: usize) {
        let barrier = Arc::new(Barrier::new(count));
        for task in vec![barrier; count]
            .into_iter()
            .map(spawn)
            .collect::<Vec<_>>()
        {
            task.await.unwrap();
        }
    }
    for count in [2, 3, 8, 32] {
        with_each([workers(count)], |runtime| {
            let spawned = |barrier: Arc<Barrier>| fusee::spawn(async move { _ = barrier.wait() });
            for _ in 0..20 {
                runtime.block_on(meet(spawned, count));
                run_task(&runtime, meet(spawned, count));
            }
        });
        // Tasks that one worker wakes in a batch are not announced, so these need rescue.
        with_each([rescuing_workers(count)], |runtime| {
            let deadline = fusee::time::Instant::now() + millis(20);
            let timed = |barrier: Arc<Barrier>| {
                fusee::spawn(async move {
                    fusee::time::sleep_until(deadline).await;
                    barrier.wait();
                })
            };
            runtime.block_on(meet(timed, count));
        });
    }
}

#[test]
fn a_task_that_computes_after_each_wake_comes_to_share_the_woken_one() {
    as_task([workers(2)], || async {
        let ((ask, mut asked), served) = (fusee::sync::mpsc::unbounded_channel(), Count::default());
        let add = served.adder();
        fusee::spawn(async move {
            while let Some(reply) = asked.recv().await {
                add();
                oneshot::Sender::send(reply, ()).unwrap();
            }
        });
        // The other worker can chance upon it at the start.
        let mut overlaps = 0;
        while overlaps < 10 {
            let ((reply, answer), before) = (oneshot::channel(), served.get());
            ask.send(reply).unwrap();
            compute_for(micros(500));
            overlaps += served.get() - before;
            answer.await.unwrap();
            yield_now().await;
        }
    });
}

#[test]
fn callers_of_block_on_pass_a_current_thread_runtime_between_them() {
    with_each([current_thread()], |runtime| {
        let call_often = || {
            for delay in delays().step_by(5) {
                runtime.block_on(async {
                    fusee::spawn(sleep(delay)).await.unwrap();
                    yield_now().await;
                });
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(call_often)));
    });
}

#[test]
fn a_task_of_one_runtime_wakes_a_task_of_another() {
    with_each(flavours(), |runtime| {
        let other = workers(2).build().unwrap();
        let other = other.handle().clone();
        run_task(&runtime, async move {
            for number in 0..300 {
                assert_eq!(other.spawn(async move { number }).await.unwrap(), number);
            }
        });
    });
}
