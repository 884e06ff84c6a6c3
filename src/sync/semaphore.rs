//! The public face of a pool of permits.

use std::fmt;
use std::sync::Arc;

use super::base::blocking::block_on;
use super::base::error_texts;
use super::base::pool::{Claim, Lender, Pool, Refusal};
use crate::engine::sys::sync::const_unless_modelled;

/// Hands out a limited number of permits, first come, first served.
///
/// A large request at the head of the queue holds up smaller ones behind it, and permits that come
/// back meanwhile are saved for it. What a task did before it released a permit is visible to any
/// task that acquires one later.
///
/// ```
/// use fusee::sync::Semaphore;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// static DOWNLOADS: Semaphore = Semaphore::const_new(3);
///
/// let permit = DOWNLOADS.acquire_many(2).await.unwrap();
/// assert!(DOWNLOADS.try_acquire_many(2).is_err());
/// drop(permit);
/// assert_eq!(DOWNLOADS.available_permits(), 3);
/// # }
/// ```
pub struct Semaphore(Pool);

/// The semaphore has been closed.
#[derive(Debug)]
pub struct AcquireError(());

error_texts!(AcquireError { _ => "semaphore closed"; });

/// Why permits could not be had at once.
#[derive(Debug, Eq, PartialEq)]
pub enum TryAcquireError {
    /// The semaphore has been closed.
    Closed,
    /// Too few are available.
    NoPermits,
}

error_texts!(TryAcquireError {
    Self::Closed => "semaphore closed";
    Self::NoPermits => "no permits available";
});

fn refused(refusal: Refusal) -> TryAcquireError {
    match refusal {
        Refusal::Closed => TryAcquireError::Closed,
        Refusal::Exhausted => TryAcquireError::NoPermits,
    }
}

impl Semaphore {
    /// The most permits that a semaphore can have available.
    pub const MAX_PERMITS: usize = usize::MAX >> 3;

