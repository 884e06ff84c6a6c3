//! Carries a Unix signal from its handler, which may do almost nothing, to its listeners.
//!
//! The handler raises the signal's flag and then writes a byte to one process-wide socket. Each
//! runtime that has a listener watches that socket with a [`Relay`], which drains it and *then*
//! lowers the flags and tells the listeners of every runtime. A flag raised too late to be seen has
//! its byte still to come, and that byte starts another round.
//!
//! A relay is a waker rather than a task, so it waits in no run queue and counts as no live task.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Poll, Wake, Waker};

use mio::net::UnixStream;
use mio::unix::SourceFd;
use parking_lot::Mutex;

use super::broadcast::{Broadcast, Listener};
use crate::engine::contain::wake_all;
use crate::engine::reactor::{Direction, Reactor, Readiness, flag};

static TABLE: Mutex<Table> = Mutex::new(Table {
    doorbell: None,
    handlers: Vec::new(),
    reactors: Vec::new(),
});

struct Table {
    doorbell: Option<&'static Doorbell>,
    /// Never removed: a signal whose handler went away would kill the process.
    handlers: Vec<Handler>,
    /// Those that have a relay.
    reactors: Vec<Weak<Reactor>>,
}

struct Doorbell {
    ring: UnixStream,
    hear: UnixStream,
}

struct Handler {
    signal: c_int,
    raised: Arc<AtomicBool>,
    listeners: &'static Broadcast,
}

/// Listens for `signal` from now on, by way of `reactor`.
pub(super) fn listen(signal: c_int, reactor: &Arc<Reactor>) -> io::Result<Listener> {
    if signal <= 0 || signal_hook_registry::FORBIDDEN.contains(&signal) {
        let message = format!("signal {signal} is not one that a program can handle and survive");
        return Err(io::Error::other(message));
    }
    attach(reactor)?;
    let mut table = TABLE.lock();
    if let Some(handler) = table
        .handlers
        .iter()
        .find(|handler| handler.signal == signal)
    {
        return Ok(handler.listeners.listen());
    }
    let handler = Handler::install(signal, table.doorbell()?)?;
    let listener = handler.listeners.listen();
    table.handlers.push(handler);
    Ok(listener)
}

/// Makes `reactor` relay signals for as long as it lives, unless it does already.
pub(super) fn attach(reactor: &Arc<Reactor>) -> io::Result<()> {
    let mut table = TABLE.lock();
    if table
        .reactors
        .iter()
        .any(|known| known.as_ptr() == Arc::as_ptr(reactor))
    {
        return Ok(());
    }
    let doorbell = table.doorbell()?;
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
    Ok(())
}

impl Table {
    fn doorbell(&mut self) -> io::Result<&'static Doorbell> {
        if let Some(doorbell) = self.doorbell {
            return Ok(doorbell);
        }
        let (ring, hear) = UnixStream::pair()?;
        Ok(self
            .doorbell
            .insert(Box::leak(Box::new(Doorbell { ring, hear }))))
    }
}

impl Handler {
    fn install(signal: c_int, doorbell: &'static Doorbell) -> io::Result<Self> {
        let raised = Arc::new(AtomicBool::new(false));
        let flag = raised.clone();
        let action = move || {
            // Release pairs with the swap in `Relay::forward`.
            flag.store(true, Ordering::Release);
            // A full socket has a round coming anyway.
            let _ = (&doorbell.ring).write(&[0]);
        };
        // SAFETY: an atomic store and a non-blocking write are safe in a signal handler, and the
        // action neither allocates, locks nor panics.
        unsafe { signal_hook_registry::register(signal, action) }?;
        Ok(Self {
            signal,
            raised,
            listeners: Box::leak(Box::new(Broadcast::new())),
        })
    }
}

/// Kept alive by its own waker in `readiness`, until the reactor shuts down.
struct Relay {
    readiness: Arc<Readiness>,
    doorbell: &'static Doorbell,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        while let Poll::Ready(seen) = self.readiness.poll(Direction::Read, &waker) {
            // Any flag but `READABLE` is final: the runtime is gone, or someone closed the socket.
            if seen.flags() != flag::READABLE {
                return;
            }
            self.forward();
            self.readiness.clear(seen, flag::READABLE);
        }
    }
}

impl Relay {
    fn forward(&self) {
        loop {
            match (&self.doorbell.hear).read(&mut [0; 256]) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        let mut wakers = Vec::new();
        for handler in &TABLE.lock().handlers {
            // Acquire pairs with the store in `Handler::install`.
            if handler.raised.swap(false, Ordering::Acquire) {
                handler.listeners.send(&mut wakers);
            }
        }
        wake_all(&mut wakers);
    }
}
