//! The paused clock, on both flavours: exact, and never ahead of real work.

use std::io::Write;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::thread;

use fusee::io::AsyncReadExt;
use fusee::runtime::Handle;
use fusee::sync::{mpsc, oneshot};
use fusee::task::{block_in_place, spawn_blocking, yield_now};
use fusee::time::{self, Duration, Instant, sleep, timeout};

use crate::runtimes::*;

fn every_paused_flavour() -> [fusee::runtime::Builder; 4] {
    paused([
        current_thread(),
        workers(1),
        workers(4),
        rescuing_workers(8),
    ])
}

#[test]
fn every_task_wakes_at_its_exact_nanosecond_and_time_never_runs_backwards() {
    as_root_and_task(every_paused_flavour(), || async {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let spawn_one = |seed| {
            let (mut rng, seen) = (fastrand::Rng::with_seed(seed), seen.clone());
            fusee::spawn(async move {
                for _ in 0..20 {
                    let bits = rng.u32(1..48);
                    let length = Duration::from_nanos(rng.u64(1..1 << bits));
                    let start = Instant::now();
                    sleep(length).await;
                    yield_now().await;
                    assert_eq!(start.elapsed(), length);
                    seen.lock().unwrap().push(start + length);
                }
            })
        };
        for task in (0..30).map(spawn_one).collect::<Vec<_>>() {
            task.await.unwrap();
        }
        assert!(seen.lock().unwrap().is_sorted());
    });
}

#[test]
fn a_timeout_is_exact_too() {
    as_task(every_paused_flavour(), || async {
        let (start, limit) = (Instant::now(), Duration::from_nanos(30_000_000_007));
        let barely_longer = sleep(limit + Duration::from_nanos(1));
        timeout(limit, barely_longer).await.unwrap_err();
        assert_eq!(start.elapsed(), limit);
    });
}

