//! The future of the extension methods.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, io};

use pin_project_lite::pin_project;

use crate::engine::waiting::{Wait, noted};

/// What one extension method does to a stream of type `T`, and how far it has come.
pub trait Operation<T: ?Sized> {
    /// What success gives.
    type Output;

    /// Carries on with the operation.
    fn poll(&mut self, io: Pin<&mut T>, cx: &mut Context<'_>) -> Poll<io::Result<Self::Output>>;
}

pin_project! {
    /// An operation on a borrowed stream. Not `Unpin`, like the future of an `async fn`.
    #[must_use = "a future does nothing until it is awaited"]
    pub struct Call<'a, T: ?Sized, O> {
        io: &'a mut T,
        operation: O,
        #[pin]
        pinned: PhantomPinned,
    }
}

#[inline]
pub(super) fn call<T: ?Sized, O>(io: &mut T, operation: O) -> Call<'_, T, O> {
    Call {
        io,
        operation,
        pinned: PhantomPinned,
    }
}

impl<T: ?Sized + Unpin, O: Operation<T>> Future for Call<'_, T, O> {
    type Output = io::Result<O::Output>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        noted(Wait::Io, this.operation.poll(Pin::new(&mut **this.io), cx))
    }
}

impl<T: ?Sized, O> fmt::Debug for Call<'_, T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
