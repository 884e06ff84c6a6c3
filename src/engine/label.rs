//! What is known of a task from its spawn, in a form that can be copied and read without the task.

#![allow(unsafe_code)]

use std::num::NonZeroU64;
use std::panic::Location;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, fence};

/// How urgent a task is. See [`Builder::priority`](crate::task::Builder::priority).
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Priority {
    /// For batch work, which gives way to everything else.
    Low,
    /// The default.
    #[default]
    Normal,
    /// For work that must stay on time, such as health checks.
    High,
}

/// A task's id and its priority, in one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity(NonZeroU64);

const HIGH: u64 = 1 << 63;
const LOW: u64 = 1 << 62;

impl Identity {
    #[inline]
    pub(crate) fn new(id: NonZeroU64, priority: Priority) -> Self {
        Self(match priority {
            Priority::Low => id | LOW,
            Priority::Normal => id,
            Priority::High => id | HIGH,
        })
    }

    #[inline]
    pub(crate) fn id(self) -> NonZeroU64 {
        NonZeroU64::new(self.0.get() % LOW).unwrap_or(NonZeroU64::MAX)
    }

    #[inline]
    pub(crate) fn priority(self) -> Priority {
        match self.0.get() {
            ..LOW => Priority::Normal,
            LOW..HIGH => Priority::Low,
            HIGH.. => Priority::High,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub(crate) identity: Identity,
    pub(crate) spawned_at: &'static Location<'static>,
}

/// A source line, or none, that one thread writes and any thread reads.
#[derive(Default)]
pub(crate) struct LineCell(AtomicPtr<Location<'static>>);

impl LineCell {
    #[inline]
    pub(crate) fn set(&self, line: Option<&'static Location<'static>>) {
        let line = line.map_or(std::ptr::null(), std::ptr::from_ref);
        // Relaxed: a location is a constant, so there is nothing to publish.
        self.0.store(line.cast_mut(), Relaxed);
    }

    pub(crate) fn get(&self) -> Option<&'static Location<'static>> {
        // SAFETY: `set` stores only null and references that last for ever.
        unsafe { self.0.load(Relaxed).as_ref() }
    }
}

/// A label, or none, that one thread writes and any thread reads.
///
/// The identity is zero while the line changes, so a reader who sees the same identity before and
/// after the line has the line of that task.
#[derive(Default)]
pub(crate) struct LabelCell {
    identity: AtomicU64,
    spawned_at: LineCell,
}

impl LabelCell {
    #[inline]
    pub(crate) fn set(&self, label: Option<Label>) {
        self.identity.store(0, Relaxed);
        if let Some(label) = label {
            // Each Release pairs with the Acquire that `get` has on the same side of the line.
            fence(Release);
            self.spawned_at.set(Some(label.spawned_at));
            self.identity.store(label.identity.0.get(), Release);
        }
    }

    /// Gives `None`, too, if the label is changing.
    pub(crate) fn get(&self) -> Option<Label> {
        let identity = NonZeroU64::new(self.identity.load(Acquire))?;
        let spawned_at = self.spawned_at.get()?;
        fence(Acquire);
        (self.identity.load(Relaxed) == identity.get()).then_some(Label {
            identity: Identity(identity),
            spawned_at,
        })
    }
}
