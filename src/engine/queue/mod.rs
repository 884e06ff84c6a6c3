//! Queues of things to run, and the rules for what runs next. This module knows no worker.
//!
//! ```text
//!                    ┌ High ───── woken, backlog ┐
//! Injector (shared)  ├ Normal ─── woken, backlog ┼─ admit ─▶ RunQueue: next slot, woken, backlog
//!                    └ Low ────── woken, backlog ┘                      ▲ Stealer
//! ```
//!
//! `shares` chooses the priority, and `lanes` chooses between its two lanes. High and low items
//! stay in the injector, where every worker sees them at each poll.

mod fifo;
mod injector;
mod lanes;
#[cfg(all(test, fusee_loom))]
mod models;
mod poll_clock;
mod ring;
mod run_queue;
mod shares;
mod stealer;

pub(crate) use injector::Injector;
pub(crate) use lanes::{Item, Lane, Stamp};
pub(crate) use ring::Thin;
pub(crate) use run_queue::{Place, RunQueue, is_virtual};
pub(crate) use stealer::Stealer;
