//! Values that belong to a future, and that any code it runs can read.
//!
//! A scope owns its value, and lends it to the key's thread-local for the length of each poll.

use std::cell::RefCell;
use std::error::Error;
use std::fmt;
use std::marker::PhantomPinned;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::engine::waiting;

/// Declares statics of type [`LocalKey`], with any attributes and visibility.
///
/// ```
/// fusee::task_local! {
///     /// The request that is being served.
///     pub static REQUEST: u64;
///     static USER: String;
/// }
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)*) => {
        $(
            $(#[$attribute])*
            $visibility static $name: $crate::task::LocalKey<$type> = {
                ::std::thread_local! {
                    static __CURRENT: $crate::macros::Current<$type> =
                        const { $crate::macros::Current::NONE };
                }
                $crate::task::LocalKey::__new(__CURRENT)
            };
        )*
    };
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty);+) => {
        $crate::task_local!($($(#[$attribute])* $visibility static $name: $type;)+);
    };
}

/// The value of the innermost scope that this thread is running.
///
/// It is empty when a thread ends, so it needs no destructor, and works in those of other locals.
#[derive(Debug)]
pub struct Current<T>(RefCell<ManuallyDrop<Option<T>>>);

impl<T> Current<T> {
    /// No scope is running.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const NONE: Self = Self(RefCell::new(ManuallyDrop::new(None)));
}

/// The key to a task-local value, which [`task_local!`](crate::task_local) declares.
///
/// It has a value only inside a [`scope`](Self::scope) or a [`sync_scope`](Self::sync_scope). An
/// inner scope hides an outer one. A task that is spawned in a scope does not inherit it.
///
/// ```
/// fusee::task_local! {
///     static REQUEST: u64;
/// }
///
/// async fn handle() -> String {
///     fusee::task::yield_now().await;
///     format!("request {}", REQUEST.get())
/// }
///
/// # #[fusee::main(flavor = "current_thread")]
/// # async fn main() {
/// assert_eq!(REQUEST.scope(7, handle()).await, "request 7");
/// assert!(REQUEST.try_get().is_err());
/// # }
/// ```
pub struct LocalKey<T: 'static> {
    current: std::thread::LocalKey<Current<T>>,
}

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn __new(current: std::thread::LocalKey<Current<T>>) -> Self {
        Self { current }
    }

    /// Gives the key `value` whenever `future` is polled, and while it is dropped.
    ///
    /// # Panics
    ///
    /// The result panics if it is polled inside this key's [`with`](Self::with) or
    /// [`try_with`](Self::try_with).
    pub fn scope<F: Future>(&'static self, value: T, future: F) -> TaskLocalFuture<T, F> {
        TaskLocalFuture {
            key: self,
            future: Some(future),
            value: Some(value),
            _pinned: PhantomPinned,
        }
    }

    /// Gives the key `value` while `work` runs.
    ///
    /// # Panics
    ///
    /// Inside this key's [`with`](Self::with) or [`try_with`](Self::try_with).
    #[track_caller]
    pub fn sync_scope<F: FnOnce() -> R, R>(&'static self, value: T, work: F) -> R {
        let mut value = Some(value);
        let _lent = self.lend(&mut value).expect(BEING_READ);
        work()
    }

    /// Calls `read` with the key's value.
    ///
    /// # Panics
    ///
    /// Outside a scope of this key.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, read: F) -> R {
        let Ok(output) = self.try_with(read) else {
            panic!("this task-local has no value here: call `scope` further out, or use `try_with`")
        };
        output
    }

    /// Calls `read` with the key's value.
    ///
    /// # Errors
    ///
    /// Outside a scope of this key.
    #[inline]
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, read: F) -> Result<R, AccessError> {
        let output = self
            .current
            .try_with(|current| current.0.borrow().as_ref().map(read));
        output.ok().flatten().ok_or(AccessError)
    }

    /// Makes `value` current until the result is dropped. Fails while the key is being read.
    #[inline]
    fn lend<'a>(&'static self, value: &'a mut Option<T>) -> Option<Lent<'a, T>> {
        self.exchange(value).then(|| Lent { key: self, value })
    }

    #[inline]
    fn exchange(&'static self, value: &mut Option<T>) -> bool {
        let exchanged = self.current.try_with(|current| {
            let mut current = current.0.try_borrow_mut().ok()?;
            mem::swap(&mut **current, value);
            Some(())
        });
        exchanged == Ok(Some(()))
    }
}

impl<T: Clone + 'static> LocalKey<T> {
    /// A clone of the key's value.
    ///
    /// # Panics
    ///
    /// Outside a scope of this key.
    #[track_caller]
    pub fn get(&'static self) -> T {
        self.with(T::clone)
    }

    /// A clone of the key's value.
    ///
    /// # Errors
    ///
    /// Outside a scope of this key.
    pub fn try_get(&'static self) -> Result<T, AccessError> {
        self.try_with(T::clone)
    }
}

impl<T: 'static> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

const BEING_READ: &str =
    "a task-local's scope cannot run inside its `with`: clone the value out with `get` first";

/// Holds the outer scope's value, and swaps it back when dropped.
struct Lent<'a, T: 'static> {
    key: &'static LocalKey<T>,
    value: &'a mut Option<T>,
}

impl<T> Drop for Lent<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Every read that began inside the scope has ended, so this succeeds.
        self.key.exchange(self.value);
    }
}

pin_project! {
    /// A future that runs with a task-local value, from [`LocalKey::scope`].
    ///
    /// The inner future is dropped inside the scope, and the value when this one is dropped.
    pub struct TaskLocalFuture<T, F>
    where
        T: 'static,
    {
        key: &'static LocalKey<T>,
        #[pin]
        future: Option<F>,
        value: Option<T>,
        #[pin]
        _pinned: PhantomPinned,
    }

    impl<T: 'static, F> PinnedDrop for TaskLocalFuture<T, F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.future.as_mut().as_pin_mut().is_some() {
                let _lent = this.key.lend(this.value);
                this.future.set(None);
            }
        }
    }
}

impl<T: 'static, F> TaskLocalFuture<T, F> {
    /// Takes the value out, if it is still there. An unfinished future then sees no value.
    pub fn take_value(self: Pin<&mut Self>) -> Option<T> {
        self.project().value.take()
    }
}

impl<T: 'static, F: Future> Future for TaskLocalFuture<T, F> {
    type Output = F::Output;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let _lent = this.key.lend(this.value).expect(BEING_READ);
        let future = this.future.as_mut().as_pin_mut();
        let poll = future
            .expect("a task-local's scope was polled after it finished")
            .poll(cx);
        match poll {
            Poll::Ready(_) => this.future.set(None),
            Poll::Pending => waiting::pass_through(),
        }
        poll
    }
}

impl<T: fmt::Debug + 'static, F> fmt::Debug for TaskLocalFuture<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut scope = f.debug_struct("TaskLocalFuture");
        match &self.value {
            Some(value) => scope.field("value", value).finish(),
            None => scope.finish_non_exhaustive(),
        }
    }
}

/// A task-local was read outside its scope.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("task-local value not set")
    }
}

impl Error for AccessError {}

/// Futures that this module's types return.
pub mod futures {
    pub use super::TaskLocalFuture;
}
