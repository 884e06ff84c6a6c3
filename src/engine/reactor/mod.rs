//! Turns the poller's events into readiness and wakers. Knows wakers, no tasks.
//!
//! Sources are registered once, edge-triggered. [`Readiness`] remembers each edge until an
//! operation proves it spent, and [`Sources`] finds the `Readiness` that a token names.
//!
//! Locks nest in one order: the registry, the sources, then one source's waiters.

mod poller;
mod readiness;
mod sources;

use std::io;
use std::sync::Arc;
use std::task::Waker;

use mio::event::Source;
use parking_lot::RwLock;

pub(crate) use self::poller::Poller;
pub(crate) use self::readiness::{Direction, Flags, Readiness, Snapshot, flag};
use self::sources::Sources;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicBool, Ordering};

/// The I/O sources of one runtime.
pub(crate) struct Reactor {
    /// `None` after shutdown. Read-locked for a whole registration, so that shutdown either sees
    /// the new source or refuses it, and so that no system call holds up `dispatch`.
    registry: RwLock<Option<mio::Registry>>,
    sources: Mutex<Sources>,
    /// Whether `sources` holds any. Written under its lock.
    has_sources: AtomicBool,
}

impl Reactor {
    pub(crate) fn new(registry: mio::Registry) -> Reactor {
        Reactor {
            registry: RwLock::new(Some(registry)),
            sources: Mutex::new(Sources::default()),
            has_sources: AtomicBool::new(false),
        }
    }

    /// Whether a poll could find an I/O event.
    #[inline]
    pub(crate) fn has_sources(&self) -> bool {
        // Relaxed: it guards no data, and the kernel keeps an event until some later poll.
        self.has_sources.load(Ordering::Relaxed)
    }

    /// Starts to watch `source`, taking it to be `assumed` ready until an operation says otherwise.
    pub(crate) fn register(
        &self,
        source: &mut dyn Source,
        interest: mio::Interest,
        assumed: Flags,
    ) -> io::Result<(mio::Token, Arc<Readiness>)> {
        let readiness = Arc::new(Readiness::new(assumed));
        let registry = self.registry.read();
        let registry = registry.as_ref().ok_or_else(runtime_gone)?;
        let token = self.edit_sources(|sources| sources.insert(readiness.clone()))?;
        if let Err(error) = registry.register(source, token, interest) {
            self.edit_sources(|sources| sources.remove(token));
            return Err(error);
        }
        Ok((token, readiness))
    }

    /// Stops watching `source`. Events for it that are already in flight are discarded.
    pub(crate) fn deregister(&self, source: &mut dyn Source, token: mio::Token) -> io::Result<()> {
        self.edit_sources(|sources| sources.remove(token));
        // Closing is not enough: epoll watches a file for as long as any duplicate stays open.
        match &*self.registry.read() {
            Some(registry) => registry.deregister(source),
            None => Ok(()),
        }
    }

    /// Records `events` and moves the wakers that they satisfy into `wakers`, running and dropping
    /// none. The poller's own two tokens, the highest, name no source and so are ignored.
    pub(crate) fn dispatch(&self, events: &mio::Events, wakers: &mut Vec<Waker>) {
        if events.is_empty() {
            return;
        }
        let sources = self.sources.lock();
        for event in events {
            if let Some(readiness) = sources.get(event.token()) {
                readiness.record(flags_of(event), wakers);
            }
        }
    }

    /// A new descriptor for the poller, which is readable while it has events.
    #[cfg(unix)]
    pub(crate) fn duplicate_descriptor(&self) -> io::Result<std::os::fd::OwnedFd> {
        let registry = self.registry.read();
        std::os::fd::AsFd::as_fd(registry.as_ref().ok_or_else(runtime_gone)?).try_clone_to_owned()
    }

    /// Closes the registry and moves every waker into `wakers`. From now on each wait and each
    /// registration fails with [`runtime_gone`].
    pub(crate) fn shutdown(&self, wakers: &mut Vec<Waker>) {
        drop(self.registry.write().take());
        for readiness in self.edit_sources(std::mem::take).into_readiness() {
            readiness.record(flag::SHUTDOWN, wakers);
        }
    }

    fn edit_sources<R>(&self, edit: impl FnOnce(&mut Sources) -> R) -> R {
        let mut sources = self.sources.lock();
        let result = edit(&mut sources);
        // Relaxed: see `has_sources`.
        self.has_sources
            .store(!sources.is_empty(), Ordering::Relaxed);
        result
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
        f.write_str(
            "the fusee runtime that drives this I/O resource has shut down; \
             keep the runtime alive, or create the resource on the runtime that uses it",
        )
    }
}

impl std::error::Error for RuntimeGone {}

fn flags_of(event: &mio::event::Event) -> Flags {
    let when = |happened: bool, flags: Flags| if happened { flags } else { 0 };
    when(event.is_readable(), flag::READABLE)
        | when(event.is_writable(), flag::WRITABLE)
        | when(event.is_read_closed(), flag::READ_CLOSED)
        | when(event.is_write_closed(), flag::WRITE_CLOSED)
        | when(event.is_priority(), flag::PRIORITY | flag::SAW_PRIORITY)
        // A pending error comes out of the next read, but the kernel does not call that readable.
        | when(event.is_error(), flag::ERROR | flag::READABLE)
}
