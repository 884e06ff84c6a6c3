//! What several kinds of socket have in common, written once.
//!
//! Most of it is macros, because the methods must be inherent to keep Tokio's signatures. A macro
//! that takes `self => expression` finds its [`Registered`] by that expression.

pub(super) mod conversions;
pub(super) mod datagram;
pub(super) mod ip_options;
mod opening;
pub(super) mod readiness;
pub(super) mod receive;
pub(super) mod split;
pub(super) mod stream;

use std::io;

use mio::event::Source;
use socket2::{Domain, Protocol, SockAddr, Socket, Type};

pub(super) use self::opening::opening;
use crate::io::{Interest, Ready, Registered};

pub(super) fn nonblocking_socket(
    domain: Domain,
    kind: Type,
    protocol: Option<Protocol>,
) -> io::Result<Socket> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return Socket::new(domain, kind.nonblocking(), protocol);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    Socket::new(domain, kind, protocol).and_then(|new| new.set_nonblocking(true).map(|()| new))
}

/// Listens with the system's largest backlog if `backlog` is beyond it.
pub(super) fn listen(socket: &Socket, backlog: u32) -> io::Result<()> {
    socket.listen(backlog.try_into().unwrap_or(i32::MAX))
}

pub(super) fn begin_connect(socket: &Socket, address: &SockAddr) -> io::Result<()> {
    match socket.connect(address) {
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(()),
        #[cfg(windows)]
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
        result => result,
    }
}

/// Waits for the outcome of a non-blocking `connect`.
pub(super) async fn finish_connect<S: Source>(
    stream: &Registered<S>,
    take_error: fn(&S) -> io::Result<Option<io::Error>>,
) -> io::Result<()> {
    let event = stream.ready(Interest::WRITABLE | Interest::ERROR).await?;
    // A failure also reports an error or a closed side, so success needs no system call.
    if event.ready == Ready::WRITABLE {
        return Ok(());
    }
    take_error(stream)?.map_or(Ok(()), Err)
}
