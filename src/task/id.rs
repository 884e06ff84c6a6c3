//! Task ids.

use std::fmt;
use std::num::NonZeroU64;

use crate::engine::task::current_id;

/// Tells a task from every other in the process. Ids do not show the order of spawning.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub(crate) NonZeroU64);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The id of the running task.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let task = fusee::spawn(async { fusee::task::id() });
/// assert_eq!(task.id(), task.await.unwrap());
/// # }
/// ```
///
/// # Panics
///
/// Outside a task, which includes the future given to `block_on`.
#[track_caller]
pub fn id() -> Id {
    try_id().expect("`task::id` was called outside a task; use `task::try_id` in code that may be")
}

/// The id of the running task, if there is one.
pub fn try_id() -> Option<Id> {
    current_id().map(Id)
}
