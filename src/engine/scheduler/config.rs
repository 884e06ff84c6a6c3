//! A runtime's settings, as its builder fills them in.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::label::Label;
use crate::engine::task::{Name, ThreadKey};

/// The lookout wakes no more often than this, whatever the settings.
const SHORTEST_PERIOD: Duration = Duration::from_micros(50);
const RESCUE_AFTER: Duration = Duration::from_micros(600);

#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) name: Option<Arc<str>>,
    /// `None` for the current-thread flavour, whose one worker has no thread of its own.
    pub(crate) worker_threads: Option<usize>,
    /// The one thread that runs a `LocalRuntime`.
    pub(crate) local_to: Option<ThreadKey>,
    pub(crate) enable_io: bool,
    pub(crate) enable_time: bool,
    pub(crate) start_paused: bool,
    pub(crate) timer_slack: Duration,
    /// `None` turns rescue off.
    pub(crate) rescue_after: Option<Duration>,
    pub(crate) stall_reporting: Option<StallReporting>,
    pub(crate) records_poll_times: bool,
    pub(crate) shuts_down_on_panic: bool,
    /// The seed of a current-thread runtime that leaves its order to chance.
    pub(crate) shuffle: Option<u64>,
    pub(crate) global_queue_interval: Option<u32>,
    pub(crate) event_interval: Option<u32>,
    pub(crate) io_events: usize,
    pub(crate) busy_io_events: Option<usize>,
    pub(crate) max_blocking_threads: usize,
    pub(crate) thread_keep_alive: Duration,
    pub(crate) thread_name: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    pub(crate) thread_stack_size: Option<usize>,
    pub(crate) on_thread_start: Hook,
    pub(crate) on_thread_stop: Hook,
    pub(crate) on_thread_park: Hook,
    pub(crate) on_thread_unpark: Hook,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: None,
            worker_threads: None,
            local_to: None,
            enable_io: false,
            enable_time: false,
            start_paused: false,
            timer_slack: Duration::from_millis(1),
            rescue_after: Some(RESCUE_AFTER),
            // With tracing, each stall is an event even if nobody set a hook.
            stall_reporting: cfg!(feature = "tracing").then(|| StallReporting {
                limit: Duration::from_millis(100),
                hook: Arc::new(|_| {}),
            }),
            records_poll_times: false,
            shuts_down_on_panic: false,
            shuffle: None,
            global_queue_interval: None,
            event_interval: None,
            io_events: 1024,
            busy_io_events: None,
            max_blocking_threads: 512,
            thread_keep_alive: Duration::from_secs(10),
            thread_name: None,
            thread_stack_size: None,
            on_thread_start: Hook::default(),
            on_thread_stop: Hook::default(),
            on_thread_park: Hook::default(),
            on_thread_unpark: Hook::default(),
        }
    }
}

impl Config {
    pub(crate) fn is_current_thread(&self) -> bool {
        self.worker_threads.is_none()
    }

    pub(super) fn workers(&self) -> usize {
        self.worker_threads.unwrap_or(1)
    }

    /// The most polls between two rounds of maintenance.
    pub(super) fn longest_round(&self) -> u32 {
        if self.shuffle.is_some() {
            // The length of a longer round depends on the time, and would not repeat.
            return 1;
        }
        self.event_interval
            .unwrap_or(48)
            .min(self.global_queue_interval.unwrap_or(u32::MAX))
    }

    /// How long a worker may go without a heartbeat, if another could rescue its work.
    pub(super) fn stuck_after(&self) -> Option<Duration> {
        let after = self.rescue_after.filter(|_| self.workers() > 1)?;
        Some(after.max(SHORTEST_PERIOD))
    }

    /// Whether a task can be left to rescue, in case its worker gets stuck.
    pub(super) fn rescues_soon(&self) -> bool {
        self.stuck_after()
            .is_some_and(|after| after <= RESCUE_AFTER)
    }

    /// How often the lookout looks, if the runtime needs one.
    pub(super) fn lookout_period(&self) -> Option<Duration> {
        let reporting = self.stall_reporting.as_ref();
        let reporting = reporting.map(|reporting| (reporting.limit / 2).max(SHORTEST_PERIOD));
        self.stuck_after().into_iter().chain(reporting).min()
    }

    /// Whether the clock is paused or can be.
    pub(super) fn can_pause(&self) -> bool {
        self.start_paused || self.is_current_thread()
    }
}

#[derive(Clone)]
pub(crate) struct StallReporting {
    pub(crate) limit: Duration,
    pub(crate) hook: Arc<dyn Fn(Stalled) + Send + Sync>,
}

#[derive(Clone)]
pub(crate) struct Stalled {
    pub(crate) label: Label,
    pub(crate) name: Option<Name>,
    pub(crate) held_for: Duration,
}

/// An optional callback from the builder.
#[derive(Clone, Default)]
pub(crate) struct Hook(Option<Arc<dyn Fn() + Send + Sync>>);

impl Hook {
    pub(crate) fn new(callback: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    pub(crate) fn call(&self) {
        if let Some(callback) = &self.0 {
            contain(|| budget::unconstrained(&**callback));
        }
    }
}
