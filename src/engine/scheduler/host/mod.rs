//! Threads that borrow a worker, or lend theirs: `block_on`, a host's own loop, `block_in_place`.

mod block_in_place;
mod block_on;
mod caller;
mod driving;
mod embed;

pub(crate) use block_in_place::block_in_place;
