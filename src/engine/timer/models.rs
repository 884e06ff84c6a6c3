//! loom models of a timer against its wheel. A batch is two steps here, so the lock is let go
//! while entries are in transit.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use loom::thread::JoinHandle;

use super::{OwnedWheel, ShutDown, Tick, TimeDriver, Timer, WheelOwner, real_now};
use crate::engine::modelling::{Tally, check, spawn};

struct Rig {
    time: TimeDriver,
    wheel: OwnedWheel,
    unparks: Arc<Tally>,
}

/// A timer, and the wakes of the task that awaits it.
struct Sleeper {
    timer: Pin<Box<Timer>>,
    wakes: Arc<Tally>,
}

impl WheelOwner for Tally {
    fn unpark(&self) {
        self.add();
    }

    fn look_at_io(&self, _: Tick) -> bool {
        true
    }
}

fn second(number: u64) -> Tick {
    real_now() + number * 1_000_000_000
}

impl Rig {
    fn new() -> Arc<Self> {
        let time = TimeDriver::new(false);
        let unparks = Arc::new(Tally::default());
        let wheel = time.new_wheel(0, unparks.clone());
        Arc::new(Self {
            time,
            wheel,
            unparks,
        })
    }

    fn sleeper(&self, seconds: u64) -> Sleeper {
        let timer = Timer::after(self.wheel.reference(), Duration::from_secs(seconds));
        Sleeper {
            timer: Box::pin(timer),
            wakes: Arc::default(),
        }
    }

    fn armed(&self, seconds: u64) -> Sleeper {
        let mut sleeper = self.sleeper(seconds);
        assert!(sleeper.poll().is_pending());
        sleeper
    }

    fn fire(&self, seconds: u64) {
        let now = second(seconds);
        while self.time.maintain_wheel(&self.wheel, now, &mut Vec::new()) <= now {}
    }

    fn in_parallel<T: Send + 'static>(self: &Arc<Self>, act: fn(&Self) -> T) -> JoinHandle<T> {
        let rig = self.clone();
        spawn(move || act(&rig))
    }
}

impl Sleeper {
    fn poll(&mut self) -> Poll<Result<(), ShutDown>> {
        self.timer.as_mut().poll(&Waker::from(self.wakes.clone()))
    }

    fn reset(&mut self, seconds: u64) {
        let deadline = TimeDriver::tick_to_instant(second(seconds));
        self.timer.as_mut().reset(deadline);
    }

    #[track_caller]
    fn assert_fired_once(mut self) {
        assert_eq!(self.wakes.get(), 1);
        assert_eq!(self.poll(), Poll::Ready(Ok(())));
    }
}

#[test]
fn a_cancel_during_firing_frees_the_waker_and_spares_the_neighbours() {
    check(4, || {
        let rig = Rig::new();
        let [before, Sleeper { timer, wakes }, after] = [(); 3].map(|()| rig.armed(1));
        let firer = rig.in_parallel(|rig| rig.fire(1));
        drop(timer);
        firer.join().unwrap();
        assert_eq!(Arc::strong_count(&wakes), 1);
        let stats = rig.wheel.stats();
        assert_eq!(stats.cancelled as usize + wakes.get(), 1);
        assert_eq!(stats.live(), 0);
        before.assert_fired_once();
        after.assert_fired_once();
    });
}

#[test]
fn a_later_reset_during_firing_is_neither_early_nor_lost() {
    check(4, || {
        let rig = Rig::new();
        let mut sleeper = rig.armed(1);
        let firer = rig.in_parallel(|rig| rig.fire(1));
        sleeper.reset(2);
        assert!(sleeper.poll().is_pending());
        firer.join().unwrap();
        let early_wakes = sleeper.wakes.get();
        assert!(early_wakes == 0 || sleeper.poll().is_pending());
        rig.fire(2);
        assert_eq!(sleeper.wakes.get(), early_wakes + 1);
        assert_eq!(sleeper.poll(), Poll::Ready(Ok(())));
    });
}

#[test]
fn an_earlier_reset_during_firing_wakes_with_no_poll() {
    check(4, || {
        let rig = Rig::new();
        let mut sleeper = rig.armed(2);
        let firer = rig.in_parallel(|rig| rig.fire(2));
        sleeper.reset(1);
        firer.join().unwrap();
        sleeper.assert_fired_once();
    });
}

#[test]
fn firing_wakes_the_latest_waker() {
    check(4, || {
        let rig = Rig::new();
        let mut sleeper = rig.armed(1);
        let firer = rig.in_parallel(|rig| rig.fire(1));
        let old_wakes = std::mem::take(&mut sleeper.wakes);
        let polls = [(); 2].map(|()| sleeper.poll().is_ready());
        firer.join().unwrap();
        assert!(polls[1] || sleeper.wakes.get() == 1);
        assert_eq!(old_wakes.get() + sleeper.wakes.get(), 1);
        assert_eq!([&old_wakes, &sleeper.wakes].map(Arc::strong_count), [1, 1]);
    });
}

