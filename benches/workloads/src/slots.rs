//! Pinned futures side by side in one allocation, so that no runtime pays for a box per timer.

#![allow(unsafe_code)]

use std::pin::Pin;

pub struct Slots<T>(Pin<Box<[T]>>);

impl<T> Slots<T> {
    pub fn new(count: usize, make: impl FnMut() -> T) -> Self {
        let values = std::iter::repeat_with(make).take(count);
        Self(Box::into_pin(values.collect()))
    }

    #[inline]
    pub fn get(&mut self, index: usize) -> Pin<&mut T> {
        // SAFETY: the elements of a pinned slice never move and are dropped in place, and this is
        // the only way to reach one.
        unsafe { self.0.as_mut().map_unchecked_mut(|all| &mut all[index]) }
    }
}
