//! Unix: pipes on the reactor, and exits by pidfd or `SIGCHLD`.
//!
//! Every wait names one process id, so the children of other code in the process are left alone.

use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::process::Child;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, thread};

use crate::engine::blocking::Lane;
use crate::engine::sys::{named, unix};
use crate::io::blocking::Errand;
#[cfg(target_os = "linux")]
use crate::io::{Direction, Interest, Registered, unix::Fd};
pub(super) use crate::net::unix::pipe::{Receiver, Sender};
use crate::signal::unix::{Signal, SignalKind, signal};

const PAUSE: Duration = Duration::from_millis(10);

#[inline]
#[track_caller]
pub(super) fn sender(pipe: OwnedFd) -> io::Result<Sender> {
    named("ioctl", unix::set_nonblocking(pipe.as_fd(), true))?;
    Sender::from_owned_fd_unchecked(pipe)
}

#[inline]
#[track_caller]
pub(super) fn receiver(pipe: OwnedFd) -> io::Result<Receiver> {
    named("ioctl", unix::set_nonblocking(pipe.as_fd(), true))?;
    Receiver::from_owned_fd_unchecked(pipe)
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
    /// With no descriptor left for either. It is on the pool, since timers may be off or paused.
    Pause(Errand<()>),
}

impl ExitWatch {
    #[inline]
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(super) fn new(child: &Child) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        {
            let register = |fd| Registered::new(Fd(fd), Interest::READABLE);
            if let Ok(pidfd) = unix::pidfd(child.id()).and_then(register) {
                return Ok(Self::Pidfd(pidfd));
            }
        }
        match signal(SignalKind::child()) {
            Ok(signals) => Ok(Self::Sigchld {
                signals,
                is_new: true,
            }),
            Err(why) => Errand::start(Lane::Limited, || thread::sleep(PAUSE))
                .map(Self::Pause)
                .map_err(|_| why),
        }
    }

    /// Ready when it is worth asking for the exit status, with whether the watch can be used again.
    #[inline]
    pub(super) fn poll_hint(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        match self {
            // Even this is only a hint: a tracer sees the exit before the parent can.
            #[cfg(target_os = "linux")]
            Self::Pidfd(pidfd) => pidfd
                .poll_ready(cx, Direction::Read)
                .map(|event| event.map(|event| pidfd.clear(event)).is_ok()),
            Self::Sigchld { signals, is_new } => {
                if std::mem::take(is_new) {
                    return Poll::Ready(true);
                }
                signals.poll_recv(cx).map(|_| true)
            }
            Self::Pause(pause) => Pin::new(pause).poll(cx).map(|_| false),
        }
    }
}
