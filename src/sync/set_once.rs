//! A cell that tasks can wait for.

use std::fmt::Debug;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::base::error_texts;
use super::base::once::{Once, cell_methods};
use super::base::wait_list::Waiter;
use super::notify::Notify;
use crate::engine::sys::sync::const_unless_modelled;
use crate::engine::waiting::{self, Wait};

/// A value that is set once, and that any number of tasks can wait for.
///
/// ```
/// use fusee::sync::SetOnce;
///
/// static PORT: SetOnce<u16> = SetOnce::const_new();
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// fusee::spawn(async { PORT.set(8080).unwrap() });
/// assert_eq!(*PORT.wait().await, 8080);
/// assert!(PORT.set(80).is_err());
/// # }
/// ```
pub struct SetOnce<T> {
    value: Once<T>,
    was_set: Notify,
}

/// The cell already had a value. This holds the one that was refused.
#[derive(Debug, Eq, PartialEq)]
pub struct SetOnceError<T>(pub T);

error_texts!(SetOnceError<T: Debug> { _ => "SetOnceError"; });

cell_methods!(SetOnce);

impl<T> SetOnce<T> {
    const_unless_modelled! {
        const fn holding(value: Once<T>) -> Self {
            Self { value, was_set: Notify::const_new() }
        }
    }

    /// Sets the value, and wakes the tasks that wait for it.
    ///
    /// # Errors
    ///
    /// Gives `value` back if the cell has one already.
    pub fn set(&self, value: T) -> Result<(), SetOnceError<T>> {
        self.value.set(value).map_err(SetOnceError)?;
        self.was_set.notify_waiters();
        Ok(())
    }

    /// Waits until the value is set. If it is, this never yields.
    ///
    /// # Cancel safety
    ///
    /// Cancelling has no effect.
    pub fn wait(&self) -> impl Future<Output = &T> {
        WaitForValue {
            value: &self.value,
            waiter: Waiter::new(&self.was_set),
        }
    }
}

pin_project! {
    struct WaitForValue<'a, T> {
        value: &'a Once<T>,
        #[pin]
        waiter: Waiter<&'a Notify>,
    }
}

impl<'a, T> Future for WaitForValue<'a, T> {
    type Output = &'a T;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<&'a T> {
        let this = self.project();
        let value = *this.value;
        let poll = this.waiter.place().poll_until(cx.waker(), || value.get());
        waiting::noted(Wait::Lock, poll)
    }
}
