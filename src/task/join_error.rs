//! Why a task gave no output.

use std::any::Any;
use std::{error, fmt, io};

use super::Id;
use crate::engine::sys::sync::Mutex;
use crate::engine::task::Failure;

/// A task panicked or was cancelled.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let error = fusee::spawn(async { panic!("no input") }).await.unwrap_err();
/// assert_eq!(error.into_panic().downcast_ref(), Some(&"no input"));
/// # }
/// ```
pub struct JoinError {
    id: Id,
    /// The lock only makes the payload `Sync`.
    panic: Option<Mutex<Box<dyn Any + Send>>>,
    /// There it displays with no id or message, as Tokio's does.
    is_in_io_error: bool,
}

impl JoinError {
    pub(super) fn new(id: Id, failure: Failure) -> Self {
        let panic = match failure {
            Failure::Cancelled => None,
            Failure::Panicked(payload) => Some(Mutex::new(payload)),
        };
        Self {
            id,
            panic,
            is_in_io_error: false,
        }
    }

    /// The panic's payload, if that is text.
    fn message(&self) -> Option<String> {
        let payload = self.panic.as_ref()?.lock();
        let literal = || payload.downcast_ref::<&str>().map(ToString::to_string);
        payload.downcast_ref().cloned().or_else(literal)
    }

    /// Whether the task was aborted, or its runtime shut down.
    pub fn is_cancelled(&self) -> bool {
        self.panic.is_none()
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        self.panic.is_some()
    }

    /// What the task panicked with, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task was cancelled.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send + 'static> {
        self.try_into_panic()
            .expect("the task did not panic; check `is_panic` first, or use `try_into_panic`")
    }

    /// What the task panicked with.
    ///
    /// # Errors
    ///
    /// Gives itself back if the task was cancelled.
    pub fn try_into_panic(mut self) -> Result<Box<dyn Any + Send + 'static>, JoinError> {
        let payload = self.panic.take();
        let payload = payload.map(|payload| std::mem::replace(&mut *payload.lock(), Box::new(())));
        payload.ok_or(self)
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = if self.is_panic() {
            "panicked"
        } else {
            "was cancelled"
        };
        match (self.is_in_io_error, self.message()) {
            (true, _) => write!(f, "task {fate}"),
            (false, None) => write!(f, "task {} {fate}", self.id),
            (false, Some(text)) => write!(f, "task {} {fate} with message {text:?}", self.id),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(text) => write!(f, "JoinError::Panic({:?}, {text:?}, ...)", self.id),
            None if self.is_panic() => write!(f, "JoinError::Panic({:?}, ...)", self.id),
            None => write!(f, "JoinError::Cancelled({:?})", self.id),
        }
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(mut error: JoinError) -> io::Error {
        error.is_in_io_error = true;
        io::Error::other(error)
    }
}
