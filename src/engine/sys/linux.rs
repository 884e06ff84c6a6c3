//! The Linux back end: `timerfd` for precise waits, and the time-stamp counter on x86-64.

use std::io;
use std::num::NonZeroU64;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::LazyLock;
use std::time::Duration;

use mio::unix::SourceFd;
use rustix::thread::{current_timer_slack, set_current_timer_slack};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};

struct TimerFd(OwnedFd);

impl TimerFd {
    fn new() -> io::Result<Self> {
        Ok(Self(time::timerfd_create(
            TimerfdClockId::Monotonic,
            TimerfdFlags::CLOEXEC,
        )?))
    }

    /// Zero for `first` stops the timer, and zero for `period` makes it expire once.
    fn set(&self, first: Duration, period: Duration) {
        let timespec = |duration: Duration| Timespec {
            tv_sec: duration.as_secs().min(i32::MAX as u64) as _,
            tv_nsec: duration.subsec_nanos() as _,
        };
        let setting = Itimerspec {
            it_value: timespec(first),
            it_interval: timespec(period),
        };
        time::timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &setting)
            .expect("an open timerfd takes any valid time");
    }
}

/// A periodic timer that starts and stops without waking the thread that waits on it.
pub(crate) struct Alarm(TimerFd);

impl Alarm {
    pub(crate) fn new() -> io::Result<Self> {
        TimerFd::new().map(Self)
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
        let _ = rustix::io::read(&self.0.0, &mut [0; 8]);
    }
}

/// A timer inside the poller, because `epoll_wait` counts in whole milliseconds.
pub(crate) struct PollTimer(TimerFd);

impl PollTimer {
    /// Whether the timer ends a wait by itself, so that the wait needs no timeout.
    pub(crate) const ENDS_WAITS: bool = true;

    pub(crate) fn new(registry: &mio::Registry, token: mio::Token) -> io::Result<Self> {
        let timer = TimerFd::new()?;
        registry.register(
            &mut SourceFd(&timer.0.as_raw_fd()),
            token,
            mio::Interest::READABLE,
        )?;
        Ok(Self(timer))
    }

    /// Replaces the pending expiry. `delay` is not zero.
    pub(crate) fn set(&self, delay: Option<Duration>) {
        self.0.set(delay.unwrap_or_default(), Duration::ZERO);
    }
}

/// Runs a timed wait without the kernel's 50 µs of slack.
///
/// Threads and children inherit the setting, so it is put back before any user code runs.
pub(crate) fn precisely<R>(wait: impl FnOnce() -> R) -> R {
    let Ok(slack) = current_timer_slack() else {
        return wait();
    };
    let _ = set_current_timer_slack(Some(NonZeroU64::MIN));
    let result = wait();
    let _ = set_current_timer_slack(NonZeroU64::new(slack));
    result
}

#[inline]
pub(crate) fn coarse_clock() -> Option<u64> {
    let now = time::clock_gettime(time::ClockId::MonotonicCoarse);
    Some(now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64)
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
#[allow(unsafe_code)]
pub(crate) fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
