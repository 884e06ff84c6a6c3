//! Higher tasks go first, and lower ones still get their share.

use std::sync::{Arc, Mutex};

use fusee::runtime::Handle;
use fusee::sync::oneshot;
use fusee::task::Priority::{self, High, Low, Normal};
use fusee::task::{Builder, JoinHandle, LocalSet, yield_now};
use fusee::time::sleep;

use crate::runtimes::*;

fn spawn_at<F>(priority: Priority, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    Builder::new().priority(priority).spawn(future).unwrap()
}

fn own_priority() -> Priority {
    let (id, tasks) = (fusee::task::id(), Handle::current().tasks());
    tasks
        .iter()
        .find(|task| task.id() == id)
        .unwrap()
        .priority()
}

async fn assert_runs_by_priority(
    spawn: impl Fn(Priority, Box<dyn FnOnce() + Send>) -> JoinHandle<()>,
) {
    let ran = Arc::new(Mutex::new(Vec::new()));
    let mut expected: Vec<_> = [Low, Normal, High].repeat(4).into_iter().zip(0..).collect();
    let start = |&(priority, number): &(Priority, u32)| {
        let ran = ran.clone();
        spawn(
            priority,
            Box::new(move || ran.lock().unwrap().push((priority, number))),
        )
    };
    for task in expected.iter().map(start).collect::<Vec<_>>() {
        task.await.unwrap();
    }
    expected.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));
    assert_eq!(*ran.lock().unwrap(), expected);
}

#[test]
fn higher_tasks_run_first_and_equal_ones_in_order() {
    as_task(paused(one_worker()), || {
        assert_runs_by_priority(|priority, log| spawn_at(priority, async { log() }))
    });
    with_each(paused([current_thread()]), |runtime| {
        let spawn = |priority, log: Box<dyn FnOnce() + Send>| {
            Builder::new()
                .priority(priority)
                .spawn_local(async { log() })
                .unwrap()
        };
        LocalSet::new().block_on(&runtime, assert_runs_by_priority(spawn));
    });
}

#[test]
fn a_task_has_its_spawners_priority_unless_it_is_given_one() {
    as_root_and_task(flavours(), || async {
        let child = || async { fusee::spawn(async { own_priority() }).await.unwrap() };
        assert_eq!(child().await, Normal);
        for priority in [Low, Normal, High] {
            let family = spawn_at(priority, async move {
                let named = Builder::new().name("child").spawn(async { own_priority() });
                let given = spawn_at(Normal, child());
                [
                    child().await,
                    named.unwrap().await.unwrap(),
                    given.await.unwrap(),
                ]
            });
            assert_eq!(family.await.unwrap(), [priority, priority, Normal]);
        }
    });
}

#[test]
fn each_lower_priority_gets_about_a_tenth_of_the_time_though_its_polls_are_longer() {
    with_each([current_thread(), workers(1)], |runtime| {
        let spent = [Low, Normal, High].map(|_| Count::default());
        let _entered = runtime.enter();
        for ((priority, units), spent) in
            [(Low, 20), (Normal, 4), (High, 1)].into_iter().zip(&spent)
        {
            for add in [spent.adder(), spent.adder()] {
                spawn_at(priority, async move {
                    loop {
                        (0..units).for_each(|_| (compute_for(micros(50)), add()).1);
                        yield_now().await;
                    }
                });
            }
        }
        eventually(|| {
            let before = spent.each_ref().map(Count::get);
            runtime.block_on(sleep(millis(200)));
            let [low, normal, high] = [0, 1, 2].map(|level| spent[level].get() - before[level]);
            [low, normal]
                .iter()
                .all(|lower| (high / 14..high / 6).contains(lower))
        });
    });
}

#[test]
fn nothing_starves_on_the_paused_clock() {
    as_root_and_task(paused(one_worker()), || async {
        let hog = spawn_at(High, keep_yielding());
        let low = spawn_at(Low, async {});
        while !low.is_finished() {
            yield_now().await;
        }
        hog.abort();
    });
}

#[test]
fn a_woken_high_task_waits_for_one_poll_on_each_worker() {
    for (builder, count) in [(current_thread(), 1), (workers(1), 1), (workers(2), 2)] {
        with_each([builder], |runtime| {
            let (_entered, polls) = (runtime.enter(), Count::default());
            // They wake each other as well as yielding, so both lanes are long.
            for (index, add) in (0..200).map(|index| (index, polls.adder())) {
                fusee::spawn(async move {
                    loop {
                        compute_for(micros(50));
                        add();
                        match index % 2 {
                            0 => yield_now().await,
                            _ => sleep(micros(50)).await,
                        }
                    }
                });
            }
            let polls_before_high = || {
                let ((wake, woken), seen, counted) =
                    (oneshot::channel(), polls.clone(), polls.clone());
                let high = spawn_at(High, async move {
                    woken.await.map(|before: usize| seen.get() - before)
                });
                spawn_at(Low, async move { wake.send(counted.get()) });
                runtime.block_on(high).unwrap().unwrap()
            };
            assert_best_within(count, || (0..5).map(|_| polls_before_high()).max().unwrap());
        });
    }
}

#[test]
fn another_worker_runs_a_high_task_that_a_stuck_one_has_woken() {
    as_task([workers(2)], || async {
        let ((wake, woken), (report, ran)) = (oneshot::channel(), std::sync::mpsc::channel());
        spawn_at(High, async move { report.send(woken.await) });
        sleep(millis(2)).await;
        wake.send(()).unwrap();
        ran.recv().unwrap().unwrap();
    });
}

#[test]
fn a_low_timer_overtakes_a_low_batch() {
    with_each([current_thread(), workers(2)], |runtime| {
        let done = Count::default();
        let batch = async move {
            for add in (0..20_000).map(|_| done.adder()) {
                fusee::spawn(async move { (compute_for(micros(200)), add()) });
            }
            sleep(millis(3)).await;
            done.get()
        };
        let task = Builder::new()
            .priority(Low)
            .spawn_on(batch, runtime.handle());
        assert!(runtime.block_on(task.unwrap()).unwrap() < 5000);
    });
}

#[test]
fn a_low_task_gains_no_time_by_waiting_between_long_polls() {
    with_each([current_thread(), workers(1)], |runtime| {
        let (_entered, spent) = (runtime.enter(), [Count::default(), Count::default()]);
        let [add_low, add_normal] = spent.each_ref().map(Count::adder);
        spawn_at(Low, async move {
            loop {
                (0..100).for_each(|_| (compute_for(micros(50)), add_low()).1);
                sleep(micros(100)).await;
            }
        });
        fusee::spawn(async move {
            loop {
                (compute_for(micros(50)), add_normal(), yield_now().await).2
            }
        });
        eventually(|| {
            let before = spent.each_ref().map(Count::get);
            runtime.block_on(sleep(millis(200)));
            let [low, normal] = [0, 1].map(|level| spent[level].get() - before[level]);
            (normal / 20..normal / 4).contains(&low)
        });
    });
}
