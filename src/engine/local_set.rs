//! The tasks of a `LocalSet`, which run inside the poll of whatever future awaits the set.
//!
//! They have the task cell and the queue that a worker's have, and so its fairness and priorities.
//!
//! `scheduler::models::callers` races a wake from another thread against the set's poll.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use super::contain::contain;
use super::queue::{Injector, Lane, Place, RunQueue, Stamp, Stealer, is_virtual};
use super::sys::sync::thread_local;
use super::task::{End, LiveTasks, Runnable, Schedule, Waking};
use super::timer::real_now_or_later;
use super::waker_set::WakerSet;
use super::{budget, random};

/// The most that one poll of the set does, in tasks and in time, so that its worker gets a turn.
const BATCH: usize = 64;
const BATCH_TIME: u64 = 40_000;
/// A task may poll its own set. If every such poll ran tasks, many could overflow the stack.
const DEEPEST: usize = 2;
const QUEUE_SLOTS: usize = 256;

type LocalTask = Runnable<Arc<Inbox>>;

thread_local! {
    /// Guards empty it, so it needs no destructor.
    static CURRENT: ManuallyDrop<RefCell<Option<Rc<LocalTasks>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

pub(crate) struct LocalTasks {
    queue: RunQueue<LocalTask>,
    /// How many polls of the set this thread is in. In any, its tasks go straight to `queue`.
    depth: Cell<usize>,
    unfinished: Cell<usize>,
    /// How many [`Beside`]s there are.
    besides: Cell<usize>,
    inbox: Arc<Inbox>,
}

/// What other threads reach.
pub(crate) struct Inbox {
    injector: Arc<Injector<LocalTask>>,
    /// The futures that poll the set. Several may, and any may be dropped.
    pollers: WakerSet,
    stealer: Arc<Stealer<LocalTask>>,
    live_tasks: LiveTasks,
}

impl Inbox {
    /// Where the task list finds the set's tasks.
    pub(crate) fn places(&self) -> (&Injector<LocalTask>, &Stealer<LocalTask>, &LiveTasks) {
        (&self.injector, &self.stealer, &self.live_tasks)
    }
}

impl Schedule for Arc<Inbox> {
    fn wake(waking: Waking<'_, Self>) {
        if let Some(task) = waking.queue() {
            push(Lane::Woken, task);
        }
    }

    fn live_tasks(&self, _: NonZeroU64) -> &LiveTasks {
        &self.live_tasks
    }
}

fn push(lane: Lane, task: LocalTask) {
    let is_running = |tasks: &Rc<LocalTasks>| {
        tasks.depth.get() > 0 && Arc::ptr_eq(&tasks.inbox, task.scheduler())
    };
    if let Some(tasks) = LocalTasks::current().filter(is_running) {
        tasks.queue.push(Place::In(lane), task);
        return;
    }
    let inbox = task.scheduler().clone();
    // A closed set hands the task back, and dropping it cancels it.
    let _ = inbox.injector.push(lane, task);
    inbox.pollers.wake_all();
}

impl LocalTasks {
    #[inline]
    pub(crate) fn new() -> Rc<Self> {
        let queue = RunQueue::new(QUEUE_SLOTS, false, Arc::new(Injector::new()));
        Rc::new(Self {
            inbox: Arc::new(Inbox {
                injector: queue.injector().clone(),
                pollers: WakerSet::default(),
                stealer: queue.stealer().clone(),
                live_tasks: LiveTasks::default(),
            }),
            queue,
            depth: Cell::new(0),
            unfinished: Cell::new(0),
            besides: Cell::new(0),
        })
    }

    #[inline]
    pub(crate) fn current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().clone())
    }

    pub(crate) fn enter(self: &Rc<Self>) -> LocalEntered {
        LocalEntered(CURRENT.with(|current| current.replace(Some(self.clone()))))
    }

    /// The reference for a new task.
    #[inline]
    pub(crate) fn task_home(&self) -> Arc<Inbox> {
        self.inbox.clone()
    }

    pub(crate) fn inbox(&self) -> Weak<Inbox> {
        Arc::downgrade(&self.inbox)
    }

    /// Queues a new task.
    #[inline]
    pub(crate) fn start(&self, task: LocalTask) {
        self.unfinished.set(self.unfinished.get() + 1);
        if self.depth.get() > 0 {
            // Behind any that were spawned before the set was polled.
            self.queue.push(Place::Last, task);
        } else {
            push(Lane::Backlog, task);
        }
    }

    /// Ready once every task has finished.
    #[inline]
    pub(crate) fn poll_all(self: &Rc<Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.start_poll(cx.waker()).run_batch();
        if self.unfinished.get() == 0 {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    pub(crate) fn beside(self: &Rc<Self>) -> Beside<'_> {
        self.besides.set(self.besides.get() + 1);
        Beside {
            tasks: self,
            place: None,
            waker: Waker::noop().clone(),
        }
    }

    #[inline]
    fn start_poll<'a>(self: &'a Rc<Self>, waker: &'a Waker) -> Polling<'a> {
        let is_too_deep = self.depth.replace(self.depth.get() + 1) >= DEEPEST;
        if !is_too_deep {
            self.inbox.pollers.add(waker);
            self.queue.set_shuffled(random::is_seeded());
            self.queue.resume();
            self.queue.admit();
        }
        Polling {
            tasks: self,
            is_too_deep,
            _entered: self.enter(),
        }
    }

    #[inline]
    fn next_task(&self) -> Option<LocalTask> {
        let queue = &self.queue;
        queue.pick(|| {
            queue.pop().or_else(|| {
                queue.admit();
                queue.pop().or_else(|| queue.draw())
            })
        })
    }

    #[inline]
    fn run_batch(&self) {
        let (mut left, ends_at) = (BATCH, real_now_or_later() + BATCH_TIME);
        let is_timed = !is_virtual();
        while let Some(task) = (left > 0).then(|| self.next_task()).flatten() {
            left -= 1;
            budget::refill();
            let ran = task.run();
            let now = self.queue.finish_poll();
            if is_timed && now.is_some_and(|now| now > ends_at) {
                left = 0;
            }
            match ran {
                (end, None) => self
                    .unfinished
                    .set(self.unfinished.get() - usize::from(end == End::Finished)),
                (End::Woken, Some(task)) => _ = self.queue.push(Place::In(Lane::Woken), task),
                (_, Some(task)) => {
                    // It ends the batch at its own next turn, so that the runtime gets one too.
                    left = left.min(self.queue.len());
                    self.queue.push(Place::Last, task);
                }
            }
        }
    }

    /// Drops every task, and any that is spawned later.
    #[inline]
    pub(crate) fn close(self: &Rc<Self>) {
        let _entered = self.enter();
        let injected = self.inbox.injector.close();
        self.inbox.live_tasks.close();
        while self.queue.pop().is_some() {}
        self.queue.finish_poll();
        injected.for_each(drop);
        self.inbox.pollers.wake_all();
    }
}

