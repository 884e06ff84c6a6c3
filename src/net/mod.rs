//! TCP, UDP and Unix sockets, and pipes on Unix and Windows.
//!
//! ```
//! use fusee::io::{AsyncReadExt, AsyncWriteExt};
//! use fusee::net::{TcpListener, TcpStream};
//!
//! # #[fusee::main]
//! # async fn main() -> std::io::Result<()> {
//! let listener = TcpListener::bind("127.0.0.1:0").await?;
//! let address = listener.local_addr()?;
//! fusee::spawn(async move {
//!     let (mut stream, _peer) = listener.accept().await?;
//!     stream.write_all(b"hello").await
//! });
//!
//! let mut greeting = String::new();
//! TcpStream::connect(address).await?.read_to_string(&mut greeting).await?;
//! assert_eq!(greeting, "hello");
//! # Ok(())
//! # }
//! ```
//!
//! # Sockets and their runtime
//!
//! A socket belongs to the runtime on which it was made, and making one outside a runtime, or on
//! one built without I/O, panics. It can then be used from any thread while that runtime runs.
//!
//! Once the runtime has shut down, everything that could wait fails with an error of kind
//! [`Other`](std::io::ErrorKind::Other), which
//! [`is_rt_shutdown_err`](crate::runtime::is_rt_shutdown_err) recognizes. The `try_*` methods still reach the system,
//! and `into_std` still returns the socket, ready for another runtime.
//!
//! # Three ways to wait
//!
//! | Methods | When the socket is not ready | Tasks that can wait |
//! |---|---|---|
//! | those that are awaited | wait | any number |
//! | `poll_*`, and the I/O traits | return `Pending` | the latest reader and the latest writer |
//! | `try_*` | fail with `WouldBlock` | pair them with `readable`, `writable` or `ready` |

mod addr;
mod shared;
pub mod tcp;
mod udp;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

pub use self::addr::{ToSocketAddrs, lookup_host};
pub use self::tcp::listener::TcpListener;
pub use self::tcp::socket::TcpSocket;
pub use self::tcp::stream::TcpStream;
pub use self::udp::UdpSocket;
#[cfg(unix)]
pub use self::unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
