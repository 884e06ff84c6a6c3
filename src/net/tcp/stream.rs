//! A TCP connection.

use std::io;
use std::net::SocketAddr;

use crate::io::{Interest, Ready, Registered};
use crate::net::shared::conversions::registered_socket;
use crate::net::shared::finish_connect;
use crate::net::shared::ip_options::{connection_options, ttl_options};
use crate::net::shared::opening;
use crate::net::shared::receive::{self, Mode};
use crate::net::shared::stream::{STREAM_INTEREST, stream_socket};
use crate::net::{ToSocketAddrs, addr};

/// A TCP connection, from [`connect`](Self::connect) or
/// [`accept`](crate::net::TcpListener::accept).
///
/// Read and write it through `AsyncRead` and `AsyncWrite`, or through `&self` with the `try_*`
/// methods. `shutdown` ends the writing side only; dropping the stream closes both.
///
/// Reads step over urgent data.
///
/// ```
/// use fusee::io::{AsyncReadExt, AsyncWriteExt};
/// use fusee::net::{TcpListener, TcpStream};
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let mut client = TcpStream::connect(listener.local_addr()?).await?;
/// client.write_all(b"ping").await?;
/// client.shutdown().await?;
///
/// let mut request = Vec::new();
/// listener.accept().await?.0.read_to_end(&mut request).await?;
/// assert_eq!(request, b"ping");
/// # Ok(())
/// # }
/// ```
pub struct TcpStream {
    pub(super) io: Registered<mio::net::TcpStream>,
}

impl TcpStream {
    /// Connects to each address that `addr` names, in turn, until one answers.
    ///
    /// # Errors
    ///
    /// The failure of the lookup, or of the last address.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    pub fn connect<A: ToSocketAddrs>(addr: A) -> impl Future<Output = io::Result<TcpStream>> {
        opening(async move {
            addr::try_each(addr, |address| async move {
                TcpStream::connected(mio::net::TcpStream::connect(address)?).await
            })
            .await
        })
    }

    /// Waits for a connection that has been begun.
    pub(super) async fn connected(connecting: mio::net::TcpStream) -> io::Result<TcpStream> {
        let stream = TcpStream::register(connecting)?;
        finish_connect(&stream.io, mio::net::TcpStream::take_error).await?;
        Ok(stream)
    }

    /// Assumes nothing, since the stream may still be connecting.
    #[track_caller]
    fn register(stream: mio::net::TcpStream) -> io::Result<TcpStream> {
        Registered::new(stream, STREAM_INTEREST).map(|io| TcpStream { io })
    }

    /// A new connection has room to write, and its request has often arrived with it.
    #[track_caller]
    pub(super) fn accepted(stream: mio::net::TcpStream) -> io::Result<TcpStream> {
        Registered::assuming(stream, STREAM_INTEREST, Ready::READABLE | Ready::WRITABLE)
            .map(|io| TcpStream { io })
    }

    #[inline]
    pub(super) fn stops_early(&self) -> bool {
        self.io.is_lent()
    }

    /// The address of this end of the connection.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr()
    }

    /// The address of the other end of the connection.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.io.peer_addr()
    }

    /// Waits for data and copies it to `buf`, leaving it for the next read too.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: it consumes nothing.
    pub fn peek(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> {
        let op = move |stream: &_| receive::recv(stream, buf, Mode::Peek);
        self.io.async_io(Interest::READABLE, op)
    }

    /// The poll form of [`peek`](Self::peek). Only the task that polled last for reading is woken.
    #[inline]
    #[track_caller]
    pub fn poll_peek(
        &self,
        cx: &mut std::task::Context<'_>,
        buf: &mut crate::io::ReadBuf<'_>,
    ) -> std::task::Poll<io::Result<usize>> {
        let op = |stream: &_| receive::recv(stream, buf, Mode::Peek);
        self.io.poll_io(cx, crate::io::Direction::Read, op)
    }

    connection_options!();
    ttl_options!();
    crate::net::shared::ip_options::socket_options! {
        #[cfg(any(target_os = "android", target_os = "fuchsia", target_os = "linux"))]
        "whether data is acknowledged at once (`TCP_QUICKACK`), which the kernel may change again",
        quickack [tcp_quickack], set_quickack [set_tcp_quickack]: bool;
    }
}

stream_socket!(TcpStream);
registered_socket!(TcpStream, std::net::TcpStream);
