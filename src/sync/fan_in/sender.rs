//! The producer's handle on its lane.

use std::fmt;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use super::lane::Inlet;
use super::{SendError, TrySendError};
use crate::engine::budget;
use crate::engine::waiting::{self, Wait};

/// Sends into one lane of a [`fan_in`](super::fan_in()).
///
/// A lane has one producer, so a sender cannot be cloned and sends through `&mut self`. Dropping it
/// ends the lane; the values in it are still received.
///
/// ```
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let (mut senders, receiver) = fusee::sync::fan_in(2, 1);
/// senders[0].send("fills lane 0").await.unwrap();
/// assert!(senders[0].try_send("does not fit").is_err());
/// senders[1].send("lane 1 has room of its own").await.unwrap();
///
/// drop(receiver);
/// assert_eq!(senders[0].send("comes back").await.unwrap_err().0, "comes back");
/// # }
/// ```
pub struct Sender<T> {
    inlet: Inlet<T>,
}

impl<T> Sender<T> {
    pub(super) fn new(inlet: Inlet<T>) -> Self {
        Self { inlet }
    }

    /// Waits for room in this lane, and puts `value` in it.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the receiver is dropped first.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has sent nothing, and drops `value`. To keep the value, wait with
    /// [`ready`](Self::ready) and then call [`try_send`](Self::try_send).
    pub fn send(&mut self, value: T) -> impl Future<Output = Result<(), SendError<T>>> {
        waiting::on(Wait::Channel, async move {
            poll_fn(|cx| self.poll_room_or_closed(cx)).await;
            self.try_send(value)
                .map_err(|closed| SendError(closed.into_inner()))
        })
    }

    /// Puts `value` in this lane if there is room. It needs no runtime.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the lane is full or the receiver is gone.
    #[inline]
    pub fn try_send(&mut self, value: T) -> Result<(), TrySendError<T>> {
        self.inlet.push(value)
    }

    /// Waits for room in this lane. Nobody else can take it, so the next
    /// [`try_send`](Self::try_send) does not find the lane full.
    ///
    /// # Errors
    ///
    /// Fails if the receiver is gone.
    ///
    /// # Cancel safety
    ///
    /// Cancelling has no effect.
    pub fn ready(&mut self) -> impl Future<Output = Result<(), SendError<()>>> {
        waiting::on(Wait::Channel, poll_fn(|cx| self.poll_ready(cx)))
    }

    /// Polls [`ready`](Self::ready). Only the waker of the latest call is woken.
    #[track_caller]
    pub fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendError<()>>> {
        ready!(waiting::noted(Wait::Channel, self.poll_room_or_closed(cx)));
        Poll::Ready(if self.is_closed() {
            Err(SendError(()))
        } else {
            Ok(())
        })
    }

    /// Whether the receiver is gone.
    pub fn is_closed(&self) -> bool {
        self.inlet.is_closed()
    }

    #[inline]
    fn poll_room_or_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.inlet.poll_ready(cx.waker()));
        ready!(budget::poll_proceed(cx)).made_progress();
        Poll::Ready(())
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender")
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
