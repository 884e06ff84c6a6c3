//! Buffers that turn many small reads and writes into few large ones.

mod read_ahead;
mod reader;
mod stream;
mod writer;

pub(super) use self::read_ahead::ReadAhead;
pub use self::reader::BufReader;
pub use self::stream::BufStream;
pub use self::writer::BufWriter;

/// The size of a buffer for which the user gives none.
pub(super) const DEFAULT_CAPACITY: usize = 8 * 1024;
