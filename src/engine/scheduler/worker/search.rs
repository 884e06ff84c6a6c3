//! Where a worker finds tasks that are not in its queue: the injector, and other workers.
//!
//! Moving a task to another core costs more than a tiny task takes to run. So a worker that was
//! woken for nothing, or stole only tiny tasks, *naps*: it parks briefly, and then steals only what
//! has waited that long. After a long park it does not. Naps are for the `spawn` and `join` rows on
//! two workers.

use std::cell::Cell;
use std::time::Duration;

use crate::engine::queue::RunQueue;
use crate::engine::scheduler::shared::{Shared, Task};
use crate::engine::scheduler::sleep::Need;
use crate::engine::sys::{PollTimer, Spinner};
use crate::engine::timer::{Tick, real_now};

/// A batch of stolen tasks that took less than this, plus [`TINY_TASK`] each, was not worth it.
const TINY_BATCH: u64 = 2_000;
const TINY_TASK: u64 = 500;
/// How long a task must have waited for a napper to take it.
const NEGLECTED: u64 = 60_000;

#[derive(Default)]
pub(super) struct Search {
    worker: usize,
    /// Whether `idle` counts this worker as searching.
    is_searching: Cell<bool>,
    /// Whether it last woke because there was said to be work.
    was_asked_for: Cell<bool>,
    is_napping: Cell<bool>,
    is_after_lull: Cell<bool>,
    /// Running dry before this shows that the last steal was of tiny tasks.
    tiny_until: Cell<Option<Tick>>,
    /// How many tasks the injector last gave, since the worker last parked.
    admitted: Cell<usize>,
    spinner: Spinner,
}

impl Search {
    pub(super) fn new(worker: usize) -> Self {
        Self {
            worker,
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.is_searching.get()
    }

    /// Queues this worker's share of what other threads have woken or spawned.
    #[inline]
    pub(super) fn admit(&self, shared: &Shared, queue: &RunQueue<Task>) {
        let admitted = queue.admit();
        if admitted > 0 {
            self.admitted.set(admitted);
            self.offer_surplus(shared, queue);
        }
    }

    pub(super) fn steal(&self, shared: &Shared, queue: &RunQueue<Task>) {
        if let Some(tiny_until) = self.tiny_until.take() {
            self.is_napping.set(real_now() < tiny_until);
        }
        if shared.sleep.idle().awake() <= 1 {
            return;
        }
        let neglected_since = self.is_napping.get().then(|| real_now() - NEGLECTED);
        let (before, from_own) = shared.peers.split_at(self.worker);
        for victim in from_own[1..].iter().chain(before).map(|peer| &peer.stealer) {
            if neglected_since.is_some_and(|time| !victim.has_waited_since(time)) {
                continue;
            }
            let stolen = queue.steal_from(victim) as u64;
            if stolen > 0 {
                from_own[0].stats.steals.add(1);
                from_own[0].stats.stolen.add(stolen);
                (self.tiny_until).set(Some(real_now() + TINY_BATCH + stolen * TINY_TASK));
                return self.offer_surplus(shared, queue);
            }
        }
    }

    /// Has a parked worker come for what is behind the next task, which may block.
    pub(super) fn offer_surplus(&self, shared: &Shared, queue: &RunQueue<Task>) {
        if shared.peers.len() > 1 && queue.len() > 1 {
            self.stop(shared);
            shared.sleep.notify(Need::Share);
        }
    }

    /// The worker has found something to do.
    #[inline]
    pub(super) fn stop(&self, shared: &Shared) {
        if self.is_searching.get() {
            self.pass_on(shared);
        }
    }

    /// Producers woke nobody while this worker searched, so it passes on what it leaves.
    #[inline(never)]
    fn pass_on(&self, shared: &Shared) {
        self.is_searching.set(false);
        if shared.sleep.idle().stop_searching() {
            if !shared.injector.is_empty() {
                shared.sleep.notify(Need::Serve);
            } else if shared.sleep.idle().awake() > 1 && self.peers_have_tasks(shared) {
                shared.sleep.notify(Need::Share);
            }
        }
    }

    pub(super) fn peers_have_tasks(&self, shared: &Shared) -> bool {
        let mut peers = shared.peers.iter().enumerate();
        peers.any(|(index, peer)| index != self.worker && peer.stealer.has_surplus())
    }

    /// Waits a moment before parking, if work is likely to come. Returns true if it did.
    pub(super) fn spin_for_work(&self, shared: &Shared) -> bool {
        let admitted = self.admitted.take();
        // Another worker is taking events from the poller, and would then wake this one (the `udp` row).
        let expects_share = !self.is_napping.get() && shared.sleep.driver().may_soon_deliver();
        // A thread that has just sent work may send more (the `block-on` row).
        let is_likely = expects_share || admitted > 0;
        if !is_likely || !self.spinner.is_worth_trying() {
            return false;
        }
        if !expects_share && !self.is_searching.get() {
            if !shared.sleep.idle().start_searching_alone() {
                return false;
            }
            self.is_searching.set(true);
        }
        // A reply is wanted at once, and a stream is cheaper in batches.
        let interval = Duration::from_nanos(if admitted <= 1 { 500 } else { 4_000 });
        (self.spinner).spin(interval, || {
            shared.has_outside_work()
                || shared.time.is_shutdown()
                || (expects_share && self.peers_have_tasks(shared))
        })
    }

    /// The worker is about to park. Returns whether it was searching, and whether it would nap.
    pub(super) fn give_up(&self) -> (bool, bool) {
        let was_searching = self.is_searching.take();
        let was_woken_for_nothing = self.was_asked_for.take() && was_searching;
        // Where the shortest wait is a tick of the system's, a nap would hold new work up for that.
        let can_nap = PollTimer::IS_IN_KERNEL || cfg!(all(test, fusee_loom));
        let would_nap =
            (self.is_napping.take() || was_woken_for_nothing) && !self.is_after_lull.get();
        (was_searching, can_nap && would_nap)
    }

    /// The worker is back from a park. It naps again only while others keep offering tasks.
    pub(super) fn resume(&self, was_asked_for: bool, nap_was_useful: bool, was_lull: bool) {
        self.is_after_lull.set(was_lull);
        self.is_searching.set(true);
        self.was_asked_for.set(was_asked_for);
        self.is_napping.set(nap_was_useful && !was_asked_for);
    }
}
