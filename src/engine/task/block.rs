//! The memory that a task lives in, and a small cache of it for each worker.
//!
//! It is for the `spawn` and `future-32kib` rows. A burst of tasks outruns the allocator's own cache
//! for the thread, and a burst of large ones has it return memory to the system and fault it in again.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// A sanitizer sees a use after free only in memory that was really freed.
const MOST_BYTES: usize = if cfg!(fusee_sanitizer) { 0 } else { 1 << 20 };
const BINS: usize = 32;
/// The alignment of nearly every task, and of every block.
const ALIGNMENT: usize = align_of::<u64>();

/// Owned memory that holds nothing.
pub(crate) struct Block {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: any thread may free it.
unsafe impl Send for Block {}

impl Block {
    /// Gives up memory for a `T`, which is not of size zero: `spare`'s if that fits, or else new.
    #[inline(always)]
    pub(super) fn room_for<T>(spare: Option<Self>) -> NonNull<T> {
        match spare.filter(|block| block.size == size_of::<T>() && align_of::<T>() == ALIGNMENT) {
            Some(block) => ManuallyDrop::new(block).start.cast(),
            None => NonNull::from(Box::leak(Box::<T>::new_uninit())).cast(),
        }
    }

    /// Frees the room at once if it can be no block.
    ///
    /// # Safety
    ///
    /// `room` came from [`Self::room_for`], and is not used again.
    #[inline(always)]
    pub(super) unsafe fn from_room<T>(room: NonNull<T>) -> Option<Self> {
        if align_of::<T>() != ALIGNMENT {
            // SAFETY: a box allocated it with this layout.
            unsafe { alloc::dealloc(room.as_ptr().cast(), Layout::new::<T>()) };
            return None;
        }
        Some(Self {
            start: room.cast(),
            size: size_of::<T>(),
        })
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a box allocated it with this layout.
        unsafe {
            alloc::dealloc(
                self.start.as_ptr(),
                Layout::from_size_align_unchecked(self.size, ALIGNMENT),
            )
        }
    }
}

#[derive(Default)]
pub(crate) struct BlockCache {
    /// By size. Two sizes that share a bin push each other out.
    bins: [Vec<Block>; BINS],
    bytes: usize,
    next_to_trim: usize,
}

impl BlockCache {
    /// A block that probably has this size.
    #[inline]
    pub(crate) fn take(&mut self, size: usize) -> Option<Block> {
        self.pop(size / ALIGNMENT % BINS)
    }

    #[inline]
    fn pop(&mut self, bin: usize) -> Option<Block> {
        let block = self.bins[bin].pop()?;
        self.bytes -= block.size;
        Some(block)
    }

    #[inline]
    pub(crate) fn keep(&mut self, block: Block) {
        let size = block.size;
        if self.bytes + size <= MOST_BYTES {
            self.bytes += size;
            self.bins[size / ALIGNMENT % BINS].push(block);
        } else {
            // So that sizes which are no longer spawned make room in time.
            self.next_to_trim = (self.next_to_trim + 1) % BINS;
            self.pop(self.next_to_trim);
        }
    }
}
