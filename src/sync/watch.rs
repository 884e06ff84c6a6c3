//! A channel that holds only the latest value, for any number of senders and receivers.
//!
//! Each receiver remembers which value it saw last, and may skip some if it is slow.
//!
//! ```
//! use fusee::sync::watch;
//!
//! # #[fusee::main(flavor = "current_thread")] async fn main() {
//! let (status, mut observer) = watch::channel("starting");
//! fusee::spawn(async move { status.send("ready") });
//!
//! observer.changed().await.unwrap();
//! assert_eq!(*observer.borrow_and_update(), "ready");
//! assert!(observer.changed().await.is_err(), "the sender is gone");
//! # }
//! ```

use std::ops::Deref;
use std::sync::{Arc, PoisonError};
use std::{fmt, mem};

use self::error::{RecvError, SendError};
use super::base::senders::{HasSenders, SenderCounts, Strong};
use super::notify::Notify;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::engine::sys::sync::atomic::{AtomicU64, AtomicUsize};
use crate::engine::sys::sync::{RwLock, RwLockReadGuard};
use crate::engine::waiting::Wait;

/// The errors of a watch channel.
pub mod error {
    use std::fmt;

    use crate::sync::base::error_texts;

    /// There are no receivers. This holds the value that was not sent.
    #[derive(Clone, Copy, Eq, PartialEq)]
    pub struct SendError<T>(pub T);

    error_texts!(SendError<T> { _ => "channel closed"; });

    impl<T> fmt::Debug for SendError<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_struct("SendError").finish_non_exhaustive()
        }
    }

    /// Every sender has been dropped.
    #[derive(Clone, Debug)]
    pub struct RecvError(pub(super) ());

    error_texts!(RecvError { _ => "channel closed"; });
}

struct Shared<T> {
    /// A blocking lock, since users hold it and run their own code under it. Poison is ignored.
    value: RwLock<T>,
    /// Counts the changes. Written under the write lock, so it is steady under the read lock.
    version: AtomicU64,
    senders: SenderCounts,
    receivers: AtomicUsize,
    /// Tells of a change, or of the last sender's drop.
    news: Notify,
    /// Tells of the last receiver's drop.
    deserted: Notify,
}

impl<T> Shared<T> {
    #[inline]
    fn version(&self) -> u64 {
        // Acquire: pairs with `send_if_modified`.
        self.version.load(Acquire)
    }

    #[inline]
    fn is_closed(&self) -> bool {
        self.senders.strong() == 0
    }

    /// Borrows the value, and makes `seen` its version.
    #[inline]
    fn borrow(&self, seen: &mut u64) -> Ref<'_, T> {
        let value = self.value.read().unwrap_or_else(PoisonError::into_inner);
        let has_changed = self.catch_up(seen);
        Ref { value, has_changed }
    }

    /// Makes `seen` the latest version, and returns whether that changed it.
    #[inline]
    fn catch_up(&self, seen: &mut u64) -> bool {
        mem::replace(seen, self.version()) != *seen
    }

    /// Waits until `look` gives something, or has had a look at the last value there will be.
    #[inline]
    fn until<R>(
        &self,
        mut look: impl FnMut() -> Option<R>,
    ) -> impl Future<Output = Result<R, RecvError>> {
        self.news.until(Wait::Channel, move || {
            // Read first, or the last change could come between the two.
            let is_closed = self.is_closed();
            look().map(Ok).or(is_closed.then_some(Err(RecvError(()))))
        })
    }
}

impl<T> HasSenders for Shared<T> {
    fn senders(&self) -> &SenderCounts {
        &self.senders
    }

    fn last_sender_left(&self) {
        self.news.notify_waiters();
    }
}

/// Creates a channel that holds `init`, which the receiver counts as seen.
pub fn channel<T>(init: T) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(init);
    let receiver = sender.subscribe();
    (sender, receiver)
}

/// A borrow of the value.
///
/// It holds a read lock that blocks senders' threads, so keep it briefly and never across an
/// `.await`. A second borrow on the same thread can deadlock with a sender that came in between.
pub struct Ref<'a, T> {
    value: RwLockReadGuard<'a, T>,
    has_changed: bool,
}

impl<T> Ref<'_, T> {
    /// Whether the receiver had not seen this value before. Always false for a sender.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

/// Changes the value. Dropping the last one closes the channel.
pub struct Sender<T>(Strong<Shared<T>>);

impl<T> Sender<T> {
    /// Creates a channel that holds `init` and has no receivers yet.
    pub fn new(init: T) -> Self {
        Self(Strong::first(Shared {
            value: RwLock::new(init),
            version: AtomicU64::new(0),
            senders: SenderCounts::new(),
            receivers: AtomicUsize::new(0),
            news: Notify::new(),
            deserted: Notify::new(),
        }))
    }

