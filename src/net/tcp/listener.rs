//! A listening TCP socket.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use crate::io::at_await::at_await;
use crate::io::{Direction, Interest, Registered};
use crate::net::shared::conversions::registered_socket;
use crate::net::shared::ip_options::ttl_options;
use crate::net::shared::opening;
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs, addr};

/// A TCP socket that accepts connections.
///
/// ```
/// use fusee::net::{TcpListener, TcpStream};
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let client = TcpStream::connect(listener.local_addr()?).await?;
///
/// let (_stream, peer) = listener.accept().await?;
/// assert_eq!(peer, client.local_addr()?);
/// # Ok(())
/// # }
/// ```
pub struct TcpListener {
    io: Registered<mio::net::TcpListener>,
}

impl TcpListener {
    /// Listens on the first address that `addr` names and that can be bound. Port 0 asks the
    /// system for a free one.
    ///
    /// The socket has the system's largest backlog, and on Unix `SO_REUSEADDR`. For other options,
    /// use [`TcpSocket`].
    ///
    /// # Errors
    ///
    /// The failure of the lookup, or of the last address.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    pub fn bind<A: ToSocketAddrs>(addr: A) -> impl Future<Output = io::Result<TcpListener>> {
        opening(async move {
            addr::try_each(addr, |address| async move {
                let socket = TcpSocket::new(socket2::Domain::for_address(address))?;
                // On Windows it would let other sockets take the address.
                if cfg!(unix) {
                    socket.set_reuseaddr(true)?;
                }
                socket.bind(address)?;
                socket.listen(u32::MAX)
            })
            .await
        })
    }

    #[track_caller]
    pub(super) fn register(listener: mio::net::TcpListener) -> io::Result<TcpListener> {
        Registered::new(listener, Interest::READABLE).map(|io| TcpListener { io })
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// # Errors
    ///
    /// An error does not end the listener. When the process is out of descriptors, connections
    /// stay queued and each call fails at once, so pause before trying again.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: a future that has not completed has accepted nothing.
    pub fn accept(&self) -> impl Future<Output = io::Result<(TcpStream, SocketAddr)>> {
        at_await(async move {
            let accept = mio::net::TcpListener::accept;
            let (stream, peer) = self.io.async_io(Interest::READABLE, accept).await?;
            Ok((TcpStream::accepted(stream)?, peer))
        })
    }

    /// The poll form of [`accept`](Self::accept). Only the task that polled last is woken.
    #[track_caller]
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let accept = mio::net::TcpListener::accept;
        let (stream, peer) = ready!(self.io.poll_io(cx, Direction::Read, accept))?;
        Poll::Ready(Ok((TcpStream::accepted(stream)?, peer)))
    }

    /// The address that the listener is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr()
    }

    ttl_options!();
}

registered_socket!(TcpListener, std::net::TcpListener);
