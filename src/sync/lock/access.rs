//! The value inside a lock, and the two kinds of access to it that every guard wraps.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::ptr::NonNull;

use crate::engine::sys::sync::const_unless_modelled;
use crate::sync::base::error_texts;
use crate::sync::base::pool::{Claim, Lender, Pool};

/// The lock is held, or another task is waiting for it.
#[derive(Debug)]
pub struct TryLockError(());

error_texts!(TryLockError { _ => "operation would block"; });

/// A value that up to `permits` readers may share, or one writer may change.
///
/// With `SHARED` false it has one permit, and so is a mutex.
pub(super) struct Lock<T: ?Sized, const SHARED: bool> {
    pool: Pool,
    permits: u32,
    value: UnsafeCell<T>,
}

// SAFETY: one permit admits one thread at a time.
unsafe impl<T: ?Sized + Send> Sync for Lock<T, false> {}
// SAFETY: a writer on any thread gets `&mut T`, and readers on several get `&T`.
unsafe impl<T: ?Sized + Send + Sync> Sync for Lock<T, true> {}

impl<T, const SHARED: bool> Lock<T, SHARED> {
    const_unless_modelled! {
        pub(super) const fn new(value: T, permits: u32) -> Self {
            assert!(permits == 1 || (SHARED && permits > 0));
            Self {
                pool: Pool::new(permits as usize, ()),
                permits,
                value: UnsafeCell::new(value),
            }
        }
    }

