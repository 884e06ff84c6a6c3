//! The owner's side of a run queue: where an item goes, and which one runs next.
//!
//! The owner calls [`RunQueue::pick`], polls what it gets, and calls [`RunQueue::finish_poll`].
//! Between them, a poll is timed only if a rule needs its length: it is from a backlog, or other
//! priorities have work.

use std::cell::Cell;
use std::sync::Arc;

use super::injector::Injector;
use super::lanes::{Lane, Stamp, Stamped, Stamper, Turns};
use super::poll_clock::PollClock;
use super::ring::{BATCH, Producer, Slot, Thin};
use super::shares::{Shares, Turn};
use super::stealer::Stealer;
use crate::engine::label::Priority;
use crate::engine::timer::{Tick, WheelRef, real_now_or_later};

/// How many items in a row may run from the next slot, ahead of the lanes.
const MOST_QUEUE_JUMPS: u8 = 3;
/// How many items a full backlog still keeps after each look at the injector.
const GRACE: u8 = 8;
/// A backlog this long has no need of more, and takes its share only once in a [`TRADING_PERIOD`].
const CROWDED: usize = 4 * BATCH;
/// Tasks that keep yielding push out as many as come in, each under the injector's lock. Between tiny
/// polls that would be most of the work (the `yield-10k` row).
const TRADING_PERIOD: u64 = 40_000;
/// What a poll counts for between priorities on a paused clock, where runs must repeat exactly.
const NOMINAL_POLL: u64 = 10_000;

/// Where [`RunQueue::push`] is to put an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// Woken by the running task, in a queue with stealers. It runs next, while the message is cached.
    Next,
    In(Lane),
    /// In the backlog. With no stealers, that means behind the injector's items too.
    Last,
}

pub(crate) struct RunQueue<T: Thin> {
    lanes: [Producer<T>; 2],
    stealer: Arc<Stealer<T>>,
    injector: Arc<Injector<T>>,
    is_stealable: bool,
    /// Whether items go to the injector, to be drawn from it by chance.
    is_shuffled: Cell<bool>,
    stamper: Stamper,
    turns: Turns,
    shares: Shares,
    queue_jumps: Cell<u8>,
    /// Polls from the backlog since the injector last fed it, or had nothing.
    backlog_polls: Cell<usize>,
    /// What is left of the [`GRACE`].
    grace: Cell<u8>,
    /// When a crowded backlog next takes its share, if it waits for that at all.
    trades_at: Cell<Option<Tick>>,
    clock: PollClock,
    /// Whether the item being polled is from a backlog.
    is_from_backlog: Cell<bool>,
    /// If so, its stamp, and the last stamp before its poll.
    stamps: Cell<(Stamp, Stamp)>,
    /// The last pick's turn, if other priorities had work.
    turn: Cell<Option<Turn>>,
    /// When other priorities last ran out of work.
    uncontested_since: Cell<Tick>,
}

