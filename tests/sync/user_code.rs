//! Wakers, and the `Drop` and `Clone` of values, may panic or use the very channel that runs them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{RawWaker, RawWakerVTable, Waker};

use fusee::sync::{Mutex, Notify, OnceCell, Semaphore, broadcast, mpsc, oneshot, watch};

use crate::runtimes::{Count, HANG, panic_quietly, poll_with, waker_from};
use crate::support::within;
use crate::{at_once, waiting};

type Hook = Arc<dyn Fn() + Send + Sync>;

/// A value that runs one hook when it is cloned and another when it is dropped.
#[derive(Default)]
struct Meddler {
    on_clone: Option<Hook>,
    on_drop: Option<Hook>,
}

impl Meddler {
    fn on_clone(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            on_clone: Some(Arc::new(hook)),
            on_drop: None,
        }
    }

    fn on_drop(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            on_clone: None,
            on_drop: Some(Arc::new(hook)),
        }
    }
}

impl Clone for Meddler {
    fn clone(&self) -> Self {
        self.on_clone.iter().for_each(|hook| hook());
        Self::default()
    }
}

impl Drop for Meddler {
    fn drop(&mut self) {
        self.on_drop.iter().for_each(|hook| hook());
    }
}

#[track_caller]
fn assert_panics<T>(work: impl FnOnce() -> T) {
    assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
}

#[test]
fn a_destructor_may_use_its_own_channel() {
    within(HANG, || {
        let (sender, receiver) = mpsc::unbounded_channel();
        let (own, refusals) = (sender.clone(), Count::default());
        let counted = refusals.clone();
        let send_again = move || _ = own.send(Meddler::default()).map_err(|_| counted.add());
        sender.send(Meddler::on_drop(send_again)).unwrap();
        drop(receiver);
        assert_eq!(refusals.get(), 1);

        let (sender, receiver) = broadcast::channel(1);
        let own = sender.clone();
        let send_again = move || _ = own.send(Meddler::default());
        _ = sender.send(Meddler::on_drop(send_again));
        _ = sender.send(Meddler::default());
        assert_eq!(receiver.len(), 3);

        let (sender, receiver) = watch::channel(Meddler::default());
        let own = sender.clone();
        sender.send_replace(Meddler::on_drop(move || own.send_modify(|_| {})));
        sender.send(Meddler::default()).unwrap();
        assert!(receiver.has_changed().unwrap());
    });
}

#[test]
fn a_clone_may_use_its_own_channel() {
    within(HANG, || {
        let (sender, mut receiver) = broadcast::channel(1);
        let (own, other) = (
            sender.clone(),
            std::sync::Mutex::new(Some(sender.subscribe())),
        );
        let meddle = move || {
            // The other receiver wants the very value that is being cloned.
            let mut other = other.lock().unwrap().take().unwrap();
            assert!(other.try_recv().is_err());
            drop(other);
            assert_eq!(own.send(Meddler::default()).ok(), Some(1));
        };
        _ = sender.send(Meddler::on_clone(meddle));
        assert!(receiver.try_recv().is_ok());
        assert!(receiver.try_recv().is_ok());
        assert!(sender.is_empty());
    });
}

#[test]
fn a_value_that_panics_costs_no_other_value() {
    let drops = Count::default();
    let counted = || {
        let drops = drops.clone();
        Meddler::on_drop(move || drops.add())
    };
    let (sender, receiver) = mpsc::unbounded_channel();
    sender.send(Meddler::on_drop(|| panic_quietly())).unwrap();
    (0..1_000).for_each(|_| sender.send(counted()).unwrap());
    assert_panics(|| drop(receiver));
    assert_eq!(drops.get(), 1_000);
    assert!(sender.is_closed());

    let (sender, mut receiver) = broadcast::channel(4);
    let other = sender.subscribe();
    _ = sender.send(Meddler::on_clone(|| panic_quietly()));
    _ = sender.send(Meddler::on_drop(|| panic_quietly()));
    _ = sender.send(counted());
    assert_panics(|| receiver.try_recv());
    assert!(receiver.try_recv().is_ok() && receiver.try_recv().is_ok());
    drop(other);
    assert_eq!((drops.get(), sender.len()), (1_001, 0));
}

#[test]
fn a_closure_that_panics_poisons_nothing() {
    let (sender, mut receiver) = watch::channel(0);
    assert_panics(|| sender.send_modify(|_| panic_quietly()));
    assert_panics(|| at_once(receiver.wait_for(|_| panic_quietly())).is_ok());
    sender.send(1).unwrap();
    assert_eq!(*receiver.borrow(), 1);

    let mutex = Mutex::new(());
    assert_panics(|| {
        fusee::sync::MutexGuard::map::<(), _>(at_once(mutex.lock()), |_| panic_quietly())
    });
    assert!(mutex.try_lock().is_ok());

    let cell = OnceCell::new();
    let mut broken = pin!(cell.get_or_init(|| async { panic_quietly() }));
    assert_panics(|| at_once(broken.as_mut()));
    assert_eq!(at_once(cell.get_or_init(|| async { 1 })), &1);
}

