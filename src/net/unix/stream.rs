//! A connection between Unix sockets.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use super::{SocketAddr, UCred};
use crate::io::{Ready, Registered};
use crate::net::shared::conversions::registered_socket;
use crate::net::shared::finish_connect;
use crate::net::shared::opening;
use crate::net::shared::stream::{STREAM_INTEREST, stream_socket};

/// A connection between two Unix sockets.
///
/// Read and write it through `AsyncRead` and `AsyncWrite`, or through `&self` with the `try_*`
/// methods. `shutdown` ends the writing side only; dropping the stream closes both.
///
/// ```
/// use fusee::io::{AsyncReadExt, AsyncWriteExt};
/// use fusee::net::UnixStream;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let (mut near, mut far) = UnixStream::pair()?;
/// near.write_u16(512).await?;
/// assert_eq!(far.read_u16().await?, 512);
/// # Ok(())
/// # }
/// ```
pub struct UnixStream {
    pub(super) io: Registered<mio::net::UnixStream>,
    /// Whether this is really a `SOCK_SEQPACKET` socket, which programs pass to `from_std` for
    /// want of a type of its own. Asked at the first short read.
    has_records: std::sync::OnceLock<bool>,
}

impl UnixStream {
    /// Connects to the socket at `path`. On Linux a leading zero byte makes it an abstract name.
    ///
    /// # Errors
    ///
    /// If nothing listens there. On Linux, `WouldBlock` if the listener's queue is full.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    pub fn connect<P: AsRef<Path>>(path: P) -> impl Future<Output = io::Result<UnixStream>> {
        opening(async move {
            let address = SocketAddr::from_path(path.as_ref())?;
            UnixStream::connect_addr(&address).await
        })
    }

    /// Like [`connect`](Self::connect), given an address.
    pub fn connect_addr(socket_addr: &SocketAddr) -> impl Future<Output = io::Result<UnixStream>> {
        opening(async move {
            let connecting = mio::net::UnixStream::connect_addr(&socket_addr.0)?;
            UnixStream::connected(connecting).await
        })
    }

    /// Two unnamed streams, connected to each other.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    #[inline]
    #[track_caller]
    pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
        let (near, far) = mio::net::UnixStream::pair()?;
        Ok((
            UnixStream::assuming(near, Ready::WRITABLE)?,
            UnixStream::assuming(far, Ready::WRITABLE)?,
        ))
    }

    /// Waits for a connection that has been begun.
    pub(super) async fn connected(connecting: mio::net::UnixStream) -> io::Result<UnixStream> {
        let stream = UnixStream::register(connecting)?;
        finish_connect(&stream.io, mio::net::UnixStream::take_error).await?;
        Ok(stream)
    }

    /// A new connection has room to write, and its request has often arrived with it.
    #[inline]
    #[track_caller]
    pub(super) fn accepted(stream: mio::net::UnixStream) -> io::Result<UnixStream> {
        UnixStream::assuming(stream, Ready::READABLE | Ready::WRITABLE)
    }

    #[inline]
    #[track_caller]
    fn register(stream: mio::net::UnixStream) -> io::Result<UnixStream> {
        UnixStream::assuming(stream, Ready::EMPTY)
    }

    #[inline]
    #[track_caller]
    fn assuming(stream: mio::net::UnixStream, assumed: Ready) -> io::Result<UnixStream> {
        Ok(UnixStream {
            io: Registered::assuming(stream, STREAM_INTEREST, assumed)?,
            has_records: std::sync::OnceLock::new(),
        })
    }

    pub(super) fn stops_early(&self) -> bool {
        self.io.is_lent() || self.has_records()
    }

    fn has_records(&self) -> bool {
        let kind = || self.options().r#type().ok();
        *self
            .has_records
            .get_or_init(|| kind() != Some(socket2::Type::STREAM))
    }

    /// The address of this end of the connection.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr().map(SocketAddr)
    }

    /// The address of the other end of the connection.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.io.peer_addr().map(SocketAddr)
    }

    /// The identity of the process that made the other end.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        UCred::of_peer(self.io.as_fd())
    }
}

stream_socket!(UnixStream);
registered_socket!(UnixStream, std::os::unix::net::UnixStream);
