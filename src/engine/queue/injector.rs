//! The queues that any thread may push to and every worker takes from, one for each priority.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::fifo::{Fifo, read_labels};
use super::lanes::{Item, Lane, Stamp, Stamped, Stamper, Turns};
use crate::engine::label::{Label, Priority};
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::timer::{Tick, real_now_or_later};

/// One draw in this many takes the oldest item, so that chance starves nobody.
const OLDEST_ONE_IN: u32 = 16;

pub(crate) struct Injector<T>([CachePadded<Level<T>>; 3]);

pub(super) struct Level<T> {
    /// Written under the lock. Relaxed: a reader who must not miss an item fences first.
    len: AtomicUsize,
    /// Whether it has ever had an item. Relaxed: only a hint.
    is_used: std::sync::atomic::AtomicBool,
    lanes: Mutex<Lanes<T>>,
}

struct Lanes<T> {
    fifos: [Fifo<T>; 2],
    stamper: Stamper,
    turns: Turns,
    draws: u32,
    is_closed: bool,
}

impl<T: Item> Injector<T> {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| CachePadded::new(Level::new())))
    }

    #[inline]
    pub(super) fn level(&self, priority: Priority) -> &Level<T> {
        &self.0[priority as usize]
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|level| level.len()).sum()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the program uses [`Priority::High`].
    pub(crate) fn has_had_high(&self) -> bool {
        self.level(Priority::High).is_used.load(Relaxed)
    }

    /// Hands the item back if the injector is closed.
    pub(crate) fn push(&self, lane: Lane, item: T) -> Result<(), T> {
        self.push_at(lane, item, real_now_or_later()).map(drop)
    }

    /// Like [`Self::push`], for a caller that knows the time. Returns the item's stamp.
    pub(super) fn push_at(&self, lane: Lane, item: T, now: Tick) -> Result<Stamp, T> {
        self.level(item.priority()).change(|lanes| {
            if lanes.is_closed {
                return Err(item);
            }
            lanes.stamper.advance_to(now);
            let stamp = lanes.stamper.next(lane);
            lanes.fifos[lane as usize].push(Stamped { item, stamp });
            Ok(stamp)
        })
    }

    /// Refuses further items, and returns the ones that are queued, for the caller to drop.
    pub(crate) fn close(&self) -> impl Iterator<Item = T> + use<T> {
        let fifos = self.0.each_ref().map(|level| {
            level.change(|lanes| {
                lanes.is_closed = true;
                std::mem::take(&mut lanes.fifos)
            })
        });
        let drain = |mut fifo: Fifo<T>| std::iter::from_fn(move || Some(fifo.pop()?.item));
        fifos.into_iter().flatten().flat_map(drain)
    }

    pub(crate) fn read_labels(&self, labels: &mut Vec<Label>) {
        for level in &self.0 {
            read_labels(labels, |read| {
                read(&level.lanes.lock().fifos[Lane::Backlog as usize])
            });
        }
    }
}

impl<T> Level<T> {
    fn new() -> Self {
        Self {
            len: AtomicUsize::new(0),
            is_used: false.into(),
            lanes: Mutex::new(Lanes {
                fifos: Default::default(),
                stamper: Stamper::default(),
                turns: Turns::default(),
                draws: 0,
                is_closed: false,
            }),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    fn change<R>(&self, change: impl FnOnce(&mut Lanes<T>) -> R) -> R {
        let mut lanes = self.lanes.lock();
        let outcome = change(&mut lanes);
        let len = lanes.fifos.iter().map(Fifo::len).sum();
        self.len.store(len, Relaxed);
        self.is_used.store(true, Relaxed);
        outcome
    }

    fn unless_empty<R>(&self, change: impl FnOnce(&mut Lanes<T>) -> Option<R>) -> Option<R> {
        (self.len() > 0).then(|| self.change(change))?
    }

    pub(super) fn oldest(&self) -> Option<Stamp> {
        self.unless_empty(|lanes| lanes.fifos.iter().filter_map(Fifo::oldest).min())
    }

    /// Takes the item whose turn it is.
    pub(super) fn pop(&self) -> Option<(Lane, Stamped<T>)> {
        self.unless_empty(|lanes| {
            let [woken, backlog] = lanes.fifos.each_ref().map(Fifo::oldest);
            let lane = lanes.turns.choose(woken, || backlog);
            Some((lane, lanes.fifos[lane as usize].pop()?))
        })
    }

    /// Takes an item by chance, from either lane.
    pub(super) fn draw(&self) -> Option<(Lane, Stamped<T>)> {
        self.unless_empty(|lanes| {
            let [woken, backlog] = &mut lanes.fifos;
            std::iter::from_fn(|| woken.pop()).for_each(|entry| backlog.push(entry));
            lanes.draws = (lanes.draws + 1) % OLDEST_ONE_IN;
            let entry = match lanes.draws {
                0 => backlog.pop(),
                _ => backlog.pop_any(),
            };
            Some((Lane::Backlog, entry?))
        })
    }

    /// See [`Turns::charge`].
    pub(super) fn charge(&self, stamp: Stamp, took: &Range<Tick>) {
        self.lanes.lock().turns.charge(stamp, took);
    }

    /// Passes the oldest items to `receive`, under the lock: up to `most` for each lane, and none
    /// from the backlog that would overtake a woken one. Returns how many.
    pub(super) fn take(
        &self,
        most: [usize; 2],
        mut receive: impl FnMut(Lane, Stamped<T>),
    ) -> usize {
        let taken = self.unless_empty(
            |Lanes {
                 fifos: [woken, backlog],
                 ..
             }| {
                let before = woken.len() + backlog.len();
                let first = std::iter::from_fn(|| woken.pop()).take(most[Lane::Woken as usize]);
                first.for_each(|entry| receive(Lane::Woken, entry));
                let limit = woken.oldest().unwrap_or(Stamp::MAX);
                let rest =
                    std::iter::from_fn(|| (backlog.oldest()? < limit).then(|| backlog.pop())?);
                let rest = rest.take(most[Lane::Backlog as usize]);
                rest.for_each(|entry| receive(Lane::Backlog, entry));
                Some(before - woken.len() - backlog.len())
            },
        );
        taken.unwrap_or(0)
    }
}
