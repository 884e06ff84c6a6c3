//! The errors of a channel.

use std::fmt;

use crate::sync::base::error_texts;

/// The receiver has been closed or dropped. This holds the value that was not sent.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct SendError<T>(pub T);

error_texts!(SendError<T> { _ => "channel closed"; });

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendError").finish_non_exhaustive()
    }
}

/// Declares an error for a send that may fail with `$no_room`, as well as with `Closed`.
macro_rules! send_error {
    ($(#[$doc:meta])* $name:ident, $(#[$why:meta])* $no_room:ident => $text:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Eq, PartialEq)]
        pub enum $name<T> {
            $(#[$why])*
            $no_room(T),
            /// The receiver has been closed or dropped.
            Closed(T),
        }

        error_texts!($name<T> {
            Self::$no_room(_) => $text;
            Self::Closed(_) => "channel closed";
        });

        impl<T> $name<T> {
            /// The value that was not sent.
            pub fn into_inner(self) -> T {
                let (Self::$no_room(value) | Self::Closed(value)) = self;
                value
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let text = match self {
                    Self::$no_room(_) => concat!(stringify!($no_room), "(..)"),
                    Self::Closed(_) => "Closed(..)",
                };
                fmt::Debug::fmt(text, f)
            }
        }
    };
}

send_error! {
    /// Why a value could not be sent at once. It holds the value.
    TrySendError,
    /// There is no room.
    Full => "no available capacity"
}

send_error! {
    /// Why a value could not be sent in time. It holds the value.
    SendTimeoutError,
    /// No room came.
    Timeout => "timed out waiting on send operation"
}

impl<T> From<SendError<T>> for TrySendError<T> {
    fn from(SendError(value): SendError<T>) -> Self {
        Self::Closed(value)
    }
}

/// Why no value could be received at once.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum TryRecvError {
    /// There is none now, but one may come.
    Empty,
    /// There is none, and none can come.
    Disconnected,
}

error_texts!(TryRecvError {
    Self::Empty => "receiving on an empty channel";
    Self::Disconnected => "receiving on a closed channel";
});

#[allow(deprecated)]
pub use unused::RecvError;

#[allow(deprecated)]
mod unused {
    /// Old programs name it, though nothing returns it.
    #[doc(hidden)]
    #[deprecated(note = "nothing returns this: `recv` gives an `Option`")]
    #[derive(Clone, Debug)]
    pub struct RecvError(());

    super::error_texts!(RecvError { _ => "channel closed"; });
}
