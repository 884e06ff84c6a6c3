//! The machinery under the public modules. Nothing here imports one of them.

pub(crate) mod contain;
pub(crate) mod reactor;
pub(crate) mod sys;
