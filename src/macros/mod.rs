//! The macros, and what their expansions name.
//!
//! `select!` and the joins pin their futures in the caller's frame, as one flat tuple, and await a
//! small future from here. It decides whose turn it is, and a closure in the expansion polls that
//! one. The user's expressions stay outside the closure, so `return`, `?` and `.await` work in them.

mod join;
mod pin;
mod seeds;
mod select;

pub use fusee_macros::{tokio_main, tokio_test};
pub use join::{InOrder, Join, Joined, Rotating};
pub use select::{Awaitable, Select};

pub use crate::task::task_local::Current;

/// Tokio has a hidden module here, from which editors have imported these into many programs.
pub mod support {
    pub use std::future::{Future, IntoFuture, poll_fn};
    pub use std::pin::Pin;
    pub use std::result::Result;
    pub use std::task::{Context, Poll, ready};

    /// A random number in `0..bound`, or 0 if there is none.
    pub fn thread_rng_n(bound: u32) -> u32 {
        crate::engine::random::below(bound.max(1))
    }
}
