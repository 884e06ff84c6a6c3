//! Where a server's connections come from.

use std::future::{Ready, ready};
use std::net::SocketAddr;
use std::time::Duration;
use std::{fmt, io};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};

use super::BoxFuture;
use crate::net::{TcpListener, TcpStream};
#[cfg(unix)]
use crate::net::{UnixListener, UnixStream, unix};

/// The silence after which TCP checks that the peer still exists. Nothing else notices a peer that
/// lost power while a handler or a WebSocket was waiting for it.
const PROBE_AFTER: Duration = Duration::from_secs(60);

/// A source of connections for [`serve`](super::serve).
///
/// A [`TcpListener`] turns on `TCP_NODELAY` and TCP keep-alive for each connection.
pub trait Listener: Send + 'static {
    /// A connection that is ready for HTTP.
    type Io: AsyncRead + AsyncWrite + Unpin + Send + 'static;
    /// A peer's address.
    type Addr: Send + 'static;
    /// What remains to be done to a new connection. It runs in the connection's own task, so a slow
    /// peer holds up nobody else.
    type Handshake: Future<Output = io::Result<Self::Io>> + Send + 'static;

    /// Waits for a peer to connect.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::InvalidInput`], which is how a socket says that it is not listening, stops
    /// the server. After any other error the server tries again.
    fn next_connection(
        &mut self,
    ) -> impl Future<Output = io::Result<(Self::Handshake, Self::Addr)>> + Send;

    /// Passes each connection through `handshake`, to add TLS or to set socket options.
    ///
    /// A connection is dropped if its handshake fails or outlasts the header-read timeout.
    ///
    /// # Examples
    ///
    /// With `tokio-rustls`, the closure is `move |stream| acceptor.accept(stream)`.
    ///
    /// ```
    /// use fusee::interop::hyper::Listener;
    /// use fusee::net::{TcpListener, TcpStream};
    ///
    /// # fusee::runtime::Runtime::new()?.block_on(async {
    /// let listener = TcpListener::bind("127.0.0.1:0").await?;
    /// let listener = listener.with_handshake(|stream: TcpStream| async move {
    ///     stream.set_ttl(1)?;
    ///     Ok(stream)
    /// });
    /// # std::io::Result::Ok(()) })?;
    /// # std::io::Result::Ok(())
    /// ```
    fn with_handshake<F, Fut, Io>(self, handshake: F) -> WithHandshake<Self, F>
    where
        Self: Sized,
        F: FnOnce(Self::Io) -> Fut + Clone,
        Fut: Future<Output = io::Result<Io>>,
    {
        WithHandshake {
            listener: self,
            handshake,
        }
    }
}

impl Listener for TcpListener {
    type Io = TcpStream;
    type Addr = SocketAddr;
    type Handshake = Ready<io::Result<TcpStream>>;

    async fn next_connection(&mut self) -> io::Result<(Self::Handshake, SocketAddr)> {
        let (stream, peer) = self.accept().await?;
        // These fail only if the peer has already gone, which the first read reports.
        let _ = stream.set_nodelay(true);
        let _ =
            SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER));
        Ok((ready(Ok(stream)), peer))
    }
}

#[cfg(unix)]
impl Listener for UnixListener {
    type Io = UnixStream;
    type Addr = unix::SocketAddr;
    type Handshake = Ready<io::Result<UnixStream>>;

    async fn next_connection(&mut self) -> io::Result<(Self::Handshake, Self::Addr)> {
        let (stream, peer) = self.accept().await?;
        Ok((ready(Ok(stream)), peer))
    }
}

/// The listener that [`Listener::with_handshake`] returns.
pub struct WithHandshake<L, F> {
    listener: L,
    handshake: F,
}

impl<L, F, Fut, Io> Listener for WithHandshake<L, F>
where
    L: Listener,
    F: FnOnce(L::Io) -> Fut + Clone + Send + 'static,
    Fut: Future<Output = io::Result<Io>> + Send,
    Io: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Io = Io;
    type Addr = L::Addr;
    type Handshake = BoxFuture<io::Result<Io>>;

    async fn next_connection(&mut self) -> io::Result<(Self::Handshake, L::Addr)> {
        let (inner, peer) = self.listener.next_connection().await?;
        let handshake = self.handshake.clone();
        let both = async move {
            let io = inner.await?;
            handshake(io).await
        };
        Ok((Box::pin(both), peer))
    }
}

impl<L: fmt::Debug, F> fmt::Debug for WithHandshake<L, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithHandshake")
            .field("listener", &self.listener)
            .finish_non_exhaustive()
    }
}
