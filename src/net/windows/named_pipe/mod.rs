//! Named pipes.
//!
//! A pipe's name stands for any number of *instances*, each a connection between one
//! [`NamedPipeServer`] and one [`NamedPipeClient`]. A client finds no pipe while there is no
//! instance, so a server makes the next one before it lets go of the last.
//!
//! ```
//! use fusee::io::{AsyncReadExt, AsyncWriteExt};
//! use fusee::net::windows::named_pipe::{ClientOptions, ServerOptions};
//!
//! # #[fusee::main]
//! # async fn main() -> std::io::Result<()> {
//! const NAME: &str = r"\\.\pipe\fusee-example";
//! let mut server = ServerOptions::new().first_pipe_instance(true).create(NAME)?;
//! let mut client = ClientOptions::new().open(NAME)?;
//! server.connect().await?;
//!
//! client.write_u8(7).await?;
//! assert_eq!(server.read_u8().await?, 7);
//! # Ok(())
//! # }
//! ```
//!
//! Everything that makes an end panics outside a runtime, or on one built without I/O.

mod ends;
mod info;
mod options;

pub use self::ends::{NamedPipeClient, NamedPipeServer};
pub use self::info::{PipeEnd, PipeInfo, PipeMode};
pub use self::options::{ClientOptions, ServerOptions};
