//! The future of `bind` and `connect`.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::engine::scheduler::context;
use crate::engine::waiting::{Wait, noted};

pin_project! {
    struct Opening<F> {
        #[pin]
        future: F,
        has_begun: bool,
    }
}

/// Runs `future`, which will register a socket. Where there is no reactor for that, it panics at
/// the line of the `.await`. The call would be too early: its result may be passed to `block_on`.
pub(crate) fn opening<F: Future>(future: F) -> impl Future<Output = F::Output> {
    Opening {
        future,
        has_begun: false,
    }
}

impl<F: Future> Future for Opening<F> {
    type Output = F::Output;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !std::mem::replace(this.has_begun, true) {
            context::reactor();
        }
        noted(Wait::Io, this.future.poll(cx))
    }
}
