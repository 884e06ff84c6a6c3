//! A Unix socket that is still being configured.

use std::io;
use std::path::Path;

use socket2::{Domain, SockAddr, Socket, Type};

use super::mode_t;
use crate::net::shared::conversions::unregistered_socket;
use crate::net::shared::opening;
use crate::net::{UnixDatagram, UnixListener, UnixStream, shared};

/// A Unix socket that has no role yet, for what must be set first.
///
/// It needs no runtime until [`listen`](Self::listen), [`connect`](Self::connect) or
/// [`datagram`](Self::datagram), which panic outside one, or on one built without I/O.
///
/// ```
/// use fusee::net::UnixSocket;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("socket");
/// let socket = UnixSocket::new_stream()?;
/// socket.bind(&path)?;
/// let _listener = socket.listen(16)?;
///
/// let client = UnixSocket::new_stream()?.connect(&path).await?;
/// assert_eq!(client.peer_addr()?.as_pathname(), Some(&*path));
/// # Ok(())
/// # }
/// ```
pub struct UnixSocket {
    socket: Socket,
}

impl UnixSocket {
    /// A new socket that can [`listen`](Self::listen) or [`connect`](Self::connect).
    pub fn new_stream() -> io::Result<UnixSocket> {
        UnixSocket::new(Type::STREAM)
    }

    /// A new socket that can become a [`datagram`](Self::datagram) socket.
    pub fn new_datagram() -> io::Result<UnixSocket> {
        UnixSocket::new(Type::DGRAM)
    }

    fn new(kind: Type) -> io::Result<UnixSocket> {
        shared::nonblocking_socket(Domain::UNIX, kind, None).map(|socket| UnixSocket { socket })
    }

    /// Gives the socket its address.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.socket.bind(&SockAddr::unix(path)?)
    }

    /// Chooses the permissions of the file that [`bind`](Self::bind) will create, less the umask,
    /// so that it is never open to others for a moment.
    ///
    /// # Errors
    ///
    /// If the file has been created already.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        if self.socket.local_addr()?.as_pathname().is_some() {
            return Err(io::Error::other(
                "set_permissions cannot be called on a bound socket",
            ));
        }
        let mode = std::os::unix::fs::PermissionsExt::from_mode(perm.mode as _);
        let socket = std::os::fd::AsFd::as_fd(&self.socket);
        crate::engine::sys::unix::as_file(socket, |file| file.set_permissions(mode))
    }

    /// Starts to listen, with a queue of up to `backlog` connections that await `accept`.
    ///
    /// # Errors
    ///
    /// If this is a datagram socket.
    #[inline]
    #[track_caller]
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        self.refuse(Type::DGRAM, "listen cannot be called on a datagram socket")?;
        shared::listen(&self.socket, backlog)?;
        UnixListener::register(mio::net::UnixListener::from_std(self.socket.into()))
    }

    /// Connects to the socket at `path`.
    ///
    /// # Errors
    ///
    /// If this is a datagram socket, and as for [`UnixStream::connect`].
    pub fn connect(self, path: impl AsRef<Path>) -> impl Future<Output = io::Result<UnixStream>> {
        opening(async move {
            self.refuse(Type::DGRAM, "connect cannot be called on a datagram socket")?;
            shared::begin_connect(&self.socket, &SockAddr::unix(path)?)?;
            let connecting = mio::net::UnixStream::from_std(self.socket.into());
            UnixStream::connected(connecting)
                .await
                .map(UnixStream::adopted)
        })
    }

    /// Makes the socket ready to send and receive datagrams.
    ///
    /// # Errors
    ///
    /// If this is a stream socket.
    #[inline]
    #[track_caller]
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        self.refuse(Type::STREAM, "datagram cannot be called on a stream socket")?;
        UnixDatagram::register(mio::net::UnixDatagram::from_std(self.socket.into()))
    }

    fn refuse(&self, kind: Type, why: &'static str) -> io::Result<()> {
        if self.socket.r#type()? == kind {
            return Err(io::Error::other(why));
        }
        Ok(())
    }
}

unregistered_socket!(UnixSocket);

/// The permission bits of a socket's file, for `UnixSocket::set_permissions` on Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions {
    mode: mode_t,
}

impl Permissions {
    /// Permissions from bits as `chmod` takes them, such as `0o600`.
    pub fn from_mode(mode: mode_t) -> Permissions {
        Permissions { mode }
    }

    /// The bits.
    pub fn mode(&self) -> mode_t {
        self.mode
    }
}
