//! Room for a waker, whose presence a state word beside it records.
//!
//! Taking the waker out only reads the slot. So the future that stored it can compare it with its
//! current waker, with no lock, while another thread takes it.

#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::task::Waker;

use super::sync::UnsafeCell;

pub(crate) struct WakerSlot(UnsafeCell<MaybeUninit<Waker>>);

impl WakerSlot {
    #[inline]
    pub(crate) fn empty() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// # Safety
    ///
    /// No other thread uses the slot meanwhile.
    #[inline]
    pub(crate) unsafe fn put(&self, waker: Waker) {
        // SAFETY: the caller has the slot to itself.
        self.0
            .with_mut(|slot| unsafe { slot.write(MaybeUninit::new(waker)) });
    }

    /// Copies the waker out. At most one copy of each stored waker may be woken or dropped.
    ///
    /// # Safety
    ///
    /// A waker was put here, and nobody puts another meanwhile.
    #[inline]
    unsafe fn copy(&self) -> ManuallyDrop<Waker> {
        // SAFETY: the caller vouches that the slot is written and stable.
        self.0
            .with(|slot| ManuallyDrop::new(unsafe { (*slot).assume_init_read() }))
    }

    /// Takes the waker.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`], and nobody else has taken or will take it.
    #[inline]
    pub(crate) unsafe fn take(&self) -> Waker {
        // SAFETY: passed on to the caller.
        ManuallyDrop::into_inner(unsafe { self.copy() })
    }

    /// Whether the stored waker is `waker`. It compares addresses and follows none.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    #[inline]
    pub(crate) unsafe fn holds(&self, waker: &Waker) -> bool {
        // SAFETY: passed on to the caller.
        unsafe { self.copy() }.will_wake(waker)
    }
}
