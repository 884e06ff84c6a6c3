//! A listening Unix socket.

use std::io;
use std::path::Path;
use std::task::{Context, Poll, ready};

use super::SocketAddr;
use crate::io::at_await::at_await;
use crate::io::{Direction, Interest, Registered};
use crate::net::UnixStream;
use crate::net::shared::conversions::registered_socket;

/// A Unix socket that accepts connections. Dropping it leaves its file in place.
///
/// ```
/// use fusee::net::{UnixListener, UnixStream};
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("socket");
/// let listener = UnixListener::bind(&path)?;
/// let _client = UnixStream::connect(&path).await?;
///
/// let (_stream, peer) = listener.accept().await?;
/// assert!(peer.is_unnamed());
/// # Ok(())
/// # }
/// ```
pub struct UnixListener {
    io: Registered<mio::net::UnixListener>,
}

impl UnixListener {
    /// Listens at `path`. On Linux a leading zero byte makes it an abstract name.
    ///
    /// # Errors
    ///
    /// `AddrInUse` if the file exists, even if nothing listens there any more.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    #[inline]
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixListener> {
        UnixListener::bind_addr(&SocketAddr::from_path(path.as_ref())?)
    }

    /// Like [`bind`](Self::bind), given an address.
    #[inline]
    #[track_caller]
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<UnixListener> {
        UnixListener::register(mio::net::UnixListener::bind_addr(&socket_addr.0)?)
    }

    #[inline]
    #[track_caller]
    pub(super) fn register(listener: mio::net::UnixListener) -> io::Result<UnixListener> {
        Registered::new(listener, Interest::READABLE).map(|io| UnixListener { io })
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// # Errors
    ///
    /// As for [`TcpListener::accept`](crate::net::TcpListener::accept).
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: a future that has not completed has accepted nothing.
    pub fn accept(&self) -> impl Future<Output = io::Result<(UnixStream, SocketAddr)>> {
        at_await(async move {
            let accept = mio::net::UnixListener::accept;
            let (stream, peer) = self.io.async_io(Interest::READABLE, accept).await?;
            Ok((UnixStream::accepted(stream)?, SocketAddr(peer)))
        })
    }

    /// The poll form of [`accept`](Self::accept). Only the task that polled last is woken.
    #[inline]
    #[track_caller]
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let accept = mio::net::UnixListener::accept;
        let (stream, peer) = ready!(self.io.poll_io(cx, Direction::Read, accept))?;
        Poll::Ready(Ok((UnixStream::accepted(stream)?, SocketAddr(peer))))
    }

    /// The address that the listener is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr().map(SocketAddr)
    }
}

registered_socket!(UnixListener, std::os::unix::net::UnixListener);
