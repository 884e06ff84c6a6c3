//! Who is at the other end of a Unix stream.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use super::{gid_t, pid_t, uid_t};
use crate::engine::sys::unix::checked;

/// The identity that a peer had when it connected, from
/// [`UnixStream::peer_cred`](crate::net::UnixStream::peer_cred).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    uid: uid_t,
    gid: gid_t,
    pid: Option<pid_t>,
}

impl UCred {
    /// The peer's effective user.
    pub fn uid(&self) -> uid_t {
        self.uid
    }

    /// The peer's effective group.
    pub fn gid(&self) -> gid_t {
        self.gid
    }

    /// The peer's process, on Linux, Android, FreeBSD 13 and later, and Apple's systems. Linux gives 0 for one that is
    /// outside this process's pid namespace.
    pub fn pid(&self) -> Option<pid_t> {
        self.pid
    }

    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<UCred> {
        // SAFETY: `ucred` is three integers.
        let libc::ucred { uid, gid, pid } =
            unsafe { get_option(socket, libc::SOL_SOCKET, libc::SO_PEERCRED) }?;
        let pid = Some(pid);
        Ok(UCred { uid, gid, pid })
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<UCred> {
        let (mut uid, mut gid) = (0, 0);
        // SAFETY: both pointers are to live integers of the right type.
        checked(unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) })?;
        #[cfg(target_vendor = "apple")]
        // SAFETY: a pid is an integer.
        let pid = Some(unsafe { get_option(socket, libc::SOL_LOCAL, libc::LOCAL_PEEREPID) }?);
        #[cfg(target_os = "freebsd")]
        // SAFETY: `xucred` is integers and an untyped pointer, so any bytes make one and a pid.
        let pid = unsafe {
            let peer: libc::xucred = get_option(socket, libc::SOL_LOCAL, libc::LOCAL_PEERCRED)?;
            Some(peer.cr_pid__c_anonymous_union.cr_pid).filter(|&pid| pid != 0)
        };
        #[cfg(not(any(target_vendor = "apple", target_os = "freebsd")))]
        let pid = None;
        Ok(UCred { uid, gid, pid })
    }
}

/// # Safety
///
/// Any bytes make a valid `T`.
#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_vendor = "apple"
))]
unsafe fn get_option<T>(socket: BorrowedFd<'_>, level: i32, name: i32) -> io::Result<T> {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    let mut len = size_of::<T>() as libc::socklen_t;
    let place = value.as_mut_ptr().cast();
    // SAFETY: the kernel writes at most `len` bytes to `place`, which has that many.
    checked(unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, place, &mut len) })?;
    // SAFETY: every byte is zero or the kernel's, and the caller vouches for any bytes.
    Ok(unsafe { value.assume_init() })
}
