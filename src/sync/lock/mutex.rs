//! The mutex and its guards.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::access::{Lock, TryLockError, Writing, debug_lock, guard_traits, map_methods, mapped};
use crate::engine::sys::sync::const_unless_modelled;
use crate::sync::base::blocking::block_on;
use crate::sync::base::pool::Pool;

/// A lock whose guard can be held across an `.await`, and which tasks get in the order they asked.
///
/// Where no `.await` comes under the lock, `std::sync::Mutex` is cheaper. A panic under this one
/// unlocks it, and does not poison it.
///
/// ```
/// use fusee::sync::Mutex;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let log = Mutex::new(Vec::new());
/// let mut guard = log.lock().await;
/// fusee::task::yield_now().await;
/// guard.push("still mine");
/// assert!(log.try_lock().is_err());
/// # }
/// ```
pub struct Mutex<T: ?Sized>(pub(super) Lock<T, false>);

impl<T> Mutex<T> {
    /// Creates an unlocked mutex.
    pub fn new(value: T) -> Self {
        Self::const_new(value)
    }

    const_unless_modelled! {
        /// Like [`new`](Self::new), for a `static`.
        pub const fn const_new(value: T) -> Self {
            Self(Lock::new(value, 1))
        }
    }

    /// Gives up the mutex for its value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call holds nothing, and gives up its place in the queue.
    #[inline]
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> {
        Writing::wait(self, MutexGuard)
    }

    /// Like [`lock`](Self::lock), with a guard that borrows nothing.
    #[inline]
    pub fn lock_owned(self: Arc<Self>) -> impl Future<Output = OwnedMutexGuard<T>> {
        Writing::wait(self, OwnedMutexGuard)
    }

    /// Takes the lock if it is free.
    ///
    /// # Errors
    ///
    /// Fails if it is not.
    #[inline]
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, TryLockError> {
        Writing::try_new(self).map(MutexGuard)
    }

    /// Like [`try_lock`](Self::try_lock), with a guard that borrows nothing.
    pub fn try_lock_owned(self: Arc<Self>) -> Result<OwnedMutexGuard<T>, TryLockError> {
        Writing::try_new(self).map(OwnedMutexGuard)
    }

    /// Blocks the thread for [`lock`](Self::lock). Panics in async code.
    #[track_caller]
    pub fn blocking_lock(&self) -> MutexGuard<'_, T> {
        block_on(self.lock())
    }

    /// Blocks the thread for [`lock_owned`](Self::lock_owned). Panics in async code.
    #[track_caller]
    pub fn blocking_lock_owned(self: Arc<Self>) -> OwnedMutexGuard<T> {
        block_on(self.lock_owned())
    }

    /// The value, for a caller who has the mutex to itself.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock("Mutex", self.try_lock(), f)
    }
}

/// The value of a locked [`Mutex`]. Dropping it unlocks.
#[must_use = "the mutex is unlocked as soon as the guard is dropped"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized>(Writing<&'a Mutex<T>, T>);

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    fn new(access: Writing<&'a Mutex<T>, T>) -> Self {
        Self(access)
    }

    map_methods!(<V, F> (mut) T => MappedMutexGuard<'a, V>, |part| {
        MappedMutexGuard::new(part.erase())
    });

    /// The mutex that is locked.
    pub fn mutex(this: &Self) -> &'a Mutex<T> {
        this.0.lock()
    }
}

/// Part of the value of a locked [`Mutex`]. Dropping it unlocks.
#[must_use = "the mutex is unlocked as soon as the guard is dropped"]
#[clippy::has_significant_drop]
pub struct MappedMutexGuard<'a, T: ?Sized>(Writing<&'a Pool, T>, PhantomData<&'a mut T>);

impl<'a, T: ?Sized> MappedMutexGuard<'a, T> {
    fn new(access: Writing<&'a Pool, T>) -> Self {
        Self(access, PhantomData)
    }

    map_methods!(<V, F> (mut) T => MappedMutexGuard<'a, V>, MappedMutexGuard::new);
}

/// The value of a locked [`Mutex`] in an `Arc`. Dropping it unlocks.
#[clippy::has_significant_drop]
pub struct OwnedMutexGuard<T: ?Sized>(Writing<Arc<Mutex<T>>, T>);

impl<T: ?Sized> OwnedMutexGuard<T> {
    fn new(access: Writing<Arc<Mutex<T>>, T>) -> Self {
        Self(access)
    }

    map_methods!(<V, F> (mut) T => OwnedMappedMutexGuard<T, V>, OwnedMappedMutexGuard::new);

    /// The mutex that is locked.
    pub fn mutex(this: &Self) -> &Arc<Mutex<T>> {
        this.0.lock()
    }
}

/// Part of the value of a locked [`Mutex`] in an `Arc`. Dropping it unlocks.
#[must_use = "the mutex is unlocked as soon as the guard is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedMappedMutexGuard<T: ?Sized, U: ?Sized = T>(
    Writing<Arc<Mutex<T>>, U>,
    /// `Sync` only if the whole value is.
    PhantomData<Box<T>>,
);

impl<T: ?Sized, U: ?Sized> OwnedMappedMutexGuard<T, U> {
    fn new(access: Writing<Arc<Mutex<T>>, U>) -> Self {
        Self(access, PhantomData)
    }

    map_methods!(<V, F> (mut) U => OwnedMappedMutexGuard<T, V>, OwnedMappedMutexGuard::new);
}

guard_traits!(mut MutexGuard<'_, T>, <T> => T);
guard_traits!(mut MappedMutexGuard<'_, T>, <T> => T);
guard_traits!(mut OwnedMutexGuard<T>, <T> => T);
guard_traits!(mut OwnedMappedMutexGuard<T, U>, <T, U> => U);
