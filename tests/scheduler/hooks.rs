//! The builder's hooks and thread settings. A hook may use its runtime, and may panic.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use fusee::runtime::Handle;
use fusee::sync::oneshot;
use fusee::task::spawn_blocking;
use fusee::time::sleep;

use crate::runtimes::*;
use crate::support::{current_test_command, is_child_process};

#[test]
fn each_thread_starts_and_stops_once_inside_its_runtime() {
    let (mut builder, (report, reports)) = (rescuing_workers(3), mpsc::channel());
    let hook = |event| {
        let report = report.clone();
        move || {
            let name = thread::current().name().unwrap().to_owned();
            _ = report.send((name, event, Handle::current().id()));
        }
    };
    let named = Count::default();
    builder
        .on_thread_start(hook("start"))
        .on_thread_stop(hook("stop"))
        .thread_name_fn(move || {
            named.add();
            format!("thread-{}", named.get())
        });
    with_each([builder], |runtime| {
        let id = runtime.handle().id();
        runtime.block_on(runtime.spawn_blocking(|| {})).unwrap();
        drop(runtime);
        let mut seen: Vec<_> = reports.try_iter().collect();
        seen.sort_by_key(|(name, ..)| name.clone());
        let each = |number| ["start", "stop"].map(|event| (format!("thread-{number}"), event, id));
        assert_eq!(seen, (1..=4).flat_map(each).collect::<Vec<_>>());
    });
}

#[test]
fn park_and_unpark_alternate() {
    for mut builder in one_worker() {
        let events = Arc::new(Mutex::new(String::new()));
        let hook = |event| {
            let events = events.clone();
            move || events.lock().unwrap().push(event)
        };
        builder
            .on_thread_park(hook('('))
            .on_thread_unpark(hook(')'));
        as_task([builder], || async {
            for _ in 0..20 {
                sleep(micros(200)).await;
                spawn_blocking(|| thread::sleep(micros(200))).await.unwrap();
            }
        });
        let events = events.lock().unwrap();
        assert_eq!(*events, "()".repeat((events.len() / 2).max(1)));
    }
}

#[test]
fn work_that_a_park_hook_makes_is_not_slept_through() {
    let makers: [fn(oneshot::Sender<()>); 3] = [
        |wake| _ = wake.send(()),
        |wake| _ = fusee::spawn(async { wake.send(()) }),
        |wake| {
            let timer = sleep(millis(1));
            fusee::spawn(async { (timer.await, wake.send(())) });
        },
    ];
    for (make_work, mut builder) in makers
        .into_iter()
        .flat_map(|maker| flavours().map(|builder| (maker, builder)))
    {
        let asked = Arc::new(Mutex::new(None));
        let shared = asked.clone();
        builder.on_thread_park(move || {
            shared
                .lock()
                .unwrap()
                .take()
                .into_iter()
                .for_each(make_work)
        });
        as_task([builder], || {
            let asked = asked.clone();
            async move {
                let (wake, woken) = oneshot::channel();
                *asked.lock().unwrap() = Some(wake);
                woken.await.unwrap();
            }
        });
    }
}

#[test]
fn hooks_that_panic_cost_no_worker() {
    let builders = configured(flavours(), |builder| {
        builder
            .thread_name_fn(|| panic_quietly())
            .on_thread_start(|| panic_quietly())
            .on_thread_stop(|| panic_quietly())
            .on_thread_park(|| panic_quietly())
            .on_thread_unpark(|| panic_quietly())
    });
    with_each(builders, |runtime| {
        run_task(&runtime, async {
            sleep(millis(1)).await;
            spawn_blocking(|| {}).await.unwrap();
        });
        assert_every_worker_runs(&runtime);
    });
}

#[test]
fn hooks_may_take_any_of_the_engines_locks() {
    let calls = Count::default();
    let add = calls.clone();
    let meddle = move || {
        // A hook that always made work would never let a worker park.
        if add.get() < 50 {
            let _ = Handle::current().metrics().timers();
            let _ = poll_with(std::pin::pin!(sleep(HOUR)), std::task::Waker::noop());
            drop((socket_pair(), fusee::spawn(async {}), spawn_blocking(|| {})));
        }
        add.add();
    };
    let mut builder = rescuing_workers(2);
    let on_stall = meddle.clone();
    builder
        .on_thread_start(meddle.clone())
        .on_thread_park(meddle.clone())
        .on_thread_unpark(meddle)
        .on_stall(micros(100), move |_| on_stall());
    with_each([builder], |runtime| {
        while calls.get() < 50 {
            run_task(&runtime, async { thread::sleep(millis(1)) });
        }
        assert_every_worker_runs(&runtime);
    });
}

#[test]
fn workers_and_blocking_threads_get_the_stack_that_was_asked_for() {
    /// Overflows the default stack.
    fn use_eight_megabytes() {
        std::hint::black_box(&mut [0_u8; 8 << 20]);
    }
    let mut builder = workers(1);
    builder.thread_stack_size(32 << 20);
    as_task([builder], || async {
        std::hint::black_box(use_eight_megabytes as fn())();
        spawn_blocking(std::hint::black_box(use_eight_megabytes as fn()))
            .await
            .unwrap();
    });
}

#[test]
fn the_environment_sets_the_default_worker_count() {
    if is_child_process() {
        return match fusee::runtime::Runtime::new() {
            Ok(runtime) => println!("[{} workers]", runtime.metrics().num_workers()),
            Err(error) => println!("{error}"),
        };
    }
    let [own, tokios] = ["FUSEE_WORKER_THREADS", "TOKIO_WORKER_THREADS"];
    let cpus = format!("[{} workers]", thread::available_parallelism().unwrap());
    let cases: [(&[_], _); 5] = [
        (&[], cpus.as_str()),
        (&[(tokios, "5")], "[5 workers]"),
        (&[(own, "3"), (tokios, "5")], "[3 workers]"),
        (&[(own, "0")], own),
        (&[(tokios, "many")], tokios),
    ];
    for (variables, expected) in cases {
        let mut child = current_test_command();
        child
            .env_remove(own)
            .env_remove(tokios)
            .envs(variables.to_vec());
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(output.contains(expected), "{variables:?} gave {output}");
    }
}
