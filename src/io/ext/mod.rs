//! The extension traits.
//!
//! Their methods return one future, [`Call`](call::Call), over a small operation each. The types
//! have names, though users cannot reach them, because `impl Future` in a trait would hide `Send`
//! from generic code, and would hold its borrows until it is dropped.

mod buf_read;
mod call;
mod fill_buf;
mod read;
mod seek;
mod text;
mod write;

pub use self::buf_read::AsyncBufReadExt;
pub use self::read::AsyncReadExt;
pub use self::seek::AsyncSeekExt;
pub use self::write::AsyncWriteExt;