#[test]
fn it_stands_still_while_any_task_or_caller_is_busy() {
    as_root_and_task(every_paused_flavour(), || async {
        let (start, _tempting) = (Instant::now(), fusee::spawn(sleep(millis(1))));
        yield_now().await;
        thread::sleep(millis(10));
        let (ping, mut pinged) = mpsc::channel(1);
        let (pong, mut ponged) = mpsc::channel(1);
        fusee::spawn(async move {
            while pinged.recv().await.is_some() {
                pong.send(()).await.unwrap();
            }
        });
        for _ in 0..500 {
            ping.send(()).await.unwrap();
            ponged.recv().await.unwrap();
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
    });
}

#[test]
fn a_readable_socket_beats_a_long_timeout() {
    as_root_and_task(every_paused_flavour(), || async {
        let (start, (mut near, mut far)) = (Instant::now(), socket_pair());
        for byte in 0..100 {
            // Clears the readiness, so that only the poller can find the byte.
            assert!(near.try_read(&mut [0]).is_err());
            far.write_all(&[byte]).unwrap();
            while socket2::SockRef::from(&near)
                .peek(&mut [std::mem::MaybeUninit::uninit()])
                .is_err()
            {}
            assert_eq!(timeout(HOUR, near.read_u8()).await.unwrap().unwrap(), byte);
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
        // A silent one does not.
        timeout(HOUR, near.read_u8()).await.unwrap_err();
    });
}

#[test]
fn a_blocking_job_beats_a_long_timeout() {
    as_root_and_task(every_paused_flavour(), || async {
        let start = Instant::now();
        for pause in (0..50).map(|step| micros(step * 5)) {
            let job = spawn_blocking(move || thread::sleep(pause));
            timeout(HOUR, job).await.unwrap().unwrap();
        }
        assert_eq!(start.elapsed(), Duration::ZERO);
        sleep(HOUR).await;
    });
}

#[test]
fn block_in_place_holds_it_to_the_end_of_the_poll() {
    as_task(paused([workers(1), workers(4)]), || async {
        let (start, tempting) = (Instant::now(), fusee::spawn(sleep(HOUR)));
        block_in_place(|| thread::sleep(millis(10)));
        thread::sleep(millis(10));
        assert_eq!(start.elapsed(), Duration::ZERO);
        tempting.await.unwrap();
    });
}

#[test]
fn a_guard_holds_it_until_any_thread_drops_the_guard() {
    as_root_and_task(every_paused_flavour(), || async {
        let (start, held) = (Instant::now(), time::hold_auto_advance());
        let (reply, replied) = oneshot::channel();
        thread::spawn(move || {
            thread::sleep(millis(10));
            reply.send(()).unwrap();
        });
        timeout(HOUR, replied).await.unwrap().unwrap();
        time::advance(millis(3)).await;
        assert_eq!(start.elapsed(), millis(3));

        let released = Count::default();
        let release = released.adder();
        thread::spawn(move || {
            thread::sleep(millis(10));
            release();
            drop(held);
        });
        sleep(HOUR).await;
        assert_eq!(released.get(), 1);
    });
}

#[test]
fn advance_fires_what_it_passes_and_nothing_else() {
    as_root_and_task(every_paused_flavour(), || async {
        let nanosecond = Duration::from_nanos(1);
        let (mut reached, mut missed) = (pin!(sleep(HOUR)), pin!(sleep(HOUR + nanosecond)));
        assert!(poll_once(reached.as_mut()).await.is_pending());
        assert!(poll_once(missed.as_mut()).await.is_pending());
        time::advance(HOUR).await;
        assert!(reached.is_elapsed() && !missed.is_elapsed());
        time::advance(nanosecond).await;
        assert!(missed.is_elapsed());
    });
}

#[test]
fn it_does_not_jump_to_a_cancelled_deadline_and_stay_there() {
    as_task(every_paused_flavour(), || async {
        let start = Instant::now();
        timeout(HOUR, yield_now()).await.unwrap();
        let (reply, replied) = oneshot::channel();
        thread::spawn(move || {
            thread::sleep(millis(10));
            reply.send(()).unwrap();
        });
        replied.await.unwrap();
        assert_eq!(start.elapsed(), Duration::ZERO);
    });
}

#[test]
fn timers_carry_over_a_pause_and_a_resume() {
    as_root_and_task([current_thread()], || async {
        let mut armed_before = pin!(sleep(HOUR));
        assert!(poll_once(armed_before.as_mut()).await.is_pending());
        time::pause();
        armed_before.as_mut().await;
        assert_eq!(Instant::now(), armed_before.deadline());

        let mut armed_while_paused = pin!(sleep(millis(5)));
        assert!(poll_once(armed_while_paused.as_mut()).await.is_pending());
        let real_start = std::time::Instant::now();
        time::resume();
        armed_while_paused.await;
        assert!(real_start.elapsed() >= millis(5));
    });
}

#[test]
fn a_multi_thread_clock_can_be_resumed() {
    as_task(paused([workers(4)]), || async {
        sleep(HOUR).await;
        let (sleeper, real_start) = (fusee::spawn(sleep(millis(5))), std::time::Instant::now());
        time::resume();
        sleeper.await.unwrap();
        assert!(real_start.elapsed() >= millis(5));
    });
}

#[test]
fn each_runtime_has_its_own_clock_which_all_its_threads_see() {
    as_task(every_paused_flavour(), || async {
        sleep(HOUR).await;
        let (now, runtime) = (Instant::now(), Handle::current());
        assert_eq!(spawn_blocking(Instant::now).await.unwrap(), now);
        let outsider = thread::spawn(move || {
            let other = current_thread().build().unwrap();
            assert!(other.block_on(async { Instant::now() }) < now - HOUR / 2);
            let _entered = runtime.enter();
            assert_eq!(Instant::now(), now);
        });
        outsider.join().unwrap();
    });
}

#[cfg(unix)]
#[test]
fn a_readable_socket_beats_the_clock_from_behind_many_other_events() {
    use fusee::net::UnixStream;

    let builders = configured(every_paused_flavour(), |builder| {
        builder.max_io_events_per_tick(4);
        builder.max_io_events_per_busy_tick(4)
    });
    as_task(builders, || async {
        // Each is writable, which is an event that wakes nobody.
        let _others: Vec<_> = (0..50).map(|_| UnixStream::pair().unwrap()).collect();
        let (near, mut far) = std::os::unix::net::UnixStream::pair().unwrap();
        far.write_all(&[1]).unwrap();
        let near = UnixStream::from_std(near).unwrap();
        assert!(fusee::time::timeout(HOUR, near.readable()).await.is_ok());
    });
}
