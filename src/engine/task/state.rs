//! A task's state word.
//!
//! ```text
//! | references | JOIN_WAKER | JOINABLE | CANCELLED | COMPLETE | CLAIMED | WOKEN |
//! ```
//!
//! | phase    | bits              | the future or output belongs to                       |
//! |----------|-------------------|-------------------------------------------------------|
//! | waiting  | none              | nobody; the first waker makes a `Runnable`            |
//! | queued   | WOKEN             | nobody; whoever claims it                             |
//! | claimed  | CLAIMED (+ WOKEN) | the claimant, who polls again if WOKEN was set        |
//! | complete | COMPLETE          | the join handle if JOINABLE was set, else the claimant |
//!
//! A `Runnable` nearly always carries the claim, so that a poll starts with no atomic instruction.
//! Only one that a closed queue may refuse does not: dropping a claim cancels the task, which must
//! not happen inside a waker.
//!
//! The join waker's slot is the join handle's while JOIN_WAKER is clear. While it is set, the slot
//! is full and read-only, and whoever sets COMPLETE takes the waker.
//!
//! Every transition is one read-modify-write with `AcqRel`, so each side sees all that the other
//! did before its last transition. A wake writes the word even when it changes nothing, which is
//! how the next poll sees what the waker did.
//!
//! `models` races a wake, an abort and shutdown against a poll, a yield and completion; and the join
//! handle and its waker against completion.

use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

const WOKEN: usize = 1;
const CLAIMED: usize = 1 << 1;
const COMPLETE: usize = 1 << 2;
const CANCELLED: usize = 1 << 3;
const JOINABLE: usize = 1 << 4;
const JOIN_WAKER: usize = 1 << 5;
const REFERENCE: usize = 1 << 6;

pub(super) struct State(AtomicUsize);

/// What a claimant does next.
#[derive(PartialEq, Eq)]
pub(super) enum Claim {
    Poll,
    Cancel,
    /// Shutdown claimed the task first: only release the reference.
    Lost,
}

/// What a claimant does after a poll that was pending.
pub(super) enum Suspend {
    /// Nothing: the claim and its reference are gone.
    Waiting,
    /// Queue the task again, still claimed.
    Requeue,
    Cancel,
}

/// Why a task is to run again. Its value is what that adds to the word of a waiting task.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub(super) enum Cause {
    /// A waker, which gives up its reference.
    Wake = 0,
    WakeByRef = REFERENCE,
    /// Its next claimant cancels it.
    Abort = REFERENCE | CANCELLED,
}

/// What a waker does next.
pub(super) enum Wake {
    /// It has a reference for a `Runnable`.
    Schedule,
    Free,
    Nothing,
}

/// What the claimant does after completing the task.
pub(super) enum Complete {
    /// Nothing: its references are released, and the join handle has the output.
    Released,
    WakeJoiner,
    DropOutput,
}

/// What a join handle does as it is dropped.
pub(super) enum Detach {
    /// Nothing: its reference is released.
    Released,
    DropWaker,
    DropOutput,
}

