//! The memory that a task lives in, and a small cache of it for each worker.
//!
//! A burst of tasks outruns the allocator's own cache for the thread, and a burst of large ones has
//! it return memory to the system and fault it in again.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// A sanitizer sees a use after free only in memory that was really freed.
const MOST_BYTES: usize = if cfg!(fusee_sanitizer) { 0 } else { 1 << 20 };
/// A prime, since sizes share factors.
const BINS: usize = 31;

/// Owned memory that holds nothing.
pub(crate) struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: any thread may free it.
unsafe impl Send for Block {}

impl Block {
    /// Gives up memory for a `T`, which is not of size zero: `spare`'s if that fits, or else new.
    #[inline(always)]
    pub(super) fn room_for<T>(spare: Option<Self>) -> NonNull<T> {
        match spare.filter(|block| block.layout == Layout::new::<T>()) {
            Some(block) => ManuallyDrop::new(block).start.cast(),
            None => NonNull::from(Box::leak(Box::<T>::new_uninit())).cast(),
        }
    }

    /// # Safety
    ///
    /// `room` came from [`Self::room_for`], and is not used again.
    #[inline(always)]
    pub(super) unsafe fn from_room<T>(room: NonNull<T>) -> Self {
        Self {
            start: room.cast(),
            layout: Layout::new::<T>(),
        }
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a box allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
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
    /// A block that probably has this layout.
    #[inline]
    pub(crate) fn take(&mut self, layout: Layout) -> Option<Block> {
        self.pop(layout.size() % BINS)
    }

    #[inline]
    fn pop(&mut self, bin: usize) -> Option<Block> {
        let block = self.bins[bin].pop()?;
        self.bytes -= block.layout.size();
        Some(block)
    }

    #[inline]
    pub(crate) fn keep(&mut self, block: Block) {
        let size = block.layout.size();
        if self.bytes + size <= MOST_BYTES {
            self.bytes += size;
            self.bins[size % BINS].push(block);
        } else {
            // So that sizes which are no longer spawned make room in time.
            self.next_to_trim = (self.next_to_trim + 1) % BINS;
            self.pop(self.next_to_trim);
        }
    }
}
