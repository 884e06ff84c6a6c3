//! What a runtime's workers have in common, and what every task refers to.

use std::io;
use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;

use super::config::Config;
use super::rescue::{Heartbeat, Patrol, Stopwatch};
use super::sleep::{Need, Sleep};
use super::stats::{OutsideStats, WorkerStats};
use crate::engine::queue::{Injector, Lane, RunQueue, Stealer};
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::engine::task::{LiveTasks, Runnable};
use crate::engine::timer::{NEVER, OwnedWheel, Tick, TimeDriver, nanos, real_now};
use crate::engine::waker_set::WakerSet;

pub(super) type Task = Runnable<SharedRef>;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) time: TimeDriver,
    pub(crate) peers: Box<[CachePadded<Peer>]>,
    pub(crate) injector: Arc<Injector<Task>>,
    pub(crate) sleep: Sleep,
    pub(crate) outside: CachePadded<OutsideStats>,
    patrol: CachePadded<Patrol>,
    /// Whether another thread has woken the future that takes turns with the only worker's tasks.
    is_root_woken: AtomicBool,
    /// Whether a task's panic has shut the runtime down.
    has_failed: AtomicBool,
    /// The callers of `block_on`, if that can happen.
    pub(super) failure_watchers: WakerSet,
}

/// The half of a worker that other threads may touch.
pub(crate) struct Peer {
    pub(crate) stealer: Arc<Stealer<Task>>,
    pub(crate) wheel: OwnedWheel,
    pub(super) live_tasks: CachePadded<LiveTasks>,
    pub(crate) stats: Arc<CachePadded<WorkerStats>>,
    pub(super) heartbeat: Heartbeat,
    pub(super) stopwatch: Stopwatch,
}

impl Shared {
    pub(super) fn new(config: Config, queues: &[RunQueue<Task>]) -> io::Result<Self> {
        let (sleep, time) = (Sleep::new(&config)?, TimeDriver::new(config.start_paused));
        let max_slack = nanos(config.timer_slack).min(u32::MAX.into()) as u32;
        let peer = |(index, queue): (_, &RunQueue<_>)| Peer {
            stealer: queue.stealer().clone(),
            wheel: time.new_wheel(max_slack, sleep.wheel_owner(index)),
            live_tasks: Default::default(),
            stats: Default::default(),
            heartbeat: Heartbeat::new(real_now()),
            stopwatch: Stopwatch::default(),
        };
        Ok(Self {
            peers: queues
                .iter()
                .enumerate()
                .map(peer)
                .map(CachePadded::new)
                .collect(),
            injector: queues[0].injector().clone(),
            outside: Default::default(),
            patrol: Patrol::new(config.stuck_after()).into(),
            is_root_woken: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
            failure_watchers: WakerSet::default(),
            config,
            time,
            sleep,
        })
    }

    pub(super) fn wheels(&self) -> impl Iterator<Item = &OwnedWheel> {
        self.peers.iter().map(|peer| &peer.wheel)
    }

    /// The earliest deadline on any wheel, which is where a paused clock jumps to.
    pub(super) fn next_deadline(&self) -> Option<Tick> {
        let earliest = self.wheels().map(OwnedWheel::next_deadline).min();
        earliest.filter(|&tick| tick != NEVER)
    }

    pub(super) fn fire_all_due(&self, fired: &mut Vec<Waker>) {
        for wheel in self.wheels() {
            loop {
                let now = self.time.now();
                if self.time.maintain_wheel(wheel, now, fired) > now {
                    break;
                }
            }
        }
    }

    /// Queues a task for any worker, or hands it back after shutdown.
    pub(super) fn inject(&self, lane: Lane, task: Task) -> Result<(), Task> {
        self.injector.push(lane, task)?;
        self.sleep.notify(Need::Serve);
        Ok(())
    }

    pub(super) fn wake_root(&self) {
        // Release: pairs with `take_root_wake`. A plain store would hide an earlier waker from it.
        self.is_root_woken.swap(true, Release);
        self.sleep.notify(Need::Serve);
    }

    #[inline]
    pub(super) fn take_root_wake(&self) -> bool {
        self.is_root_woken.load(Relaxed) && self.is_root_woken.swap(false, AcqRel)
    }

