//! The errors of timers.

use std::{error, fmt, io};

/// A [`timeout`](super::timeout())'s deadline passed before its future was ready.
#[derive(Debug, PartialEq, Eq)]
pub struct Elapsed(pub(crate) ());

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("deadline has elapsed")
    }
}

impl error::Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(_: Elapsed) -> io::Error {
        io::ErrorKind::TimedOut.into()
    }
}

/// A timer's failure. fusee returns none itself; the type is here for code that names it.
#[derive(Debug, Clone, Copy)]
pub struct Error(Cause);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cause {
    Shutdown,
    AtCapacity,
    Invalid,
}

impl Error {
    /// The error of a timer whose runtime has shut down.
    pub fn shutdown() -> Error {
        Error(Cause::Shutdown)
    }

    /// Whether this is [`Self::shutdown`].
    pub fn is_shutdown(&self) -> bool {
        self.0 == Cause::Shutdown
    }

    /// The error of a timer for which there was no room.
    pub fn at_capacity() -> Error {
        Error(Cause::AtCapacity)
    }

    /// Whether this is [`Self::at_capacity`].
    pub fn is_at_capacity(&self) -> bool {
        self.0 == Cause::AtCapacity
    }

    /// The error of a timer whose deadline is out of range.
    pub fn invalid() -> Error {
        Error(Cause::Invalid)
    }

    /// Whether this is [`Self::invalid`].
    pub fn is_invalid(&self) -> bool {
        self.0 == Cause::Invalid
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Cause::Shutdown => {
                "the timer is shutdown, must be called from the context of Tokio runtime"
            }
            Cause::AtCapacity => "timer is at capacity and cannot create a new entry",
            Cause::Invalid => "timer duration exceeds maximum duration",
        })
    }
}

impl error::Error for Error {}
