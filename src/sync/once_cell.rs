//! A cell with an async initialiser.
//!
//! The right to initialise it is the one permit of a pool. An attempt that fails gives the permit
//! to the next in line, and one that succeeds closes the pool, which releases them all.

use std::convert::Infallible;
use std::fmt::Debug;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::base::error_texts;
use super::base::once::{Once, cell_methods};
use super::base::pool::{Claim, Pool, Refusal};
use super::base::wait_list::FINISHED;
use crate::engine::sys::sync::const_unless_modelled;
use crate::engine::waiting;

/// A value that the first task to need it computes, while the others wait.
///
/// ```
/// use fusee::sync::OnceCell;
///
/// static GREETING: OnceCell<String> = OnceCell::const_new();
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// assert_eq!(GREETING.get_or_init(|| async { "hello".into() }).await, "hello");
/// assert_eq!(GREETING.get_or_init(|| async { "too late".into() }).await, "hello");
/// # }
/// ```
pub struct OnceCell<T> {
    value: Once<T>,
    turn: Pool,
}

/// Why [`OnceCell::set`] failed. It holds the value that was refused.
#[derive(Debug, Eq, PartialEq)]
pub enum SetError<T> {
    /// The cell has a value.
    AlreadyInitializedError(T),
    /// Another call is computing one.
    InitializingError(T),
}

error_texts!(SetError<T: Debug> {
    Self::AlreadyInitializedError(_) => "AlreadyInitializedError";
    Self::InitializingError(_) => "InitializingError";
});

impl<T> SetError<T> {
    /// Whether the cell had a value.
    pub fn is_already_init_err(&self) -> bool {
        matches!(self, Self::AlreadyInitializedError(_))
    }

    /// Whether another call was computing one.
    pub fn is_initializing_err(&self) -> bool {
        matches!(self, Self::InitializingError(_))
    }
}

cell_methods!(OnceCell);

impl<T> OnceCell<T> {
    const_unless_modelled! {
        const fn holding(value: Once<T>) -> Self {
            Self { value, turn: Pool::new(1, ()) }
        }
    }

    /// Sets the value.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the cell has one, or another call is computing one.
    pub fn set(&self, value: T) -> Result<(), SetError<T>> {
        match Claim::try_take(&self.turn, 1) {
            _ if self.initialized() => Err(SetError::AlreadyInitializedError(value)),
            Ok(_turn) => {
                self.fill(value);
                Ok(())
            }
            Err(_) => Err(SetError::InitializingError(value)),
        }
    }

    /// Gives the value, and first computes it with `f` if there is none.
    ///
    /// One call computes at a time, and the others wait for it. If it panics or is cancelled, the
    /// next tries its own `f`. An `f` that waits for this same cell waits for ever.
    pub fn get_or_init<F, Fut>(&self, f: F) -> impl Future<Output = &T>
    where
        F: FnOnce() -> Fut,
        Fut: Future<Output = T>,
    {
        self.initialize(f, Ok::<T, Infallible>, |Ok(value)| value)
    }

    /// Like [`get_or_init`](Self::get_or_init), with an `f` that may fail.
    ///
    /// # Errors
    ///
    /// Gives the error of `f`, and leaves the cell empty for the next call.
    pub fn get_or_try_init<E, F, Fut>(&self, f: F) -> impl Future<Output = Result<&T, E>>
    where
        F: FnOnce() -> Fut,
        Fut: Future<Output = Result<T, E>>,
    {
        self.initialize(f, |result| result, |result| result)
    }

    /// Takes the value out, and leaves the cell as if it were new.
    pub fn take(&mut self) -> Option<T> {
        mem::take(self).into_inner()
    }

    #[inline]
    fn initialize<'a, Fut: Future, E, R>(
        &'a self,
        start: impl FnOnce() -> Fut,
        judge: impl Fn(Fut::Output) -> Result<T, E>,
        finish: impl Fn(Result<&'a T, E>) -> R,
    ) -> impl Future<Output = R> {
        Initialize {
            cell: self,
            start: Some(start),
            attempt: None,
            turn: None,
            queue: Claim::take(&self.turn, 1, |turn| turn),
            judge,
            finish,
        }
    }

    /// The caller has the turn, and has found the cell empty.
    fn fill(&self, value: T) -> &T {
        assert!(self.value.set(value).is_ok(), "only one call has the turn");
        self.turn.close();
        self.get().expect("the cell was just filled")
    }
}

pin_project! {
    /// The attempt comes before the turn, so that it is gone before the next one starts.
    struct Initialize<'a, T, F, Fut, Q, J, G> {
        cell: &'a OnceCell<T>,
        start: Option<F>,
        #[pin]
        attempt: Option<Fut>,
        turn: Option<Claim<&'a Pool>>,
        #[pin]
        queue: Q,
        judge: J,
        finish: G,
    }
}

impl<'a, T, F, Fut, Q, J, G, E, R> Future for Initialize<'a, T, F, Fut, Q, J, G>
where
    F: FnOnce() -> Fut,
    Fut: Future,
    Q: Future<Output = Result<Claim<&'a Pool>, Refusal>>,
    J: Fn(Fut::Output) -> Result<T, E>,
    G: Fn(Result<&'a T, E>) -> R,
{
    type Output = R;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let mut this = self.project();
        let cell = *this.cell;
        if let Some(value) = cell.get() {
            return Poll::Ready((this.finish)(Ok(value)));
        }
        // A local while user code runs, so that a panic passes the turn on.
        let turn = match this.turn.take() {
            Some(turn) => turn,
            None => {
                let Ok(turn) = ready!(this.queue.poll(cx)) else {
                    let value = cell.get().expect("only a full cell is closed");
                    return Poll::Ready((this.finish)(Ok(value)));
                };
                this.attempt.set(Some(this.start.take().expect(FINISHED)()));
                turn
            }
        };
        let attempt = this.attempt.as_mut().as_pin_mut().expect(FINISHED);
        let Poll::Ready(output) = attempt.poll(cx) else {
            *this.turn = Some(turn);
            waiting::pass_through();
            return Poll::Pending;
        };
        this.attempt.set(None);
        let result = (this.judge)(output).map(|value| cell.fill(value));
        Poll::Ready((this.finish)(result))
    }
}
