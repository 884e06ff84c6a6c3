//! Unix signals. A handler is for life, so each test that installs one has a process of its own.

use std::pin::pin;
use std::sync::Barrier;

use fusee::signal::unix::{Signal, SignalKind, signal};

#[cfg(target_os = "linux")]
use crate::runtimes::count_own;
use crate::support::in_child_process;
use crate::{poll_once, run, runtime};

const USR1: SignalKind = SignalKind::user_defined1();
const USR2: SignalKind = SignalKind::user_defined2();

/// Returns after the handler has run.
pub fn raise(kind: SignalKind) {
    // SAFETY: `raise` touches no memory of ours.
    assert_eq!(unsafe { libc::raise(kind.into()) }, 0);
}

fn is_silent(listener: &mut Signal) -> bool {
    poll_once(listener.recv()).is_pending()
}

#[test]
fn every_listener_of_a_kind_hears_it_and_no_other_does() {
    in_child_process(|| {
        run(async {
            let [mut first, mut second, mut other] =
                [USR1, USR1, USR2].map(|kind| signal(kind).unwrap());
            for _ in 0..3 {
                assert!(is_silent(&mut first) && is_silent(&mut second));
                raise(USR1);
                assert_eq!(
                    (first.recv().await, second.recv().await),
                    (Some(()), Some(()))
                );
            }
            assert!(is_silent(&mut other));
            assert!(
                is_silent(&mut signal(USR1).unwrap()),
                "a new listener hears no old signal"
            );
        })
    });
}

#[test]
fn a_flood_counts_as_one_and_hides_no_other_signal() {
    in_child_process(|| {
        run(async {
            let [mut flooded, mut rare] = [USR1, USR2].map(|kind| signal(kind).unwrap());
            (0..20_000).for_each(|_| raise(USR1));
            raise(USR2);
            rare.recv().await;
            flooded.recv().await;
            assert!(is_silent(&mut flooded));
            raise(USR1);
            flooded.recv().await;
        })
    });
}

#[test]
fn ctrl_c_completes_and_its_handler_outlives_it() {
    in_child_process(|| {
        run(async {
            let mut pressed = pin!(fusee::signal::ctrl_c());
            assert!(poll_once(&mut pressed).is_pending());
            raise(SignalKind::interrupt());
            pressed.await.unwrap();
            assert_eq!(
                fusee::runtime::Handle::current()
                    .metrics()
                    .num_alive_tasks(),
                0
            );
        });
        raise(SignalKind::interrupt());
    });
}

#[test]
fn runtimes_that_race_for_a_signal_all_hear_it() {
    in_child_process(|| {
        let listening = Barrier::new(4);
        let listen = || {
            run(async {
                let mut listener = signal(USR1).unwrap();
                for _ in 0..500 {
                    listening.wait();
                    listener.recv().await;
                }
            })
        };
        std::thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(listen)));
            for _ in 0..500 {
                listening.wait();
                raise(USR1);
            }
        });
    });
}

#[test]
fn a_listener_works_on_another_runtime_whether_its_own_is_idle_or_gone() {
    in_child_process(|| {
        let own = runtime();
        let mut listener = own.block_on(async { signal(USR1).unwrap() });
        raise(USR1);
        assert_eq!(run(listener.recv()), Some(()));
        drop(own);
        raise(USR1);
        assert_eq!(run(listener.recv()), Some(()));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn listeners_and_their_runtimes_leave_no_descriptor() {
    in_child_process(|| {
        let listen_once = || {
            run(async {
                let before = count_own("fd");
                let mut listeners: Vec<_> = (0..100).map(|_| signal(USR1).unwrap()).collect();
                assert!(count_own("fd") <= before + 2);
                raise(USR1);
                listeners[99].recv().await;
            })
        };
        listen_once();
        let descriptors = count_own("fd");
        (0..50).for_each(|_| listen_once());
        assert_eq!(count_own("fd"), descriptors);
    });
}

#[test]
fn signals_that_cannot_be_handled_are_errors() {
    run(async {
        for number in [
            i32::MIN,
            -1,
            0,
            libc::SIGKILL,
            libc::SIGSTOP,
            libc::SIGSEGV,
            1000,
            i32::MAX,
        ] {
            assert!(signal(number.into()).is_err(), "signal {number}");
        }
    });
}
