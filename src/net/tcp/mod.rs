//! The halves of a [`TcpStream`](super::TcpStream).
//!
//! ```
//! use fusee::io::{self, AsyncReadExt, AsyncWriteExt};
//! use fusee::net::{TcpListener, TcpStream};
//!
//! # #[fusee::main]
//! # async fn main() -> io::Result<()> {
//! let listener = TcpListener::bind("127.0.0.1:0").await?;
//! let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!
//! let (mut reader, mut writer) = listener.accept().await?.0.into_split();
//! fusee::spawn(async move { io::copy(&mut reader, &mut writer).await });
//!
//! client.write_u8(7).await?;
//! assert_eq!(client.read_u8().await?, 7);
//! # Ok(())
//! # }
//! ```

pub(super) mod listener;
pub(super) mod socket;
mod split;
pub(super) mod stream;

pub use self::split::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
