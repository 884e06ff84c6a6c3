//! What a caller wants to wait for.

use std::{fmt, ops};

use crate::engine::reactor::{Flags, flag};

/// Two interests that only FreeBSD has. They borrow the bits of flags that are never interests.
const AIO: Flags = flag::READ_CLOSED;
const LIO: Flags = flag::WRITE_CLOSED;

/// The kinds of readiness to register or wait for. Never empty.
///
/// ```
/// use fusee::io::Interest;
///
/// let both = Interest::READABLE | Interest::WRITABLE;
/// assert_eq!(both.remove(Interest::READABLE), Some(Interest::WRITABLE));
/// assert_eq!(both.remove(both), None);
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interest(Flags);

impl Interest {
    /// Something to read, or the end of the stream.
    pub const READABLE: Interest = Interest(flag::READABLE);

    /// Room to write, or a closed writing side.
    pub const WRITABLE: Interest = Interest(flag::WRITABLE);

    /// A pending error, such as an entry in a Linux socket's error queue.
    pub const ERROR: Interest = Interest(flag::ERROR);

    pub(crate) const BOTH_WAYS: Interest = Interest::READABLE.add(Interest::WRITABLE);

    /// An exceptional condition, such as TCP urgent data, or the end of the stream.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Interest = Interest(flag::PRIORITY);

    /// A POSIX AIO operation that is complete. It is reported as readable.
    #[cfg(target_os = "freebsd")]
    pub const AIO: Interest = Interest(AIO);

    /// A list of POSIX AIO operations that is complete. It is reported as readable.
    #[cfg(target_os = "freebsd")]
    pub const LIO: Interest = Interest(LIO);

    /// Whether this includes [`READABLE`](Self::READABLE).
    pub const fn is_readable(self) -> bool {
        self.0 & flag::READABLE != 0
    }

    /// Whether this includes [`WRITABLE`](Self::WRITABLE).
    pub const fn is_writable(self) -> bool {
        self.0 & flag::WRITABLE != 0
    }

    /// Whether this includes [`ERROR`](Self::ERROR).
    pub const fn is_error(self) -> bool {
        self.0 & flag::ERROR != 0
    }

    /// Whether this includes [`PRIORITY`](Self::PRIORITY).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const fn is_priority(self) -> bool {
        self.0 & flag::PRIORITY != 0
    }

    /// The union of the two: `|` for constants.
    #[must_use = "the union is returned, and `self` is unchanged"]
    pub const fn add(self, other: Interest) -> Interest {
        Interest(self.0 | other.0)
    }

    /// What is left without `other`, or `None` if nothing is.
    #[must_use = "the remainder is returned, and `self` is unchanged"]
    pub fn remove(self, other: Interest) -> Option<Interest> {
        Some(Interest(self.0 & !other.0)).filter(|rest| rest.0 != 0)
    }

    /// The flags that end a wait for this interest.
    #[inline]
    pub(super) const fn flags(self) -> Flags {
        let mut flags = self.0 & !(AIO | LIO);
        if self.0 & (AIO | LIO) != 0 {
            flags |= flag::READABLE;
        }
        if self.0 & (flag::READABLE | flag::PRIORITY) != 0 {
            flags |= flag::READ_CLOSED;
        }
        if self.is_writable() {
            flags |= flag::WRITE_CLOSED;
        }
        flags
    }

    pub(super) fn to_mio(self) -> mio::Interest {
        let kinds = [
            (flag::READABLE, mio::Interest::READABLE),
            (flag::WRITABLE, mio::Interest::WRITABLE),
            #[cfg(any(target_os = "linux", target_os = "android"))]
            (flag::PRIORITY, mio::Interest::PRIORITY),
            #[cfg(target_os = "freebsd")]
            (AIO, mio::Interest::AIO),
            #[cfg(target_os = "freebsd")]
            (LIO, mio::Interest::LIO),
            // mio has no interest in errors: they come with any registration.
            (flag::ERROR, mio::Interest::READABLE),
        ];
        kinds
            .into_iter()
            .filter_map(|(flag, kind)| (self.0 & flag != 0).then_some(kind))
            .reduce(mio::Interest::add)
            .expect("an interest is never empty")
    }
}

impl ops::BitOr for Interest {
    type Output = Interest;

    #[inline]
    fn bitor(self, other: Interest) -> Interest {
        self.add(other)
    }
}

impl ops::BitOrAssign for Interest {
    #[inline]
    fn bitor_assign(&mut self, other: Interest) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (flag::READABLE, "READABLE"),
            (flag::WRITABLE, "WRITABLE"),
            (AIO, "AIO"),
            (LIO, "LIO"),
            (flag::PRIORITY, "PRIORITY"),
            (flag::ERROR, "ERROR"),
        ];
        super::ready::write_flag_names(self.0, &names, f)
    }
}