/// A future's turns with the set's tasks.
pub(crate) struct Beside<'a> {
    tasks: &'a Rc<LocalTasks>,
    /// Where the future is queued, if it has yielded.
    place: Option<Stamp>,
    waker: Waker,
}

impl Beside<'_> {
    pub(crate) fn poll<F: Future>(
        &mut self,
        cx: &mut Context<'_>,
        main: Pin<&mut F>,
    ) -> Poll<F::Output> {
        self.waker.clone_from(cx.waker());
        let (polling, queue) = (self.tasks.start_poll(cx.waker()), &self.tasks.queue);
        self.place = (self.place).filter(|&stamp| queue.has_items_before(Lane::Backlog, stamp));
        if self.place.is_none() {
            budget::take_gave_way();
            if let Poll::Ready(output) = main.poll(cx) {
                // So that tasks which are left do not wake it.
                self.tasks.inbox.pollers.remove(cx.waker());
                return Poll::Ready(output);
            }
            if !polling.is_too_deep && budget::take_gave_way() {
                self.place = Some(queue.reserve_place(Lane::Backlog));
            }
        }
        polling.run_batch();
        if self.place.is_some() {
            budget::give_way(cx.waker());
        }
        Poll::Pending
    }
}

impl Drop for Beside<'_> {
    #[inline]
    fn drop(&mut self) {
        // Otherwise the set would keep this waker, and its task, until the next wake.
        self.tasks.inbox.pollers.remove(&self.waker);
        if self.tasks.besides.replace(self.tasks.besides.get() - 1) > 1 {
            // Another may have the same waker, and adds it again when it is polled.
            contain(|| self.waker.wake_by_ref());
        }
    }
}

struct Polling<'a> {
    tasks: &'a LocalTasks,
    /// If so, an outer poll runs the tasks.
    is_too_deep: bool,
    _entered: LocalEntered,
}

impl Polling<'_> {
    #[inline]
    fn run_batch(&self) {
        if !self.is_too_deep {
            budget::scope(|| self.tasks.run_batch());
        }
    }
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        let LocalTasks {
            queue,
            inbox,
            depth,
            ..
        } = self.tasks;
        depth.set(depth.get() - 1);
        if !self.is_too_deep && (queue.len() > 0 || !inbox.injector.is_empty()) {
            inbox.pollers.wake_all();
        }
    }
}

/// Puts back the set that this thread was in before.
pub(crate) struct LocalEntered(Option<Rc<LocalTasks>>);

impl Drop for LocalEntered {
    #[inline]
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(self.0.take()));
    }
}
