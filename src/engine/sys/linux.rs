//! The Linux back end: `timerfd` for precise waits, and the time-stamp counter on x86-64.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::LazyLock;
use std::time::Duration;

use libc::{c_int, c_ulong};
use mio::unix::SourceFd;

use super::named;
use super::unix::{checked, own, read};

// SAFETY: it is only integers, some of them private padding.
const NO_TIME: libc::timespec = unsafe { std::mem::zeroed() };

struct TimerFd(OwnedFd);

impl TimerFd {
    /// It sets the timer once, so that a sandbox that forbids that shows here.
    fn new(clock: libc::clockid_t) -> io::Result<Self> {
        // SAFETY: the call touches no memory, and makes a descriptor.
        let created = unsafe { own(libc::timerfd_create(clock, libc::TFD_CLOEXEC)) };
        let timer = Self(named("timerfd_create", created)?);
        timer.try_set(0, Duration::ZERO, Duration::ZERO)?;
        Ok(timer)
    }

    /// Zero for `first` stops the timer, and zero for `period` makes it expire once.
    fn set(&self, first: Duration, period: Duration) {
        if let Err(error) = self.try_set(0, first, period) {
            // A panic would end only this worker, and leave every timer hanging.
            eprintln!(
                "fusee cannot keep time: {error}; allow that call, and leave its descriptor open"
            );
            std::process::abort();
        }
    }

    fn try_set(&self, flags: c_int, first: Duration, period: Duration) -> io::Result<()> {
        let timespec = |duration: Duration| {
            let mut time = NO_TIME;
            time.tv_sec = duration.as_secs().min(isize::MAX as u64) as _;
            time.tv_nsec = duration.subsec_nanos() as _;
            time
        };
        let setting = libc::itimerspec {
            it_value: timespec(first),
            it_interval: timespec(period),
        };
        let (timer, old) = (self.0.as_raw_fd(), std::ptr::null_mut());
        // SAFETY: it reads the setting, and has nowhere to write the old one.
        let set = unsafe { libc::timerfd_settime(timer, flags, &setting, old) };
        named("timerfd_settime", checked(set)).map(drop)
    }
}

/// A periodic timer that starts and stops without waking the thread that waits on it.
pub(crate) struct Alarm(TimerFd);

impl Alarm {
    pub(crate) fn new() -> io::Result<Self> {
        TimerFd::new(libc::CLOCK_MONOTONIC).map(Self)
    }

    pub(crate) fn start(&self, period: Duration) {
        self.0.set(period, period);
    }

    /// Starts as if after `delay`. Returns false where that is not possible.
    pub(crate) fn start_later(&self, delay: Duration, period: Duration) -> bool {
        self.0.set(delay.saturating_add(period), period);
        true
    }

    pub(crate) fn stop(&self) {
        self.0.set(Duration::ZERO, Duration::ZERO);
    }

    /// Ends the current or the next wait at once.
    pub(crate) fn ring(&self) {
        self.0.set(Duration::from_nanos(1), Duration::ZERO);
    }

    /// Waits for the alarm. A signal ends the wait early.
    pub(crate) fn wait(&self) {
        let _ = read(self.0.0.as_fd(), &mut [MaybeUninit::uninit(); 8]);
    }
}

/// A timer inside the poller, because `epoll_wait` counts in whole milliseconds.
pub(crate) struct PollTimer(TimerFd);

impl PollTimer {
    /// Whether it is a kernel timer, which is precise, and costs a system call to set.
    pub(crate) const IS_IN_KERNEL: bool = true;

    pub(crate) fn new(registry: &mio::Registry, token: mio::Token) -> io::Result<Self> {
        let timer = TimerFd::new(libc::CLOCK_MONOTONIC)?;
        let descriptor = timer.0.as_raw_fd();
        let registered =
            registry.register(&mut SourceFd(&descriptor), token, mio::Interest::READABLE);
        named("epoll_ctl", registered)?;
        Ok(Self(timer))
    }

    /// The timeout that a wait needs to end after `delay`: none, since the timer ends it.
    pub(crate) fn timeout_for(_delay: Duration) -> Option<Duration> {
        None
    }

    /// Replaces the pending expiry. `delay` is not zero.
    pub(crate) fn set(&self, delay: Option<Duration>) {
        self.0.set(delay.unwrap_or_default(), Duration::ZERO);
    }
}

/// A source with an event for each time that the wall clock is set or the machine resumes.
pub(crate) fn wall_clock_changes() -> Option<Box<dyn mio::event::Source + Send + Sync>> {
    let timer = TimerFd::new(libc::CLOCK_REALTIME).ok()?;
    // It never expires. The kernel reports each change as a cancellation, read or not.
    let flags = libc::TFD_TIMER_ABSTIME | libc::TFD_TIMER_CANCEL_ON_SET;
    timer.try_set(flags, Duration::MAX, Duration::ZERO).ok()?;
    // This is `mio`'s type for a descriptor that it owns and watches for reading.
    Some(Box::new(mio::unix::pipe::Receiver::from(timer.0)))
}

/// Runs a timed wait without the kernel's 50 µs of slack.
///
/// Threads and children inherit the setting, so it is put back before any user code runs.
pub(crate) fn precisely<R>(wait: impl FnOnce() -> R) -> R {
    // SAFETY: neither option touches memory. C's wrapper would cut a long slack down to an `int`.
    let prctl =
        |option: c_int, nanos: c_ulong| unsafe { libc::syscall(libc::SYS_prctl, option, nanos) };
    let Ok(slack) = checked(prctl(libc::PR_GET_TIMERSLACK, 0)) else {
        return wait();
    };
    prctl(libc::PR_SET_TIMERSLACK, 1);
    let result = wait();
    prctl(libc::PR_SET_TIMERSLACK, slack as c_ulong);
    result
}

#[inline]
pub(crate) fn coarse_clock() -> Option<u64> {
    let mut now = NO_TIME;
    // SAFETY: it writes one `timespec`.
    let has_read = unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut now) } == 0;
    has_read.then(|| now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64)
}

/// Whether the kernel keeps time by the counter, which it does only if every core agrees on it.
pub(crate) fn cycles_are_trusted() -> bool {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    static TRUSTED: LazyLock<bool> = LazyLock::new(|| {
        cfg!(target_arch = "x86_64") && std::fs::read(SOURCE).is_ok_and(|name| name == b"tsc\n")
    });
    *TRUSTED
}

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