impl State {
    /// Claimed, with a `Runnable` and a join handle.
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicUsize::new(CLAIMED | JOINABLE | (2 * REFERENCE)))
    }

    /// Applies `step` until it sticks. A step that gives no new word only reads.
    #[inline]
    fn update<R>(&self, step: impl Fn(usize) -> (Option<usize>, R)) -> R {
        let mut word = self.0.load(Acquire);
        loop {
            let (next, outcome) = step(word);
            let Some(next) = next else { return outcome };
            match self.0.compare_exchange_weak(word, next, AcqRel, Acquire) {
                Ok(_) => return outcome,
                Err(changed) => word = changed,
            }
        }
    }

    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.0.load(Acquire) & COMPLETE != 0
    }

    pub(super) fn is_waiting(&self) -> bool {
        is_waiting(self.0.load(Acquire))
    }

    #[inline]
    pub(super) fn add_reference(&self) {
        // Relaxed: the caller's own reference keeps the task alive.
        abort_on_overflow(self.0.fetch_add(REFERENCE, Relaxed));
    }

    /// Releases `count` references. Returns true if the caller must free the task.
    #[inline]
    pub(super) fn release(&self, count: usize) -> bool {
        // Whoever holds every reference races with nobody.
        self.0.load(Acquire) / REFERENCE == count
            || self.0.fetch_sub(count * REFERENCE, AcqRel) / REFERENCE == count
    }

    /// If the task is waiting, queues it or `claims` it.
    #[inline]
    pub(super) fn wake(&self, cause: Cause, claims: bool) -> Wake {
        let phase = if claims { CLAIMED } else { WOKEN };
        self.update(|word| match cause {
            // No check for overflow: a task is queued only once at a time.
            _ if is_waiting(word) => (Some(word + cause as usize + phase), Wake::Schedule),
            Cause::Wake if word / REFERENCE == 1 => (None, Wake::Free),
            Cause::Wake => (Some((word | WOKEN) - REFERENCE), Wake::Nothing),
            Cause::WakeByRef => (Some(word | WOKEN), Wake::Nothing),
            Cause::Abort => (Some(word | WOKEN | CANCELLED), Wake::Nothing),
        })
    }

    #[inline]
    pub(super) fn claim(&self) -> Claim {
        self.update(|word| match word & (CLAIMED | COMPLETE) {
            0 => (Some(word & !WOKEN | CLAIMED), poll_or_cancel(word)),
            _ => (None, Claim::Lost),
        })
    }

    /// Starts a poll under a claim that the caller has. A wake that this misses stays recorded.
    #[inline]
    pub(super) fn resume(&self) -> Claim {
        self.update(|word| {
            (
                (word & WOKEN != 0).then_some(word & !WOKEN),
                poll_or_cancel(word),
            )
        })
    }

    /// Returns true if the caller has claimed the task and must cancel it. Otherwise it is
    /// complete, or its claimant will.
    pub(super) fn claim_to_cancel(&self) -> bool {
        self.update(|word| match word & (CLAIMED | COMPLETE) {
            0 => (Some(word | CANCELLED | CLAIMED), true),
            _ => (Some(word | CANCELLED), false),
        })
    }

    /// Ends a poll of a listed task, whose list keeps the claimant's reference from being the last.
    #[inline]
    pub(super) fn suspend(&self, woke_itself: bool) -> Suspend {
        self.update(|word| {
            if word & CANCELLED != 0 {
                (None, Suspend::Cancel)
            } else if woke_itself || word & WOKEN != 0 {
                (None, Suspend::Requeue)
            } else {
                (Some((word & !CLAIMED) - REFERENCE), Suspend::Waiting)
            }
        })
    }

    /// Publishes the output. The claimant holds `references`.
    #[inline]
    pub(super) fn complete(&self, references: usize) -> Complete {
        self.update(|word| {
            let complete = word & !CLAIMED | COMPLETE;
            if word & JOIN_WAKER != 0 {
                (Some(complete), Complete::WakeJoiner)
            } else if word & JOINABLE != 0 {
                (Some(complete - references * REFERENCE), Complete::Released)
            } else {
                // With no other reference there is nobody to tell.
                (
                    (word / REFERENCE > references).then_some(complete),
                    Complete::DropOutput,
                )
            }
        })
    }

    /// Whether a join waker is stored, or `None` if the task is complete.
    #[inline]
    pub(super) fn has_join_waker(&self) -> Option<bool> {
        let word = self.0.load(Acquire);
        (word & COMPLETE == 0).then_some(word & JOIN_WAKER != 0)
    }

    /// Hands the join waker's slot to the task, or takes it back. Returns false if it is complete.
    #[inline]
    pub(super) fn toggle_join_waker(&self) -> bool {
        self.update(|word| {
            (
                (word & COMPLETE == 0).then_some(word ^ JOIN_WAKER),
                word & COMPLETE == 0,
            )
        })
    }

    #[inline]
    pub(super) fn detach(&self) -> Detach {
        self.update(|word| {
            if word & COMPLETE != 0 {
                (None, Detach::DropOutput)
            } else if word & JOIN_WAKER != 0 {
                (Some(word & !(JOINABLE | JOIN_WAKER)), Detach::DropWaker)
            } else {
                // An incomplete task is queued, claimed or listed, so this is not the last.
                (Some((word & !JOINABLE) - REFERENCE), Detach::Released)
            }
        })
    }
}

#[inline]
fn is_waiting(word: usize) -> bool {
    word & (WOKEN | CLAIMED | COMPLETE) == 0
}

#[inline]
fn poll_or_cancel(word: usize) -> Claim {
    if word & CANCELLED == 0 {
        Claim::Poll
    } else {
        Claim::Cancel
    }
}

/// Leaked wakers must not wrap the count round to a use after free.
#[inline]
fn abort_on_overflow(word: usize) {
    if word > isize::MAX as usize {
        std::process::abort();
    }
}