    /// Replaces the value, and wakes the receivers.
    ///
    /// # Errors
    ///
    /// Gives `value` back, and keeps the old one, if there are no receivers.
    #[inline]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        if self.is_closed() {
            return Err(SendError(value));
        }
        self.send_replace(value);
        Ok(())
    }

    /// Replaces the value, with or without receivers, and returns the old one.
    #[inline]
    pub fn send_replace(&self, mut value: T) -> T {
        self.send_modify(|old| mem::swap(old, &mut value));
        value
    }

    /// Changes the value in place, with or without receivers, and wakes them.
    ///
    /// `modify` runs under the write lock, so it must not use this channel. If it panics, what it
    /// changed stays and nobody is woken.
    #[inline]
    pub fn send_modify<F: FnOnce(&mut T)>(&self, modify: F) {
        self.send_if_modified(|value| {
            modify(value);
            true
        });
    }

    /// Like [`send_modify`](Self::send_modify), but it counts as a change only if `modify` returns
    /// true. Returns the same.
    #[inline]
    pub fn send_if_modified<F: FnOnce(&mut T) -> bool>(&self, modify: F) -> bool {
        let shared = &*self.0;
        let mut value = shared.value.write().unwrap_or_else(PoisonError::into_inner);
        if !modify(&mut value) {
            return false;
        }
        shared.version.store(shared.version() + 1, Release);
        drop(value);
        shared.news.notify_waiters();
        true
    }

    /// Borrows the value.
    pub fn borrow(&self) -> Ref<'_, T> {
        let mut borrow = self.0.borrow(&mut 0);
        borrow.has_changed = false;
        borrow
    }

    /// Whether there are no receivers.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.receiver_count() == 0
    }

    /// Waits until there are no receivers. It may miss a short spell between a drop and a
    /// [`subscribe`](Self::subscribe).
    ///
    /// # Cancel safety
    ///
    /// Cancelling has no effect.
    pub fn closed(&self) -> impl Future<Output = ()> {
        (self.0.deserted).until(Wait::Channel, || self.is_closed().then_some(()))
    }

    /// Adds a receiver, which counts the present value as seen.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::new(self.0.share(), self.0.version())
    }

    /// The number of receivers.
    #[inline]
    pub fn receiver_count(&self) -> usize {
        // Acquire: pairs with each receiver's drop.
        self.0.receivers.load(Acquire)
    }

    /// The number of senders.
    pub fn sender_count(&self) -> usize {
        self.0.senders.strong()
    }

    /// Whether both senders belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.0.is_same(&other.0)
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Default> Default for Sender<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// Reads the value, and waits for it to change. A clone has seen what the original has.
pub struct Receiver<T> {
    shared: Arc<Shared<T>>,
    seen: u64,
}

impl<T> Receiver<T> {
    fn new(shared: Arc<Shared<T>>, seen: u64) -> Self {
        // Relaxed: only the drops publish anything.
        shared.receivers.fetch_add(1, Relaxed);
        Self { shared, seen }
    }

    /// Borrows the value, without marking it as seen.
    #[inline]
    pub fn borrow(&self) -> Ref<'_, T> {
        self.shared.borrow(&mut { self.seen })
    }

    /// Borrows the value, and marks it as seen.
    #[inline]
    pub fn borrow_and_update(&mut self) -> Ref<'_, T> {
        self.shared.borrow(&mut self.seen)
    }

    /// Whether something has been sent since the value last seen, even if it is equal to that.
    ///
    /// # Errors
    ///
    /// Fails if every sender has been dropped.
    pub fn has_changed(&self) -> Result<bool, RecvError> {
        match self.is_closed() {
            true => Err(RecvError(())),
            false => Ok(self.shared.version() != self.seen),
        }
    }

    /// Whether every sender has been dropped.
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed()
    }

    /// Marks the present value as not seen.
    pub fn mark_changed(&mut self) {
        self.seen = self.seen.wrapping_sub(1);
    }

    /// Marks the present value as seen.
    pub fn mark_unchanged(&mut self) {
        self.seen = self.shared.version();
    }

    /// Waits for a value that has not been seen, and marks it as seen.
    ///
    /// # Errors
    ///
    /// Fails if every sender has been dropped, and the last value has been seen.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has marked nothing as seen.
    #[inline]
    pub fn changed(&mut self) -> impl Future<Output = Result<(), RecvError>> {
        let (shared, seen) = (&*self.shared, &mut self.seen);
        shared.until(move || shared.catch_up(seen).then_some(()))
    }

    /// Waits for a value that `f` accepts, starting with the present one, and borrows it.
    ///
    /// Each value that `f` is shown is marked as seen. `f` runs under the read lock.
    ///
    /// # Errors
    ///
    /// Fails if every sender has been dropped, and `f` has refused the last value.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has marked as seen only values that `f` refused.
    pub fn wait_for(
        &mut self,
        mut f: impl FnMut(&T) -> bool,
    ) -> impl Future<Output = Result<Ref<'_, T>, RecvError>> {
        let (shared, seen) = (&*self.shared, &mut self.seen);
        let mut is_first = true;
        shared.until(move || {
            let value = shared.borrow(seen);
            ((mem::take(&mut is_first) || value.has_changed) && f(&value)).then_some(value)
        })
    }

    /// Whether both receivers belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self::new(self.shared.clone(), self.seen)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        if self.shared.receivers.fetch_sub(1, AcqRel) == 1 {
            self.shared.deserted.notify_waiters();
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Ref<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ref")
            .field("inner", &**self)
            .field("has_changed", &self.has_changed)
            .finish()
    }
}

impl<T: fmt::Debug> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sender").field(&self.0.value).finish()
    }
}

impl<T: fmt::Debug> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Receiver").field(&self.shared.value).finish()
    }
}
