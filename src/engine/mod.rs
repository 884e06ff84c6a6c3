//! The machinery under the public modules. Nothing here imports one of them.

pub(crate) mod blocking;
pub(crate) mod budget;
pub(crate) mod contain;
pub(crate) mod counter;
pub(crate) mod fork;
pub(crate) mod label;
pub(crate) mod local_set;
#[cfg(all(test, fusee_loom))]
pub(crate) mod modelling;
pub(crate) mod queue;
pub(crate) mod random;
pub(crate) mod reactor;
pub(crate) mod ready_list;
pub(crate) mod scheduler;
pub(crate) mod sys;
pub(crate) mod task;
pub(crate) mod timer;
pub(crate) mod waiting;
pub(crate) mod waker_set;
