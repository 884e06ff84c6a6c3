//! The macros, and what their expansions name, as `fusee::__private`.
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
