//! What is measured. Each workload is written once, against the traits in [`runtime`], and
//! [`catalog`] lists the sizes, peers and targets that it is measured with.

pub mod catalog;
pub mod echo;
pub mod fan_in;
pub mod lateness;
pub mod memory;
pub mod meter;
pub mod row;
pub mod runtime;
pub mod sample;
mod slots;
pub mod tasks;
pub mod timeouts;
pub mod timers;

use std::time::Duration;

pub use row::{Contender, Row};
pub use sample::Sample;

use lateness::{Company, Crowd};
use runtime::{Blocking, Runtime, Timeouts};

/// How one sample is taken.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub contender: Contender,
    pub workers: usize,
    /// How long to measure for, warm-up aside.
    pub window: Duration,
}

/// A workload and its size. The function of the same name says what it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    // timeouts
    ReadyTimeout,
    ArmAndCancel,
    RequestsUnderTimeout { pairs: usize },
    // timers
    ReplaceOldest { live: usize },
    ResetLater,
    Expiry { tasks: usize },
    IdlePolls { tasks: usize },
    ArmFromBlockOn,
    CancelElsewhere { batch: usize },
    // lateness and memory
    LoneSleep(Duration),
    BehindBlock(Company),
    UnderLoad,
    BesideCrowd(Crowd),
    SleepingTasks { tasks: usize },
    // tasks
    SpawnBursts { burst: usize },
    SpawnFromOutside { burst: usize },
    SpawnAndJoin { burst: usize },
    SpawnChain { length: usize },
    SpawnKilobyte,
    SpawnHugeFuture,
    Yields { tasks: usize },
    Requests { pairs: usize },
    UnevenWork { tasks: usize },
    BlockingCalls { at_once: usize },
    // echo and fan_in
    Echo { connections: usize },
    FanIn { producers: usize },
    // ../renamed, for the parts of Tokio's API that only fusee shares
    JoinSet { tasks: usize },
    Abort { tasks: usize },
    LocalSet { tasks: usize },
    BlockOnReady,
    BlockOnSpawned,
    BuildAndDrop { sleepers: usize },
    Intervals { tasks: usize, period: Duration },
    PausedSleeps { tasks: usize },
    ConnectAndAccept { clients: usize },
    BulkTcp { chunk: usize },
    UdpRoundTrips { bytes: usize },
    WholeFiles { bytes: usize },
    StreamedFile { chunk: usize },
    Processes { at_once: usize },
    // ../src, on fusee alone
    WheelLockWaits(Crowd),
    // The runner measures this one by running Cargo.
    CleanBuild,
}

impl Workload {
    /// Takes a sample on `R`, if this workload needs no more than [`Runtime`].
    pub fn run<R: Runtime>(self, setup: &Setup) -> Option<Sample> {
        Some(match self {
            Self::ReplaceOldest { live } => timers::replace_oldest::<R>(setup, live),
            Self::ResetLater => timers::reset_later::<R>(setup),
            Self::Expiry { tasks } => timers::expiry::<R>(setup, tasks),
            Self::IdlePolls { tasks } => timers::idle_polls::<R>(setup, tasks),
            Self::ArmFromBlockOn => timers::arm_from_block_on::<R>(setup),
            Self::CancelElsewhere { batch } => timers::cancel_elsewhere::<R>(setup, batch),
            Self::LoneSleep(length) => lateness::lone_sleep::<R>(setup, length),
            Self::BehindBlock(company) => lateness::behind_block::<R>(setup, company),
            Self::UnderLoad => lateness::under_load::<R>(setup),
            Self::BesideCrowd(crowd) => lateness::beside_crowd::<R>(setup, crowd, drop),
            Self::SleepingTasks { tasks } => memory::sleeping_tasks::<R>(setup, tasks),
            Self::SpawnBursts { burst } => tasks::spawn_bursts::<R>(setup, burst),
            Self::SpawnFromOutside { burst } => tasks::spawn_from_outside::<R>(setup, burst),
            Self::SpawnAndJoin { burst } => tasks::spawn_and_join::<R>(setup, burst),
            Self::SpawnChain { length } => tasks::spawn_chain::<R>(setup, length),
            Self::SpawnKilobyte => tasks::spawn_large::<R, 1024>(setup),
            Self::SpawnHugeFuture => tasks::spawn_large::<R, 32_768>(setup),
            Self::Yields { tasks } => tasks::yields::<R>(setup, tasks),
            Self::Requests { pairs } => tasks::requests::<R>(setup, pairs),
            Self::UnevenWork { tasks } => tasks::uneven_work::<R>(setup, tasks),
            _ => return self.run_timeouts::<R, R>(setup),
        })
    }

    /// Takes a sample of `T`'s timeouts on `R`, if this workload uses no other timer.
    pub fn run_timeouts<R: Runtime, T: Timeouts>(self, setup: &Setup) -> Option<Sample> {
        Some(match self {
            Self::ReadyTimeout => timeouts::ready_timeout::<R, T>(setup),
            Self::ArmAndCancel => timeouts::arm_and_cancel::<R, T>(setup),
            Self::RequestsUnderTimeout { pairs } => {
                timeouts::requests_under_timeout::<R, T>(setup, pairs)
            }
            _ => return None,
        })
    }

    /// Takes a sample on `R`, if this is the workload that needs a blocking pool.
    pub fn run_blocking<R: Blocking>(self, setup: &Setup) -> Option<Sample> {
        let Self::BlockingCalls { at_once } = self else {
            return None;
        };
        Some(tasks::blocking_calls::<R>(setup, at_once))
    }

    /// Takes a sample on `R`, if this is the workload that needs sockets.
    pub fn run_echo<R: Runtime, C: runtime::Connection>(self, setup: &Setup) -> Option<Sample> {
        let Self::Echo { connections } = self else {
            return None;
        };
        Some(echo::echo::<R, C>(setup, connections))
    }

    /// Takes a sample of channel `C` on `R`, if this is the workload that merges producers.
    pub fn run_fan_in<R: Runtime, C: fan_in::Merge>(self, setup: &Setup) -> Option<Sample> {
        let Self::FanIn { producers } = self else {
            return None;
        };
        Some(fan_in::fan_in::<R, C>(setup, producers))
    }
}
