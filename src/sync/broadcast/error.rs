//! The errors of a broadcast channel.

use std::fmt::Debug;

use crate::sync::base::error_texts;

/// There are no receivers. This holds the value that was not sent.
#[derive(Debug)]
pub struct SendError<T>(pub T);

error_texts!(SendError<T: Debug> { _ => "channel closed"; });

/// Why [`recv`](super::Receiver::recv) gave no value.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum RecvError {
    /// Every sender is gone, and this receiver has had every value.
    Closed,
    /// This many values were pushed out before the receiver got to them. It now stands at the oldest
    /// that is left.
    Lagged(u64),
}

error_texts!(RecvError {
    Self::Closed => "channel closed";
    Self::Lagged(missed) => "channel lagged by {}", missed;
});

/// Why [`try_recv`](super::Receiver::try_recv) gave no value.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum TryRecvError {
    /// There is none now, but one may come.
    Empty,
    /// As [`RecvError::Closed`].
    Closed,
    /// As [`RecvError::Lagged`].
    Lagged(u64),
}

error_texts!(TryRecvError {
    Self::Empty => "channel empty";
    Self::Closed => "channel closed";
    Self::Lagged(missed) => "channel lagged by {}", missed;
});
