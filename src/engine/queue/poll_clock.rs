//! Measures polls for less than a reading of the clock each.
//!
//! A reading costs as much as a tiny poll (the `yield` and `spawn` rows). So once polls have proved
//! tiny, they are measured [`TOGETHER`] at a time. A long one among them still ends the run, if the
//! system's coarse clock ticks during it.

use std::cell::Cell;
use std::ops::Range;

use crate::engine::sys::coarse_clock;
use crate::engine::timer::{Tick, real_now_or_later};

const TOGETHER: u8 = 16;
/// Polls that took less than this in all were tiny.
const TINY: u64 = 8_000;

#[derive(Default)]
pub(super) struct PollClock {
    /// The last reading, unless something other than the polls being measured has happened since.
    since: Cell<Option<Tick>>,
    to_skip: Cell<u8>,
    /// The coarse clock as the present poll began.
    coarse: Cell<u64>,
}

impl PollClock {
    /// Something else has taken time.
    #[inline]
    pub(super) fn interrupt(&self) {
        self.since.set(None);
    }

    /// Has the next poll measured exactly.
    pub(super) fn skip_none(&self) {
        self.to_skip.set(0);
    }

    #[inline]
    pub(super) fn start(&self) {
        match (self.since.get(), self.to_skip.get()) {
            (Some(_), _) => {}
            (None, 0) => self.since.set(Some(real_now_or_later())),
            (None, _) => self.coarse.set(coarse_clock().unwrap_or(0)),
        }
    }

    /// Whether the poll that has ended can wait to be measured with later ones.
    #[inline]
    pub(super) fn skips(&self) -> bool {
        let skips = self.to_skip.get() > 0 && coarse_clock() == Some(self.coarse.get());
        self.to_skip.set(self.to_skip.get() - u8::from(skips));
        skips
    }

    /// The time that the polls since the last call took. The last began after `earliest`.
    pub(super) fn stop(&self, earliest: Tick) -> Range<Tick> {
        let (end, coarse) = (real_now_or_later(), coarse_clock());
        let ticked = coarse.map(|now| now.wrapping_sub(self.coarse.replace(now)));
        let since = self.since.replace(Some(end));
        let is_tiny = coarse.is_some() && since.is_some_and(|since| end < since + TINY);
        self.to_skip.set(if is_tiny { TOGETHER - 1 } else { 0 });
        let guess = || earliest.max(end.saturating_sub(ticked.unwrap_or(0)));
        since.unwrap_or_else(guess).min(end)..end
    }
}