    pub(super) fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized, const SHARED: bool> Lock<T, SHARED> {
    pub(super) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

/// Declares how a public lock, a wrapper of [`Lock`], is taken. `H` borrows or shares it.
macro_rules! entrances {
    ($lock:ident) => {
        impl<T: ?Sized> Lender for super::$lock<T> {
            type Extra = ();

            #[inline]
            fn pool(&self) -> &Pool {
                &self.0.pool
            }
        }

        impl<T: ?Sized> Guarded for super::$lock<T> {
            type Value = T;

            #[inline]
            fn permits(&self) -> usize {
                self.0.permits as usize
            }

            #[inline]
            fn value(&self) -> NonNull<T> {
                NonNull::new(self.0.value.get()).expect("a field has an address")
            }
        }
    };
}

/// A public lock. `value` is guarded by the pool, which has `permits` in all.
pub(super) trait Guarded: Lender {
    type Value: ?Sized;

    fn permits(&self) -> usize;

    fn value(&self) -> NonNull<Self::Value>;
}

entrances!(Mutex);
entrances!(RwLock);

const NEVER_CLOSED: &str = "nothing closes a lock's pool";

/// Shared access to `U`, which is the value of the lock behind `H` or part of it.
pub(super) struct Reading<H: Deref<Target: Lender>, U: ?Sized> {
    claim: Claim<H>,
    value: NonNull<U>,
}

// SAFETY: it is a `&U` and an `H`.
unsafe impl<H: Deref<Target: Lender> + Send, U: ?Sized + Sync> Send for Reading<H, U> {}
// SAFETY: as above.
unsafe impl<H: Deref<Target: Lender> + Sync, U: ?Sized + Sync> Sync for Reading<H, U> {}

/// Exclusive access to `U`, which is the value of the lock behind `H` or part of it.
pub(super) struct Writing<H: Deref<Target: Lender>, U: ?Sized> {
    claim: Claim<H>,
    value: NonNull<U>,
    invariance: PhantomData<*mut U>,
}

// SAFETY: it is a `&mut U` and an `H`.
unsafe impl<H: Deref<Target: Lender> + Send, U: ?Sized + Send> Send for Writing<H, U> {}
// SAFETY: as above.
unsafe impl<H: Deref<Target: Lender> + Sync, U: ?Sized + Sync> Sync for Writing<H, U> {}

// A shared guard reaches only `U`, as a `&U` does.
impl<H: Deref<Target: Lender>, U: ?Sized + RefUnwindSafe> RefUnwindSafe for Writing<H, U> {}

impl<H: Deref<Target: Guarded<Value = T>>, T: ?Sized> Reading<H, T> {
    #[inline]
    pub(super) fn try_new(lock: H) -> Result<Self, TryLockError> {
        let claim = Claim::try_take(lock, 1).or(Err(TryLockError(())))?;
        Ok(Self::of_whole(claim))
    }

    /// Waits for access, and passes it through `wrap`.
    #[inline]
    pub(super) fn wait<G>(lock: H, wrap: impl Fn(Self) -> G) -> impl Future<Output = G> {
        Claim::take(lock, 1, move |claim| {
            wrap(Self::of_whole(claim.ok().expect(NEVER_CLOSED)))
        })
    }

    #[inline]
    fn of_whole(claim: Claim<H>) -> Self {
        let value = claim.lender().value();
        Self { claim, value }
    }
}

impl<H: Deref<Target: Guarded<Value = T>>, T: ?Sized> Writing<H, T> {
    #[inline]
    pub(super) fn try_new(lock: H) -> Result<Self, TryLockError> {
        let all = lock.permits();
        let claim = Claim::try_take(lock, all).or(Err(TryLockError(())))?;
        Ok(Self::of_whole(claim))
    }

    /// Waits for access, and passes it through `wrap`.
    #[inline]
    pub(super) fn wait<G>(lock: H, wrap: impl Fn(Self) -> G) -> impl Future<Output = G> {
        let all = lock.permits();
        Claim::take(lock, all, move |claim| {
            wrap(Self::of_whole(claim.ok().expect(NEVER_CLOSED)))
        })
    }

    #[inline]
    fn of_whole(claim: Claim<H>) -> Self {
        let value = claim.lender().value();
        Self::new(claim, value)
    }

    /// Lets other readers in, after `select` has run. Its result keeps the lock's type in `H`, which
    /// is `Send` only if readers on several threads are sound.
    pub(super) fn try_downgrade<V: ?Sized>(
        mut self,
        select: impl FnOnce(&T) -> Option<&V>,
    ) -> Result<Reading<H, V>, Self> {
        let Some(value) = select(&self).map(NonNull::from) else {
            return Err(self);
        };
        self.claim.keep_one();
        let claim = self.claim;
        Ok(Reading { claim, value })
    }
}

impl<H: Deref<Target: Lender>, U: ?Sized> Reading<H, U> {
    pub(super) fn lock(&self) -> &H {
        self.claim.lender()
    }

    pub(super) fn try_map<V: ?Sized>(
        self,
        select: impl FnOnce(&U) -> Option<&V>,
    ) -> Result<Reading<H, V>, Self> {
        let Some(value) = select(&self).map(NonNull::from) else {
            return Err(self);
        };
        let claim = self.claim;
        Ok(Reading { claim, value })
    }
}

impl<H: Deref<Target: Lender>, U: ?Sized> Writing<H, U> {
    #[inline]
    fn new(claim: Claim<H>, value: NonNull<U>) -> Self {
        Self {
            claim,
            value,
            invariance: PhantomData,
        }
    }

    pub(super) fn lock(&self) -> &H {
        self.claim.lender()
    }

    pub(super) fn try_map<V: ?Sized>(
        mut self,
        select: impl FnOnce(&mut U) -> Option<&mut V>,
    ) -> Result<Writing<H, V>, Self> {
        match select(&mut self).map(NonNull::from) {
            Some(value) => Ok(Writing::new(self.claim, value)),
            None => Err(self),
        }
    }
}

impl<'a, L: Lender<Extra = ()> + ?Sized, U: ?Sized> Reading<&'a L, U> {
    /// Forgets the lock's type. The borrow still keeps its value alive.
    #[inline]
    pub(super) fn erase(self) -> Reading<&'a Pool, U> {
        let (claim, value) = (self.claim.erase(), self.value);
        Reading { claim, value }
    }
}

impl<'a, L: Lender<Extra = ()> + ?Sized, U: ?Sized> Writing<&'a L, U> {
    /// Forgets the lock's type. The borrow still keeps its value alive.
    pub(super) fn erase(self) -> Writing<&'a Pool, U> {
        Writing::new(self.claim.erase(), self.value)
    }
}

