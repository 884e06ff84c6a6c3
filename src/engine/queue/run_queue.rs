//! The owner's side of a run queue: where an item goes, and which one runs next.
//!
//! The owner calls [`RunQueue::pick`], polls what it gets, and calls [`RunQueue::finish_poll`].
//! Between them, a poll is timed only if a rule needs its length: it is from a backlog, or other
//! priorities have work.

use std::cell::Cell;
use std::sync::Arc;

use super::injector::Injector;
use super::lanes::{Lane, Stamp, Stamped, Stamper, Turns};
use super::ring::{BATCH, Producer, Slot, Thin};
use super::shares::{Shares, Turn};
use super::stealer::Stealer;
use crate::engine::label::Priority;
use crate::engine::timer::{Tick, WheelRef, real_now_or_later};

/// How many items in a row may run from the next slot, ahead of the lanes.
const MOST_QUEUE_JUMPS: u8 = 3;
/// What a poll counts for between priorities on a paused clock, where runs must repeat exactly.
const NOMINAL_POLL: u64 = 10_000;

/// Where [`RunQueue::push`] is to put an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// Woken by the running task. If there are stealers it runs next, while the message is cached.
    Next,
    In(Lane),
    /// In the backlog. With no stealers, that means behind the injector's items too.
    Last,
}

pub(crate) struct RunQueue<T: Thin> {
    lanes: [Producer<T>; 2],
    stealer: Arc<Stealer<T>>,
    is_stealable: bool,
    /// Whether items go to the injector, to be drawn from it by chance.
    is_shuffled: Cell<bool>,
    stamper: Stamper,
    turns: Turns,
    shares: Shares,
    queue_jumps: Cell<u8>,
    /// Polls from the backlog since the injector last fed it.
    backlog_polls: Cell<usize>,
    /// When the present poll began, if it is timed; between polls, when the last ended, if it was.
    timed_from: Cell<Option<Tick>>,
    /// The stamp of the item being polled, if it is from a backlog.
    from_backlog: Cell<Option<Stamp>>,
    /// The last pick's turn, if other priorities had work.
    turn: Cell<Option<Turn>>,
}

impl<T: Thin> RunQueue<T> {
    /// Each lane has `capacity` slots before its overflow, a power of two.
    pub(crate) fn new(capacity: usize, is_stealable: bool) -> Self {
        let capacity = if cfg!(all(test, fusee_loom)) {
            2
        } else {
            capacity
        };
        let lanes =
            [Lane::Woken, Lane::Backlog].map(|lane| Producer::new(lane, capacity, is_stealable));
        Self {
            stealer: Arc::new(Stealer {
                rings: lanes.each_ref().map(Producer::share),
                next: Slot::new().into(),
                running: Default::default(),
                delays: Default::default(),
                overflows: Default::default(),
            }),
            lanes,
            is_stealable,
            is_shuffled: Cell::new(false),
            stamper: Stamper::default(),
            turns: Turns::default(),
            shares: Shares::default(),
            queue_jumps: Cell::new(0),
            backlog_polls: Cell::new(0),
            timed_from: Cell::new(None),
            from_backlog: Cell::new(None),
            turn: Cell::new(None),
        }
    }

    #[inline]
    pub(crate) fn stealer(&self) -> &Arc<Stealer<T>> {
        &self.stealer
    }

    pub(crate) fn set_shuffled(&self, is_shuffled: bool) {
        self.is_shuffled.set(is_shuffled);
    }

    #[inline]
    fn lane(&self, lane: Lane) -> &Producer<T> {
        &self.lanes[lane as usize]
    }

