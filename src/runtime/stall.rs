//! What [`Builder::on_stall`](super::Builder::on_stall) reports.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::engine::scheduler::Stalled;
use crate::task;

/// A task that has held its worker for too long in one poll.
#[derive(Clone)]
pub struct Stall(pub(super) Stalled);

impl Stall {
    /// The task's id, as its [`JoinHandle`](task::JoinHandle) gives it.
    pub fn task_id(&self) -> task::Id {
        task::Id(self.0.label.identity.id())
    }

    /// The name that the task was [given](task::Builder::name).
    pub fn task_name(&self) -> Option<&str> {
        self.0.name.as_deref().map(String::as_str)
    }

    /// The source line that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.0.label.spawned_at
    }

    /// How long the poll had lasted when it was noticed. It may not be over.
    pub fn held_for(&self) -> Duration {
        self.0.held_for
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.task_id())?;
        if let Some(name) = self.task_name() {
            write!(f, " {name:?}")?;
        }
        let (spawned_at, held_for) = (self.spawned_at(), self.held_for());
        write!(
            f,
            ", spawned at {spawned_at}, has held its worker for {held_for:.1?}"
        )
    }
}

impl fmt::Debug for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stall({self})")
    }
}