impl<T: Thin> RunQueue<T> {
    /// Each lane has `capacity` slots before its overflow, a power of two.
    pub(crate) fn new(capacity: usize, is_stealable: bool, injector: Arc<Injector<T>>) -> Self {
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
            injector,
            is_stealable,
            is_shuffled: Cell::new(false),
            stamper: Stamper::default(),
            turns: Turns::default(),
            shares: Shares::default(),
            queue_jumps: Cell::new(0),
            backlog_polls: Cell::new(0),
            grace: Cell::new(0),
            trades_at: Cell::new(is_stealable.then_some(0)),
            clock: PollClock::default(),
            is_from_backlog: Cell::new(false),
            stamps: Cell::new((0, 0)),
            turn: Cell::new(None),
            uncontested_since: Cell::new(0),
        }
    }

    #[inline]
    pub(crate) fn stealer(&self) -> &Arc<Stealer<T>> {
        &self.stealer
    }

    pub(crate) fn injector(&self) -> &Arc<Injector<T>> {
        &self.injector
    }

    pub(crate) fn set_shuffled(&self, is_shuffled: bool) {
        self.is_shuffled.set(is_shuffled);
    }

    /// Has every [`Self::admit`] look at the injector, however crowded the backlog is.
    pub(crate) fn always_admit(&self) {
        self.trades_at.set(None);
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

    #[inline]
    pub(crate) fn is_shorter_than(&self, count: usize) -> bool {
        self.lane(Lane::Backlog).len() < count && self.len() < count
    }

    #[inline]
    pub(crate) fn has_backlog(&self) -> bool {
        !self.lane(Lane::Backlog).is_empty()
    }

    /// Whether one item waits, counting the next slot and the injector.
    #[inline]
    pub(crate) fn has_only_one(&self) -> bool {
        self.len() == 1 && self.stealer.next.oldest().is_none() && self.injector.is_empty()
    }

    /// Keeps stamps close to the time.
    #[inline]
    pub(crate) fn set_time(&self, now: Tick) {
        self.stamper.advance_to(now);
    }

    /// Call when the owner has been away, so that the next timed poll reads the clock afresh.
    pub(crate) fn resume(&self) {
        self.clock.interrupt();
        self.clock.skip_none();
    }

    /// Returns whether there is now something more that another worker could take.
    #[inline(always)]
    pub(crate) fn push(&self, place: Place, item: T) -> bool {
        let (lane, stays) = match place {
            Place::Next | Place::In(Lane::Woken) => (Lane::Woken, true),
            // A batch that outgrows the slots is everyone's, and later spawns need not wait for it.
            _ if self.is_stealable => (Lane::Backlog, self.keeps_one_more()),
            Place::In(lane) => (lane, true),
            Place::Last => (
                Lane::Backlog,
                self.injector.level(Priority::Normal).len() == 0,
            ),
        };
        if !stays || item.priority() != Priority::Normal || self.is_shuffled.get() {
            self.push_to_injector(lane, item, !stays && self.is_stealable);
            return true;
        }
        let stamp = self.stamper.next(lane);
        let mut entry = Stamped { item, stamp };
        if place == Place::Next {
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

    /// A task that is spawned just after a batch has filled the backlog must not wait for all of it.
    #[inline(always)]
    fn keeps_one_more(&self) -> bool {
        !self.lane(Lane::Backlog).is_full()
            || self.grace.replace(self.grace.get().saturating_sub(1)) > 0
    }

    #[inline(never)]
    fn push_to_injector(&self, lane: Lane, item: T, has_overflowed: bool) {
        self.stealer.overflows.add(has_overflowed.into());
        match self.injector.push_at(lane, item, self.stamper.last()) {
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
    /// Beyond one batch, its backlog comes half as fast as this one is served. So a large batch
    /// stays there, and this backlog keeps room for new tasks.
    #[inline]
    pub(crate) fn admit(&self) -> usize {
        let normal = self.injector.level(Priority::Normal);
        if normal.len() == 0 || self.is_shuffled.get() {
            self.backlog_polls.set(0);
            return 0;
        }
        self.grace.set(GRACE);
        let (queued, now) = (self.lane(Lane::Backlog).len(), self.stamper.last());
        match self.trades_at.get().filter(|_| queued >= CROWDED) {
            Some(time) if now < time => return 0,
            Some(_) => self.trades_at.set(Some(now + TRADING_PERIOD)),
            None => {}
        }
        let wanted = BATCH.saturating_sub(queued);
        let polls = self.backlog_polls.replace(self.backlog_polls.get() % 2);
        let backlog = wanted.max(polls / 2).min(BATCH);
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

    #[inline(always)]
    fn is_contested(&self) -> bool {
        self.injector.level(Priority::High).len() | self.injector.level(Priority::Low).len() > 0
    }

    /// Whether [`Self::pick`] would only call `normal`.
    #[inline(always)]
    pub(crate) fn is_all_normal(&self) -> bool {
        !self.is_contested() && self.turn.get().is_none()
    }

    /// Chooses what to poll. `normal` finds that among normal items, by the methods below.
    #[inline(always)]
    pub(crate) fn pick<P: From<T>>(&self, normal: impl Fn() -> Option<P>) -> Option<P> {
        if self.is_all_normal() {
            normal()
        } else {
            self.pick_by_priority(&normal)
        }
    }

    #[inline(never)]
    fn pick_by_priority<P: From<T>>(&self, normal: &dyn Fn() -> Option<P>) -> Option<P> {
        if !self.is_contested() {
            self.uncontested_since.set(real_now_or_later());
            self.turn.set(None);
            return normal();
        }
        if self.turn.get().is_none() {
            let spell = real_now_or_later().saturating_sub(self.uncontested_since.get());
            self.shares
                .settle(if is_virtual() { u64::MAX } else { spell });
        }
        let (picked, turn) = (self.shares)
            .choose(|priority| match priority {
                Priority::Normal => normal(),
                _ => self.pop_shared(priority).map(P::from),
            })
            .unzip();
        self.turn.set(turn);
        if turn.is_some() {
            self.clock.skip_none();
            self.clock.start();
        }
        picked
    }

    fn pop_shared(&self, priority: Priority) -> Option<T> {
        let level = self.injector.level(priority);
        let (lane, entry) = if self.is_shuffled.get() {
            level.draw()
        } else {
            level.pop()
        }?;
        Some(self.start_poll(lane, entry))
    }

    /// A normal item by chance, if the queue is shuffled.
    pub(crate) fn draw(&self) -> Option<T> {
        (self.is_shuffled.get()).then(|| self.pop_shared(Priority::Normal))?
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
        if backlog.is_empty() {
            return woken.pop().map(|entry| self.start_poll(Lane::Woken, entry));
        }
        if self.turns.choose(woken.oldest(), || backlog.oldest()) == Lane::Backlog {
            if let Some(entry) = backlog.pop() {
                return Some(self.start_poll(Lane::Backlog, entry));
            }
        }
        self.pop_either()
    }

    /// A stealer may empty either lane at any moment.
    #[inline(never)]
    fn pop_either(&self) -> Option<T> {
        let pop = |lane| Some(self.start_poll(lane, self.lane(lane).pop()?));
        pop(Lane::Woken).or_else(|| pop(Lane::Backlog))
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
        let lane = self.turns.choose(woken, || backlog);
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
    pub(crate) fn has_items_before(&self, lane: Lane, stamp: Stamp) -> bool {
        let is_older = |oldest: Option<Stamp>| oldest.is_some_and(|oldest| oldest < stamp);
        let waits_for_all = lane == Lane::Backlog && !self.is_shuffled.get();
        is_older(self.lane(Lane::Woken).oldest())
            || (is_older(self.lane(Lane::Backlog).oldest())
                && (waits_for_all || self.may_delay(stamp)))
            || (waits_for_all && is_older(self.injector.level(Priority::Normal).oldest()))
    }

    /// Whether something that was woken at `stamp` can still be asked to wait for the backlog.
    pub(crate) fn may_delay(&self, stamp: Stamp) -> bool {
        self.turns.backlog_may_delay(stamp)
    }

    #[inline(always)]
    fn start_poll(&self, lane: Lane, Stamped { item, stamp }: Stamped<T>) -> T {
        if lane == Lane::Backlog {
            self.stealer.running.set(item.label());
            self.is_from_backlog.set(true);
            self.stamps.set((stamp, self.stamper.last()));
            self.clock.start();
        }
        if stamp % 2 == 1 {
            self.record_delay(stamp);
        }
        item
    }

    #[cold]
    fn record_delay(&self, stamp: Stamp) {
        let waited = real_now_or_later().saturating_sub(stamp);
        self.stealer.delays.record(waited);
    }

    /// Returns the time, if it had to be read.
    #[inline(always)]
    pub(crate) fn finish_poll(&self) -> Option<Tick> {
        let is_from_backlog = self.is_from_backlog.get();
        if is_from_backlog {
            self.is_from_backlog.set(false);
            self.stealer.running.set(None);
            self.backlog_polls
                .set(self.backlog_polls.get().wrapping_add(1));
            if self.clock.skips() {
                return None;
            }
        } else if self.turn.get().is_none() {
            self.clock.interrupt();
            return None;
        }
        Some(self.charge(is_from_backlog))
    }

    #[inline(never)]
    fn charge(&self, is_from_backlog: bool) -> Tick {
        let from_backlog = is_from_backlog.then(|| self.stamps.get());
        let took = self
            .clock
            .stop(from_backlog.map_or(Tick::MAX, |(_, last)| last));
        self.set_time(took.end);
        let is_virtual = is_virtual();
        let turn = self.turn.get();
        if let Some(turn) = turn {
            self.shares.charge(
                turn,
                if is_virtual {
                    NOMINAL_POLL
                } else {
                    took.end - took.start
                },
            );
        }
        if let Some((stamp, last)) = from_backlog.filter(|_| !is_virtual) {
            // One slow poll is no backlog, and must not change the order of what it spawns and wakes.
            let delayed_others =
                || (self.lane(Lane::Backlog).oldest()).is_some_and(|next| next <= last);
            match turn.map_or(Priority::Normal, |turn| turn.priority) {
                Priority::Normal if self.is_stealable || delayed_others() => {
                    self.turns.charge(stamp, &took)
                }
                Priority::Normal => {}
                other => self.injector.level(other).charge(stamp, &took),
            }
        }
        took.end
    }
}

/// Whether this thread's clock has been paused, so that no real time may decide an order.
pub(crate) fn is_virtual() -> bool {
    WheelRef::current().is_some_and(WheelRef::is_virtual)
}

impl<T: Thin> Drop for RunQueue<T> {
    fn drop(&mut self) {
        self.stealer.next.take();
        self.stealer.running.set(None);
    }
}
