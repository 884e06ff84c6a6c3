//! The future of `fill_buf`, whose output borrows from the stream.

#![allow(unsafe_code)]

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{io, ptr};

use pin_project_lite::pin_project;

use crate::engine::waiting::{Wait, noted};
use crate::io::AsyncBufRead;

pin_project! {
    /// Waits for a reader's buffer to hold bytes.
    #[derive(Debug)]
    #[must_use = "a future does nothing until it is awaited"]
    pub struct FillBuf<'a, R: ?Sized> {
        // `None` once the borrow has passed to the output.
        reader: Option<&'a mut R>,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl<'a, R: ?Sized> FillBuf<'a, R> {
    pub(super) fn new(reader: &'a mut R) -> Self {
        FillBuf {
            reader: Some(reader),
            pinned: PhantomPinned,
        }
    }
}

impl<'a, R: AsyncBufRead + ?Sized + Unpin> Future for FillBuf<'a, R> {
    type Output = io::Result<&'a [u8]>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let slot = self.project().reader;
        let reader = slot.take().expect("`fill_buf` was polled after it ended");
        let reader = ptr::from_mut(reader);
        // SAFETY: the pointer is a unique borrow for `'a`, and this is its only user.
        let poll = Pin::new(unsafe { &mut *reader }).poll_fill_buf(cx);
        if poll.is_pending() {
            // SAFETY: `Pending` holds nothing of the borrow above, which the compiler cannot see.
            *slot = Some(unsafe { &mut *reader });
        }
        noted(Wait::Io, poll)
    }
}
