//! `mio`'s poller with a wait that loom can see.
//!
//! Registrations and events are the system's own. Only the blocking is replaced: a poll waits for
//! a bell, which rings with each wake and each [`cause_event`], and then asks without waiting.

use std::io;
use std::time::Duration;

use mio::{Events, Registry, Token};

use super::sync::{Condvar, Mutex};

#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    rings: Condvar,
}

loom::lazy_static! {
    /// A model has one poller.
    static ref BELL: Bell = Bell::default();
}

/// Runs `cause`, which makes a registered source ready.
pub(crate) fn cause_event(cause: impl FnOnce()) {
    let mut has_rung = BELL.has_rung.lock();
    cause();
    *has_rung = true;
    drop(has_rung);
    BELL.rings.notify_one();
}

pub(crate) struct Poll(mio::Poll);

impl Poll {
    pub(crate) fn new() -> io::Result<Self> {
        *BELL.has_rung.lock() = false;
        mio::Poll::new().map(Self)
    }

    pub(crate) fn registry(&self) -> &Registry {
        self.0.registry()
    }

    pub(crate) fn poll(
        &mut self,
        events: &mut Events,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        let mut has_rung = BELL.has_rung.lock();
        while !*has_rung && timeout != Some(Duration::ZERO) {
            has_rung = BELL.rings.wait(has_rung, None);
        }
        *has_rung = false;
        self.0.poll(events, Some(Duration::ZERO))
    }
}

pub(crate) struct PollWaker;

impl PollWaker {
    pub(crate) fn new(_: &Registry, _: Token) -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn wake(&self) -> io::Result<()> {
        cause_event(|| {});
        Ok(())
    }
}
