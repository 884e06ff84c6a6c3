//! Finishes accepted writes to the standard streams when the process exits without destructors.

#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{process, thread};

use parking_lot::Mutex;
use slab::Slab;

use super::blocking::Slot;

/// A program that exits because its output has stalled must still get away.
const PATIENCE: Duration = Duration::from_secs(1);

static SLOTS: Mutex<Slab<Arc<Slot>>> = Mutex::new(Slab::new());

/// The process that installed the hook. A forked copy must not repeat its writes.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Keeps a slot on the list until dropped.
pub(super) struct Enrolled(usize);

pub(super) fn finish_write_of(slot: &Arc<Slot>) -> Enrolled {
    OWNER.get_or_init(|| {
        // SAFETY: `finish_writes` may run on any thread, does not unwind and does not call `exit`.
        unsafe { libc::atexit(finish_writes) };
        process::id()
    });
    Enrolled(SLOTS.lock().insert(slot.clone()))
}

impl Drop for Enrolled {
    fn drop(&mut self) {
        SLOTS.lock().remove(self.0);
    }
}

extern "C" fn finish_writes() {
    if OWNER.get() != Some(&process::id()) {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    for (_, slot) in SLOTS.lock().iter() {
        while !slot.try_finish_write() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
