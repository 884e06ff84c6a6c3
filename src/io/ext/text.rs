//! Appending bytes to a string, which only ever sees them once they are known to be UTF-8.

use std::{io, mem, str};

/// Where to collect bytes for `string`: its own allocation if it is empty, which saves a copy.
#[inline]
pub(super) fn scratch_for(string: &mut String) -> Vec<u8> {
    if string.is_empty() {
        mem::take(string).into_bytes()
    } else {
        Vec::new()
    }
}

/// Appends `bytes` to `string`, or else leaves it as it is.
pub(super) fn append(string: &mut String, bytes: Vec<u8>) -> io::Result<()> {
    match String::from_utf8(bytes) {
        Ok(text) if string.is_empty() => *string = text,
        Ok(text) => string.push_str(&text),
        Err(error) => {
            // The error counts from the start of the string.
            let whole = [string.as_bytes(), error.as_bytes()].concat();
            let error = str::from_utf8(&whole).err().unwrap_or(error.utf8_error());
            return Err(io::Error::new(io::ErrorKind::InvalidData, error));
        }
    }
    Ok(())
}
