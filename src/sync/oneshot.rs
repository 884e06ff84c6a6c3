//! A channel for a single value, such as the reply to a request.
//!
//! ```
//! use fusee::sync::oneshot;
//!
//! # #[fusee::main(flavor = "current_thread")] async fn main() {
//! let (reply, answer) = oneshot::channel();
//! fusee::spawn(async move { reply.send(42) });
//! assert_eq!(answer.await, Ok(42));
//! # }
//! ```

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, mem};

use self::error::{RecvError, TryRecvError};
use super::base::blocking::block_on;
use super::base::pair::{Half, HalfGuard, pair};
use super::base::parking::{Verdict, lock_or_park, wake};
use super::base::wait::wait;
use super::base::wait_list::FINISHED;
use crate::engine::budget::poll_step;
use crate::engine::waiting::Wait;

/// The errors of a [`Receiver`].
pub mod error {
    use crate::sync::base::error_texts;

    /// No value will come: the sender was dropped, or the receiver closed first.
    #[derive(Clone, Debug, Eq, PartialEq)]
    pub struct RecvError(pub(super) ());

    error_texts!(RecvError { _ => "channel closed"; });

    /// Why [`try_recv`](super::Receiver::try_recv) gave no value.
    #[derive(Clone, Debug, Eq, PartialEq)]
    pub enum TryRecvError {
        /// It has not been sent yet.
        Empty,
        /// It never will be, or has been received already.
        Closed,
    }

    error_texts!(TryRecvError {
        Self::Empty => "channel empty";
        Self::Closed => "channel closed";
    });
}

/// The sender stores the value as it leaves, so a receiver that is not alone has none to take.
struct Slot<T> {
    value: Option<T>,
    receiver: Option<Waker>,
    sender: Option<Waker>,
    is_closed: bool,
}

/// Creates the two ends of a channel.
#[inline]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = pair(Slot {
        value: None,
        receiver: None,
        sender: None,
        is_closed: false,
    });
    (Sender(Some(sender)), Receiver(Some(receiver)))
}

/// Sends the value. Dropping it unused gives the receiver an error.
pub struct Sender<T>(Option<Half<Slot<T>>>);

const UNSENT: &str = "a sender has its half until it is consumed";

impl<T> Sender<T> {
    /// Sends `value`, without waiting.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the receiver has been closed or dropped.
    #[inline]
    pub fn send(mut self, value: T) -> Result<(), T> {
        let half = self.0.take().expect(UNSENT);
        hang_up(half, Some(value)).map_or(Ok(()), Err)
    }

    /// Waits until the receiver is closed or dropped, so that work for it can be abandoned.
    ///
    /// # Cancel safety
    ///
    /// Cancelling has no effect.
    pub fn closed(&mut self) -> impl Future<Output = ()> {
        wait(Wait::Channel, (), |_, waker| self.closed_or_park(waker))
    }

    /// Polls [`closed`](Self::closed). Only the waker of the latest call is woken.
    #[track_caller]
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        poll_step(Wait::Channel, cx, |waker| self.closed_or_park(waker))
    }

    /// Whether the receiver has been closed or dropped.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.as_ref().expect(UNSENT).lock().is_closed
    }

    fn closed_or_park(&self, waker: &Waker) -> Poll<()> {
        let half = self.0.as_ref().expect(UNSENT);
        lock_or_park(
            waker,
            || half.lock(),
            |slot| Verdict::of(slot.is_closed, &slot.sender, waker),
            |slot, waker| slot.sender.replace(waker),
        )
        .map(drop)
    }
}

impl<T> Drop for Sender<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(half) = self.0.take() {
            hang_up(half, None);
        }
    }
}

/// Leaves `value` for the receiver and wakes it, or gives `value` back if it is closed.
#[inline]
fn hang_up<T>(sender: Half<Slot<T>>, mut value: Option<T>) -> Option<T> {
    let (receiver, _own) = sender.leave(|slot, _| {
        if !slot.is_closed {
            mem::swap(&mut slot.value, &mut value);
        }
        (
            slot.receiver.take_if(|_| !slot.is_closed),
            slot.sender.take(),
        )
    });
    wake(receiver);
    value
}

/// A future of the value. Dropping it drops a value that was sent and not received.
///
/// # Panics
///
/// Panics if it is polled once it [is terminated](Self::is_terminated).
///
/// # Cancel safety
///
/// Awaiting `&mut receiver` is cancel safe: a cancelled wait has taken no value.
pub struct Receiver<T>(Option<Half<Slot<T>>>);

impl<T> Receiver<T> {
    /// Makes any later `send` fail. A value that was sent before can still be received.
    pub fn close(&mut self) {
        let Some(half) = &self.0 else { return };
        let mut slot = half.lock();
        slot.is_closed = true;
        let sender = slot.sender.take();
        drop(slot);
        wake(sender);
    }

    /// Whether the receiver has given its result, and so must not be polled again.
    pub fn is_terminated(&self) -> bool {
        self.0.is_none()
    }

    /// Whether there is no value to take now.
    pub fn is_empty(&self) -> bool {
        (self.0.as_ref()).is_none_or(|half| half.lock().value.is_none())
    }

    /// Takes the value if it has been sent.
    ///
    /// # Errors
    ///
    /// `Empty` if it may still come, and otherwise `Closed`.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        match &self.0 {
            Some(half) if !half.is_alone() && !is_settled(&half.lock()) => Err(TryRecvError::Empty),
            _ => self.terminate().ok_or(TryRecvError::Closed),
        }
    }

    /// Blocks the thread until the value comes.
    ///
    /// # Errors
    ///
    /// Fails if the sender is dropped unused.
    ///
    /// # Panics
    ///
    /// Panics in async code.
    #[track_caller]
    pub fn blocking_recv(self) -> Result<T, RecvError> {
        block_on(self)
    }

    /// Leaves the channel, with the value if there is one.
    #[inline]
    fn terminate(&mut self) -> Option<T> {
        let (value, wakers) = self.0.take()?.leave(|slot, is_alone| {
            slot.is_closed = true;
            let wakers = (!is_alone).then(|| (slot.sender.take(), slot.receiver.take()));
            (slot.value.take(), wakers)
        });
        if let Some((sender, _own)) = wakers {
            wake(sender);
        }
        value
    }
}

/// Whether the receiver has nothing more to wait for.
#[inline]
fn is_settled<T>(slot: &HalfGuard<'_, Slot<T>>) -> bool {
    slot.is_alone() || slot.is_closed
}

impl<T> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let half = self.0.as_ref().expect(FINISHED);
        ready!(poll_step(Wait::Channel, cx, |waker| {
            if half.is_alone() {
                return Poll::Ready(());
            }
            lock_or_park(
                waker,
                || half.lock(),
                |slot| Verdict::of(is_settled(slot), &slot.receiver, waker),
                |slot, waker| slot.receiver.replace(waker),
            )
            .map(drop)
        }));
        Poll::Ready(self.terminate().ok_or(RecvError(())))
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        self.terminate();
    }
}

impl<T: fmt::Debug> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

impl<T: fmt::Debug> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}
