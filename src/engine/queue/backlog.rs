//! An unbounded first-in, first-out queue behind a lock: the injector, and a run queue's overflow.

use std::collections::VecDeque;

use crate::engine::sys::ShortLock;
use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;

/// Room that is kept once a burst has passed.
const KEPT: usize = 1 << 14;

pub(crate) struct Backlog<T> {
    /// `None` once closed.
    items: ShortLock<Option<VecDeque<T>>>,
    /// Written under the lock. Relaxed: a reader who must not miss an item fences first.
    len: AtomicUsize,
}

impl<T> Backlog<T> {
    pub(crate) fn new() -> Self {
        Self {
            items: ShortLock::new(Some(VecDeque::new())),
            len: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Hands the item back if the queue is closed.
    pub(crate) fn push(&self, item: T) -> Result<(), T> {
        let mut guard = self.items.lock();
        let Some(items) = guard.as_mut() else {
            return Err(item);
        };
        items.push_back(item);
        self.len.store(items.len(), Relaxed);
        Ok(())
    }

    /// Passes up to `most` of the oldest items to `receive`, which runs under the lock.
    pub(crate) fn take(&self, most: usize, receive: impl FnMut(T)) {
        if self.is_empty() {
            return;
        }
        let mut guard = self.items.lock();
        let Some(items) = guard.as_mut() else { return };
        items.drain(..most.min(items.len())).for_each(receive);
        self.len.store(items.len(), Relaxed);
        if items.is_empty() && items.capacity() > KEPT {
            let _room = std::mem::take(items);
            drop(guard);
        }
    }

    /// Refuses further items, and returns the ones that are queued.
    pub(crate) fn close(&self) -> VecDeque<T> {
        let mut guard = self.items.lock();
        self.len.store(0, Relaxed);
        guard.take().unwrap_or_default()
    }
}
