//! Spawning a task with a name or a priority.

use std::io;
use std::panic::Location;

use super::local_set::spawn_local_from;
use super::{JoinHandle, LocalSet, Priority};
use crate::engine::scheduler::{self, context};
use crate::engine::task::{self, Name, Origin};
use crate::runtime::Handle;

/// Spawns a task with a name, a priority, or both.
///
/// ```
/// use fusee::task::{Builder, Priority};
///
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let health = Builder::new().name("health").priority(Priority::High).spawn(async { "ok" })?;
/// assert_eq!(health.await?, "ok");
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// Only a blocking job can fail to spawn: if the system refuses a thread and the pool has none.
///
/// # Panics
///
/// Each method panics where the function of the same name does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builder<'a> {
    name: Option<&'a str>,
    priority: Option<Priority>,
}

impl<'a> Builder<'a> {
    /// No name, and the spawner's priority.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the task in [`Handle::tasks`] and in reports of stalls.
    pub fn name(&self, name: &'a str) -> Self {
        Self {
            name: Some(name),
            ..*self
        }
    }

    /// Sets the priority of the task, and so of the tasks that it spawns.
    ///
    /// A task has its spawner's by default, and [`Priority::Normal`] if no task spawned it. A higher
    /// task runs before lower ones, on any worker. While higher work is waiting, each lower priority
    /// still gets about a tenth of the time. A poll is never interrupted.
    ///
    /// High and low tasks share one queue each among all workers, so they cost more to wake than
    /// normal ones. In a [`LocalSet`], priorities order the set's own tasks. The blocking pool has
    /// no priorities.
    pub fn priority(&self, priority: Priority) -> Self {
        Self {
            priority: Some(priority),
            ..*self
        }
    }

    #[track_caller]
    fn origin(self) -> Origin {
        let inherited = Origin::at(Location::caller());
        Origin {
            name: self.name.map(|name| Name::new(name.into())),
            priority: self.priority.unwrap_or(inherited.priority),
            ..inherited
        }
    }

    /// See [`spawn`](crate::spawn).
    #[track_caller]
    pub fn spawn<Fut>(self, future: Fut) -> io::Result<JoinHandle<Fut::Output>>
    where
        Fut: Future + Send + 'static,
        Fut::Output: Send + 'static,
    {
        let (task, join) = task::new(future, scheduler::task_home(), self.origin());
        scheduler::start_here(task);
        Ok(JoinHandle(join))
    }

    /// See [`Handle::spawn`].
    #[track_caller]
    pub fn spawn_on<Fut>(self, future: Fut, handle: &Handle) -> io::Result<JoinHandle<Fut::Output>>
    where
        Fut: Future + Send + 'static,
        Fut::Output: Send + 'static,
    {
        let _entered = handle.enter();
        self.spawn(future)
    }

    /// See [`spawn_local`](super::spawn_local).
    #[track_caller]
    pub fn spawn_local<Fut>(self, future: Fut) -> io::Result<JoinHandle<Fut::Output>>
    where
        Fut: Future + 'static,
        Fut::Output: 'static,
    {
        Ok(spawn_local_from(future, self.origin()))
    }

    /// See [`LocalSet::spawn_local`].
    #[track_caller]
    pub fn spawn_local_on<Fut>(
        self,
        future: Fut,
        local_set: &LocalSet,
    ) -> io::Result<JoinHandle<Fut::Output>>
    where
        Fut: Future + 'static,
        Fut::Output: 'static,
    {
        let _entered = local_set.enter();
        self.spawn_local(future)
    }

    /// See [`spawn_blocking`](super::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<Function, Output>(
        self,
        function: Function,
    ) -> io::Result<JoinHandle<Output>>
    where
        Function: FnOnce() -> Output + Send + 'static,
        Output: Send + 'static,
    {
        (context::current().spawn_blocking(function, self.origin())).map(JoinHandle)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking_on<Function, Output>(
        self,
        function: Function,
        handle: &Handle,
    ) -> io::Result<JoinHandle<Output>>
    where
        Function: FnOnce() -> Output + Send + 'static,
        Output: Send + 'static,
    {
        (handle.scheduler.spawn_blocking(function, self.origin())).map(JoinHandle)
    }
}
