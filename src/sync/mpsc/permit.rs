//! Room in a bounded channel that has been reserved.

use std::fmt;
use std::iter::FusedIterator;

use super::Sender;
use super::shared::Channel;
use crate::sync::base::pool::Claim;

/// Room for one value, from [`Sender::reserve`]. Dropping it frees the room.
pub struct Permit<'a, T>(pub(super) Claim<&'a Channel<T>>);

impl<T> Permit<'_, T> {
    /// Queues `value`, even if the receiver has been closed. If that has been dropped, so is `value`.
    #[inline]
    pub fn send(self, value: T) {
        let channel = *self.0.lender();
        self.0.forget();
        channel.fill_reserved(value);
    }
}

/// The permits from [`Sender::reserve_many`]. Dropping it frees those not yet taken.
pub struct PermitIterator<'a, T>(pub(super) Claim<&'a Channel<T>>);

impl<'a, T> Iterator for PermitIterator<'a, T> {
    type Item = Permit<'a, T>;

    fn next(&mut self) -> Option<Permit<'a, T>> {
        self.0.split(1).map(Permit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.count(), Some(self.0.count()))
    }
}

impl<T> ExactSizeIterator for PermitIterator<'_, T> {}

impl<T> FusedIterator for PermitIterator<'_, T> {}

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
        sender.0.unreserve();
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
            sender.0.unreserve();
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
            .field("capacity", &self.len())
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for OwnedPermit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedPermit").finish_non_exhaustive()
    }
}
