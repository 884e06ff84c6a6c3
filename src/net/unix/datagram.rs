//! A Unix datagram socket.

use std::io;
use std::net::Shutdown;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use super::SocketAddr;
use crate::io::at_await::at_await;
use crate::io::{Direction, Interest, Ready, Registered};
use crate::net::shared::conversions::registered_socket;
use crate::net::shared::datagram::datagram_methods;
use crate::net::shared::receive::{self, Buffer, Mode};

/// A Unix datagram socket. Dropping it leaves its file in place.
///
/// Every method takes `&self`, so tasks can share one socket in an `Arc`. The constructors panic
/// outside a runtime, or on one built without I/O.
///
/// ```
/// use fusee::net::UnixDatagram;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let (near, far) = UnixDatagram::pair()?;
/// near.send(b"one").await?;
/// near.send(b"two").await?;
///
/// let mut buf = [0; 16];
/// let len = far.recv(&mut buf).await?;
/// assert_eq!(&buf[..len], b"one");
/// # Ok(())
/// # }
/// ```
pub struct UnixDatagram {
    io: Registered<mio::net::UnixDatagram>,
    /// Linux tells only a blocking receive that receiving was shut down. Relaxed: it is set before
    /// the system call whose event wakes the receivers.
    receiving_ended: AtomicBool,
}

impl UnixDatagram {
    /// A socket bound to `path`.
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixDatagram> {
        UnixDatagram::register(mio::net::UnixDatagram::bind(path)?)
    }

    /// A socket with no address, which can send but cannot be sent to.
    #[inline]
    #[track_caller]
    pub fn unbound() -> io::Result<UnixDatagram> {
        UnixDatagram::register(mio::net::UnixDatagram::unbound()?)
    }

    /// Two unnamed sockets, connected to each other.
    #[inline]
    #[track_caller]
    pub fn pair() -> io::Result<(UnixDatagram, UnixDatagram)> {
        let (near, far) = mio::net::UnixDatagram::pair()?;
        Ok((UnixDatagram::register(near)?, UnixDatagram::register(far)?))
    }

    #[inline]
    #[track_caller]
    pub(super) fn register(socket: mio::net::UnixDatagram) -> io::Result<UnixDatagram> {
        Ok(UnixDatagram {
            io: Registered::assuming(socket, Interest::BOTH_WAYS, Ready::WRITABLE)?,
            receiving_ended: AtomicBool::new(false),
        })
    }

    /// Makes the socket at `path` the peer of [`send`](Self::send), and the only sender that is
    /// heard.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        self.io.connect(path)
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr().map(SocketAddr)
    }

    /// The address that the socket is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.io.peer_addr().map(SocketAddr)
    }

    /// Ends receiving, sending or both. Sends then fail with `BrokenPipe`, and receives return zero
    /// once the queue is empty, including those that are waiting.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        if how != Shutdown::Write {
            self.receiving_ended.store(true, Ordering::Relaxed);
        }
        self.io.shutdown(how)
    }

    /// Sends `buf` as one datagram to the socket at `target`, and returns its length.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: a future that has not completed has sent nothing.
    pub fn send_to<P: AsRef<Path>>(
        &self,
        buf: &[u8],
        target: P,
    ) -> impl Future<Output = io::Result<usize>> {
        at_await(async move {
            let target = target.as_ref();
            self.io
                .async_io(Interest::WRITABLE, |socket| socket.send_to(buf, target))
                .await
        })
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` instead of waiting.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        self.io
            .try_io(Interest::WRITABLE, |socket| socket.send_to(buf, target))
    }

    /// The poll form of [`send_to`](Self::send_to). Only the task that polled last for sending is
    /// woken.
    #[track_caller]
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        self.io
            .poll_io(cx, Direction::Write, |socket| socket.send_to(buf, &target))
    }

    datagram_methods!(SocketAddr);

    fn receive(&self, buf: &mut (impl Buffer + ?Sized), mode: Mode) -> io::Result<usize> {
        match receive::recv(&*self.io, buf, mode) {
            Err(error) if self.is_the_end(&error) => Ok(0),
            received => received,
        }
    }

    fn receive_from(
        &self,
        buf: &mut (impl Buffer + ?Sized),
        mode: Mode,
    ) -> io::Result<(usize, SocketAddr)> {
        match receive::recv_from(&*self.io, buf, mode) {
            Ok((len, sender)) => Ok((len, SocketAddr::from_sender(&sender)?)),
            Err(error) if self.is_the_end(&error) => Ok((0, SocketAddr::unnamed()?)),
            Err(error) => Err(error),
        }
    }

    fn is_the_end(&self, error: &io::Error) -> bool {
        error.kind() == io::ErrorKind::WouldBlock && self.receiving_ended.load(Ordering::Relaxed)
    }
}

registered_socket!(UnixDatagram, std::os::unix::net::UnixDatagram);
