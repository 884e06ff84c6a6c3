//! Unix: pipes on the reactor, exits by pidfd or `SIGCHLD`, and reaping after a drop.
//!
//! Every wait names one process id, so the children of other code in the process are left alone.

use std::os::fd::OwnedFd;
use std::process::Child;
use std::task::{Context, Poll};
use std::{io, thread};

use parking_lot::Mutex;
use rustix::io::{ioctl_fionbio, retry_on_intr};
use rustix::process::{Pid, WaitOptions, waitpid};

#[cfg(target_os = "linux")]
use crate::io::{Direction, Interest, Registered, unix::Fd};
pub(super) use crate::net::unix::pipe::{Receiver, Sender};
use crate::signal::unix::{Signal, SignalKind, signal};

/// The reaping thread makes one system call, but a signal handler may run on its stack.
const REAPER_STACK: usize = 256 * 1024;

/// Dropped children for which the system refused a thread. Each spawn tries them again.
static UNREAPED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

#[track_caller]
pub(super) fn sender(pipe: OwnedFd) -> io::Result<Sender> {
    ioctl_fionbio(&pipe, true)?;
    Sender::from_owned_fd_unchecked(pipe)
}

#[track_caller]
pub(super) fn receiver(pipe: OwnedFd) -> io::Result<Receiver> {
    ioctl_fionbio(&pipe, true)?;
    Receiver::from_owned_fd_unchecked(pipe)
}

/// Panics without a reactor, while there is still no process to lose.
#[track_caller]
pub(super) fn before_spawn() {
    crate::engine::scheduler::context::reactor();
    UNREAPED
        .lock()
        .retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
}

/// Reaps `child` when it exits. A thread does it, because the runtime may by then be idle or gone.
pub(super) fn reap_later(child: &Child) {
    let pid = Pid::from_child(child);
    let reap = move || retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
    let thread = thread::Builder::new()
        .name("fusee-reaper".into())
        .stack_size(REAPER_STACK);
    if thread.spawn(reap).is_err() {
        UNREAPED.lock().push(pid);
    }
}

/// Says when a child may have exited.
#[derive(Debug)]
pub(super) enum ExitWatch {
    #[cfg(target_os = "linux")]
    Pidfd(Registered<Fd<OwnedFd>>),
    /// Where there is no pidfd: other systems, Linux before 5.3, some sandboxes.
    Sigchld {
        signals: Signal,
        /// The child may have exited before the listener existed.
        is_new: bool,
    },
}

impl ExitWatch {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(super) fn new(child: &Child) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(pidfd) = rustix::process::pidfd_open(
            Pid::from_child(child),
            rustix::process::PidfdFlags::empty(),
        ) {
            return Registered::new(Fd(pidfd), Interest::READABLE).map(Self::Pidfd);
        }
        Ok(Self::Sigchld {
            signals: signal(SignalKind::child())?,
            is_new: true,
        })
    }

    /// Ready when it is worth asking for the exit status. Fails if the watch's runtime is gone.
    pub(super) fn poll_hint(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            // Even this is only a hint: a tracer sees the exit before the parent can.
            #[cfg(target_os = "linux")]
            Self::Pidfd(pidfd) => pidfd
                .poll_ready(cx, Direction::Read)
                .map_ok(|event| pidfd.clear(event)),
            Self::Sigchld { signals, is_new } => {
                if std::mem::take(is_new) {
                    return Poll::Ready(Ok(()));
                }
                signals.poll_recv(cx).map(|_| Ok(()))
            }
        }
    }
}
