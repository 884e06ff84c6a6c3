//! A worker: which task it polls next, what it does between rounds of polls, and how it parks.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::events::Events;
use super::rescuer::Rescuer;
use super::root::Root;
use super::round::Round;
use super::search::Search;
use crate::engine::budget;
use crate::engine::queue::{Lane, Place, RunQueue};
use crate::engine::scheduler::paused::{self, Advance};
use crate::engine::scheduler::rescue::TimedPoll;
use crate::engine::scheduler::shared::{Peer, Shared, SharedRef, Task};
use crate::engine::scheduler::sleep::{Need, Parked};
use crate::engine::scheduler::stats::WorkerStats;
use crate::engine::task::{BlockCache, End, Ran};
use crate::engine::timer::{Tick, real_now};

/// With this many tasks waiting, a normal task's wake leaves asking for help to maintenance, or to rescue.
const HELP_ASKED: usize = 4;

pub(crate) struct Worker {
    shared: SharedRef,
    index: usize,
    queue: RunQueue<Task>,
    stats: Arc<CachePadded<WorkerStats>>,
    round: Round,
    search: Search,
    events: Events,
    rescuer: Rescuer,
    root: Root,
    /// With one worker there is nobody to share with.
    has_peers: bool,
    is_soon_rescued: bool,
    times_polls: bool,
    /// Whether the worker woke for timers, and has had little to do since.
    is_nearly_idle: Cell<bool>,
    polls_at_last_park: Cell<u64>,
    blocks: RefCell<Box<BlockCache>>,
}

/// Why a worker has no task to poll.
#[derive(PartialEq, Eq)]
pub(crate) enum Stop {
    /// The future given to `block_on` is next.
    RootsTurn,
    Idle,
    ShuttingDown,
    /// `block_in_place` gave the worker to another thread.
    HandedOver,
}

/// A task, or else the root.
struct Picked(Option<Task>);

impl From<Task> for Picked {
    #[inline]
    fn from(task: Task) -> Self {
        Self(Some(task))
    }
}

impl Worker {
    pub(crate) fn new(shared: SharedRef, index: usize, queue: RunQueue<Task>) -> Self {
        let config = &shared.config;
        queue.set_shuffled(config.shuffle.is_some());
        if config.global_queue_interval.is_some() {
            queue.always_admit();
        }
        Self {
            index,
            queue,
            stats: shared.peers[index].stats.clone(),
            round: Round::default(),
            search: Search::new(index),
            events: Events::default(),
            rescuer: Rescuer::default(),
            root: Root::default(),
            has_peers: shared.peers.len() > 1,
            is_soon_rescued: config.rescues_soon(),
            times_polls: config.stall_reporting.is_some() || config.records_poll_times,
            is_nearly_idle: Cell::new(false),
            polls_at_last_park: Cell::new(u64::MAX),
            blocks: RefCell::default(),
            shared,
        }
    }

    pub(crate) fn index(&self) -> usize {
        self.index
    }

    #[inline]
    pub(crate) fn peer(&self) -> &Peer {
        &self.shared.peers[self.index]
    }

    #[inline]
    pub(crate) fn serves(&self, shared: &SharedRef) -> bool {
        self.shared.shares_count_with(shared) || std::ptr::eq::<Shared>(&*self.shared, &**shared)
    }

