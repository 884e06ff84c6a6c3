//! What [`Builder::on_stall`](super::Builder::on_stall) reports.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::engine::scheduler::Stalled;
use crate::task;

/// A task that has held its worker for too long in one poll.
#[derive(Debug, Clone, Copy)]
pub struct Stall(pub(super) Stalled);

impl Stall {
    /// The task's id, as its [`JoinHandle`](task::JoinHandle) gives it.
    pub fn task_id(&self) -> task::Id {
        task::Id(self.0.task)
    }

    /// The source line that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.0.spawned_at
    }

    /// How long the poll had lasted when it was noticed. It may not be over.
    pub fn held_for(&self) -> Duration {
        self.0.held_for
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stalled {
            task,
            spawned_at,
            held_for,
        } = self.0;
        write!(
            f,
            "task {task}, spawned at {spawned_at}, has held its worker for {held_for:.1?}"
        )
    }
}
