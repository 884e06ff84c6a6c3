//! Adapters that run other libraries on fusee, each behind a feature of the same name.
//!
//! | Feature | Adds |
//! |---|---|
//! | `futures-io` | The `futures-io` traits on byte streams, and `Stream` on intervals, listeners and signals |
//! | `criterion` | criterion's `AsyncExecutor` on runtimes and handles |

#[cfg(feature = "criterion")]
mod criterion;
#[cfg(feature = "futures-io")]
mod futures_io;
#[cfg(feature = "futures-io")]
mod stream;
