//! The guards of the read-write lock.

use std::marker::PhantomData;
use std::sync::Arc;

use super::RwLock;
use super::access::{Reading, Writing, guard_traits, map_methods, mapped};
use crate::sync::base::pool::Pool;

/// Makes a guard `Send` or `Sync` only if `T` is both, like the lock itself.
type LikeTheLock<T> = PhantomData<Arc<T>>;

/// Declares the ways for a guard of the whole value to become `$reader`, a guard of `V`.
macro_rules! downgrade_methods {
    ($whole:ty, $reader:ty, $wrap:expr) => {
        /// Turns exclusive access into shared access, with no writer getting in between.
        pub fn downgrade(self) -> $whole {
            Self::downgrade_map(self, |value| value)
        }

        /// Narrows the guard to the part that `f` selects, and then downgrades it.
        pub fn downgrade_map<F, V: ?Sized>(this: Self, f: F) -> $reader
        where
            F: FnOnce(&T) -> &V,
        {
            mapped(Self::try_downgrade_map(this, |value| Some(f(value))))
        }

        /// Like [`downgrade_map`](Self::downgrade_map), with an `f` that may select nothing.
        ///
        /// # Errors
        ///
        /// Gives the guard back, still exclusive, if it does.
        pub fn try_downgrade_map<F, V: ?Sized>(this: Self, f: F) -> Result<$reader, Self>
        where
            F: FnOnce(&T) -> Option<&V>,
        {
            this.0.try_downgrade(f).map($wrap).map_err(Self)
        }
    };
}

/// Shared access to the value of a [`RwLock`], or to part of it. Dropping it unlocks.
#[must_use = "the lock is released as soon as the guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized>(Reading<&'a Pool, T>, PhantomData<&'a T>);

impl<'a, T: ?Sized> RwLockReadGuard<'a, T> {
    #[inline]
    pub(super) fn new(access: Reading<&'a Pool, T>) -> Self {
        Self(access, PhantomData)
    }

    map_methods!(<F, V> () T => RwLockReadGuard<'a, V>, RwLockReadGuard::new);
}

/// Exclusive access to the value of a [`RwLock`]. Dropping it unlocks.
#[must_use = "the lock is released as soon as the guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized>(Writing<&'a RwLock<T>, T>);

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    #[inline]
    pub(super) fn new(access: Writing<&'a RwLock<T>, T>) -> Self {
        Self(access)
    }

    map_methods!(<F, V> (mut) T => RwLockMappedWriteGuard<'a, V>, |part| {
        RwLockMappedWriteGuard::new(part.erase())
    });

    downgrade_methods!(RwLockReadGuard<'a, T>, RwLockReadGuard<'a, V>, |part| {
        RwLockReadGuard::new(part.erase())
    });

    /// Makes a mapped guard of the whole value.
    pub fn into_mapped(this: Self) -> RwLockMappedWriteGuard<'a, T> {
        Self::map(this, |value| value)
    }
}

/// Exclusive access to part of the value of a [`RwLock`]. Dropping it unlocks.
#[clippy::has_significant_drop]
pub struct RwLockMappedWriteGuard<'a, T: ?Sized>(Writing<&'a Pool, T>, LikeTheLock<&'a mut T>);

impl<'a, T: ?Sized> RwLockMappedWriteGuard<'a, T> {
    fn new(access: Writing<&'a Pool, T>) -> Self {
        Self(access, PhantomData)
    }

    map_methods!(<F, V> (mut) T => RwLockMappedWriteGuard<'a, V>, RwLockMappedWriteGuard::new);
}

/// Shared access to the value of a [`RwLock`] in an `Arc`, or to part of it. Dropping it unlocks.
#[clippy::has_significant_drop]
pub struct OwnedRwLockReadGuard<T: ?Sized, U: ?Sized = T>(Reading<Arc<RwLock<T>>, U>);

impl<T: ?Sized, U: ?Sized> OwnedRwLockReadGuard<T, U> {
    #[inline]
    pub(super) fn new(access: Reading<Arc<RwLock<T>>, U>) -> Self {
        Self(access)
    }

    map_methods!(<F, V> () U => OwnedRwLockReadGuard<T, V>, OwnedRwLockReadGuard);

    /// The lock that is held.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.0.lock()
    }
}

/// Exclusive access to the value of a [`RwLock`] in an `Arc`. Dropping it unlocks.
#[clippy::has_significant_drop]
pub struct OwnedRwLockWriteGuard<T: ?Sized>(Writing<Arc<RwLock<T>>, T>);

impl<T: ?Sized> OwnedRwLockWriteGuard<T> {
    #[inline]
    pub(super) fn new(access: Writing<Arc<RwLock<T>>, T>) -> Self {
        Self(access)
    }

    map_methods!(
        <F, V> (mut) T => OwnedRwLockMappedWriteGuard<T, V>, OwnedRwLockMappedWriteGuard::new
    );

    downgrade_methods!(OwnedRwLockReadGuard<T>, OwnedRwLockReadGuard<T, V>, OwnedRwLockReadGuard);

    /// Makes a mapped guard of the whole value.
    pub fn into_mapped(this: Self) -> OwnedRwLockMappedWriteGuard<T> {
        Self::map(this, |value| value)
    }

    /// The lock that is held.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.0.lock()
    }
}

/// Exclusive access to part of the value of a [`RwLock`] in an `Arc`. Dropping it unlocks.
#[clippy::has_significant_drop]
pub struct OwnedRwLockMappedWriteGuard<T: ?Sized, U: ?Sized = T>(
    Writing<Arc<RwLock<T>>, U>,
    LikeTheLock<U>,
);

impl<T: ?Sized, U: ?Sized> OwnedRwLockMappedWriteGuard<T, U> {
    fn new(access: Writing<Arc<RwLock<T>>, U>) -> Self {
        Self(access, PhantomData)
    }

    map_methods!(
        <F, V> (mut) U => OwnedRwLockMappedWriteGuard<T, V>, OwnedRwLockMappedWriteGuard::new
    );

    /// The lock that is held.
    pub fn rwlock(this: &Self) -> &Arc<RwLock<T>> {
        this.0.lock()
    }
}

guard_traits!(RwLockReadGuard<'_, T>, <T> => T);
guard_traits!(mut RwLockWriteGuard<'_, T>, <T> => T);
guard_traits!(mut RwLockMappedWriteGuard<'_, T>, <T> => T);
guard_traits!(OwnedRwLockReadGuard<T, U>, <T, U> => U);
guard_traits!(mut OwnedRwLockWriteGuard<T>, <T> => T);
guard_traits!(mut OwnedRwLockMappedWriteGuard<T, U>, <T, U> => U);
