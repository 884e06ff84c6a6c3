//! The primitives that every protocol is written in: the real ones, or loom's in a model.

#[cfg(all(test, fusee_loom))]
pub(crate) use modelled::*;
#[cfg(not(all(test, fusee_loom)))]
pub(crate) use real::*;

/// Declares `const fn`s, which in a model are plain ones: loom's primitives cannot be constants.
macro_rules! const_unless_modelled {
    ($($(#[$doc:meta])* $vis:vis const fn $name:ident $inputs:tt -> $output:ty $body:block)*) => {$(
        #[cfg(not(all(test, fusee_loom)))]
        $(#[$doc])* $vis const fn $name $inputs -> $output $body
        #[cfg(all(test, fusee_loom))]
        $(#[$doc])* $vis fn $name $inputs -> $output $body
    )*};
}
pub(crate) use const_unless_modelled;

#[cfg(not(all(test, fusee_loom)))]
mod real {
    pub(crate) use std::sync::atomic;
    pub(crate) use std::sync::{MutexGuard, RwLock, RwLockReadGuard};
    pub(crate) use std::thread_local;

    use std::sync::{PoisonError, TryLockError};
    use std::time::Duration;

    /// std's mutex, without poisoning. Its waiters are known only to the kernel, so a forked child
    /// inherits no table of threads that it does not have.
    #[derive(Debug, Default)]
    pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(crate) const fn new(value: T) -> Self {
            Self(std::sync::Mutex::new(value))
        }

        #[inline]
        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }

        #[inline]
        pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            match self.0.try_lock() {
                Ok(guard) => Some(guard),
                Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) => None,
            }
        }
    }

    /// Waits for another thread that is about to make `done` true.
    pub(crate) fn spin_until(done: impl Fn() -> bool) {
        // Enough to outlast a wheel's longest hold, so that the waiter is awake when it ends.
        const YIELDS: u32 = 256;
        // A real-time thread yields to no normal one, and a very short sleep is over before it has
        // left the CPU. So the naps grow until the other thread gets to run.
        const FIRST_NAP: Duration = Duration::from_micros(20);
        const LONGEST_NAP: Duration = Duration::from_millis(1);
        let backoff = crossbeam_utils::Backoff::new();
        let (mut yields, mut nap) = (0, FIRST_NAP);
        while !done() {
            if yields < YIELDS {
                yields += 1;
                backoff.snooze();
            } else {
                std::thread::sleep(nap);
                nap = LONGEST_NAP.min(nap * 2);
            }
        }
    }

    /// A condition variable whose waits take and return the guard, as loom's do.
    #[derive(Default)]
    pub(crate) struct Condvar(std::sync::Condvar);

    impl Condvar {
        /// Waits for a notification, or for `timeout` if there is one.
        pub(crate) fn wait<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            timeout: Option<Duration>,
        ) -> MutexGuard<'a, T> {
            let Some(timeout) = timeout else {
                return self.0.wait(guard).unwrap_or_else(PoisonError::into_inner);
            };
            let waited = self.0.wait_timeout(guard, timeout);
            waited.unwrap_or_else(PoisonError::into_inner).0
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
        pub(crate) const fn new(value: T) -> Self {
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
    pub(crate) use loom::sync::{RwLock, RwLockReadGuard};

    use std::cell::RefCell;
    use std::ops::{Deref, DerefMut};
    use std::rc::Rc;
    use std::time::Duration;

    std::thread_local! {
        static COMMON: RefCell<Option<Rc<loom::sync::Condvar>>> = const { RefCell::new(None) };
    }

    /// Has loom try a switch of threads before every lock, until it is turned off.
    ///
    /// By itself it tries one only where two threads touch one object, and it recalls only the
    /// last touch, so it misses races that start far back. This gives all locks an object in common.
    pub(crate) fn switch_at_every_lock(is_on: bool) {
        COMMON.set(is_on.then(Rc::default));
    }

    fn before_lock() {
        // Nobody waits on it, so it orders nothing.
        if let Some(common) = COMMON.with_borrow(Clone::clone) {
            common.notify_one();
        }
    }

    /// loom leaves a swap and a later plain store unordered, though the swap read what the store
    /// replaces. It then finds locks held for ever. So here a swap that changes nothing only reads.
    pub(crate) mod atomic {
        use std::ops::Deref;

        use loom::sync::atomic as loom_atomic;
        pub(crate) use loom::sync::atomic::*;

        #[derive(Debug, Default)]
        pub(crate) struct AtomicBool(loom_atomic::AtomicBool);

        impl AtomicBool {
            pub(crate) fn new(value: bool) -> Self {
                Self(value.into())
            }

            pub(crate) fn swap(&self, new: bool, order: Ordering) -> bool {
                super::before_lock();
                let swapped = self.compare_exchange(!new, new, order, Ordering::Relaxed);
                swapped.unwrap_or(new)
            }
        }

        impl Deref for AtomicBool {
            type Target = loom_atomic::AtomicBool;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        pub(crate) struct AtomicPtr<T>(loom_atomic::AtomicPtr<T>);

        impl<T> AtomicPtr<T> {
            pub(crate) fn new(value: *mut T) -> Self {
                Self(value.into())
            }

            pub(crate) fn swap(&self, new: *mut T, order: Ordering) -> *mut T {
                let change = |old| (old != new).then_some(new);
                let swapped = self.fetch_update(order, Ordering::Relaxed, change);
                swapped.unwrap_or(new)
            }
        }

        impl<T> Deref for AtomicPtr<T> {
            type Target = loom_atomic::AtomicPtr<T>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    }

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
    pub(crate) struct Mutex<T> {
        value: loom::sync::Mutex<T>,
        /// loom blocks a thread that is about to try a lock if another takes it first. So tries
        /// take turns.
        trying: loom::sync::Mutex<()>,
    }

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self {
                value: loom::sync::Mutex::new(value),
                trying: loom::sync::Mutex::new(()),
            }
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            before_lock();
            MutexGuard(self, self.value.lock().unwrap())
        }

        pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            before_lock();
            let _turn = self.trying.lock().unwrap();
            Some(MutexGuard(self, self.value.try_lock().ok()?))
        }
    }

    pub(crate) struct MutexGuard<'a, T>(&'a Mutex<T>, loom::sync::MutexGuard<'a, T>);

    impl<'a, T> MutexGuard<'a, T> {
        pub(crate) fn source(this: &Self) -> &'a Mutex<T> {
            this.0
        }
    }

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.1
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            &mut self.1
        }
    }

    #[derive(Default)]
    pub(crate) struct Condvar(loom::sync::Condvar);

    impl Condvar {
        /// Times out only if `timeout` is zero, so a model that relies on any other deadlocks.
        pub(crate) fn wait<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            timeout: Option<Duration>,
        ) -> MutexGuard<'a, T> {
            let MutexGuard(mutex, held) = guard;
            if timeout == Some(Duration::ZERO) {
                drop(held);
                return mutex.lock();
            }
            MutexGuard(mutex, self.0.wait(held).unwrap())
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(crate) fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}
