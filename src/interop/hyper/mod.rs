//! HTTP servers and clients on hyper, with no Tokio runtime.
//!
//! [`serve`] runs an axum `Router`, tonic's `Routes` or any other tower service. [`Executor`],
//! [`Timer`] and [`Connector`] are the parts for hyper's own builders. Where those want a socket,
//! wrap fusee's in `hyper_util::rt::TokioIo`, which only translates the I/O traits.

mod activity;
mod connection;
mod connector;
mod listener;
mod rt;
mod server;
mod services;

pub use connector::Connector;
pub use listener::{Listener, WithHandshake};
pub use rt::{Executor, Timer};
pub use server::{Serve, serve};
pub use services::{HttpService, PerConnection, ServiceSource, Shared};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type BoxFuture<T> = std::pin::Pin<Box<dyn Future<Output = T> + Send>>;