#[test]
fn an_owner_and_a_rescuer_fire_each_timer_once() {
    check(4, || {
        let rig = Rig::new();
        let sleepers = [2, 1, 2].map(|seconds| rig.armed(seconds));
        let rescuer = rig.in_parallel(|rig| rig.fire(2));
        rig.fire(1);
        rescuer.join().unwrap();
        sleepers.into_iter().for_each(Sleeper::assert_fired_once);
    });
}

#[test]
fn a_parking_owner_plans_for_a_remote_timer_or_is_unparked() {
    check(4, || {
        let rig = Rig::new();
        let _later = rig.armed(2);
        let owner = rig.in_parallel(|rig| rig.wheel.begin_park(second(0)));
        let _sooner = rig.armed(1);
        let next_wake = owner.join().unwrap();
        assert_eq!(rig.unparks.get(), usize::from(next_wake > second(1)));
    });
}

#[test]
fn a_timer_armed_during_shutdown_is_refused_or_woken() {
    check(4, || {
        let rig = Rig::new();
        let _others = [(); 2].map(|()| rig.armed(1));
        let mut sleeper = rig.sleeper(2);
        let runtime = rig.in_parallel(|rig| rig.time.shutdown(&rig.wheel));
        let first = sleeper.poll();
        runtime.join().unwrap();
        assert_eq!(sleeper.wakes.get(), usize::from(first.is_pending()));
        assert_eq!(sleeper.poll(), Poll::Ready(Err(ShutDown)));
    });
}

#[test]
fn a_timer_can_be_dropped_as_its_wheel_is() {
    check(4, || {
        let rig = Rig::new();
        let Sleeper { timer, wakes } = rig.armed(1);
        let runtime = spawn(|| drop(rig));
        drop(timer);
        runtime.join().unwrap();
        assert_eq!(Arc::strong_count(&wakes), 1);
    });
}

#[test]
fn a_timer_of_the_last_runtime_leaves_the_next_lease_alone() {
    check(4, || {
        let rig = Rig::new();
        let (mut armed, mut unpolled) = (rig.armed(1), rig.sleeper(1));
        let successor = spawn(|| {
            drop(rig);
            Rig::new()
        });
        armed.reset(0);
        let first = unpolled.poll();
        let successor = successor.join().unwrap();
        assert_eq!(successor.wheel.stats().armed, 0);
        assert_eq!(successor.wheel.stats().cancelled, 0);
        assert_eq!(unpolled.wakes.get(), usize::from(first.is_pending()));
        assert_eq!(unpolled.poll(), Poll::Ready(Err(ShutDown)));
        armed.assert_fired_once();
    });
}

#[test]
fn a_timer_that_is_due_at_park_keeps_the_owner_up() {
    check(4, || {
        let rig = Rig::new();
        let mut sleeper = rig.sleeper(1);
        // The deadline passes after the owner's last maintenance, and before it parks.
        let owner = rig.in_parallel(|rig| {
            rig.fire(0);
            let sleeps = rig.wheel.begin_park(second(2)) > second(2);
            if !sleeps {
                rig.wheel.end_park();
                rig.fire(2);
            }
            sleeps
        });
        assert!(sleeper.poll().is_pending());
        let sleeps = owner.join().unwrap();
        assert_eq!(rig.unparks.get(), usize::from(sleeps));
        assert_eq!(sleeper.wakes.get(), usize::from(!sleeps));
    });
}

#[test]
fn another_thread_fires_while_the_owner_arms_cancels_and_parks() {
    check(4, || {
        let rig = Rig::new();
        let (due, cancelled) = (rig.armed(1), rig.armed(1));
        let rescuer = rig.in_parallel(|rig| rig.fire(1));
        let later = rig.armed(2);
        drop(cancelled);
        assert!(rig.wheel.begin_park(second(0)) <= second(2));
        rescuer.join().unwrap();
        due.assert_fired_once();
        assert_eq!((later.wakes.get(), rig.wheel.stats().live()), (0, 1));
    });
}

#[test]
fn an_overdue_timer_and_its_wheel_count_it_once() {
    check(4, || {
        let rig = Rig::new();
        let mut sleeper = rig.armed(1);
        assert!(rig.time.pause([&rig.wheel].into_iter()) && rig.time.advance_to(second(1)));
        let firer = rig.in_parallel(|rig| rig.fire(1));
        while sleeper.poll().is_pending() {}
        firer.join().unwrap();
        let stats = rig.wheel.stats();
        assert_eq!((stats.fired, stats.cancelled), (1, 0));
        assert_eq!(Arc::strong_count(&sleeper.wakes), 1);
    });
}
