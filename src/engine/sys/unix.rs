//! The calls on a descriptor that std and `mio` lack.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};

use libc::{c_int, c_short};

/// The result of a call that fails by returning a negative number.
#[inline]
pub(crate) fn checked<T: Default + PartialOrd>(returned: T) -> io::Result<T> {
    match returned < T::default() {
        true => Err(io::Error::last_os_error()),
        false => Ok(returned),
    }
}

/// Lends any descriptor as a file, for its metadata or its permissions.
#[inline]
pub(crate) fn as_file<R>(fd: BorrowedFd<'_>, act: impl FnOnce(&File) -> R) -> R {
    // SAFETY: the descriptor is open throughout, and the file is never dropped.
    act(&ManuallyDrop::new(unsafe {
        File::from_raw_fd(fd.as_raw_fd())
    }))
}

/// The `O_` flags of an open file.
#[inline]
pub(crate) fn status_flags(fd: BorrowedFd<'_>) -> io::Result<c_int> {
    // SAFETY: this command touches no memory.
    checked(unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_GETFL) })
}

#[inline]
pub(crate) fn set_nonblocking(fd: BorrowedFd<'_>, is_on: bool) -> io::Result<()> {
    let mut is_on = c_int::from(is_on);
    // SAFETY: this request reads one `int`.
    checked(unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONBIO, &raw mut is_on) }).map(drop)
}

/// Returns how many bytes it wrote to the start of `room`.
#[inline]
pub(crate) fn read(fd: BorrowedFd<'_>, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    let most = room.len().min(i32::MAX as usize);
    // SAFETY: the kernel writes no more than `room` holds.
    let count = checked(unsafe { libc::read(fd.as_raw_fd(), room.as_mut_ptr().cast(), most) })?;
    Ok(count as usize)
}

/// Which of `fds` are ready for `events`, or closed. If `may_wait`, it waits until one is.
pub(crate) fn poll<const N: usize>(
    fds: [BorrowedFd<'_>; N],
    events: c_short,
    may_wait: bool,
) -> io::Result<[bool; N]> {
    let mut watched = fds.map(|fd| libc::pollfd {
        fd: fd.as_raw_fd(),
        events,
        revents: 0,
    });
    let timeout = if may_wait { -1 } else { 0 };
    loop {
        // SAFETY: the array has `N` entries.
        match checked(unsafe { libc::poll(watched.as_mut_ptr(), N as _, timeout) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            polled => return polled.map(|_| watched.map(|entry| entry.revents != 0)),
        }
    }
}

/// Owns the descriptor that a call has just made.
///
/// # Safety
///
/// `returned` is negative, or a descriptor that nothing else owns.
#[cfg(target_os = "linux")]
#[inline]
pub(super) unsafe fn own(returned: c_int) -> io::Result<std::os::fd::OwnedFd> {
    // SAFETY: passed on to the caller.
    checked(returned).map(|fd| unsafe { FromRawFd::from_raw_fd(fd) })
}

/// A counter that becomes readable when eight bytes are written to it.
#[cfg(target_os = "linux")]
#[inline]
pub(crate) fn eventfd() -> io::Result<File> {
    // SAFETY: the call touches no memory, and makes a descriptor.
    unsafe { own(libc::eventfd(0, libc::EFD_CLOEXEC)) }.map(File::from)
}

/// A descriptor that becomes readable when the process exits.
#[cfg(target_os = "linux")]
#[inline]
pub(crate) fn pidfd(pid: u32) -> io::Result<std::os::fd::OwnedFd> {
    // SAFETY: the call touches no memory, and makes a descriptor. Few C libraries wrap it.
    unsafe { own(libc::syscall(libc::SYS_pidfd_open, pid as libc::pid_t, 0) as c_int) }
}

/// Reads at the cursor, but only what needs no wait for the disk.
#[cfg(target_os = "linux")]
#[inline]
pub(crate) fn read_cached(fd: BorrowedFd<'_>, into: &mut [u8]) -> io::Result<usize> {
    const AT_THE_CURSOR: libc::c_long = -1;
    let (fd, mut part) = (fd.as_raw_fd(), io::IoSliceMut::new(into));
    let (low, high, flags) = (AT_THE_CURSOR, AT_THE_CURSOR, libc::RWF_NOWAIT);
    // SAFETY: an `IoSliceMut` is an `iovec`, and there is one. Older C libraries lack the call.
    let count = unsafe {
        libc::syscall(
            libc::SYS_preadv2,
            fd,
            &raw mut part,
            1_usize,
            low,
            high,
            flags,
        )
    };
    Ok(checked(count)? as usize)
}
