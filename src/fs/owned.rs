//! Takes ownership of bytes for another thread, without a copy where their type allows.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::{ManuallyDrop, transmute_copy};

use bytes::Bytes;

pub(super) fn into_bytes(contents: impl AsRef<[u8]>) -> Bytes {
    // SAFETY: none of the three types has a lifetime parameter.
    unsafe {
        downcast::<Bytes, _>(contents)
            .or_else(|other| downcast::<Vec<u8>, _>(other).map(Bytes::from))
            .or_else(|other| downcast::<String, _>(other).map(Bytes::from))
            .unwrap_or_else(|other| Bytes::copy_from_slice(other.as_ref()))
    }
}

/// `Any::downcast` for a value that need not be `'static`.
///
/// # Safety
///
/// `Target` must mention no lifetime, because the comparison of types is blind to them.
unsafe fn downcast<Target: 'static, T>(value: T) -> Result<Target, T> {
    if typeid::of::<T>() != TypeId::of::<Target>() {
        return Err(value);
    }
    // SAFETY: `T` is `Target`, and the original is never dropped.
    Ok(unsafe { transmute_copy::<T, Target>(&ManuallyDrop::new(value)) })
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
