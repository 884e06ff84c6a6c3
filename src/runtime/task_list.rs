//! What [`Handle::tasks`](super::Handle::tasks) returns.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::panic::Location;

use super::Wait;
use crate::engine::task::{Record, Status};
use crate::task::{Id, Priority};

/// How many of a group's names or ids its line shows.
const SHOWN: usize = 5;

/// The tasks of a runtime and of its local sets, in the order of their ids.
///
/// The runtime does not stop for it, so each task is as it was at some moment of the call, and one
/// that was just starting may be missing. Blocking jobs and the futures given to `block_on` are no
/// tasks.
///
/// Displaying it gives a line for each group of tasks that are alike, largest first, with the named
/// ones apart:
///
/// ```text
/// 100002 tasks: 0 running, 0 queued, 100002 waiting
///  100000 waiting on I/O at src/main.rs:41:30, spawned at src/main.rs:25:9
/// named:
///       1 "refund" waiting on a lock at src/bank.rs:18:26, spawned at src/main.rs:30:10
///       1 "health" waiting on a timer at src/main.rs:52:22, High priority, spawned at src/main.rs:33:10
/// ```
#[derive(Debug)]
pub struct TaskList(Vec<TaskInfo>);

impl TaskList {
    #[inline]
    pub(super) fn new(records: Vec<Record>) -> Self {
        Self(records.into_iter().map(TaskInfo).collect())
    }

    /// How many tasks there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each task.
    pub fn iter(&self) -> std::slice::Iter<'_, TaskInfo> {
        self.0.iter()
    }
}

impl IntoIterator for TaskList {
    type Item = TaskInfo;
    type IntoIter = std::vec::IntoIter<TaskInfo>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a TaskList {
    type Item = &'a TaskInfo;
    type IntoIter = std::slice::Iter<'a, TaskInfo>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for TaskList {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [running, queued, waiting] =
            [TaskState::Running, TaskState::Queued, TaskState::Waiting]
                .map(|state| self.iter().filter(|task| task.state() == state).count());
        let plural = if self.len() == 1 { "" } else { "s" };
        write!(
            f,
            "{} task{plural}: {running} running, {queued} queued, {waiting} waiting",
            self.len()
        )?;

        let mut groups = HashMap::<_, Vec<_>>::new();
        for task in self {
            let doing = (task.state(), task.waits_on(), task.awaits_at());
            let kind = (task.name().is_some(), task.priority(), task.spawned_at());
            groups.entry((kind, doing)).or_default().push(task);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| {
            (
                group[0].name().is_some(),
                Reverse(group.len()),
                group[0].id().0,
            )
        });
        let first_named = groups.iter().position(|group| group[0].name().is_some());
        for (index, group) in groups.iter().enumerate() {
            if first_named == Some(index) {
                f.write_str("\nnamed:")?;
            }
            write!(f, "\n{:7} ", group.len())?;
            write_members(f, group)?;
            group[0].write_activity(f)?;
        }
        Ok(())
    }
}

/// The group's first few names, or its ids if it has no names and is small.
#[inline]
fn write_members(f: &mut fmt::Formatter<'_>, group: &[&TaskInfo]) -> fmt::Result {
    let mut names = Vec::new();
    for name in group.iter().filter_map(|task| task.name()) {
        if names.len() <= SHOWN && !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() && group.len() <= SHOWN {
        let ids: Vec<_> = group.iter().map(|task| task.id().to_string()).collect();
        return write!(f, "(id {}) ", ids.join(", "));
    }
    (names.iter().take(SHOWN)).try_for_each(|name| write!(f, "{name:?} "))?;
    f.write_str(if names.len() > SHOWN {
        "and others "
    } else {
        ""
    })
}

/// What a task was doing.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum TaskState {
    /// A thread is polling it.
    Running,
    /// It could run, and waits for a worker.
    Queued,
    /// It waits to be woken.
    Waiting,
}

/// One task in a [`TaskList`].
pub struct TaskInfo(Record);

impl TaskInfo {
    /// The task's id, as its [`JoinHandle`](crate::task::JoinHandle) gives it.
    pub fn id(&self) -> Id {
        Id(self.0.label.identity.id())
    }

    /// The name that the task was [given](crate::task::Builder::name).
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref().map(String::as_str)
    }

    /// The task's priority.
    pub fn priority(&self) -> Priority {
        self.0.label.identity.priority()
    }

    /// The source line that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.0.label.spawned_at
    }

    /// Whether the task is running, queued or waiting.
    pub fn state(&self) -> TaskState {
        match self.0.status {
            Status::Running => TaskState::Running,
            Status::Queued => TaskState::Queued,
            Status::Waiting(_) => TaskState::Waiting,
        }
    }

    /// What a waiting task waits on. Of several things, this is the last that it polled. But a wait
    /// in the program's own workspace comes before one in a library, and anything before a timer
    /// at the same `.await`.
    pub fn waits_on(&self) -> Option<Wait> {
        match self.0.status {
            Status::Waiting(note) => Some(note.wait),
            _ => None,
        }
    }

    /// The line of the `.await` at which a task waits, which may be inside a library. There is none
    /// if it awaits a future that is not fusee's.
    pub fn awaits_at(&self) -> Option<&'static Location<'static>> {
        match self.0.status {
            Status::Waiting(note) => note.line,
            _ => None,
        }
    }

    #[inline]
    fn write_activity(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.state(), self.waits_on()) {
            (TaskState::Running, _) => "running",
            (_, None) => "queued",
            (_, Some(Wait::Timer)) => "waiting on a timer",
            (_, Some(Wait::Io)) => "waiting on I/O",
            (_, Some(Wait::Lock)) => "waiting on a lock",
            (_, Some(Wait::Channel)) => "waiting on a channel",
            (_, Some(Wait::Task)) => "waiting on a task",
            (_, Some(Wait::Other)) => "waiting on some other future",
        })?;
        if let Some(line) = self.awaits_at() {
            write!(f, " at {line}")?;
        }
        if self.priority() != Priority::Normal {
            write!(f, ", {:?} priority", self.priority())?;
        }
        write!(f, ", spawned at {}", self.spawned_at())
    }
}

impl fmt::Display for TaskInfo {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} ", self.id())?;
        if let Some(name) = self.name() {
            write!(f, "{name:?} ")?;
        }
        self.write_activity(f)
    }
}

impl fmt::Debug for TaskInfo {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TaskInfo({self})")
    }
}
