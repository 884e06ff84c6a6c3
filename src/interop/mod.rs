//! Adapters that run other libraries on fusee, each behind a feature of the same name.
//!
//! | Feature | Adds |
//! |---|---|
//! | `hyper` | `interop::hyper`: a server for axum and tonic, and what a hyper client needs |
//! | `tower` | `interop::tower`: a timeout layer |
//! | `quinn` | `interop::quinn`: a runtime for QUIC endpoints |
//! | `futures-io` | The `futures-io` traits on byte streams, and `Stream` on intervals, listeners and signals |
//! | `criterion` | criterion's `AsyncExecutor` on runtimes and handles |
//! | `tokio-compat` | `Builder::enable_tokio_compat`, for libraries that call Tokio directly |

#[cfg(feature = "criterion")]
mod criterion;
#[cfg(feature = "futures-io")]
mod futures_io;
#[cfg(feature = "hyper")]
pub mod hyper;
#[cfg(feature = "quinn")]
pub mod quinn;
#[cfg(feature = "futures-io")]
mod stream;
#[cfg(feature = "tower")]
pub mod tower;
