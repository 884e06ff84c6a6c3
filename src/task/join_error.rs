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
}

impl JoinError {
    pub(super) fn new(id: Id, failure: Failure) -> Self {
        match failure {
            Failure::Cancelled => Self { id, panic: None },
            Failure::Panicked(payload) => Self {
                id,
                panic: Some(Mutex::new(payload)),
            },
        }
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
        let Some(payload) = self.panic.as_ref().map(Mutex::lock) else {
            return write!(f, "task {} was cancelled", self.id);
        };
        write!(f, "task {} panicked", self.id)?;
        let text = payload.downcast_ref::<String>().map(String::as_str);
        text.or_else(|| payload.downcast_ref().copied())
            .map_or(Ok(()), |text: &str| write!(f, ": {text}"))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> io::Error {
        io::Error::other(error)
    }
}
