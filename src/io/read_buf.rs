//! [`ReadBuf`], and the safe ways to lend one over memory that is not initialized.
//!
//! Every method keeps `filled <= initialized <= memory.len()`, where the first `initialized` bytes
//! are initialized.

#![allow(unsafe_code)]

use std::fmt;
use std::mem::MaybeUninit;
use std::ptr;

use bytes::BufMut;
use bytes::buf::UninitSlice;

/// The buffer that a reader fills, which need not be initialized first.
///
/// ```text
/// | filled | initialized, but unfilled | perhaps uninitialized |
/// ```
///
/// A byte that is initialized must stay so, even where the buffer does not know that it is.
///
/// ```
/// let mut memory = [std::mem::MaybeUninit::uninit(); 16];
/// let mut buf = fusee::io::ReadBuf::uninit(&mut memory);
/// buf.put_slice(b"tick");
/// assert_eq!((buf.filled(), buf.remaining()), (&b"tick"[..], 12));
/// ```
pub struct ReadBuf<'a> {
    memory: &'a mut [MaybeUninit<u8>],
    filled: usize,
    initialized: usize,
}

impl<'a> ReadBuf<'a> {
    /// An empty buffer over initialized memory.
    #[inline]
    pub fn new(buf: &'a mut [u8]) -> ReadBuf<'a> {
        ReadBuf {
            filled: 0,
            initialized: buf.len(),
            // SAFETY: the layouts agree, and only an unsafe method can uninitialize a byte.
            memory: unsafe { &mut *(ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) },
        }
    }

    /// An empty buffer over memory that it takes to be uninitialized.
    #[inline]
    pub fn uninit(buf: &'a mut [MaybeUninit<u8>]) -> ReadBuf<'a> {
        ReadBuf {
            memory: buf,
            filled: 0,
            initialized: 0,
        }
    }

    /// The size of the whole buffer.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    /// How many more bytes fit.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.memory.len() - self.filled
    }

    /// The bytes that have been read.
    #[inline]
    pub fn filled(&self) -> &[u8] {
        // SAFETY: filled bytes are initialized.
        unsafe { self.initialized().get_unchecked(..self.filled) }
    }

    /// The bytes that have been read.
    #[inline]
    pub fn filled_mut(&mut self) -> &mut [u8] {
        let filled = self.filled;
        // SAFETY: filled bytes are initialized.
        unsafe { self.initialized_mut().get_unchecked_mut(..filled) }
    }

    /// The bytes that are known to be initialized, beginning with the filled ones.
    #[inline]
    pub fn initialized(&self) -> &[u8] {
        // SAFETY: that many bytes of `memory` exist and are initialized.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.initialized) }
    }

    /// The bytes that are known to be initialized, beginning with the filled ones.
    #[inline]
    pub fn initialized_mut(&mut self) -> &mut [u8] {
        // SAFETY: that many bytes of `memory` exist and are initialized.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().cast(), self.initialized) }
    }

    /// An empty buffer over the next `n` unfilled bytes, or all of them if there are fewer. What
    /// is read into it does not count as filled in this one.
    #[inline]
    pub fn take(&mut self, n: usize) -> ReadBuf<'_> {
        let len = n.min(self.remaining());
        ReadBuf {
            filled: 0,
            initialized: len.min(self.initialized - self.filled),
            memory: &mut self.memory[self.filled..][..len],
        }
    }

