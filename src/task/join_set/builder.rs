//! Spawning into a set, with a name or a priority.

use std::{fmt, io};

use super::JoinSet;
use crate::runtime::Handle;
use crate::task::{self, AbortHandle, LocalSet, Priority};

impl<T: 'static> JoinSet<T> {
    /// Starts to spawn a task into the set, with a name, a priority or both.
    ///
    /// ```
    /// # #[fusee::main] async fn main() -> std::io::Result<()> {
    /// let mut uploads = fusee::task::JoinSet::new();
    /// uploads.build_task().name("upload").spawn(async { 7 })?;
    /// assert_eq!(uploads.join_all().await, [7]);
    /// # Ok(()) }
    /// ```
    pub fn build_task(&mut self) -> Builder<'_, T> {
        let task = task::Builder::new();
        Builder { set: self, task }
    }
}

/// A [`task::Builder`] that spawns into a [`JoinSet`], and fails and panics as that does.
#[must_use = "nothing is spawned until a `spawn` method is called"]
pub struct Builder<'a, T> {
    set: &'a mut JoinSet<T>,
    task: task::Builder<'a>,
}

impl<'a, T: 'static> Builder<'a, T> {
    /// See [`task::Builder::name`].
    pub fn name(mut self, name: &'a str) -> Self {
        self.task = self.task.name(name);
        self
    }

    /// See [`task::Builder::priority`].
    pub fn priority(mut self, priority: Priority) -> Self {
        self.task = self.task.priority(priority);
        self
    }

    /// See [`JoinSet::spawn`].
    #[track_caller]
    pub fn spawn<F>(self, task: F) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        Ok(self.set.add(self.task.spawn(task)?))
    }

    /// See [`JoinSet::spawn_on`].
    #[track_caller]
    pub fn spawn_on<F>(self, task: F, handle: &Handle) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        Ok(self.set.add(self.task.spawn_on(task, handle)?))
    }

    /// See [`JoinSet::spawn_local`].
    #[track_caller]
    pub fn spawn_local<F>(self, task: F) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + 'static,
    {
        Ok(self.set.add(self.task.spawn_local(task)?))
    }

    /// See [`JoinSet::spawn_local_on`].
    #[track_caller]
    pub fn spawn_local_on<F>(self, task: F, local_set: &LocalSet) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + 'static,
    {
        Ok(self.set.add(self.task.spawn_local_on(task, local_set)?))
    }

    /// See [`JoinSet::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F>(self, job: F) -> io::Result<AbortHandle>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        Ok(self.set.add(self.task.spawn_blocking(job)?))
    }

    /// See [`JoinSet::spawn_blocking_on`].
    #[track_caller]
    pub fn spawn_blocking_on<F>(self, job: F, handle: &Handle) -> io::Result<AbortHandle>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        Ok(self.set.add(self.task.spawn_blocking_on(job, handle)?))
    }
}

impl<T> fmt::Debug for Builder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task.fmt(f)
    }
}
