//! Room in a bounded channel that has been reserved.

use std::iter::FusedIterator;
use std::{fmt, mem};

use super::Sender;
use super::shared::Channel;

/// Room for one value, from [`Sender::reserve`]. Dropping it frees the room.
pub struct Permit<'a, T>(&'a Channel<T>);

impl<'a, T> Permit<'a, T> {
    #[inline]
    pub(super) fn new(channel: &'a Channel<T>) -> Self {
        Self(channel)
    }

    /// Queues `value`, even if the receiver has been closed. If that has been dropped, so is `value`.
    #[inline]
    pub fn send(self, value: T) {
        let channel = self.0;
        mem::forget(self);
        channel.fill_reserved(value);
    }
}

impl<T> Drop for Permit<'_, T> {
    fn drop(&mut self) {
        self.0.unreserve(1);
    }
}

/// The permits from [`Sender::reserve_many`]. Dropping it frees those not yet taken.
pub struct PermitIterator<'a, T> {
    channel: &'a Channel<T>,
    left: usize,
}

impl<'a, T> PermitIterator<'a, T> {
    pub(super) fn new(channel: &'a Channel<T>, left: usize) -> Self {
        Self { channel, left }
    }
}

impl<'a, T> Iterator for PermitIterator<'a, T> {
    type Item = Permit<'a, T>;

    fn next(&mut self) -> Option<Permit<'a, T>> {
        self.left = self.left.checked_sub(1)?;
        Some(Permit(self.channel))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T> ExactSizeIterator for PermitIterator<'_, T> {}

impl<T> FusedIterator for PermitIterator<'_, T> {}

impl<T> Drop for PermitIterator<'_, T> {
    fn drop(&mut self) {
        if self.left > 0 {
            self.channel.unreserve(self.left);
        }
    }
}

/// Room for one value, and the sender that reserved it, from [`Sender::reserve_owned`]. Dropping it
/// frees the room.
pub struct OwnedPermit<T>(Option<Sender<T>>);

const UNUSED: &str = "a permit has its sender until it is consumed";

impl<T> OwnedPermit<T> {
    pub(super) fn new(sender: Sender<T>) -> Self {
        Self(Some(sender))
    }

    /// Like [`Permit::send`], and gives the sender back.
    pub fn send(mut self, value: T) -> Sender<T> {
        let sender = self.0.take().expect(UNUSED);
        sender.0.fill_reserved(value);
        sender
    }

    /// Frees the room, and gives the sender back.
    pub fn release(mut self) -> Sender<T> {
        let sender = self.0.take().expect(UNUSED);
        sender.0.unreserve(1);
        sender
    }

    /// Whether both permits belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.same_channel_as_sender(other.0.as_ref().expect(UNUSED))
    }

    /// Whether the permit and `sender` belong to one channel.
    pub fn same_channel_as_sender(&self, sender: &Sender<T>) -> bool {
        self.0.as_ref().expect(UNUSED).same_channel(sender)
    }
}

impl<T> Drop for OwnedPermit<T> {
    fn drop(&mut self) {
        if let Some(sender) = &self.0 {
            sender.0.unreserve(1);
        }
    }
}

impl<T> fmt::Debug for Permit<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for PermitIterator<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PermitIterator")
            .field("capacity", &self.left)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for OwnedPermit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedPermit").finish_non_exhaustive()
    }
}
