//! Connects this process's [`Doorbell`] to the signal handlers, and to each runtime that listens.
//!
//! Such a runtime watches the doorbell with a [`Relay`], which is a waker rather than a task, so it
//! waits in no run queue and counts as no live task. A forked child makes a doorbell of its own.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Weak};
use std::task::{Poll, Wake, Waker};

use mio::net::UnixStream;
use mio::unix::SourceFd;

use super::broadcast::Listener;
use super::doorbell::Doorbell;
use crate::engine::fork::{PerProcess, Process};
use crate::engine::reactor::{Direction, Reactor, Readiness, flag};
use crate::engine::sys::named;
use crate::engine::sys::sync::Mutex;

static TABLE: PerProcess<Mutex<Table>> = PerProcess::new();

#[derive(Default)]
struct Table {
    doorbell: Option<&'static Doorbell<UnixStream>>,
    /// Those that have a relay.
    reactors: Vec<Weak<Reactor>>,
}

/// Listens for `signal` from now on, by way of `reactor`.
#[inline]
pub(super) fn listen(signal: c_int, reactor: &Arc<Reactor>) -> io::Result<Listener> {
    if signal <= 0 || signal_hook_registry::FORBIDDEN.contains(&signal) {
        return Err(io::Error::other(format!(
            "Refusing to register signal {signal}"
        )));
    }
    #[cfg(any(target_os = "linux", target_os = "illumos"))]
    if signal > libc::SIGRTMAX() {
        return Err(io::Error::other("signal too large"));
    }
    let (doorbell, process) = (attach(reactor)?, Process::current());
    doorbell.listen(signal, |handled| {
        let action = move || _ = process.is_current().then(|| doorbell.ring(&handled));
        // SAFETY: the action does only what a signal handler may.
        let registered = unsafe { signal_hook_registry::register(signal, action) };
        named("sigaction", registered).map(drop)
    })
}

/// Makes `reactor` relay signals for as long as it lives, unless it does already.
#[inline]
pub(super) fn attach(reactor: &Arc<Reactor>) -> io::Result<&'static Doorbell<UnixStream>> {
    let mut table = TABLE.get().lock();
    let doorbell = match table.doorbell {
        Some(doorbell) => doorbell,
        None => Box::leak(Box::new(Doorbell::new(named(
            "socketpair",
            UnixStream::pair(),
        )?))),
    };
    table.doorbell = Some(doorbell);
    if (table.reactors.iter()).any(|known| known.as_ptr() == Arc::as_ptr(reactor)) {
        return Ok(doorbell);
    }
    // The socket outlives every poller, so this needs neither a duplicate nor a deregistration.
    let socket = doorbell.hear.as_raw_fd();
    let (_, readiness) = reactor.register(&mut SourceFd(&socket), mio::Interest::READABLE, 0)?;
    table.reactors.retain(|known| known.strong_count() > 0);
    table.reactors.push(Arc::downgrade(reactor));
    drop(table);
    Arc::new(Relay {
        readiness,
        doorbell,
    })
    .wake();
    Ok(doorbell)
}

/// Kept alive by its own waker in `readiness`, until the reactor shuts down.
struct Relay {
    readiness: Arc<Readiness>,
    doorbell: &'static Doorbell<UnixStream>,
}

impl Wake for Relay {
    #[inline]
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        while let Poll::Ready(seen) = self.readiness.poll(Direction::Read, &waker) {
            // Any flag but `READABLE` is final: the runtime is gone, or someone closed the socket.
            if seen.flags() != flag::READABLE {
                return;
            }
            self.doorbell.answer();
            self.readiness.clear(seen, flag::READABLE);
        }
    }
}