    #[inline]
    pub(crate) fn blocks(&self) -> RefMut<'_, Box<BlockCache>> {
        self.blocks.borrow_mut()
    }

    /// A reference for a new task.
    #[inline]
    pub(crate) fn new_reference(&self) -> SharedRef {
        self.shared.clone()
    }

    #[inline]
    pub(crate) fn push_spawned(&self, task: Task) {
        self.stats.spawned.add(1);
        self.push(Place::In(Lane::Backlog), task);
        // Its spawner most often waits next, and then a lone task starts soonest here (`join-1`).
        let can_wait =
            || self.is_soon_rescued && self.queue.has_only_one() && !self.round.note_wake();
        if self.has_peers && !can_wait() {
            self.shared.sleep.notify(Need::Share);
        }
    }

    #[inline]
    pub(crate) fn push_woken(&self, task: Task) {
        if !self.has_peers || self.events.is_delivering() {
            // Maintenance decides whether these are worth sharing.
            self.push(Place::In(Lane::Woken), task);
            return;
        }
        let waiting = self.queue.len();
        // After a short wait for its turn, a task finds more to do (the `actors` and `join-1k` rows).
        let wants_help = if self.round.is_short_wait(waiting) || self.round.note_wake() {
            self.push(Place::In(Lane::Woken), task);
            waiting < HELP_ASKED || !self.is_soon_rescued || !self.queue.is_all_normal()
        } else {
            self.push(Place::Next, task) || self.queue.has_backlog()
        };
        if wants_help {
            self.shared.sleep.notify(Need::Share);
        }
    }

    #[inline(always)]
    fn push(&self, place: Place, task: Task) -> bool {
        self.stats.scheduled.add(1);
        self.queue.push(place, task)
    }

    /// What [`Self::next_task`] would give, if that is simply the head of the queue.
    #[inline(always)]
    pub(super) fn next_in_line(&self) -> Option<Task> {
        let is_unusual = self.times_polls
            | self.rescuer.has_tasks()
            | self.root.is_woken()
            | self.search.is_on();
        if is_unusual || !self.queue.is_all_normal() {
            return None;
        }
        self.queue.pop()
    }

    #[inline(never)]
    pub(super) fn next_task(&self) -> Result<Task, Stop> {
        let picked = self.queue.pick(|| self.pick_normal());
        let Picked(task) = picked.ok_or(Stop::Idle)?;
        self.search.stop(&self.shared);
        let task = task.ok_or(Stop::RootsTurn)?;
        if self.times_polls {
            self.peer().stopwatch.start(task.describe());
        }
        Ok(task)
    }

    fn pick_normal(&self) -> Option<Picked> {
        if self.root.is_next(&self.queue) {
            return Some(Picked(None));
        }
        let rescued = self.rescuer.take(&self.shared, &self.queue, &self.stats);
        let task = rescued.or_else(|| self.queue.pop());
        task.map(Picked::from).or_else(|| self.find_task())
    }

    #[inline(never)]
    fn find_task(&self) -> Option<Picked> {
        self.admit();
        if self.has_peers && self.queue.len() == 0 {
            self.search.steal(&self.shared, &self.queue);
        }
        let task = (self.queue.pop()).or_else(|| self.queue.draw());
        (task.is_some() || self.root.is_woken()).then_some(Picked(task))
    }

    #[inline]
    fn admit(&self) {
        if !self.has_peers && self.shared.take_root_wake() {
            self.root.wake(&self.queue, false);
        }
        self.search.admit(&self.shared, &self.queue);
    }

    #[inline(always)]
    pub(super) fn after_poll(&self, (end, task): Ran<SharedRef>) -> Result<(), Stop> {
        if self.times_polls {
            self.stop_timing();
        }
        let Some(task) = task else {
            if end == End::Finished {
                self.stats.finished.add(1);
            }
            return self.end_poll(false);
        };
        if end == End::Yielded && self.make_way() {
            return self.requeue(Place::Last, task);
        }
        self.requeue_in_lane(end, task)
    }

    #[inline(never)]
    fn requeue_in_lane(&self, end: End, task: Task) -> Result<(), Stop> {
        self.requeue(Place::In(end.lane()), task)
    }

    #[inline(always)]
    fn requeue(&self, place: Place, task: Task) -> Result<(), Stop> {
        // What maintenance finds was due before the task came back, and so goes ahead of it.
        let outcome = self.end_poll(true);
        self.root.hold_place();
        self.push(place, task);
        outcome
    }

    /// For a future that has woken itself. Returns whether it asked to go behind everything.
    #[inline(always)]
    fn make_way(&self) -> bool {
        let (gave_way, is_spent) = (budget::take_gave_way(), !budget::has_budget_remaining());
        if is_spent {
            self.stats.forced_yields.add(1);
        }
        // I/O is polled before it comes back. Waking itself with budget left is not worth the call.
        if (gave_way || is_spent)
            && self.queue.is_shorter_than(self.round.length())
            && self.shared.sleep.driver().has_sources()
        {
            self.round.end_within(self.queue.len() + 1);
            self.events.make_io_due();
        }
        gave_way
    }

    /// `comes_back` says whether the task is about to be queued again.
    #[inline(always)]
    fn end_poll(&self, comes_back: bool) -> Result<(), Stop> {
        let now = self.queue.finish_poll();
        if self.round.count_poll(now) {
            self.maintain_beside(comes_back.into(), real_now());
            if self.shared.time.is_shutdown() {
                return Err(Stop::ShuttingDown);
            }
        }
        Ok(())
    }

    /// Has the poll that is running be the last before maintenance.
    pub(crate) fn end_round(&self) {
        self.round.end_within(0);
    }

    fn stop_timing(&self) -> Option<TimedPoll> {
        let (peer, config) = (self.peer(), &self.shared.config);
        let (poll, length) = peer.stopwatch.stop(config.stall_reporting.as_ref())?;
        if config.records_poll_times {
            peer.stats.poll_times.record(length);
        }
        Some(poll)
    }

    /// The poll that is running is about to go on without the worker.
    pub(crate) fn interrupt_poll(&self) -> Option<TimedPoll> {
        self.queue.finish_poll();
        self.stop_timing()
    }

    /// What a worker does between rounds: I/O, outside work, timers, rescue and sharing.
    pub(crate) fn maintain(&self, now: Tick) {
        self.maintain_beside(0, now);
    }

    /// `unqueued` tasks are runnable too.
    #[inline(never)]
    fn maintain_beside(&self, unqueued: usize, now: Tick) {
        let (shared, peer) = (&*self.shared, self.peer());
        self.round.end(now, &peer.stats);
        peer.heartbeat.beat(now);
        self.queue.set_time(now);
        self.events.poll_io_if_due(shared, &peer.wheel, now);
        self.admit();
        self.events.fire_timers(shared, &peer.wheel, now);
        if self.has_peers {
            self.rescuer
                .maintain(shared, &self.events, &self.stats, now);
            self.share(unqueued, now);
            self.choose_wheel(now);
        }
        self.round.begin(shared.config.longest_round());
    }

    /// Wakes a parked worker if there is enough for it to do.
    fn share(&self, unqueued: usize, now: Tick) {
        let shared = &self.shared;
        let waiting = self.queue.len() + shared.injector.len();
        // Behind a long poll, even one task or one event waits too long.
        let is_wanted = match self.round.has_long_polls() {
            true => waiting > 0 || shared.sleep.driver().is_unattended(),
            false => waiting + unqueued > 1,
        };
        if is_wanted && self.round.is_worth_sharing(now, waiting) {
            self.search.stop(shared);
            shared.sleep.notify(Need::Share);
        }
    }

    /// Sets the wheel that this thread arms into. A light load's sleepers gather in the first, since
    /// each worker would otherwise wake for its own few (the `idle` rows on many workers).
    fn choose_wheel(&self, now: Tick) {
        let first = &self.shared.peers[0];
        if self.round.has_long_polls() || self.round.is_worth_sharing(now, 0) {
            self.is_nearly_idle.set(false);
        }
        let gathers = self.is_nearly_idle.get() && first.heartbeat.is_resting();
        let owner = if gathers { first } else { self.peer() };
        owner.wheel.reference().switch_to();
    }

    /// Fires every wheel, after the paused clock has moved. The tasks keep the timers' order.
    pub(crate) fn fire_all_due(&self) {
        self.events.deliver(|fired| self.shared.fire_all_due(fired));
    }

    /// Looks at the poller even if there are no sources, which consumes its wakes.
    pub(crate) fn poll_io(&self, now: Tick) {
        self.events.poll_io(&self.shared, now);
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.queue.stealer().is_empty() || self.root.is_woken() || self.shared.has_outside_work()
    }

    /// Sleeps until there may be work, and no later than `limit` by the system's clock.
    pub(crate) fn park(&self, limit: Option<Tick>) {
        let (shared, hooks) = (&*self.shared, &self.shared.config);
        if self.search.spin_for_work(shared) {
            return;
        }
        hooks.on_thread_park.call();
        let mut now = real_now();
        let mut has_advanced = false;
        if !self.has_work() && !self.peer().wheel.wakes_by(shared.time.now_at(now)) {
            let parked = self.begin_park(now, limit);
            let can_steal = !parked.is_nap() && self.search.peers_have_tasks(shared);
            let saw_all_io =
                !can_steal && !self.has_work() && self.wait(&parked, &mut has_advanced);
            now = real_now();
            self.end_park(parked, now, can_steal);
            if saw_all_io {
                self.events.note_io_polled(now);
            }
        }
        hooks.on_thread_unpark.call();
        self.queue.set_time(now);
        self.events.deliver(|_found_in_poller| {});
        if has_advanced {
            self.fire_all_due();
        }
        self.maintain(now);
        if self.has_peers {
            // Waking up is slow, and would make the first polls look worth sharing.
            self.round.end(real_now(), &self.peer().stats);
        }
    }

    /// Waits, unless a paused clock can advance instead. Returns whether it saw every I/O event.
    fn wait(&self, parked: &Parked, has_advanced: &mut bool) -> bool {
        let (sleep, stats) = (&self.shared.sleep, &self.stats);
        if self.polls_at_last_park.replace(stats.polls.get()) == stats.polls.get() {
            stats.needless_wakes.add(1);
        }
        stats.parks_and_unparks.add(1);
        let saw_all_io = self.events.collect(|ready| {
            match paused::try_advance(&self.shared, parked, ready) {
                Advance::NotQuiet => return sleep.wait(parked, ready),
                Advance::LeftToPoller => sleep.wait_without_poller(parked),
                Advance::FoundWork => {}
                Advance::Done => *has_advanced = true,
            }
            false
        });
        stats.parks_and_unparks.add(1);
        saw_all_io
    }

    /// Tells the wheel, the patrol and the idle list that the worker is parked.
    pub(crate) fn begin_park(&self, now: Tick, limit: Option<Tick>) -> Parked {
        let (shared, peer) = (&self.shared, self.peer());
        let next_wake = peer.wheel.begin_park(shared.time.now_at(now));
        let next_wake = shared.time.to_real(next_wake.min(shared.stuck_next_wake()));
        self.round.end(now, &peer.stats);
        peer.heartbeat.rest();
        let (was_searching, would_nap) = self.search.give_up();
        let would_nap = would_nap && !shared.time.is_paused();
        let deadline = next_wake.into_iter().chain(limit).min();
        (shared.sleep).begin_park(self.index, was_searching, would_nap, now, deadline)
    }

    /// Undoes [`Self::begin_park`]. Maintenance comes next.
    pub(crate) fn end_park(&self, parked: Parked, now: Tick, saw_work: bool) {
        let (sleep, peer) = (&self.shared.sleep, self.peer());
        peer.wheel.end_park();
        self.rescuer.resume();
        peer.heartbeat.beat(now);
        self.round.restart(Some(now));
        self.queue.resume();
        self.is_nearly_idle.set(parked.has_timed_out(now));
        let nap_was_useful = parked.is_nap() && sleep.idle().take_nap_was_useful();
        let was_lull = parked.was_lull(now);
        let was_asked_for = sleep.end_park(parked, now);
        self.search
            .resume(was_asked_for || saw_work, nap_was_useful, was_lull);
    }

    /// A thread takes up the worker, which was not parked. Its first poll ends a round.
    pub(crate) fn take_up(&self) {
        self.round.restart(None);
        self.queue.resume();
    }

    /// A thread puts down the worker, without parking it.
    pub(crate) fn put_down(&self) {
        if self.round.has_started() {
            self.round.end(real_now(), &self.stats);
        }
    }

    /// `caller` is the address of the waker of the future that takes turns with the tasks, or zero.
    pub(crate) fn set_root(&self, caller: usize) {
        self.root.set_caller(caller);
        self.admit();
    }

    /// Returns false if `caller` is not the one that drives this worker.
    pub(crate) fn wake_root(&self, caller: usize) -> bool {
        let is_root = self.root.is(caller);
        if is_root {
            (self.root).wake(&self.queue, self.events.is_delivering());
        }
        is_root
    }

    pub(crate) fn before_root_poll(&self) {
        self.root.start_poll();
    }

    pub(crate) fn after_root_poll(&self) {
        let is_yielding =
            self.root.is_woken() && (self.make_way() || !budget::has_budget_remaining());
        // The caller looks for a shutdown itself.
        let _ = self.end_poll(false);
        if is_yielding {
            self.root.go_last(&self.queue);
        }
    }
}
