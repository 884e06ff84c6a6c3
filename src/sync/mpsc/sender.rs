//! The senders of both kinds of channel.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::error::{SendError, SendTimeoutError, TrySendError};
use super::permit::{OwnedPermit, Permit, PermitIterator};
use super::shared::{Channel, refused};
use crate::sync::base::blocking::block_on;
use crate::sync::base::pool::{Claim, request, take};
use crate::sync::base::senders::{HasSenders, Strong, weak_sender};
use crate::sync::base::wait_list::FINISHED;
use crate::time::{self, Timeout};

/// Sends into a [`channel`](super::channel). Senders that wait for room get it in the order they asked.
pub struct Sender<T>(pub(super) Strong<Channel<T>>);

/// Sends into an [`unbounded_channel`](super::unbounded_channel).
pub struct UnboundedSender<T>(pub(super) Strong<Channel<T>>);

weak_sender!(WeakSender, Sender, Channel);
weak_sender!(WeakUnboundedSender, UnboundedSender, Channel);

impl<T> Sender<T> {
    /// Waits for room, and queues `value`.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the receiver is closed or dropped first.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has sent nothing, drops `value`, and gives up its place in the queue. To keep
    /// the value, wait with [`reserve`](Self::reserve).
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<(), SendError<T>>> {
        let mut unsent = Some(value);
        request(
            &*self.0,
            1,
            #[inline(always)]
            move |waiter, _, waker| {
                Channel::poll_send(waiter.place(), &mut unsent, waker).map_err(SendError)
            },
        )
    }

    /// Queues `message` if there is room.
    ///
    /// # Errors
    ///
    /// Gives `message` back if there is none, or the receiver has been closed or dropped.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message)
    }

    /// Like [`send`](Self::send), but it gives up `timeout` after it is first polled.
    ///
    /// # Errors
    ///
    /// Gives `value` back if no room comes in time, or the receiver is closed or dropped first.
    ///
    /// # Panics
    ///
    /// Panics if it is polled outside a runtime, or in one without timers.
    pub fn send_timeout(
        &self,
        value: T,
        timeout: Duration,
    ) -> impl Future<Output = Result<(), SendTimeoutError<T>>> {
        SendTimeout {
            value: Some(value),
            timeout,
            unstarted: Some(self.reserve()),
            room: None,
        }
    }

    /// Blocks the thread for [`send`](Self::send). Panics in async code.
    #[track_caller]
    pub fn blocking_send(&self, value: T) -> Result<(), SendError<T>> {
        block_on(self.send(value))
    }

    /// Waits for room for one value, and keeps it for the permit.
    ///
    /// # Errors
    ///
    /// Fails if the receiver is closed or dropped first.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has reserved nothing, and gives up its place in the queue.
    #[inline]
    pub fn reserve(&self) -> impl Future<Output = Result<Permit<'_, T>, SendError<()>>> {
        Claim::take(&*self.0, 1, |slot| slot.map(Permit).or(Err(SendError(()))))
    }

    /// Like [`reserve`](Self::reserve), for `n` values together. It also fails if `n` is more than
    /// the channel can hold.
    pub fn reserve_many(
        &self,
        n: usize,
    ) -> impl Future<Output = Result<PermitIterator<'_, T>, SendError<()>>> {
        let count = if n <= self.0.capacity { n } else { 0 };
        Claim::take(&*self.0, count, move |slots| match slots {
            Ok(slots) if slots.count() == n => Ok(PermitIterator(slots)),
            _ => Err(SendError(())),
        })
    }

    /// Like [`reserve`](Self::reserve), with a permit that owns the sender.
    pub fn reserve_owned(self) -> impl Future<Output = Result<OwnedPermit<T>, SendError<()>>> {
        take(self.0, 1, |sender, slot| match slot {
            Ok(_) => Ok(OwnedPermit::new(Self(sender))),
            Err(_) => Err(SendError(())),
        })
    }

    /// Reserves room for one value, if there is any.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or the receiver has been closed or dropped.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        (Claim::try_take(&*self.0, 1).map(Permit)).map_err(|why| refused(why, ()))
    }

    /// Like [`try_reserve`](Self::try_reserve), for `n` values together.
    pub fn try_reserve_many(&self, n: usize) -> Result<PermitIterator<'_, T>, TrySendError<()>> {
        (Claim::try_take(&*self.0, n).map(PermitIterator)).map_err(|why| refused(why, ()))
    }

    /// Like [`try_reserve`](Self::try_reserve), with a permit that owns the sender. An error gives
    /// the sender back.
    pub fn try_reserve_owned(self) -> Result<OwnedPermit<T>, TrySendError<Self>> {
        match Claim::try_take(&*self.0, 1).map(Claim::forget) {
            Ok(_) => Ok(OwnedPermit::new(self)),
            Err(refusal) => Err(refused(refusal, self)),
        }
    }

    /// The number of slots that are neither filled nor reserved.
    pub fn capacity(&self) -> usize {
        self.0.free_slots()
    }

    /// The capacity that the channel was created with.
    pub fn max_capacity(&self) -> usize {
        self.0.capacity
    }
}

impl<T> UnboundedSender<T> {
    /// Queues `message`, without waiting.
    ///
    /// # Errors
    ///
    /// Gives `message` back if the receiver has been closed or dropped.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        (self.0.try_send(message)).map_err(|closed| SendError(closed.into_inner()))
    }
}

macro_rules! closing_methods {
    ($($name:ident),+) => {$(
        impl<T> $name<T> {
            /// Whether the receiver has been closed or dropped.
            #[inline]
            pub fn is_closed(&self) -> bool {
                self.0.is_closed()
            }

            /// Waits until the receiver is closed or dropped.
            ///
            /// # Cancel safety
            ///
            /// Cancelling has no effect.
            pub fn closed(&self) -> impl Future<Output = ()> {
                self.0.closed()
            }
        }
    )+};
}

closing_methods!(Sender, UnboundedSender);

pin_project! {
    struct SendTimeout<T, F> {
        value: Option<T>,
        timeout: Duration,
        unstarted: Option<F>,
        #[pin]
        room: Option<Timeout<F>>,
    }
}

impl<'a, T: 'a, F> Future for SendTimeout<T, F>
where
    F: Future<Output = Result<Permit<'a, T>, SendError<()>>>,
{
    type Output = Result<(), SendTimeoutError<T>>;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let Some(reserve) = this.unstarted.take() {
            this.room.set(Some(time::timeout(*this.timeout, reserve)));
        }
        let room = ready!(this.room.as_mut().as_pin_mut().expect(FINISHED).poll(cx));
        // Leaves the queue now, in case the finished future is kept.
        this.room.set(None);
        let value = this.value.take().expect(FINISHED);
        Poll::Ready(match room {
            Ok(Ok(permit)) => {
                permit.send(value);
                Ok(())
            }
            Ok(Err(_)) => Err(SendTimeoutError::Closed(value)),
            Err(_) => Err(SendTimeoutError::Timeout(value)),
        })
    }
}
