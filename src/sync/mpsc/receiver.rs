//! The receivers of both kinds of channel, which differ only in name and in having a capacity.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::error::TryRecvError;
use super::shared::Channel;
use crate::engine::budget::poll_step;
use crate::engine::waiting::Wait;
use crate::sync::base::blocking::block_on;
use crate::sync::base::wait::wait;

/// Receives from a [`channel`](super::channel). Dropping it drops the values that are queued.
pub struct Receiver<T>(pub(super) Arc<Channel<T>>);

/// Receives from an [`unbounded_channel`](super::unbounded_channel). Dropping it drops the values
/// that are queued.
pub struct UnboundedReceiver<T>(pub(super) Arc<Channel<T>>);

impl<T> Receiver<T> {
    /// The number of slots that are neither filled nor reserved.
    pub fn capacity(&self) -> usize {
        self.0.free_slots()
    }

    /// The capacity that the channel was created with.
    pub fn max_capacity(&self) -> usize {
        self.0.capacity
    }
}

macro_rules! receiver_methods {
    ($name:ident) => {
        impl<T> $name<T> {
            /// Waits for a value. Gives `None` once none is queued and none can come: every sender
            /// is gone, or the channel is closed and no permit is left.
            ///
            /// # Cancel safety
            ///
            /// A cancelled call has taken no value.
            #[inline]
            pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
                let channel = &*self.0;
                wait(
                    Wait::Channel,
                    (),
                    #[inline(always)]
                    |_, waker| channel.poll_recv(waker),
                )
            }

            /// Waits for a value, appends up to `limit` of those queued to `buffer`, and gives their
            /// number. That is zero only if `limit` is, or if [`recv`](Self::recv) would give `None`.
            ///
            /// # Cancel safety
            ///
            /// A cancelled call has taken no value.
            pub fn recv_many(
                &mut self,
                buffer: &mut Vec<T>,
                limit: usize,
            ) -> impl Future<Output = usize> {
                wait(Wait::Channel, (), move |_, waker| {
                    self.0.poll_recv_many(waker, buffer, limit)
                })
            }

            /// Polls [`recv`](Self::recv). Only the waker of the latest call is woken.
            #[inline]
            #[track_caller]
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
                poll_step(Wait::Channel, cx, |waker| self.0.poll_recv(waker))
            }

            /// Polls [`recv_many`](Self::recv_many). Only the waker of the latest call is woken.
            #[track_caller]
            pub fn poll_recv_many(
                &mut self,
                cx: &mut Context<'_>,
                buffer: &mut Vec<T>,
                limit: usize,
            ) -> Poll<usize> {
                poll_step(Wait::Channel, cx, |waker| {
                    self.0.poll_recv_many(waker, buffer, limit)
                })
            }

            /// Takes a value if one is queued.
            ///
            /// # Errors
            ///
            /// `Disconnected` where [`recv`](Self::recv) would give `None`, and otherwise `Empty`.
            #[inline]
            pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
                self.0.try_recv()
            }

            /// Blocks the thread for [`recv`](Self::recv). Panics in async code.
            #[track_caller]
            pub fn blocking_recv(&mut self) -> Option<T> {
                block_on(self.recv())
            }

            /// Blocks the thread for [`recv_many`](Self::recv_many). Panics in async code.
            #[track_caller]
            pub fn blocking_recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
                block_on(self.recv_many(buffer, limit))
            }

            /// Makes sends fail, those that are waiting included. What is queued can still be
            /// received, and so can what is sent with a permit taken earlier.
            pub fn close(&mut self) {
                self.0.close();
            }

            /// Whether [`close`](Self::close) has been called, or every sender is gone.
            pub fn is_closed(&self) -> bool {
                self.0.is_closed() || self.sender_strong_count() == 0
            }

            /// Whether no value is queued.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The number of values that are queued.
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// The number of senders that keep the channel open.
            pub fn sender_strong_count(&self) -> usize {
                self.0.senders.strong()
            }

            /// The number of weak senders.
            pub fn sender_weak_count(&self) -> usize {
                self.0.senders.weak()
            }
        }

        impl<T> Drop for $name<T> {
            fn drop(&mut self) {
                self.0.receiver_left();
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("len", &self.len())
                    .finish_non_exhaustive()
            }
        }
    };
}

receiver_methods!(Receiver);
receiver_methods!(UnboundedReceiver);
