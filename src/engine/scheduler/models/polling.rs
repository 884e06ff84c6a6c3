//! The driver lock, and workers that sleep in the poller.

use std::future::poll_fn;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use mio::net::UnixStream;

use super::{Config, HOUR, Rig, config, paused, race_is_over, set_up, sleep};
use super::{Priority, spawn_on};
use crate::engine::modelling::{Gate, Tally, check_closely, spawn};
use crate::engine::reactor::{Direction, Readiness};
use crate::engine::scheduler::Hold;
use crate::engine::scheduler::context;
use crate::engine::sys::cause_event;

fn with_io(config: Config) -> Config {
    Config {
        enable_io: true,
        ..config
    }
}

/// A pair of sockets, one of them registered.
struct Wire {
    readiness: Arc<Readiness>,
    sender: UnixStream,
    _receiver: UnixStream,
}

impl Wire {
    fn new(rig: &Rig) -> Arc<Self> {
        let (sender, mut receiver) = UnixStream::pair().unwrap();
        let reactor = rig.scheduler.sleep.driver().reactor().unwrap();
        let registered = reactor.register(&mut receiver, mio::Interest::READABLE, 0);
        Arc::new(Self {
            readiness: registered.unwrap().1,
            sender,
            _receiver: receiver,
        })
    }

    fn send(&self) {
        cause_event(|| (&self.sender).write_all(b"x").unwrap());
    }

    async fn readable(self: Arc<Self>) {
        poll_fn(|cx| self.readiness.poll(Direction::Read, cx.waker())).await;
    }
}

/// Parks the workers, with a task that calls `then` once the wire is readable.
fn park_with_reader(rig: &Rig, then: impl FnOnce() + Send + 'static) -> (Arc<Wire>, Arc<Gate>) {
    set_up(|| {
        let wire = Wire::new(rig);
        let readable = wire.clone().readable();
        let done = rig.run(async {
            readable.await;
            race_is_over();
            then();
        });
        rig.wait_for_parked(rig.workers.len());
        (wire, done)
    })
}

#[test]
fn a_worker_parking_in_the_poller_runs_a_new_task() {
    check_closely(2, || {
        let rig = Rig::starting(with_io(config(Some(1))));
        rig.run(async {}).wait();
        rig.finish();
    });
}

#[test]
fn the_driver_lock_changes_hands_and_the_poller_is_never_left_empty() {
    check_closely(2, || {
        let rig = Rig::parked(with_io(config(Some(2))));
        let (wire, read) = park_with_reader(&rig, || {});
        let sender = wire.clone();
        set_up(|| {
            rig.run(async move {
                context::current().sleep.unpark_all();
                sender.send();
            })
        });
        read.wait();
        rig.finish();
    });
}

#[test]
fn the_clock_waits_for_io_that_another_worker_has_found() {
    check_closely(2, || {
        let rig = Rig::parked(with_io(paused(2)));
        let scheduler = rig.scheduler.clone();
        let start = scheduler.time.now();
        let (wire, read) = park_with_reader(&rig, move || assert_eq!(scheduler.time.now(), start));
        let sender = wire.clone();
        set_up(|| {
            let release = rig.block_worker(async move {
                sender.send();
                sleep(HOUR).await;
            });
            // The other worker takes the poller.
            rig.scheduler.sleep.unpark_all();
            rig.wait_for_parked(1);
            release.open();
        });
        read.wait();
        rig.finish();
    });
}

#[test]
fn the_worker_in_the_poller_advances_the_clock_for_the_last_to_park() {
    check_closely(2, || {
        let rig = Rig::parked(with_io(paused(2)));
        let (_wire, _) = park_with_reader(&rig, || {});
        let hold = Hold::new(&rig.scheduler);
        let slept = rig.run(sleep(HOUR));
        drop(hold);
        slept.wait();
        rig.finish();
    });
}

/// What a host does with the descriptor.
fn wait_as_host(rig: &Rig) {
    let driver = rig.scheduler.sleep.driver().try_lock();
    driver.unwrap().wait(0, None, &mut Vec::new());
}

#[test]
fn a_descriptor_that_is_made_as_another_thread_ends_a_turn_becomes_readable() {
    check_closely(3, || {
        let rig = Rig::starting(with_io(config(None)));
        let scheduler = rig.scheduler.clone();
        let turner = spawn(move || scheduler.turn(Duration::ZERO));
        let _descriptor = rig.scheduler.host_descriptor().unwrap();
        turner.join().unwrap();
        rig.run(async {});
        wait_as_host(&rig);
        rig.finish();
    });
}

#[test]
fn a_worker_that_loses_the_poller_to_an_overdue_timeout_comes_back_for_it() {
    check_closely(2, || {
        let rig = Rig::parked(with_io(config(Some(1))));
        let (wire, read) = park_with_reader(&rig, || {});
        rig.scheduler.sleep.unpark_all();
        rig.scheduler.sleep.wheel_owner(0).look_at_io(u64::MAX);
        wire.send();
        read.wait();
        rig.finish();
    });
}

#[test]
fn a_new_task_makes_an_embedded_runtime_readable() {
    check_closely(3, || {
        let rig = Rig::starting(config(None));
        let _descriptor = rig.scheduler.host_descriptor().unwrap();
        let scheduler = rig.scheduler.clone();
        let (runs, counted) = Tally::with_waker();
        let task = async { counted.wake() };
        let spawner = spawn(move || drop(spawn_on(&scheduler, Priority::Normal, task)));
        rig.scheduler.turn(Duration::ZERO);
        while runs.get() == 0 {
            wait_as_host(&rig);
            rig.scheduler.turn(Duration::ZERO);
        }
        spawner.join().unwrap();
        rig.finish();
    });
}
