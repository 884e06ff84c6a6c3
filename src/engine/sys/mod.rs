//! What differs by operating system, and the shim that swaps std for loom.

pub(crate) mod sync;
