//! Listeners for Unix signals.

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use super::broadcast::Listener;
use super::relay;
use crate::engine::scheduler::context;
use crate::io::at_await::polling;

/// Which signal to listen for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct SignalKind(c_int);

macro_rules! named_signals {
    ($($(#[$attribute:meta])* $name:ident = $number:ident;)+) => {$(
        #[doc = concat!("`", stringify!($number), "`:")]
        $(#[$attribute])*
        pub const fn $name() -> Self {
            Self(libc::$number)
        }
    )+};
}

impl SignalKind {
    /// The signal with this number, for those that have no name here, such as real-time ones.
    pub const fn from_raw(signum: c_int) -> Self {
        Self(signum)
    }

    /// The signal's number.
    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    named_signals! {
        /// an alarm clock has run out.
        alarm = SIGALRM;
        /// a child process has exited, stopped or continued.
        child = SIGCHLD;
        /// the terminal has gone. Daemons take it as a request to reload.
        hangup = SIGHUP;
        /// the user has asked for a status report.
        #[cfg(any(
            target_os = "dragonfly",
            target_os = "freebsd",
            target_os = "illumos",
            target_os = "macos",
            target_os = "netbsd",
            target_os = "openbsd"
        ))]
        info = SIGINFO;
        /// the user has pressed Ctrl-C.
        interrupt = SIGINT;
        /// a descriptor is ready.
        io = SIGIO;
        /// a write went to a pipe that has no reader.
        pipe = SIGPIPE;
        /// the user has asked the program to stop and dump core.
        quit = SIGQUIT;
        /// the usual request to shut down.
        terminate = SIGTERM;
        /// free for the program's own use.
        user_defined1 = SIGUSR1;
        /// free for the program's own use.
        user_defined2 = SIGUSR2;
        /// the terminal has changed size.
        window_change = SIGWINCH;
    }
}

impl From<c_int> for SignalKind {
    fn from(signum: c_int) -> Self {
        Self(signum)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}

/// Starts to listen for a signal.
///
/// The first listener of a kind replaces that signal's default action **for the rest of the
/// process's life**. Dropping the listener does not bring it back. A handler that was there before
/// still runs.
///
/// ```no_run
/// use fusee::signal::unix::{SignalKind, signal};
///
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// let mut hangups = signal(SignalKind::hangup())?;
/// while hangups.recv().await.is_some() {
///     println!("reloading the configuration");
/// }
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// If there is no such signal, if it is `SIGKILL`, `SIGSTOP`, `SIGILL`, `SIGFPE` or `SIGSEGV`, or
/// if the handler cannot be installed.
///
/// # Panics
///
/// Outside a runtime with I/O enabled.
#[inline]
#[track_caller]
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    relay::listen(kind.0, &context::reactor()).map(|listener| Signal { kind, listener })
}

/// A listener for one kind of signal, made by [`signal`].
///
/// Every listener hears every signal of its kind, but those that come between two receives count
/// as one. It holds no descriptor, and may move from one runtime to another. In a forked
/// child, it hears the child's signals from its first poll there.
#[derive(Debug)]
#[must_use = "a listener hears nothing until `recv` is awaited"]
pub struct Signal {
    kind: SignalKind,
    listener: Listener,
}

impl Signal {
    /// Waits for the next signal. The result is `None` only if a forked child cannot listen anew.
    ///
    /// # Cancel safety
    ///
    /// No signal is lost if the future is dropped.
    pub fn recv(&mut self) -> impl Future<Output = Option<()>> {
        polling(|cx| self.poll_recv(cx))
    }

    /// Polls for the next signal. Only the waker of the latest call is woken.
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        if self.listener.is_inherited() {
            match signal(self.kind) {
                Ok(own) => *self = own,
                Err(_) => return Poll::Ready(None),
            }
        }
        let received = self.listener.poll_recv(cx);
        if received.is_pending() {
            // The runtime that made this listener may be idle or gone by now. If this one cannot
            // take over, any other that relays signals still serves it.
            if let Some(reactor) = context::try_reactor() {
                let _ = relay::attach(&reactor);
            }
        }
        received.map(Some)
    }
}
