//! What a resource was found ready for.

use std::{fmt, ops};

use crate::engine::reactor::{Flags, flag};

/// A set of the operations that a resource is ready for.
///
/// Readiness is a hint: the operation can still fail with `WouldBlock`.
///
/// ```
/// use fusee::io::Ready;
///
/// let ready = Ready::WRITABLE | Ready::READ_CLOSED;
/// assert!(ready.is_readable(), "a read would report the end of the stream");
/// assert_eq!(ready - Ready::READ_CLOSED, Ready::WRITABLE);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(pub(super) Flags);

impl Ready {
    /// Ready for nothing.
    pub const EMPTY: Ready = Ready(0);

    /// A read would give data or an error.
    pub const READABLE: Ready = Ready(flag::READABLE);

    /// There is room to write.
    pub const WRITABLE: Ready = Ready(flag::WRITABLE);

    /// No more data will arrive, though some may still be queued.
    pub const READ_CLOSED: Ready = Ready(flag::READ_CLOSED);

    /// No more data can be written.
    pub const WRITE_CLOSED: Ready = Ready(flag::WRITE_CLOSED);

    /// An exceptional condition, such as TCP urgent data, is pending.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub const PRIORITY: Ready = Ready(flag::PRIORITY);

    /// An error is pending.
    pub const ERROR: Ready = Ready(flag::ERROR);

    /// Every kind of readiness that this system has.
    pub const ALL: Ready = {
        let portable = flag::READABLE | flag::WRITABLE | Ready::CLOSED.0 | flag::ERROR;
        if cfg!(any(target_os = "linux", target_os = "android")) {
            Ready(portable | flag::PRIORITY)
        } else {
            Ready(portable)
        }
    };

    pub(super) const CLOSED: Ready = Ready(flag::READ_CLOSED | flag::WRITE_CLOSED);

    /// Whether the set is empty.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the set has [`READABLE`](Self::READABLE) or [`READ_CLOSED`](Self::READ_CLOSED).
    pub fn is_readable(self) -> bool {
        self.0 & (flag::READABLE | flag::READ_CLOSED) != 0
    }

    /// Whether the set has [`WRITABLE`](Self::WRITABLE) or [`WRITE_CLOSED`](Self::WRITE_CLOSED).
    pub fn is_writable(self) -> bool {
        self.0 & (flag::WRITABLE | flag::WRITE_CLOSED) != 0
    }

    /// Whether the set has [`READ_CLOSED`](Self::READ_CLOSED).
    pub fn is_read_closed(self) -> bool {
        self.0 & flag::READ_CLOSED != 0
    }

    /// Whether the set has [`WRITE_CLOSED`](Self::WRITE_CLOSED).
    pub fn is_write_closed(self) -> bool {
        self.0 & flag::WRITE_CLOSED != 0
    }

    /// Whether the set has [`PRIORITY`](Self::PRIORITY).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn is_priority(self) -> bool {
        self.0 & flag::PRIORITY != 0
    }

    /// Whether the set has [`ERROR`](Self::ERROR).
    pub fn is_error(self) -> bool {
        self.0 & flag::ERROR != 0
    }
}

impl ops::BitOr for Ready {
    type Output = Ready;

    #[inline]
    fn bitor(self, other: Ready) -> Ready {
        Ready(self.0 | other.0)
    }
}

impl ops::BitOrAssign for Ready {
    #[inline]
    fn bitor_assign(&mut self, other: Ready) {
        self.0 |= other.0;
    }
}

impl ops::BitAnd for Ready {
    type Output = Ready;

    #[inline]
    fn bitand(self, other: Ready) -> Ready {
        Ready(self.0 & other.0)
    }
}

impl ops::Sub for Ready {
    type Output = Ready;

    #[inline]
    fn sub(self, other: Ready) -> Ready {
        Ready(self.0 & !other.0)
    }
}

impl fmt::Debug for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (flag::READABLE, "READABLE"),
            (flag::WRITABLE, "WRITABLE"),
            (flag::READ_CLOSED, "READ_CLOSED"),
            (flag::WRITE_CLOSED, "WRITE_CLOSED"),
            (flag::PRIORITY, "PRIORITY"),
            (flag::ERROR, "ERROR"),
        ];
        write_flag_names(self.0, &names, f)
    }
}

pub(super) fn write_flag_names(
    flags: Flags,
    names: &[(Flags, &str)],
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let mut names = names
        .iter()
        .filter_map(|&(flag, name)| (flags & flag != 0).then_some(name));
    f.write_str(names.next().unwrap_or("EMPTY"))?;
    names.try_for_each(|name| write!(f, " | {name}"))
}
