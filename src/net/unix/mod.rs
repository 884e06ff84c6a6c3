//! Pipes, and the types that go with Unix sockets: addresses, credentials and a stream's halves.

mod addr;
mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
pub mod pipe;
pub(super) mod socket;
pub(super) mod stream;

mod split {
    use crate::net::UnixStream;
    use crate::net::shared::split::split_halves;

    split_halves!(UnixStream, super::SocketAddr);
}

pub use self::addr::SocketAddr;
pub use self::credentials::UCred;
pub use self::socket::Permissions;
pub use self::split::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};

/// A user's id.
#[allow(non_camel_case_types)]
pub type uid_t = u32;

/// A group's id.
#[allow(non_camel_case_types)]
pub type gid_t = u32;

/// A process's id.
#[allow(non_camel_case_types)]
pub type pid_t = i32;

/// A file's permission bits.
#[allow(non_camel_case_types)]
pub type mode_t = libc::mode_t;
