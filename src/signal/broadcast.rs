//! Tells every listener of one kind of signal that it has come, merging those not yet received.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use slab::Slab;

use crate::engine::fork::Process;
use crate::engine::sys::sync::Mutex;

#[derive(Default)]
pub(super) struct Broadcast(Mutex<Slab<Inbox>>);

enum Inbox {
    Empty,
    Waiting(Waker),
    Full,
}

impl Broadcast {
    pub(super) fn listen(self: &Arc<Self>) -> Listener {
        Listener {
            key: self.0.lock().insert(Inbox::Empty),
            broadcast: self.clone(),
            process: Process::current(),
        }
    }

    /// Fills every inbox, moves the wakers into `wakers`, and says whether anyone listens.
    pub(super) fn send(&self, wakers: &mut Vec<Waker>) -> bool {
        let mut inboxes = self.0.lock();
        for (_, inbox) in &mut *inboxes {
            if let Inbox::Waiting(waker) = mem::replace(inbox, Inbox::Full) {
                wakers.push(waker);
            }
        }
        !inboxes.is_empty()
    }
}

pub(super) struct Listener {
    broadcast: Arc<Broadcast>,
    key: usize,
    process: Process,
}

impl Listener {
    /// Whether it listens in the parent of a fork, and must not be polled here.
    pub(super) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    pub(super) fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // Declared before the guard, so that a waker left in it is dropped after the unlock.
        let mut spare = Inbox::Waiting(cx.waker().clone());
        let inbox = &mut self.broadcast.0.lock()[self.key];
        if let Inbox::Full = inbox {
            *inbox = Inbox::Empty;
            return Poll::Ready(());
        }
        mem::swap(inbox, &mut spare);
        Poll::Pending
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.is_inherited() {
            // Its waker belongs to the parent's runtime.
            return mem::forget(self.broadcast.clone());
        }
        let inbox = self.broadcast.0.lock().remove(self.key);
        drop(inbox);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").finish_non_exhaustive()
    }
}
