//! Takes the contents of a file for another thread, without a copy if they were given by value.

#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::{mem, ptr};

use bytes::Bytes;

/// Buffers that can be emptied in place. None has a lifetime, to which the test below is blind.
trait Buffer: Any + Default + Into<Bytes> {
    fn take_from<T>(contents: &mut T) -> Option<Bytes> {
        (typeid::of::<T>() == TypeId::of::<Self>()).then(|| {
            // SAFETY: `T` is `Self`.
            mem::take(unsafe { &mut *ptr::from_mut(contents).cast::<Self>() }).into()
        })
    }
}

impl Buffer for Vec<u8> {}
impl Buffer for String {}
impl Buffer for Bytes {}

pub(super) fn into_bytes(mut contents: impl AsRef<[u8]>) -> Bytes {
    [Vec::take_from, String::take_from, Bytes::take_from]
        .iter()
        .find_map(|take| take(&mut contents))
        .unwrap_or_else(|| Bytes::copy_from_slice(contents.as_ref()))
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    fn is_moved(contents: impl AsRef<[u8]>) -> bool {
        let address = contents.as_ref().as_ptr();
        let bytes = into_bytes(contents);
        assert_eq!(bytes, "abc");
        bytes.as_ptr() == address
    }

    #[test]
    fn owned_bytes_move_and_borrowed_ones_are_copied() {
        let text = String::from("abc");
        assert!(!is_moved(&text));
        assert!(!is_moved(text.as_bytes()));
        assert!(is_moved(Bytes::from(text.clone())));
        assert!(is_moved(text.clone().into_bytes()));
        assert!(is_moved(text));
    }
}
