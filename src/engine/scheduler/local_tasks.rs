//! The tasks of a `LocalSet`, which run inside the poll of whatever future awaits the set.
//!
//! They use the same task cell, and the runtime's timers and I/O. Only the queue is the set's own.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::context::{Mode, ModeGuard};
use super::next_runtime_id;
use crate::engine::budget;
use crate::engine::contain::contain;
use crate::engine::queue::Backlog;
use crate::engine::sys::sync::{Mutex, thread_local};
use crate::engine::task::{self, Join, LiveTasks, Ran, Runnable, Schedule};

/// The most tasks that one poll of the set runs, so that its worker gets to maintenance.
const BATCH: usize = 64;

type LocalTask = Runnable<Arc<Inbox>>;

thread_local! {
    /// Guards empty it, so it needs no destructor.
    static CURRENT: ManuallyDrop<RefCell<Option<Rc<LocalTasks>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

pub(crate) struct LocalTasks {
    pub(crate) id: NonZeroU64,
    queue: RefCell<VecDeque<LocalTask>>,
    /// While the set is polled, its tasks go straight to `queue`.
    is_polled: Cell<bool>,
    unfinished: Cell<usize>,
    inbox: Arc<Inbox>,
}

/// What wakers reach, from any thread.
struct Inbox {
    woken: Backlog<LocalTask>,
    /// A waker takes it after pushing, and a poll sets it before draining. The lock orders the two.
    /// See `models::callers::a_wake_from_another_thread_reaches_a_local_task`.
    waker: Mutex<Option<Waker>>,
    live_tasks: LiveTasks,
}

impl Schedule for Arc<Inbox> {
    fn schedule(task: LocalTask) {
        let is_running = |tasks: &Rc<LocalTasks>| {
            tasks.is_polled.get() && Arc::ptr_eq(&tasks.inbox, task.scheduler())
        };
        if let Some(tasks) = LocalTasks::current().filter(is_running) {
            return tasks.queue.borrow_mut().push_back(task);
        }
        let inbox = task.scheduler().clone();
        // A closed set hands the task back, and dropping it cancels it.
        let _ = inbox.woken.push(task);
        let waker = inbox.waker.lock().take();
        contain(|| waker.into_iter().for_each(Waker::wake));
    }

    fn live_tasks(&self, _: NonZeroU64) -> &LiveTasks {
        &self.live_tasks
    }
}

impl LocalTasks {
    pub(crate) fn new() -> Rc<Self> {
        Rc::new(Self {
            id: next_runtime_id(),
            queue: RefCell::default(),
            is_polled: Cell::new(false),
            unfinished: Cell::new(0),
            inbox: Arc::new(Inbox {
                woken: Backlog::new(),
                waker: Mutex::new(None),
                live_tasks: LiveTasks::new(),
            }),
        })
    }

    #[inline]
    pub(crate) fn current() -> Option<Rc<Self>> {
        CURRENT.with(|current| current.borrow().clone())
    }

    pub(crate) fn enter(self: &Rc<Self>) -> LocalEntered {
        LocalEntered(CURRENT.with(|current| current.replace(Some(self.clone()))))
    }

    #[inline(always)]
    pub(crate) fn spawn<F: Future + 'static>(
        &self,
        future: F,
        at: &'static Location<'static>,
    ) -> Join<F::Output> {
        let (task, join) = task::new_local(future, self.inbox.clone(), at);
        self.unfinished.set(self.unfinished.get() + 1);
        Schedule::schedule(task);
        join
    }

    /// Ready once every task has finished.
    pub(crate) fn poll_all(self: &Rc<Self>, cx: &mut Context<'_>) -> Poll<()> {
        let _polling = self.start_poll(cx.waker());
        self.run_batch();
        if self.unfinished.get() == 0 {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    /// Takes turns between `main` and the tasks. `ahead` counts the tasks that were runnable when
    /// `main` was last polled, and must run before it is polled again.
    pub(crate) fn poll_beside<T>(
        self: &Rc<Self>,
        cx: &mut Context<'_>,
        ahead: &mut usize,
        main: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let _polling = self.start_poll(cx.waker());
        if *ahead > 0 {
            // This poll may have used up a wake that was meant for `main`.
            cx.waker().wake_by_ref();
        } else if let Poll::Ready(output) = main(cx) {
            return Poll::Ready(output);
        } else {
            self.admit_woken();
            *ahead = self.queue.borrow().len();
        }
        self.run_batch();
        *ahead = ahead.saturating_sub(BATCH);
        Poll::Pending
    }

    fn start_poll<'a>(self: &'a Rc<Self>, waker: &'a Waker) -> Polling<'a> {
        if !self
            .inbox
            .waker
            .lock()
            .as_ref()
            .is_some_and(|stored| stored.will_wake(waker))
        {
            let waker = waker.clone();
            let _replaced = self.inbox.waker.lock().replace(waker);
        }
        self.admit_woken();
        Polling {
            was_polled: self.is_polled.replace(true),
            tasks: self,
            waker,
            _entered: self.enter(),
            _mode: forbid_hand_over(),
        }
    }

    fn admit_woken(&self) {
        self.inbox
            .woken
            .take(usize::MAX, |task| self.queue.borrow_mut().push_back(task));
    }

    fn run_batch(&self) {
        // A task that yields ends the batch at its own next turn, so the runtime gets one too.
        let mut left = BATCH;
        budget::scope(|| {
            while left > 0 {
                let Some(task) = self.queue.borrow_mut().pop_front() else {
                    return;
                };
                left -= 1;
                budget::refill();
                match task.run() {
                    Ran::Finished => self.unfinished.set(self.unfinished.get() - 1),
                    Ran::Waiting => {}
                    Ran::Yielded(task) => {
                        self.admit_woken();
                        let mut queue = self.queue.borrow_mut();
                        left = left.min(queue.len());
                        queue.push_back(task);
                    }
                }
            }
        });
    }

    /// Drops every task, and any that is spawned later.
    pub(crate) fn close(self: &Rc<Self>) {
        let (_entered, _mode) = (self.enter(), forbid_hand_over());
        let woken = self.inbox.woken.close();
        self.inbox.live_tasks.close();
        drop((self.queue.take(), woken));
        let _waker = self.inbox.waker.lock().take();
    }
}

fn forbid_hand_over() -> Option<ModeGuard> {
    (Mode::current() == Mode::Async).then(|| Mode::AsyncOnly.enter())
}

struct Polling<'a> {
    tasks: &'a LocalTasks,
    was_polled: bool,
    waker: &'a Waker,
    _entered: LocalEntered,
    _mode: Option<ModeGuard>,
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        self.tasks.is_polled.set(self.was_polled);
        if !self.tasks.queue.borrow().is_empty() {
            contain(|| self.waker.wake_by_ref());
        }
    }
}

/// Puts back the set that this thread was in before.
pub(crate) struct LocalEntered(Option<Rc<LocalTasks>>);

impl Drop for LocalEntered {
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(self.0.take()));
    }
}
