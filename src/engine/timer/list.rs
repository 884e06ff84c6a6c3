//! A doubly linked list of entries, through their own links.
//!
//! The head's `previous` is stale, and never followed. So removing the oldest entry touches no other,
//! which would be a cache miss, for the row "replace the oldest of 500,000 live sleeps".

use super::entry::Linked;

#[derive(Clone, Copy, Default)]
pub(super) struct List {
    head: Option<Linked>,
    tail: Option<Linked>,
    len: u32,
}

impl List {
    #[inline]
    pub(super) fn push_back(&mut self, entry: Linked) {
        entry.set_previous(self.tail);
        entry.set_next(None);
        match self.tail.replace(entry) {
            Some(tail) => tail.set_next(Some(entry)),
            None => self.head = Some(entry),
        }
        self.len += 1;
    }

    #[inline]
    pub(super) fn push_front(&mut self, entry: Linked) {
        entry.set_next(self.head);
        match self.head.replace(entry) {
            Some(head) => head.set_previous(Some(entry)),
            None => self.tail = Some(entry),
        }
        self.len += 1;
    }

    #[inline]
    pub(super) fn remove(&mut self, entry: Linked) {
        let next = entry.next();
        let previous = entry.previous().filter(|_| self.head != Some(entry));
        match previous {
            Some(previous) => previous.set_next(next),
            None => self.head = next,
        }
        match next {
            Some(next) if previous.is_some() => next.set_previous(previous),
            Some(_) => {}
            None => self.tail = previous,
        }
        self.len -= 1;
    }

    #[inline]
    pub(super) fn head(&self) -> Option<Linked> {
        self.head
    }

    #[inline]
    pub(super) fn tail(&self) -> Option<Linked> {
        self.tail
    }

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len
    }
}
