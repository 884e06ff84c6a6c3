//! Tells one consumer which of its many sources are ready, in the order that they became so.
//!
//! A source is an index that the consumer chose. Any thread pushes one under the lock; the
//! consumer takes them all in one hold, so that a burst costs it one lock.
//!
//! A wake-up would be lost if a push came between the consumer finding the list empty and leaving
//! its waker. So the consumer looks again in the hold that stores the waker, and a push takes the
//! waker in the hold that adds its index. `models::no_push_is_missed` checks this.

use std::collections::VecDeque;
use std::mem;
use std::task::{Poll, Waker};

use crate::engine::contain::contain;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct ReadyList {
    state: Mutex<State>,
    /// Whether `state.indices` has any. Written under the lock. `Relaxed`, because a stale `false`
    /// only misses a concurrent push, and the consumer never waits without taking the lock.
    has_ready: AtomicBool,
}

#[derive(Default)]
struct State {
    indices: VecDeque<usize>,
    consumer: Option<Waker>,
}

impl ReadyList {
    /// Adds `index`, and wakes the consumer if it waits.
    pub(crate) fn push(&self, index: usize) {
        let mut state = self.state.lock();
        state.indices.push_back(index);
        self.has_ready.store(true, Relaxed);
        let consumer = state.consumer.take();
        drop(state);
        if let Some(consumer) = consumer {
            contain(|| consumer.wake());
        }
    }

    /// Moves every index to the back of `taken`, and says whether there were any.
    #[inline]
    pub(crate) fn take(&self, taken: &mut VecDeque<usize>) -> bool {
        let has_ready = self.has_ready.load(Relaxed);
        if has_ready {
            self.move_indices(&mut self.state.lock(), taken);
        }
        has_ready
    }

    /// Like `take`, but if there are none, the next push wakes `consumer`.
    pub(crate) fn poll_take(&self, taken: &mut VecDeque<usize>, consumer: &Waker) -> Poll<()> {
        if self.take(taken) {
            return Poll::Ready(());
        }
        // Declared before the guard, so that whichever waker ends here is dropped after it.
        let mut spare = Some(consumer.clone());
        let mut state = self.state.lock();
        if state.indices.is_empty() {
            mem::swap(&mut state.consumer, &mut spare);
            return Poll::Pending;
        }
        self.move_indices(&mut state, taken);
        Poll::Ready(())
    }

    /// Lets go of the consumer's task, which the sources would otherwise keep allocated.
    pub(crate) fn forget_consumer(&self) {
        let consumer = self.state.lock().consumer.take();
        drop(consumer);
    }

    fn move_indices(&self, state: &mut State, taken: &mut VecDeque<usize>) {
        if taken.is_empty() {
            mem::swap(taken, &mut state.indices);
        } else {
            taken.extend(state.indices.drain(..));
        }
        self.has_ready.store(false, Relaxed);
    }
}

#[cfg(all(test, fusee_loom))]
mod models {
    use std::future::poll_fn;
    use std::sync::Arc;

    use super::*;

    #[test]
    fn no_push_is_missed() {
        loom::model(|| {
            let list = Arc::new(ReadyList::default());
            for index in 0..2 {
                let list = list.clone();
                loom::thread::spawn(move || list.push(index));
            }
            let mut taken = VecDeque::new();
            while taken.len() < 2 {
                loom::future::block_on(poll_fn(|cx| list.poll_take(&mut taken, cx.waker())));
            }
            assert!(taken == [0, 1] || taken == [1, 0]);
        });
    }
}
