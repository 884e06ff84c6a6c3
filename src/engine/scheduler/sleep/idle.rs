//! Which workers are parked, and whom to wake for new work.
//!
//! A worker is *parked*, *searching* (awake, and yet to find a task) or running. New work wakes a
//! parked worker only if none is searching, and the last searcher to find a task wakes the next if
//! work is left. So a burst costs its producer one wake.
//!
//! A wake-up would be lost if the producer read the counts just before a worker parked, and that
//! worker read the queues just before the push. Each side therefore writes, fences, then reads:
//!
//! ```text
//! producer: push the task     ; fence ; read the counts
//! worker:   change the counts ; fence ; read the queues
//! ```
//!
//! One fence comes first, so at least one side sees the other's write.
//!
//! A worker may *nap* (see `worker::search`): it parks with a short deadline, and new work wakes
//! nobody meanwhile, so long as another worker is awake. That work waits for the nap's end at most.
//!
//! The lock also decides when a paused clock may advance.
//!
//! `models::parking` checks the handshake, the last searcher and naps.

use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::engine::sys::sync::atomic::{AtomicBool, AtomicU64, fence};

const SEARCHING: u64 = 1;
const PARKED: u64 = 1 << 21;
const NAPPING: u64 = 1 << 42;

#[derive(Clone, Copy)]
struct Counts(u64);

impl Counts {
    #[inline]
    fn of(self, unit: u64) -> usize {
        (self.0 / unit % PARKED) as usize
    }
}

/// Why a parked worker is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// A running worker has tasks to spare.
    Share,
    /// There is work that no running worker owns.
    Serve,
    /// A worker is stuck, and it may count as searching.
    Rescue,
}

pub(crate) struct Idle {
    /// Relaxed throughout: the fences order it against the queues.
    counts: AtomicU64,
    /// Whether a nap has saved a wake. Relaxed: it only decides whether to nap again.
    nap_was_useful: AtomicBool,
    workers: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Parked workers, and whether each naps. The last is woken first, as its cache is warmest.
    parked: Vec<(usize, bool)>,
    /// Work outside the workers that holds back a paused clock.
    holds: usize,
    /// Changes whenever a worker wakes or a hold is taken.
    epoch: u64,
}

impl Idle {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            counts: AtomicU64::new(0),
            nap_was_useful: AtomicBool::new(false),
            workers,
            state: Mutex::new(State {
                // So that nothing allocates under the lock.
                parked: Vec::with_capacity(workers),
                ..State::default()
            }),
        }
    }

    #[inline]
    fn counts(&self) -> Counts {
        Counts(self.counts.load(Relaxed))
    }

    /// How many workers are not parked.
    #[inline]
    pub(crate) fn awake(&self) -> usize {
        self.workers - self.counts().of(PARKED)
    }

    /// Call after making work visible. Returns a worker to unpark, which now counts as searching.
    #[inline]
    pub(crate) fn worker_to_wake(&self, need: Need) -> Option<usize> {
        fence(SeqCst);
        if self.wants_wake(need) {
            self.take_parked(need)
        } else {
            None
        }
    }

    #[inline]
    fn wants_wake(&self, need: Need) -> bool {
        let counts = self.counts();
        if counts.of(PARKED) == 0 || (counts.of(SEARCHING) > 0 && need != Need::Rescue) {
            return false;
        }
        let can_wait =
            need == Need::Share || (need == Need::Serve && counts.of(PARKED) < self.workers);
        let left_to_nap = can_wait && counts.of(NAPPING) > 0;
        if left_to_nap && !self.nap_was_useful.load(Relaxed) {
            self.nap_was_useful.store(true, Relaxed);
        }
        !left_to_nap
    }

    fn take_parked(&self, need: Need) -> Option<usize> {
        let mut state = self.state.lock();
        let last = state
            .parked
            .len()
            .checked_sub(1)
            .filter(|_| self.wants_wake(need))?;
        Some(self.unlist(&mut state, last))
    }

    fn unlist(&self, state: &mut State, position: usize) -> usize {
        let (worker, naps) = state.parked.remove(position);
        self.counts
            .fetch_sub(PARKED + u64::from(naps) * NAPPING - SEARCHING, Relaxed);
        state.epoch += 1;
        worker
    }

    /// Lists a worker as parked. It must then look at the queues once more before it sleeps.
    ///
    /// Returns whether it naps, which it does only if it `would_nap` and another worker is awake.
    pub(crate) fn enter(&self, worker: usize, searching: bool, would_nap: bool) -> bool {
        let mut state = self.state.lock();
        let naps = would_nap && state.parked.len() + 1 < self.workers;
        state.parked.push((worker, naps));
        self.counts.fetch_add(
            PARKED + u64::from(naps) * NAPPING - u64::from(searching),
            Relaxed,
        );
        drop(state);
        fence(SeqCst);
        naps
    }

    /// Makes a worker that has woken a searcher. Returns true if another thread asked for it.
    pub(crate) fn leave(&self, worker: usize) -> bool {
        let mut state = self.state.lock();
        let position = state
            .parked
            .iter()
            .rposition(|&(parked, _)| parked == worker);
        if let Some(position) = position {
            self.unlist(&mut state, position);
        }
        position.is_none()
    }

    /// Makes a running worker a searcher, unless there is one already.
    pub(crate) fn start_searching_alone(&self) -> bool {
        let alone = |counts| (Counts(counts).of(SEARCHING) == 0).then_some(counts + SEARCHING);
        self.counts.fetch_update(Relaxed, Relaxed, alone).is_ok()
    }

    /// Returns true if the caller was the last searcher, and must look for work that it leaves.
    pub(crate) fn stop_searching(&self) -> bool {
        let before = Counts(self.counts.fetch_sub(SEARCHING, Relaxed));
        fence(SeqCst);
        before.of(SEARCHING) == 1 && before.of(PARKED) > 0
    }

    pub(crate) fn take_nap_was_useful(&self) -> bool {
        self.nap_was_useful.swap(false, Relaxed)
    }
}

/// Quiet: every worker is parked and nothing holds the clock.
impl Idle {
    pub(crate) fn hold(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        state.epoch += 1;
    }

    /// Returns true if that was the last hold.
    pub(crate) fn release(&self) -> bool {
        let mut state = self.state.lock();
        state.holds -= 1;
        state.holds == 0
    }

    pub(crate) fn is_held(&self) -> bool {
        self.state.lock().holds > 0
    }

    /// Names the present spell of quiet, if there is one.
    pub(crate) fn quiet(&self) -> Option<u64> {
        let state = self.state.lock();
        (state.parked.len() == self.workers && state.holds == 0).then_some(state.epoch)
    }

    /// Runs `act` if the spell has not been broken, and keeps it unbroken meanwhile.
    pub(crate) fn while_quiet<R>(&self, spell: u64, act: impl FnOnce() -> R) -> Option<R> {
        let state = self.state.lock();
        (state.epoch == spell).then(act)
    }
}
