//! Errors of system calls that a sandbox or a limit can refuse.

use std::io;

/// Puts the name of `call` in its error, and keeps the kind.
pub(crate) fn named<T>(call: &str, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::new(error.kind(), format!("`{call}` failed: {error}")))
}