    /// How many items wait behind the next slot.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.lane(Lane::Woken).len() + self.lane(Lane::Backlog).len()
    }

    /// Keeps stamps close to the time.
    #[inline]
    pub(crate) fn set_time(&self, now: Tick) {
        self.stamper.advance_to(now);
    }

    /// Call when the owner has been away, so that the next timed poll reads the clock afresh.
    pub(crate) fn resume(&self) {
        self.timed_from.set(None);
    }

    /// Returns whether there is now something more that another worker could take.
    #[inline(always)]
    pub(crate) fn push(&self, place: Place, item: T, injector: &Injector<T>) -> bool {
        let (lane, stays) = match place {
            Place::Next | Place::In(Lane::Woken) => (Lane::Woken, true),
            // A batch that outgrows the slots is everyone's, and later spawns need not wait for it.
            _ if self.is_stealable => (Lane::Backlog, self.lane(Lane::Backlog).room() > 0),
            Place::In(lane) => (lane, true),
            Place::Last => (Lane::Backlog, injector.level(Priority::Normal).len() == 0),
        };
        if !stays || item.priority() != Priority::Normal || self.is_shuffled.get() {
            self.stealer
                .overflows
                .add(u64::from(!stays && self.is_stealable));
            self.push_to(injector, lane, item);
            return true;
        }
        let stamp = self.stamper.next(lane);
        let mut entry = Stamped { item, stamp };
        if place == Place::Next && self.is_stealable {
            let displaced = self.stealer.next.take();
            self.stealer.next.put(entry);
            let Some(displaced) = displaced else {
                return false;
            };
            entry = displaced;
        }
        self.lane(lane).push(entry);
        true
    }

    #[inline(never)]
    fn push_to(&self, injector: &Injector<T>, lane: Lane, item: T) {
        match injector.push_at(lane, item, self.stamper.last()) {
            Ok(stamp) => self.set_time(stamp),
            // The owner is about to shut down, and drops it then.
            Err(item) => self.receive(lane, Stamped { item, stamp: 0 }),
        }
    }

    #[inline]
    fn receive(&self, lane: Lane, entry: Stamped<T>) {
        self.set_time(entry.stamp);
        self.lane(lane).push(entry);
    }

    /// Moves normal items in from the injector, and returns how many.
    ///
    /// Its backlog comes only as fast as this one is served, so a batch stays there.
    #[inline]
    pub(crate) fn admit(&self, injector: &Injector<T>) -> usize {
        let normal = injector.level(Priority::Normal);
        if normal.len() == 0 || self.is_shuffled.get() {
            return 0;
        }
        let wanted = BATCH.saturating_sub(self.lane(Lane::Backlog).len());
        let backlog = wanted.max(self.backlog_polls.take().min(BATCH));
        normal.take([BATCH, backlog], |lane, entry| self.receive(lane, entry))
    }

    /// Moves in the older half of each of the victim's lanes, and returns how many that is.
    pub(crate) fn steal_from(&self, victim: &Stealer<T>) -> usize {
        let mut stolen = 0;
        for lane in [Lane::Woken, Lane::Backlog] {
            // No more than fits, or two thieves could each hold the overflow that the other needs.
            victim.rings[lane as usize].steal(self.lane(lane).room(), |entry| {
                stolen += 1;
                self.receive(lane, entry);
            });
        }
        stolen
    }

    /// Chooses what to poll. `normal` finds that among normal items, by the methods below.
    #[inline(always)]
    pub(crate) fn pick<P: From<T>>(
        &self,
        injector: &Injector<T>,
        normal: impl Fn() -> Option<P>,
    ) -> Option<P> {
        let others = injector.level(Priority::High).len() | injector.level(Priority::Low).len();
        if others == 0 && self.turn.get().is_none() {
            normal()
        } else {
            self.pick_by_priority(injector, &normal, others > 0)
        }
    }

    #[inline(never)]
    fn pick_by_priority<P: From<T>>(
        &self,
        injector: &Injector<T>,
        normal: &dyn Fn() -> Option<P>,
        is_contested: bool,
    ) -> Option<P> {
        if !is_contested {
            self.shares.reset();
            self.turn.set(None);
            return normal();
        }
        let (picked, turn) = (self.shares)
            .choose(|priority| match priority {
                Priority::Normal => normal(),
                _ => self.pop_shared(injector, priority).map(P::from),
            })
            .unzip();
        self.turn.set(turn);
        if turn.is_some() {
            self.start_timing();
        }
        picked
    }

    fn pop_shared(&self, injector: &Injector<T>, priority: Priority) -> Option<T> {
        let level = injector.level(priority);
        let (lane, entry) = if self.is_shuffled.get() {
            level.draw()
        } else {
            level.pop()
        }?;
        Some(self.start_poll(lane, entry))
    }

    /// A normal item by chance, if the queue is shuffled.
    pub(crate) fn draw(&self, injector: &Injector<T>) -> Option<T> {
        (self.is_shuffled.get()).then(|| self.pop_shared(injector, Priority::Normal))?
    }

    /// The owner's own item whose turn it is.
    #[inline(always)]
    pub(crate) fn pop(&self) -> Option<T> {
        let (woken, backlog) = (self.lane(Lane::Woken), self.lane(Lane::Backlog));
        if let Some(entry) = self.stealer.next.take() {
            if self.queue_jumps.replace(self.queue_jumps.get() + 1) < MOST_QUEUE_JUMPS {
                return Some(self.start_poll(Lane::Woken, entry));
            }
            woken.push(entry);
        }
        self.queue_jumps.set(0);
        loop {
            let Some(oldest) = backlog.oldest() else {
                return woken.pop().map(|entry| self.start_poll(Lane::Woken, entry));
            };
            let lane = self.turns.choose(woken.oldest(), Some(oldest));
            // It fails only if a stealer has just emptied the lane.
            if let Some(entry) = self.lane(lane).pop() {
                return Some(self.start_poll(lane, entry));
            }
        }
    }

    /// Treats the lanes of `stuck` owners as part of this queue, and takes their item if it is next.
    ///
    /// Nothing moves until it is polled, so nothing loses its place.
    pub(crate) fn pop_stuck<'a>(
        &'a self,
        stuck: impl Iterator<Item = &'a Stealer<T>>,
    ) -> Option<T> {
        let mut oldest: [Option<(Stamp, &Stealer<T>)>; 2] = [None; 2];
        for queue in stuck.chain([&*self.stealer]) {
            for (oldest, lane) in oldest.iter_mut().zip([Lane::Woken, Lane::Backlog]) {
                let candidate = queue.oldest(lane).map(|stamp| (stamp, queue));
                *oldest = (oldest.iter().copied().chain(candidate)).min_by_key(|&(stamp, _)| stamp);
            }
        }
        let [woken, backlog] = oldest.map(|oldest| oldest.map(|(stamp, _)| stamp));
        let lane = self.turns.choose(woken, backlog);
        let (_, queue) =
            oldest[lane as usize].filter(|(_, queue)| !std::ptr::eq(*queue, &*self.stealer))?;
        Some(self.start_poll(lane, queue.take_oldest(lane)?))
    }

    /// A place in the queue for a future that is polled apart from it.
    pub(crate) fn reserve_place(&self, lane: Lane) -> Stamp {
        if lane == Lane::Backlog {
            // Items from other threads have fresh stamps.
            self.set_time(real_now_or_later());
        }
        self.stamper.next(Lane::Backlog)
    }

    /// Whether a normal item must run before a future that has the place `stamp` in `lane`.
    pub(crate) fn has_items_before(
        &self,
        lane: Lane,
        stamp: Stamp,
        injector: &Injector<T>,
    ) -> bool {
        let is_older = |oldest: Option<Stamp>| oldest.is_some_and(|oldest| oldest < stamp);
        let waits_for_all = lane == Lane::Backlog && !self.is_shuffled.get();
        is_older(self.lane(Lane::Woken).oldest())
            || (is_older(self.lane(Lane::Backlog).oldest())
                && (waits_for_all || self.may_delay(stamp)))
            || (waits_for_all && is_older(injector.level(Priority::Normal).oldest()))
    }

    /// Whether something that was woken at `stamp` can still be asked to wait for the backlog.
    pub(crate) fn may_delay(&self, stamp: Stamp) -> bool {
        self.turns.backlog_may_delay(stamp)
    }

    #[inline(always)]
    fn start_poll(&self, lane: Lane, Stamped { item, stamp }: Stamped<T>) -> T {
        if lane == Lane::Backlog {
            self.stealer.running.set(item.label());
            self.from_backlog.set(Some(stamp));
            self.start_timing();
        }
        if stamp % 2 == 1 {
            self.record_delay(stamp);
        }
        item
    }

    #[inline]
    fn start_timing(&self) {
        if self.timed_from.get().is_none() {
            self.timed_from.set(Some(real_now_or_later()));
        }
    }

    #[cold]
    fn record_delay(&self, stamp: Stamp) {
        let waited = real_now_or_later().saturating_sub(stamp);
        self.stealer.delays.record(waited);
    }

    /// Returns the time, if the poll was timed.
    #[inline(always)]
    pub(crate) fn finish_poll(&self, injector: &Injector<T>) -> Option<Tick> {
        let (start, stamp, turn) = (
            self.timed_from.take()?,
            self.from_backlog.take(),
            self.turn.get(),
        );
        if stamp.is_none() && turn.is_none() {
            return None;
        }
        let end = real_now_or_later();
        self.timed_from.set(Some(end));
        self.set_time(end);
        let is_virtual = WheelRef::current().is_some_and(WheelRef::is_virtual);
        if let Some(turn) = turn {
            let took = if is_virtual {
                NOMINAL_POLL
            } else {
                end.saturating_sub(start)
            };
            self.shares.charge(turn, took);
        }
        if let Some(stamp) = stamp {
            self.stealer.running.set(None);
            self.backlog_polls
                .set(self.backlog_polls.get().wrapping_add(1));
            match turn.map_or(Priority::Normal, |turn| turn.priority) {
                _ if is_virtual => {}
                Priority::Normal if self.delayed_others(start) => {
                    self.turns.charge(stamp, start, end)
                }
                Priority::Normal => {}
                other => injector.level(other).charge(stamp, start, end),
            }
        }
        Some(end)
    }

    /// One slow poll is no backlog, and must not change the order of what it spawns and wakes.
    #[inline]
    fn delayed_others(&self, start: Tick) -> bool {
        self.is_stealable
            || (self.lane(Lane::Backlog).oldest()).is_some_and(|oldest| oldest <= start)
    }
}

impl<T: Thin> Drop for RunQueue<T> {
    fn drop(&mut self) {
        self.stealer.next.take();
        self.stealer.running.set(None);
    }
}