impl<H: Deref<Target: Lender>, U: ?Sized> Deref for Reading<H, U> {
    type Target = U;

    #[inline]
    fn deref(&self) -> &U {
        // SAFETY: the claim keeps the lock alive, and its permit keeps writers out.
        unsafe { self.value.as_ref() }
    }
}

impl<H: Deref<Target: Lender>, U: ?Sized> Deref for Writing<H, U> {
    type Target = U;

    #[inline]
    fn deref(&self) -> &U {
        // SAFETY: the claim keeps the lock alive, and has every permit.
        unsafe { self.value.as_ref() }
    }
}

impl<H: Deref<Target: Lender>, U: ?Sized> DerefMut for Writing<H, U> {
    #[inline]
    fn deref_mut(&mut self) -> &mut U {
        // SAFETY: as in `deref`, and `self` is borrowed mutably.
        unsafe { self.value.as_mut() }
    }
}

/// The result of a `try_map` whose selector always gives something.
pub(super) fn mapped<G, E>(result: Result<G, E>) -> G {
    result.ok().expect("the selector cannot fail")
}

/// Formats a lock, with its value if that can be had at once.
pub(super) fn debug_lock(
    name: &str,
    value: Result<impl Deref<Target: fmt::Debug>, TryLockError>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let mut lock = f.debug_struct(name);
    match value {
        Ok(value) => lock.field("data", &&*value).finish(),
        Err(_) => lock.field("data", &format_args!("<locked>")).finish(),
    }
}

/// Gives a guard, whose first field is a [`Reading`] or a [`Writing`], the traits of a reference.
macro_rules! guard_traits {
    (mut $guard:ty, <$($parameter:ident),+> => $target:ident) => {
        guard_traits!($guard, <$($parameter),+> => $target);

        impl<$($parameter: ?Sized),+> std::ops::DerefMut for $guard {
            #[inline]
            fn deref_mut(&mut self) -> &mut $target {
                &mut self.0
            }
        }
    };
    ($guard:ty, <$($parameter:ident),+> => $target:ident) => {
        impl<$($parameter: ?Sized),+> std::ops::Deref for $guard {
            type Target = $target;

            #[inline]
            fn deref(&self) -> &$target {
                &self.0
            }
        }

        impl<$($parameter: ?Sized),+> std::fmt::Debug for $guard where $target: std::fmt::Debug {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&**self, f)
            }
        }

        impl<$($parameter: ?Sized),+> std::fmt::Display for $guard where $target: std::fmt::Display {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&**self, f)
            }
        }
    };
}
pub(super) use guard_traits;

/// Declares `map` and `try_map` in the `impl` of a guard of `$from`. They give `$mapped`, a guard of
/// `V`, which `$wrap` makes from the narrowed access. `$generics` are in the order that callers name them.
macro_rules! map_methods {
    (<$($generic:ident),+> ($($mut:tt)?) $from:ident => $mapped:ty, $wrap:expr) => {
        /// Narrows the guard to the part of the value that `f` selects.
        pub fn map<$($generic),+>(this: Self, f: F) -> $mapped
        where
            V: ?Sized,
            F: FnOnce(&$($mut)? $from) -> &$($mut)? V,
        {
            mapped(Self::try_map(this, |value| Some(f(value))))
        }

        /// Like [`map`](Self::map), with an `f` that may select nothing.
        ///
        /// # Errors
        ///
        /// Gives the guard back if it does.
        pub fn try_map<$($generic),+>(this: Self, f: F) -> Result<$mapped, Self>
        where
            V: ?Sized,
            F: FnOnce(&$($mut)? $from) -> Option<&$($mut)? V>,
        {
            this.0.try_map(f).map($wrap).map_err(Self::new)
        }
    };
}
pub(super) use map_methods;
