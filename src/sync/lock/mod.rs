//! The two locks. Each is a pool of permits: a reader takes one, and a writer all of them.

mod access;
mod mutex;
mod rw_guards;
mod rwlock;

pub use mutex::{MappedMutexGuard, Mutex, MutexGuard, OwnedMappedMutexGuard, OwnedMutexGuard};
pub use rw_guards::{
    OwnedRwLockMappedWriteGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard,
};
pub use rwlock::RwLock;

pub use access::TryLockError;
