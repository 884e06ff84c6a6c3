//! A TCP socket that is still being configured.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Protocol, Socket, Type};

use crate::net::shared::conversions::unregistered_socket;
use crate::net::shared::ip_options::{connection_options, routing_options, socket_options};
use crate::net::shared::opening;
use crate::net::{TcpListener, TcpStream, addr, shared};

/// A TCP socket that neither listens nor connects yet, for the options that must be set first.
///
/// It needs no runtime until [`listen`](Self::listen) or [`connect`](Self::connect).
///
/// ```
/// use fusee::net::TcpSocket;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let socket = TcpSocket::new_v4()?;
/// socket.set_reuseaddr(true)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(4096)?;
///
/// let client = TcpSocket::new_v4()?.connect(listener.local_addr()?).await?;
/// assert_eq!(client.peer_addr()?, listener.local_addr()?);
/// # Ok(())
/// # }
/// ```
pub struct TcpSocket {
    socket: Socket,
}

impl TcpSocket {
    /// A new socket for IPv4.
    pub fn new_v4() -> io::Result<TcpSocket> {
        TcpSocket::new(Domain::IPV4)
    }

    /// A new socket for IPv6.
    pub fn new_v6() -> io::Result<TcpSocket> {
        TcpSocket::new(Domain::IPV6)
    }

    pub(super) fn new(domain: Domain) -> io::Result<TcpSocket> {
        shared::nonblocking_socket(domain, Type::STREAM, Some(Protocol::TCP))
            .map(|socket| TcpSocket { socket })
    }

    fn options(&self) -> &Socket {
        &self.socket
    }

    /// Adopts a socket that is not connected yet, such as one set up with `socket2`, and puts it
    /// in non-blocking mode.
    pub fn from_std_stream(std_stream: std::net::TcpStream) -> TcpSocket {
        // This fails only for a handle that is no socket, which the next call on it reports.
        let _ = std_stream.set_nonblocking(true);
        let socket = std_stream.into();
        TcpSocket { socket }
    }

    /// Gives the socket its local address.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.socket.bind(&addr.into())
    }

    /// Connects to `addr`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    pub fn connect(self, addr: SocketAddr) -> impl Future<Output = io::Result<TcpStream>> {
        opening(async move {
            shared::begin_connect(&self.socket, &addr.into())?;
            let connecting = mio::net::TcpStream::from_std(self.socket.into());
            TcpStream::connected(connecting)
                .await
                .map(TcpStream::adopted)
        })
    }

    /// Starts to listen, with a queue of up to `backlog` connections that await `accept`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    #[track_caller]
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        shared::listen(&self.socket, backlog)?;
        TcpListener::register(mio::net::TcpListener::from_std(self.socket.into()))
    }

    /// The address that the socket is bound to. On Windows an unbound socket has none.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        addr::ip_address(&self.socket.local_addr()?)
    }

    /// Takes the socket's pending error, if it has one (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.socket.take_error()
    }

    /// Gets the size of the kernel's send buffer (`SO_SNDBUF`). Linux doubles what was set.
    pub fn send_buffer_size(&self) -> io::Result<u32> {
        self.socket.send_buffer_size().map(|size| size as u32)
    }

    /// Sets the size of the kernel's send buffer (`SO_SNDBUF`), within the system's limits.
    pub fn set_send_buffer_size(&self, size: u32) -> io::Result<()> {
        self.socket.set_send_buffer_size(size as usize)
    }

    /// Gets the size of the kernel's receive buffer (`SO_RCVBUF`). Linux doubles what was set.
    pub fn recv_buffer_size(&self) -> io::Result<u32> {
        self.socket.recv_buffer_size().map(|size| size as u32)
    }

    /// Sets the size of the kernel's receive buffer (`SO_RCVBUF`), within the system's limits.
    pub fn set_recv_buffer_size(&self, size: u32) -> io::Result<()> {
        self.socket.set_recv_buffer_size(size as usize)
    }

    socket_options! {
        "whether an idle connection is probed to see that the peer is still there (`SO_KEEPALIVE`)",
        keepalive [keepalive], set_keepalive [set_keepalive]: bool;

        "whether `bind` may take an address that is in use (`SO_REUSEADDR`): on Unix by \
         connections that are closing, on Windows even by a live socket",
        reuseaddr [reuse_address], set_reuseaddr [set_reuse_address]: bool;

        #[cfg(all(unix, not(any(target_os = "illumos", target_os = "solaris"))))]
        "whether several sockets may listen on one port (`SO_REUSEPORT`)",
        reuseport [reuse_port], set_reuseport [set_reuse_port]: bool;
    }
    connection_options!();
    routing_options!();
}

unregistered_socket!(TcpSocket);
