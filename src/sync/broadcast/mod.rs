//! A channel in which every receiver gets a clone of every value.
//!
//! A value is kept until each receiver has had it, or until the channel's capacity of newer values
//! push it out. Senders never wait: a receiver that falls that far behind is told how many it missed.
//!
//! ```
//! use fusee::sync::broadcast::{self, error::RecvError};
//!
//! # #[fusee::main(flavor = "current_thread")] async fn main() {
//! let (sender, mut quick) = broadcast::channel(2);
//! let mut slow = sender.subscribe();
//! for n in 1..=3 {
//!     sender.send(n).unwrap();
//!     assert_eq!(quick.recv().await, Ok(n));
//! }
//! assert_eq!(slow.recv().await, Err(RecvError::Lagged(1)));
//! assert_eq!(slow.recv().await, Ok(2));
//! # }
//! ```

pub mod error;
mod log;
mod slot;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use self::error::{RecvError, SendError, TryRecvError};
use self::log::{Cursor, Log};
use super::base::blocking::block_on;
use super::base::senders::{HasSenders, Strong, weak_sender};
use super::base::wait::wait;
use super::base::wait_list::Waiter;
use crate::engine::waiting::Wait;

/// Creates a channel that keeps the last `capacity` values, rounded up to a power of two.
///
/// # Panics
///
/// Panics if `capacity` is zero, or more than `usize::MAX / 2`.
#[track_caller]
pub fn channel<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(capacity);
    let receiver = sender.subscribe();
    (sender, receiver)
}

/// Sends to every receiver. Dropping the last one closes the channel.
pub struct Sender<T>(Strong<Log<T>>);

weak_sender!(WeakSender, Sender, Log);

impl<T> Sender<T> {
    /// Like [`channel`], with no receiver yet.
    #[track_caller]
    pub fn new(capacity: usize) -> Self {
        assert!(
            (1..=usize::MAX / 2).contains(&capacity),
            "a broadcast channel cannot have a capacity of {capacity}; give it from 1 to `usize::MAX / 2`"
        );
        Self(Strong::first(Log::new(capacity.next_power_of_two())))
    }

    /// Sends `value` without waiting, and gives the number of receivers.
    ///
    /// # Errors
    ///
    /// Gives `value` back if there are none.
    #[inline]
    pub fn send(&self, value: T) -> Result<usize, SendError<T>> {
        self.0.send(value).map_err(SendError)
    }

    /// Adds a receiver, for the values that are sent from now on.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::new(self.0.share())
    }

    /// The number of values that are kept because some receiver has not had them.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no value is kept.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of receivers.
    pub fn receiver_count(&self) -> usize {
        self.0.receivers()
    }

    /// Waits until there are no receivers.
    ///
    /// # Cancel safety
    ///
    /// Cancelling has no effect.
    pub fn closed(&self) -> impl Future<Output = ()> {
        let is_deserted = || (self.receiver_count() == 0).then_some(());
        self.0.deserted.until(Wait::Channel, is_deserted)
    }
}

/// Receives a clone of each value. Dropping it drops those that only it had yet to receive.
pub struct Receiver<T> {
    log: Arc<Log<T>>,
    cursor: Cursor<T>,
}

// A panic in a value's `Clone` or `Drop` costs this receiver that value, and nothing else.
impl<T> UnwindSafe for Receiver<T> {}
impl<T> RefUnwindSafe for Receiver<T> {}

impl<T> Receiver<T> {
    fn new(log: Arc<Log<T>>) -> Self {
        let cursor = log.subscribe();
        Self { log, cursor }
    }

    /// The number of values that were sent and not yet received, those pushed out included.
    pub fn len(&self) -> usize {
        usize::try_from(self.log.backlog(&self.cursor)).unwrap_or(usize::MAX)
    }

    /// Whether this receiver has had every value so far.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether both receivers belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.log, &other.log)
    }

    /// The number of senders that keep the channel open.
    pub fn sender_strong_count(&self) -> usize {
        self.log.senders.strong()
    }

    /// The number of weak senders.
    pub fn sender_weak_count(&self) -> usize {
        self.log.senders.weak()
    }

    /// Whether every sender is gone.
    pub fn is_closed(&self) -> bool {
        self.sender_strong_count() == 0
    }
}

impl<T: Clone> Receiver<T> {
    /// Adds a receiver, for the values that are sent from now on.
    pub fn resubscribe(&self) -> Self {
        Self::new(self.log.clone())
    }

    /// Waits for the next value.
    ///
    /// # Errors
    ///
    /// `Lagged` if values were pushed out first; the next call goes on from the oldest that is left.
    /// `Closed` once every sender is gone and every value has been received.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has taken no value.
    #[inline]
    pub fn recv(&mut self) -> impl Future<Output = Result<T, RecvError>> {
        let cursor = &mut self.cursor;
        wait(
            Wait::Channel,
            Waiter::new(&*self.log),
            #[inline(always)]
            |waiter, waker| Log::poll_recv(waiter.place(), cursor, waker),
        )
    }

    /// Takes the next value if it has been sent.
    ///
    /// # Errors
    ///
    /// `Empty` if it has not, and otherwise as for [`recv`](Self::recv).
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        let result = self.log.try_recv(&mut self.cursor);
        result
            .ok_or(TryRecvError::Empty)?
            .map_err(|error| match error {
                RecvError::Closed => TryRecvError::Closed,
                RecvError::Lagged(missed) => TryRecvError::Lagged(missed),
            })
    }

    /// Blocks the thread for [`recv`](Self::recv). Panics in async code.
    #[track_caller]
    pub fn blocking_recv(&mut self) -> Result<T, RecvError> {
        block_on(self.recv())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.log.unsubscribe(&mut self.cursor);
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
