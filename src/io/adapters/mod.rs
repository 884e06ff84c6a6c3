//! Streams that are made of other streams.

mod chain;
mod halves;
mod join;
mod segments;
mod take;

pub use self::chain::Chain;
pub use self::halves::{ReadHalf, WriteHalf, split};
pub use self::join::{Join, join};
pub(super) use self::segments::poll_until;
pub use self::segments::{Lines, Split};
pub use self::take::Take;
