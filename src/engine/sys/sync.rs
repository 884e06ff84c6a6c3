//! The primitives that every protocol is written in: the real ones, or loom's in a model.

#[cfg(all(test, fusee_loom))]
pub(crate) use modelled::*;
#[cfg(not(all(test, fusee_loom)))]
pub(crate) use real::*;

#[cfg(not(all(test, fusee_loom)))]
mod real {
    pub(crate) use parking_lot::{Mutex, MutexGuard};
    pub(crate) use std::sync::atomic;
    pub(crate) use std::thread_local;

    use std::time::Duration;

    /// Waits for another thread that is about to make `done` true.
    pub(crate) fn spin_until(done: impl Fn() -> bool) {
        let backoff = crossbeam_utils::Backoff::new();
        while !done() {
            if backoff.is_completed() {
                std::thread::sleep(Duration::from_micros(1));
            } else {
                backoff.snooze();
            }
        }
    }

    /// A condition variable whose waits take and return the guard, as loom's do.
    #[derive(Default)]
    pub(crate) struct Condvar(parking_lot::Condvar);

    impl Condvar {
        /// Waits for a notification, or for `timeout` if there is one.
        pub(crate) fn wait<'a, T>(
            &self,
            mut guard: MutexGuard<'a, T>,
            timeout: Option<Duration>,
        ) -> MutexGuard<'a, T> {
            match timeout {
                Some(timeout) => drop(self.0.wait_for(&mut guard, timeout)),
                None => self.0.wait(&mut guard),
            }
            guard
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(crate) fn notify_all(&self) {
            self.0.notify_all();
        }
    }

    /// A cell whose accesses are scoped, so that loom can check them for races.
    pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        #[inline(always)]
        pub(crate) fn new(value: T) -> Self {
            Self(std::cell::UnsafeCell::new(value))
        }

        #[inline(always)]
        pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        #[inline(always)]
        pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }
}

#[cfg(all(test, fusee_loom))]
mod modelled {
    pub(crate) use loom::cell::UnsafeCell;
    pub(crate) use loom::sync::{MutexGuard, atomic};

    use std::time::Duration;

    pub(crate) fn spin_until(done: impl Fn() -> bool) {
        while !done() {
            loom::thread::yield_now();
        }
    }

    /// loom's `thread_local!` with the `const` form that the real one takes.
    macro_rules! modelled_thread_local {
        ($(#[$doc:meta])* static $name:ident: $type:ty = const $init:block;) => {
            loom::thread_local!($(#[$doc])* static $name: $type = $init);
        };
    }
    pub(crate) use modelled_thread_local as thread_local;

    #[derive(Debug, Default)]
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }

        pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().ok()
        }
    }

    #[derive(Default)]
    pub(crate) struct Condvar(loom::sync::Condvar);

    impl Condvar {
        /// Never times out, so a model that relies on a timeout deadlocks.
        pub(crate) fn wait<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            _timeout: Option<Duration>,
        ) -> MutexGuard<'a, T> {
            self.0.wait(guard).unwrap()
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(crate) fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}
