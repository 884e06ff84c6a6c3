//! Turns the poller's events into readiness and wakers. Knows wakers, no tasks.
//!
//! Sources are registered once, edge-triggered. [`Readiness`] remembers each edge until an
//! operation proves it spent, and [`Sources`] finds the `Readiness` that a token names.
//!
//! Locks nest in one order: the registry, one source's slot, then its waiters. None of them spins.

mod poller;
mod readiness;
mod sources;

use std::io;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::task::Waker;

use mio::event::Source;

pub(crate) use self::poller::Poller;
pub(crate) use self::readiness::{Direction, Flags, Readiness, Snapshot, flag};
use self::sources::Sources;
use crate::engine::fork::Process;

/// The I/O sources of one runtime.
pub(crate) struct Reactor {
    /// `None` after shutdown. Read-locked for a whole registration, so that shutdown either sees
    /// the new source or refuses it.
    registry: RwLock<Option<mio::Registry>>,
    sources: Sources,
    process: Process,
}

impl Reactor {
    pub(crate) fn new(registry: mio::Registry) -> Reactor {
        Reactor {
            registry: RwLock::new(Some(registry)),
            sources: Sources::default(),
            process: Process::current(),
        }
    }

    /// Whether a poll could find an I/O event.
    #[inline]
    pub(crate) fn has_sources(&self) -> bool {
        self.sources.has_any()
    }

    /// Starts to watch `source`, taking it to be `assumed` ready until an operation says otherwise.
    pub(crate) fn register(
        &self,
        source: &mut dyn Source,
        interest: mio::Interest,
        assumed: Flags,
    ) -> io::Result<(mio::Token, Arc<Readiness>)> {
        let readiness = Arc::new(Readiness::new(assumed));
        let registry = self.registry();
        let registry = registry.as_ref().ok_or_else(runtime_gone)?;
        let token = self.sources.insert(readiness.clone())?;
        if let Err(error) = registry.register(source, token, interest) {
            self.sources.remove(token);
            return Err(error);
        }
        Ok((token, readiness))
    }

    /// Stops watching `source`. Events for it that are already in flight are discarded.
    pub(crate) fn deregister(&self, source: &mut dyn Source, token: mio::Token) -> io::Result<()> {
        // A forked child shares the poller with its parent, whose source this would remove.
        if !self.process.is_current() {
            return Ok(());
        }
        self.sources.remove(token);
        // Closing is not enough: epoll watches a file for as long as any duplicate stays open.
        match &*self.registry() {
            Some(registry) => registry.deregister(source),
            None => Ok(()),
        }
    }

    /// Records `events` and moves the wakers that they satisfy into `wakers`, running and dropping
    /// none. The poller's own two tokens, the highest, name no source and so are ignored.
    ///
    /// Returns how many of the events were for sources.
    pub(crate) fn dispatch(&self, events: &mio::Events, wakers: &mut Vec<Waker>) -> u64 {
        let mut count = 0;
        for event in events {
            self.sources.visit(event.token(), |readiness: &Readiness| {
                count += 1;
                readiness.record(flags_of(event), wakers);
            });
        }
        count
    }

    /// A new descriptor for the poller, which is readable while it has events.
    #[cfg(unix)]
    pub(crate) fn duplicate_descriptor(&self) -> io::Result<std::os::fd::OwnedFd> {
        let registry = self.registry();
        std::os::fd::AsFd::as_fd(registry.as_ref().ok_or_else(runtime_gone)?).try_clone_to_owned()
    }

    /// Closes the registry and moves every waker into `wakers`. From now on each wait and each
    /// registration fails with [`runtime_gone`].
    pub(crate) fn shutdown(&self, wakers: &mut Vec<Waker>) {
        drop(
            (self
                .registry
                .write()
                .unwrap_or_else(PoisonError::into_inner))
            .take(),
        );
        for readiness in self.sources.drain() {
            readiness.record(flag::SHUTDOWN, wakers);
        }
    }

    fn registry(&self) -> RwLockReadGuard<'_, Option<mio::Registry>> {
        self.registry.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The error of every wait and registration on a runtime that has shut down.
#[cold]
pub(crate) fn runtime_gone() -> io::Error {
    io::Error::other(RuntimeGone)
}

#[derive(Debug)]
pub(crate) struct RuntimeGone;

impl std::fmt::Display for RuntimeGone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Programs match this text.
        f.write_str("A Tokio 1.x context was found, but it is being shutdown.")
    }
}

impl std::error::Error for RuntimeGone {}

fn flags_of(event: &mio::event::Event) -> Flags {
    let when = |happened: bool, flags: Flags| if happened { flags } else { 0 };
    when(event.is_readable() || event.is_aio() || event.is_lio(), flag::READABLE)
        | when(event.is_writable(), flag::WRITABLE)
        | when(event.is_read_closed(), flag::READ_CLOSED)
        | when(event.is_write_closed(), flag::WRITE_CLOSED)
        | when(event.is_priority(), flag::PRIORITY | flag::SAW_PRIORITY)
        // A pending error comes out of the next read, but the kernel does not call that readable.
        | when(event.is_error(), flag::ERROR | flag::READABLE)
}