    /// Creates a semaphore with `permits` available.
    ///
    /// # Panics
    ///
    /// Panics if that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub fn new(permits: usize) -> Self {
        Self::const_new(permits)
    }

    const_unless_modelled! {
        /// Like [`new`](Self::new), for a `static`.
        #[track_caller]
        pub const fn const_new(permits: usize) -> Self {
            Self::check_limit(permits);
            Self(Pool::new(permits, ()))
        }
    }

    #[track_caller]
    const fn check_limit(permits: usize) {
        assert!(
            permits <= Self::MAX_PERMITS,
            "too many permits for a semaphore; keep to `Semaphore::MAX_PERMITS`"
        );
    }

    /// The number of permits that could be acquired now.
    pub fn available_permits(&self) -> usize {
        self.0.lock().available()
    }

    /// Adds `n` permits.
    ///
    /// # Panics
    ///
    /// Panics, and adds none, if more than [`MAX_PERMITS`](Self::MAX_PERMITS) would be available.
    #[track_caller]
    pub fn add_permits(&self, n: usize) {
        let hold = self.0.lock();
        let total = hold.available().saturating_add(n);
        if total <= Self::MAX_PERMITS {
            return hold.give(n);
        }
        drop(hold);
        Self::check_limit(total);
    }

    /// Removes up to `n` of the available permits for good, and returns how many it removed.
    pub fn forget_permits(&self, n: usize) -> usize {
        self.0.lock().take_up_to(n)
    }

    /// Waits for a permit.
    ///
    /// # Errors
    ///
    /// Fails if the semaphore is closed.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call takes no permit, and gives up its place in the queue.
    #[inline]
    pub fn acquire(&self) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> {
        self.acquire_many(1)
    }

    /// Like [`acquire`](Self::acquire), for `n` permits together.
    #[inline]
    pub fn acquire_many(
        &self,
        n: u32,
    ) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> {
        Claim::take(self, n as usize, |claim| {
            claim.map(SemaphorePermit).or(Err(AcquireError(())))
        })
    }

    /// Like [`acquire`](Self::acquire), with a permit that borrows nothing.
    #[inline]
    pub fn acquire_owned(
        self: Arc<Self>,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, AcquireError>> {
        self.acquire_many_owned(1)
    }

    /// Like [`acquire_many`](Self::acquire_many), with a permit that borrows nothing.
    #[inline]
    pub fn acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, AcquireError>> {
        Claim::take(self, n as usize, |claim| {
            claim.map(OwnedSemaphorePermit).or(Err(AcquireError(())))
        })
    }

    /// Takes a permit if one is available.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or the semaphore is closed.
    #[inline]
    pub fn try_acquire(&self) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.try_acquire_many(1)
    }

    /// Like [`try_acquire`](Self::try_acquire), for `n` permits together.
    #[inline]
    pub fn try_acquire_many(&self, n: u32) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        let claim = Claim::try_take(self, n as usize);
        claim.map(SemaphorePermit).map_err(refused)
    }

    /// Like [`try_acquire`](Self::try_acquire), with a permit that borrows nothing.
    #[inline]
    pub fn try_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.try_acquire_many_owned(1)
    }

    /// Like [`try_acquire_many`](Self::try_acquire_many), with a permit that borrows nothing.
    #[inline]
    pub fn try_acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        let claim = Claim::try_take(self, n as usize);
        claim.map(OwnedSemaphorePermit).map_err(refused)
    }

    /// Blocks the thread for [`acquire`](Self::acquire). Panics in async code.
    #[inline]
    #[track_caller]
    pub fn blocking_acquire(&self) -> Result<SemaphorePermit<'_>, AcquireError> {
        block_on(self.acquire())
    }

    /// Blocks the thread for [`acquire_many`](Self::acquire_many). Panics in async code.
    #[inline]
    #[track_caller]
    pub fn blocking_acquire_many(&self, n: u32) -> Result<SemaphorePermit<'_>, AcquireError> {
        block_on(self.acquire_many(n))
    }

    /// Blocks the thread for [`acquire_owned`](Self::acquire_owned). Panics in async code.
    #[inline]
    #[track_caller]
    pub fn blocking_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, AcquireError> {
        block_on(self.acquire_owned())
    }

    /// Blocks the thread for [`acquire_many_owned`](Self::acquire_many_owned). Panics in async code.
    #[inline]
    #[track_caller]
    pub fn blocking_acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        block_on(self.acquire_many_owned(n))
    }

    /// Makes every request fail, those that are waiting included. Permits already held stay valid.
    pub fn close(&self) {
        self.0.close();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl Lender for Semaphore {
    type Extra = ();

    #[inline]
    fn pool(&self) -> &Pool {
        &self.0
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("permits", &self.available_permits())
            .finish()
    }
}

/// Permits from a borrowed [`Semaphore`]. Dropping it gives them back.
#[must_use = "the permit goes back as soon as it is dropped"]
#[clippy::has_significant_drop]
pub struct SemaphorePermit<'a>(Claim<&'a Semaphore>);

/// Permits from a [`Semaphore`] in an `Arc`. Dropping it gives them back.
#[must_use = "the permit goes back as soon as it is dropped"]
#[clippy::has_significant_drop]
pub struct OwnedSemaphorePermit(Claim<Arc<Semaphore>>);

macro_rules! permit_methods {
    ($name:ident $(<$borrow:lifetime>)?, $semaphore:ty) => {
        impl $name $(<$borrow>)? {
            /// Drops the permits without giving them back.
            pub fn forget(self) {
                self.0.forget();
            }

            /// Adds the permits of `other` to these.
            ///
            /// # Panics
            ///
            /// Panics if they are from another semaphore.
            #[track_caller]
            pub fn merge(&mut self, other: Self) {
                self.0.merge(other.0);
            }

            /// Moves `n` of the permits to a new value, unless there are fewer.
            pub fn split(&mut self, n: usize) -> Option<Self> {
                self.0.split(n).map(Self)
            }

            /// The semaphore that they are from.
            pub fn semaphore(&self) -> &$semaphore {
                self.0.lender()
            }

            /// How many permits this holds.
            pub fn num_permits(&self) -> usize {
                self.0.count()
            }
        }

        impl fmt::Debug for $name $(<$borrow>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("sem", self.semaphore())
                    .field("permits", &self.num_permits())
                    .finish()
            }
        }
    };
}

permit_methods!(SemaphorePermit<'_>, Semaphore);
permit_methods!(OwnedSemaphorePermit, Arc<Semaphore>);