#[test]
fn a_waker_that_panics_costs_no_other_waiter_its_wake_up() {
    let (permits, broken) = (Semaphore::new(0), waker_from(|| panic_quietly()));
    let mut first = pin!(permits.acquire());
    assert!(poll_with(first.as_mut(), &broken).is_pending());
    let others: Vec<_> = (0..99).map(|_| waiting(permits.acquire())).collect();
    permits.add_permits(100);
    assert!(others.into_iter().all(|other| other.output().is_ok()));
    assert!(at_once(first).is_ok());

    let notify = Notify::new();
    let mut first = pin!(notify.notified());
    assert!(poll_with(first.as_mut(), &broken).is_pending());
    let others: Vec<_> = (0..99).map(|_| waiting(notify.notified())).collect();
    assert_panics(|| notify.notify_waiters());
    others.into_iter().for_each(|other| other.output());
}

#[test]
fn a_waker_that_panics_costs_no_message() {
    let ((sender, mut receiver), broken) = (mpsc::channel(1), waker_from(|| panic_quietly()));
    assert!(poll_with(pin!(receiver.recv()), &broken).is_pending());
    assert_panics(|| sender.try_send(1));
    let mut second = pin!(sender.send(2));
    assert!(poll_with(second.as_mut(), &broken).is_pending());
    assert_eq!(receiver.try_recv(), Ok(1));
    at_once(second).unwrap();
    assert_eq!(receiver.try_recv(), Ok(2));
}

#[test]
fn a_waker_that_waits_again_does_not_hear_the_same_notification() {
    within(HANG, || {
        let (notify, late) = (Arc::new(Notify::new()), Arc::new(OnceLock::new()));
        let (shared, slot) = (notify.clone(), late.clone());
        let rejoin = waker_from(move || {
            let mut next = Box::pin(shared.clone().notified_owned());
            assert!(!next.as_mut().enable());
            slot.set(std::sync::Mutex::new(next)).unwrap();
        });
        let mut first = pin!(notify.notified());
        assert!(poll_with(first.as_mut(), &rejoin).is_pending());
        let others: Vec<_> = (0..99).map(|_| waiting(notify.notified())).collect();
        notify.notify_waiters();
        others.into_iter().for_each(|other| other.output());
        assert!(!late.get().unwrap().lock().unwrap().as_mut().enable());
    });
}

/// A waker that calls `hook` whenever it is cloned, woken or dropped.
fn meddling_waker(hook: &&dyn Fn()) -> Waker {
    unsafe fn call(hook: *const ()) {
        // SAFETY: each test drops its futures and wakers, on one thread, before its hook.
        unsafe { (*hook.cast::<&dyn Fn()>())() }
    }
    unsafe fn clone(hook: *const ()) -> RawWaker {
        // SAFETY: as above.
        unsafe { call(hook) };
        RawWaker::new(hook, &VTABLE)
    }
    static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, call, call, call);
    // SAFETY: as above.
    unsafe { Waker::new(std::ptr::from_ref(hook).cast(), &VTABLE) }
}

#[test]
fn no_part_of_a_waker_runs_under_a_lock() {
    /// Replaces the waker, and then ends the wait or cancels it.
    fn meddle(hook: &dyn Fn(), future: impl Future, end: impl FnOnce()) {
        let (first, second) = (hook, hook);
        let mut future = pin!(future);
        assert!(poll_with(future.as_mut(), &meddling_waker(&first)).is_pending());
        assert!(poll_with(future.as_mut(), &meddling_waker(&second)).is_pending());
        end();
    }
    within(HANG, || {
        let permits = Semaphore::new(0);
        let look = || _ = permits.available_permits();
        meddle(&look, permits.acquire(), || {});
        meddle(&look, permits.acquire(), || permits.add_permits(1));

        let (sender, mut receiver) = mpsc::channel(1);
        let look = || _ = sender.capacity();
        meddle(&look, receiver.recv(), || sender.try_send(()).unwrap());
        meddle(&look, sender.send(()), || drop(receiver));

        let (sender, mut receiver) = broadcast::channel(1);
        meddle(&|| _ = sender.len(), receiver.recv(), || {
            _ = sender.send(())
        });

        let (sender, receiver) = oneshot::channel::<()>();
        meddle(&|| _ = sender.is_closed(), receiver, || {});
    });
}