    /// The whole buffer. Report what you write to it with [`assume_init`](Self::assume_init).
    ///
    /// # Safety
    ///
    /// Write no uninitialized byte to it.
    #[inline]
    pub unsafe fn inner_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        self.memory
    }

    /// The unfilled part. Report what you write to it with [`assume_init`](Self::assume_init).
    ///
    /// # Safety
    ///
    /// Write no uninitialized byte to it.
    #[inline]
    pub unsafe fn unfilled_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        &mut self.memory[self.filled..]
    }

    /// The unfilled part, after zeroing those of its bytes that were not initialized.
    #[inline]
    pub fn initialize_unfilled(&mut self) -> &mut [u8] {
        self.initialize_unfilled_to(self.remaining())
    }

    /// The next `n` unfilled bytes, after zeroing those that were not initialized.
    ///
    /// # Panics
    ///
    /// If fewer than `n` remain.
    #[inline]
    #[track_caller]
    pub fn initialize_unfilled_to(&mut self, n: usize) -> &mut [u8] {
        let (start, end) = (self.filled, self.end_of_next(n));
        if end > self.initialized {
            self.memory[self.initialized..end].fill(MaybeUninit::new(0));
            self.initialized = end;
        }
        &mut self.initialized_mut()[start..end]
    }

    /// Makes the buffer empty. Its bytes stay as they are, and initialized.
    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    /// Counts the next `n` bytes as filled.
    ///
    /// # Panics
    ///
    /// If they are not all initialized.
    #[inline]
    #[track_caller]
    pub fn advance(&mut self, n: usize) {
        self.set_filled(self.filled.saturating_add(n));
    }

    /// Counts the first `n` bytes as filled, which may be fewer than before.
    ///
    /// # Panics
    ///
    /// If they are not all initialized.
    #[inline]
    #[track_caller]
    pub fn set_filled(&mut self, n: usize) {
        assert!(
            n <= self.initialized,
            "a `ReadBuf` cannot be filled beyond its initialized part; initialize the bytes first"
        );
        self.filled = n;
    }

    /// Counts the next `n` unfilled bytes as initialized. It never lowers that count.
    ///
    /// # Safety
    ///
    /// Those bytes exist and are initialized.
    #[inline]
    pub unsafe fn assume_init(&mut self, n: usize) {
        self.initialized = self.initialized.max(self.filled + n);
    }

    /// Appends `buf` to the filled part.
    ///
    /// # Panics
    ///
    /// If it does not fit.
    #[inline]
    #[track_caller]
    pub fn put_slice(&mut self, buf: &[u8]) {
        let end = self.end_of_next(buf.len());
        // SAFETY: `end` is within `memory`, which is borrowed uniquely and so is apart from `buf`.
        unsafe {
            let unfilled = self.memory.as_mut_ptr().add(self.filled);
            ptr::copy_nonoverlapping(buf.as_ptr(), unfilled.cast(), buf.len());
        }
        self.initialized = self.initialized.max(end);
        self.filled = end;
    }

    /// Appends as much of `bytes` as fits, and returns how much that is.
    #[inline]
    pub(crate) fn put_prefix(&mut self, bytes: &[u8]) -> usize {
        let len = bytes.len().min(self.remaining());
        self.put_slice(&bytes[..len]);
        len
    }

    /// Lets `read` fill at most `limit` more bytes, and returns how many it did.
    #[inline]
    pub(super) fn lend<T>(
        &mut self,
        limit: usize,
        read: impl FnOnce(&mut ReadBuf<'_>) -> T,
    ) -> (T, usize) {
        let (output, filled, initialized) = self.take(limit).pass_to(read);
        // SAFETY: `pass_to` vouches for its counts, which begin at the unfilled part.
        unsafe { self.assume_init(initialized) };
        self.filled += filled;
        (output, filled)
    }

    /// Runs `read`, and returns how many bytes of this memory are then filled and initialized.
    #[inline]
    fn pass_to<T>(mut self, read: impl FnOnce(&mut ReadBuf<'_>) -> T) -> (T, usize, usize) {
        // Both ends, since an empty buffer may start where another does.
        let lent = self.memory.as_ptr_range();
        let output = read(&mut self);
        // Safe code can assign another buffer, whose counts say nothing of this memory.
        assert!(
            lent == self.memory.as_ptr_range(),
            "`poll_read` replaced its `ReadBuf`; it must fill the one that it is given"
        );
        (output, self.filled, self.initialized)
    }

    #[inline]
    #[track_caller]
    fn end_of_next(&self, n: usize) -> usize {
        assert!(
            n <= self.remaining(),
            "a `ReadBuf` has too little room for that many bytes; check `remaining()` first"
        );
        self.filled + n
    }
}

// SAFETY: `chunk_mut` is the unfilled part, and an `UninitSlice` cannot uninitialize a byte.
unsafe impl BufMut for ReadBuf<'_> {
    #[inline]
    fn remaining_mut(&self) -> usize {
        self.remaining()
    }

    #[inline]
    unsafe fn advance_mut(&mut self, cnt: usize) {
        self.filled = self.end_of_next(cnt);
        self.initialized = self.initialized.max(self.filled);
    }

    #[inline]
    fn chunk_mut(&mut self) -> &mut UninitSlice {
        UninitSlice::uninit(&mut self.memory[self.filled..])
    }
}

impl fmt::Debug for ReadBuf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadBuf")
            .field("filled", &self.filled)
            .field("initialized", &self.initialized)
            .field("capacity", &self.capacity())
            .finish()
    }
}

/// Lets `read` fill the next chunk of `buf`, advances `buf`, and returns by how much.
#[inline]
pub(super) fn lend_chunk<B: BufMut + ?Sized, T>(
    buf: &mut B,
    read: impl FnOnce(&mut ReadBuf<'_>) -> T,
) -> (T, usize) {
    // SAFETY: a `ReadBuf` neither reads an uninitialized byte nor writes one.
    let chunk = unsafe { buf.chunk_mut().as_uninit_slice_mut() };
    let (output, filled, _) = ReadBuf::uninit(chunk).pass_to(read);
    // SAFETY: `pass_to` vouches that so much of the chunk is initialized.
    unsafe { buf.advance_mut(filled) };
    (output, filled)
}

/// A vector that readers append to. It remembers how much of its spare capacity they have
/// initialized, or a reader that zeroes its buffer would take quadratic time over small reads.
pub(super) struct Appender<V> {
    vec: V,
    spare_initialized: usize,
}

/// A vector or a unique borrow of one: what gives the same vector each time that it is asked.
pub(super) trait OneVec: AsMut<Vec<u8>> {}
impl OneVec for Vec<u8> {}
impl OneVec for &mut Vec<u8> {}

impl<V> Appender<V> {
    pub(super) fn new(vec: V) -> Self {
        Appender {
            vec,
            spare_initialized: 0,
        }
    }

    /// The vector, which the caller may reallocate.
    pub(super) fn vec(&mut self) -> &mut Vec<u8>
    where
        V: OneVec,
    {
        self.spare_initialized = 0;
        self.vec.as_mut()
    }

    /// The vector's length and capacity.
    pub(super) fn size(&mut self) -> (usize, usize)
    where
        V: OneVec,
    {
        let vec = self.vec.as_mut();
        (vec.len(), vec.capacity())
    }

    /// Lets `read` fill the spare capacity, and returns how many bytes it appended.
    #[inline]
    pub(super) fn lend_spare<T>(&mut self, read: impl FnOnce(&mut ReadBuf<'_>) -> T) -> (T, usize)
    where
        V: OneVec,
    {
        let vec = self.vec.as_mut();
        let spare = ReadBuf {
            memory: vec.spare_capacity_mut(),
            filled: 0,
            initialized: self.spare_initialized,
        };
        let (output, filled, initialized) = spare.pass_to(read);
        // SAFETY: `pass_to` vouches that so much of the spare capacity is initialized.
        unsafe { vec.set_len(vec.len() + filled) };
        self.spare_initialized = initialized - filled;
        (output, filled)
    }
}
