//! The read-write lock.

use std::fmt;
use std::sync::Arc;

use super::access::{Lock, Reading, TryLockError, Writing, debug_lock};
use super::rw_guards::{
    OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLockReadGuard, RwLockWriteGuard,
};
use crate::engine::sys::sync::const_unless_modelled;
use crate::sync::base::blocking::block_on;

const MOST_READERS: u32 = u32::MAX >> 3;

/// A lock for many readers or one writer, whose guards can be held across an `.await`.
///
/// Readers and writers share one queue, so neither starves. A reader therefore waits behind a
/// waiting writer, and a task that asks for a second read guard while it holds one can deadlock.
/// A panic under the lock releases it, and does not poison it.
///
/// ```
/// use fusee::sync::RwLock;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let setting = RwLock::new(1);
/// *setting.write().await += 1;
///
/// let (first, second) = (setting.read().await, setting.read().await);
/// assert_eq!(*first + *second, 4);
/// assert!(setting.try_write().is_err());
/// # }
/// ```
pub struct RwLock<T: ?Sized>(pub(super) Lock<T, true>);

impl<T> RwLock<T> {
    /// Creates an unlocked lock.
    pub fn new(value: T) -> Self {
        Self::const_new(value)
    }

    /// Creates a lock that admits at most `max_reads` readers at once.
    ///
    /// # Panics
    ///
    /// Panics if that is zero, or more than `u32::MAX >> 3`.
    #[track_caller]
    pub fn with_max_readers(value: T, max_reads: u32) -> Self {
        Self::const_with_max_readers(value, max_reads)
    }

    const_unless_modelled! {
        /// Like [`new`](Self::new), for a `static`.
        pub const fn const_new(value: T) -> Self {
            Self::const_with_max_readers(value, MOST_READERS)
        }

        /// Like [`with_max_readers`](Self::with_max_readers), for a `static`.
        #[track_caller]
        pub const fn const_with_max_readers(value: T, max_reads: u32) -> Self {
            assert!(
                max_reads > 0 && max_reads <= MOST_READERS,
                "a `RwLock` cannot have that limit on readers; give it from 1 to `u32::MAX >> 3`"
            );
            Self(Lock::new(value, max_reads))
        }
    }

    /// Gives up the lock for its value.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call holds nothing, and gives up its place in the queue.
    #[inline]
    pub fn read(&self) -> impl Future<Output = RwLockReadGuard<'_, T>> {
        Reading::wait(self, |access| RwLockReadGuard::new(access.erase()))
    }

    /// Waits for exclusive access.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call holds nothing, and gives up its place in the queue.
    #[inline]
    pub fn write(&self) -> impl Future<Output = RwLockWriteGuard<'_, T>> {
        Writing::wait(self, RwLockWriteGuard::new)
    }

    /// Like [`read`](Self::read), with a guard that borrows nothing.
    #[inline]
    pub fn read_owned(self: Arc<Self>) -> impl Future<Output = OwnedRwLockReadGuard<T>> {
        Reading::wait(self, OwnedRwLockReadGuard::new)
    }

    /// Like [`write`](Self::write), with a guard that borrows nothing.
    #[inline]
    pub fn write_owned(self: Arc<Self>) -> impl Future<Output = OwnedRwLockWriteGuard<T>> {
        Writing::wait(self, OwnedRwLockWriteGuard::new)
    }

    /// Takes shared access if that needs no wait.
    ///
    /// # Errors
    ///
    /// Fails if a writer holds the lock or waits for it, or there are as many readers as it admits.
    #[inline]
    pub fn try_read(&self) -> Result<RwLockReadGuard<'_, T>, TryLockError> {
        Reading::try_new(self).map(|access| RwLockReadGuard::new(access.erase()))
    }

    /// Takes exclusive access if that needs no wait.
    ///
    /// # Errors
    ///
    /// Fails if anyone holds the lock.
    #[inline]
    pub fn try_write(&self) -> Result<RwLockWriteGuard<'_, T>, TryLockError> {
        Writing::try_new(self).map(RwLockWriteGuard::new)
    }

    /// Like [`try_read`](Self::try_read), with a guard that borrows nothing.
    pub fn try_read_owned(self: Arc<Self>) -> Result<OwnedRwLockReadGuard<T>, TryLockError> {
        Reading::try_new(self).map(OwnedRwLockReadGuard::new)
    }

    /// Like [`try_write`](Self::try_write), with a guard that borrows nothing.
    pub fn try_write_owned(self: Arc<Self>) -> Result<OwnedRwLockWriteGuard<T>, TryLockError> {
        Writing::try_new(self).map(OwnedRwLockWriteGuard::new)
    }

    /// Blocks the thread for [`read`](Self::read). Panics in async code.
    #[track_caller]
    pub fn blocking_read(&self) -> RwLockReadGuard<'_, T> {
        block_on(self.read())
    }

    /// Blocks the thread for [`write`](Self::write). Panics in async code.
    #[track_caller]
    pub fn blocking_write(&self) -> RwLockWriteGuard<'_, T> {
        block_on(self.write())
    }

    /// Blocks the thread for [`read_owned`](Self::read_owned). Panics in async code.
    #[track_caller]
    pub fn blocking_read_owned(self: Arc<Self>) -> OwnedRwLockReadGuard<T> {
        block_on(self.read_owned())
    }

    /// Blocks the thread for [`write_owned`](Self::write_owned). Panics in async code.
    #[track_caller]
    pub fn blocking_write_owned(self: Arc<Self>) -> OwnedRwLockWriteGuard<T> {
        block_on(self.write_owned())
    }

    /// The value, for a caller who has the lock to itself.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock("RwLock", self.try_read(), f)
    }
}
