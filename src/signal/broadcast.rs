//! Tells every listener of one kind of signal that it has come, merging those not yet received.

use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use parking_lot::Mutex;
use slab::Slab;

pub(super) struct Broadcast(Mutex<Slab<Inbox>>);

enum Inbox {
    Empty,
    Waiting(Waker),
    Full,
}

impl Broadcast {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Slab::new()))
    }

    pub(super) fn listen(&'static self) -> Listener {
        Listener {
            key: self.0.lock().insert(Inbox::Empty),
            broadcast: self,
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
    broadcast: &'static Broadcast,
    key: usize,
}

impl Listener {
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
        let inbox = self.broadcast.0.lock().remove(self.key);
        drop(inbox);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").finish_non_exhaustive()
    }
}
