//! The address of a Unix socket.

#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net;
use std::path::Path;
use std::{fmt, io};

/// The address of a Unix socket: a path, a name in Linux's abstract namespace, or nothing.
///
/// It converts to and from the standard library's.
#[derive(Clone)]
pub struct SocketAddr(pub(super) net::SocketAddr);

impl SocketAddr {
    /// Whether the socket was never bound.
    pub fn is_unnamed(&self) -> bool {
        self.0.is_unnamed()
    }

    /// The path, if the address is one.
    pub fn as_pathname(&self) -> Option<&Path> {
        self.0.as_pathname()
    }

    /// The abstract name without its leading zero byte, if the address is one.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn as_abstract_name(&self) -> Option<&[u8]> {
        self.0.as_abstract_name()
    }

    /// On Linux a path that starts with a zero byte is an abstract name.
    pub(super) fn from_path(path: &Path) -> io::Result<SocketAddr> {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let [0, name @ ..] = path.as_os_str().as_encoded_bytes() {
            return net::SocketAddr::from_abstract_name(name).map(SocketAddr);
        }
        net::SocketAddr::from_pathname(path).map(SocketAddr)
    }

    /// The sender of a datagram. A path too long for std to spell counts as unnamed, because an
    /// error here would lose the datagram.
    pub(super) fn from_sender(sender: &socket2::SockAddr) -> io::Result<SocketAddr> {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Some(name) = sender.as_abstract_namespace() {
            return net::SocketAddr::from_abstract_name(name).map(SocketAddr);
        }
        match sender.as_unix() {
            Some(path) => Ok(SocketAddr(path)),
            None => SocketAddr::unnamed(),
        }
    }

    pub(super) fn unnamed() -> io::Result<SocketAddr> {
        net::SocketAddr::from_pathname("").map(SocketAddr)
    }
}

impl From<net::SocketAddr> for SocketAddr {
    fn from(address: net::SocketAddr) -> SocketAddr {
        SocketAddr(address)
    }
}

impl From<SocketAddr> for net::SocketAddr {
    fn from(address: SocketAddr) -> net::SocketAddr {
        address.0
    }
}

impl fmt::Debug for SocketAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