    /// Whether there is work for any worker to take. One that must not miss it has fenced.
    pub(super) fn has_outside_work(&self) -> bool {
        !self.injector.is_empty() || self.is_root_woken.load(Relaxed)
    }

    /// Has the workers retire.
    pub(super) fn request_shutdown(&self) {
        self.time.request_shutdown();
        self.sleep.unpark_all();
    }

    pub(super) fn fail(&self) {
        // Release: pairs with `has_failed`.
        self.has_failed.store(true, Release);
        self.request_shutdown();
        self.failure_watchers.wake_all();
    }

    pub(super) fn has_failed(&self) -> bool {
        self.config.shuts_down_on_panic && self.has_failed.load(Acquire)
    }
}

/// Rescue, as `rescue::patrol` describes it.
impl Shared {
    /// The lookout thread's work.
    pub(super) fn look_out(&self) {
        while let Some(alarm) = self.sleep.alarm().review(self.sleep.idle(), real_now()) {
            alarm.wait();
            self.look_once(real_now());
        }
    }

    pub(super) fn look_once(&self, now: Tick) {
        self.patrol(now, self.oldest_beat(now));
        if let Some(reporting) = &self.config.stall_reporting {
            (self.peers.iter()).for_each(|peer| peer.stopwatch.check(reporting, now));
        }
    }

    /// For a running worker.
    #[inline]
    pub(super) fn patrol_if_due(&self, now: Tick) {
        if self.patrol.is_due(now) {
            let oldest_beat = self.oldest_beat(now);
            self.patrol(now, oldest_beat);
            (self.sleep.alarm()).put_off(self.sleep.idle(), now, oldest_beat);
        }
    }

    fn oldest_beat(&self, now: Tick) -> Tick {
        let beats = self.peers.iter().map(|peer| peer.heartbeat.last());
        beats.fold(now, Tick::min)
    }

    /// Finds the stuck workers, and wakes a parked one if they leave it something to do.
    fn patrol(&self, now: Tick, oldest_beat: Tick) {
        self.patrol.walk(now, oldest_beat);
        if self.stuck_peers().next().is_none() || self.sleep.idle().awake() == self.peers.len() {
            return;
        }
        // A worker that is woken ahead of a timer parks again until it, and so serves it on time.
        let horizon = self.time.now_at(self.patrol.horizon(now));
        if self.stuck_peers().any(|peer| !peer.stealer.is_empty())
            || !self.injector.is_empty()
            || self.stuck_next_wake() <= horizon
            || self.sleep.driver().is_unattended()
        {
            self.sleep.notify(Need::Rescue);
        }
    }

    #[inline]
    pub(super) fn stuck_peers(&self) -> impl Iterator<Item = &Peer> {
        self.patrol.suspicion().into_iter().flat_map(|is_stuck| {
            let peers = self.peers.iter().map(|peer| &**peer);
            peers.filter(move |peer| is_stuck(&peer.heartbeat))
        })
    }

    /// When the first of the stuck workers' wheels needs maintenance.
    pub(super) fn stuck_next_wake(&self) -> Tick {
        let wakes = self.stuck_peers().map(|peer| peer.wheel.next_wake());
        wakes.min().unwrap_or(NEVER)
    }
}

/// A counted reference to a [`Shared`].
///
/// Every task holds one. Each worker counts its own, so that spawning writes no line that all share.
#[derive(Clone)]
pub(crate) struct SharedRef(Arc<Counted>);

struct Counted {
    shared: Arc<Shared>,
    /// The worker whose reference this is.
    worker: Option<usize>,
}

impl SharedRef {
    pub(super) fn new(shared: Arc<Shared>, worker: Option<usize>) -> Self {
        Self(Arc::new(Counted { shared, worker }))
    }

    #[inline]
    pub(super) fn shares_count_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The list for a task that holds this reference.
    #[inline]
    pub(super) fn live_tasks_for(&self, id: NonZeroU64) -> &LiveTasks {
        let spread = || id.get() as usize % self.peers.len();
        &self.peers[self.0.worker.unwrap_or_else(spread)].live_tasks
    }
}

impl Deref for SharedRef {
    type Target = Shared;

    #[inline]
    fn deref(&self) -> &Shared {
        &self.0.shared
    }
}
