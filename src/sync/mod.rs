//! Channels and locks for tasks.
//!
//! | To | Use |
//! |---|---|
//! | send one reply | [`oneshot`] |
//! | send many values to one receiver | [`mpsc`], or [`fan_in()`] to give each producer a queue of its own |
//! | send every value to every receiver | [`broadcast`] |
//! | publish the latest value | [`watch`] |
//! | hold data across an `.await` | [`Mutex`], [`RwLock`] |
//! | bound how many tasks do something at once | [`Semaphore`] |
//! | signal, with no data | [`Notify`], [`Barrier`] |
//! | set a value once | [`OnceCell`], [`SetOnce`] |
//!
//! They need no runtime, apart from `send_timeout`, so they also work on other executors and between
//! runtimes. Plain threads use the `blocking_*` and `try_*` methods.
//!
//! Waiters are served in the order in which they were first polled. Channels and locks spend the
//! task's [budget](crate::task::coop), so a loop over one that is always ready still yields.

mod barrier;
mod base;
pub mod broadcast;
pub mod fan_in;
mod lock;
#[cfg(all(test, fusee_loom))]
mod models;
pub mod mpsc;
mod notify;
mod once_cell;
pub mod oneshot;
mod semaphore;
mod set_once;
pub mod watch;

pub use barrier::{Barrier, BarrierWaitResult};
pub use fan_in::fan_in;
pub use lock::{
    MappedMutexGuard, Mutex, MutexGuard, OwnedMappedMutexGuard, OwnedMutexGuard,
    OwnedRwLockMappedWriteGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard, TryLockError,
};
pub use notify::Notify;
pub use once_cell::{OnceCell, SetError};
pub use semaphore::{
    AcquireError, OwnedSemaphorePermit, Semaphore, SemaphorePermit, TryAcquireError,
};
pub use set_once::{SetOnce, SetOnceError};

/// The futures that have names.
pub mod futures {
    pub use super::notify::{Notified, OwnedNotified};
}
