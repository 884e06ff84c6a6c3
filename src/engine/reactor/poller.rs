//! The `mio` poller, with a timer that ends its wait precisely. The driver lock guards it.

use std::io;
use std::time::Duration;

use mio::{Events, Token};

use crate::engine::sys::{Poll, PollTimer, PollWaker, named};

const WAKER: Token = Token(usize::MAX);
const TIMER: Token = Token(usize::MAX - 1);

/// The system calls that make the poller and its waker, to name when one is refused.
const CALLS: [&str; 2] = if cfg!(any(target_os = "linux", target_os = "android")) {
    ["epoll_create1", "eventfd"]
} else if cfg!(windows) {
    ["CreateIoCompletionPort"; 2]
} else {
    ["kqueue", "kevent"]
};

/// A timer set at least this far ahead is left alone when its worker's deadline moves later. Under
/// steady traffic that trades a system call at every park for one early wake.
const LEFT_ALONE: u64 = 10_000_000;

pub(crate) struct Poller {
    poll: Poll,
    events: Events,
    /// A buffer of another size, for polls that do not wait.
    busy_events: Option<Events>,
    timer: PollTimer,
    /// When the timer expires, in nanoseconds, and the worker that set it.
    timer_set: Option<(u64, usize)>,
}

impl Poller {
    /// Whether it can take two polls to see an event that is there. On Windows, watching a socket
    /// for more cancels its request, which is made again only by the poll after the next.
    pub(crate) const LAGS: bool = cfg!(windows);

    pub(crate) fn new(
        capacity: usize,
        busy_capacity: Option<usize>,
    ) -> io::Result<(Self, PollWaker)> {
        let [poller_call, waker_call] = CALLS;
        let poll = named(poller_call, Poll::new())?;
        let waker = named(waker_call, PollWaker::new(poll.registry(), WAKER))?;
        let timer = PollTimer::new(poll.registry(), TIMER)?;
        let (events, busy_events) = (
            Events::with_capacity(capacity),
            busy_capacity.map(Events::with_capacity),
        );
        Ok((
            Self {
                poll,
                events,
                busy_events,
                timer,
                timer_set: None,
            },
            waker,
        ))
    }

    pub(crate) fn registry(&self) -> &mio::Registry {
        self.poll.registry()
    }

    /// Whether the timer can stay as it is for `deadline`.
    fn timer_suits(&self, worker: usize, now: u64, deadline: Option<u64>) -> bool {
        // Any worker's poll may have consumed an expiry, so one that has passed counts for nothing.
        match self.timer_set.filter(|&(expiry, _)| expiry > now) {
            None => deadline.is_none(),
            Some((expiry, _)) if Some(expiry) == deadline => true,
            Some((expiry, setter)) => {
                setter == worker
                    && expiry - now > LEFT_ALONE
                    && deadline.is_none_or(|wanted| expiry < wanted)
            }
        }
    }

    /// Makes the poller ready by `deadline`, which is after `now`.
    pub(crate) fn set_timer(&mut self, worker: usize, now: u64, deadline: Option<u64>) {
        if !self.timer_suits(worker, now, deadline) {
            self.timer
                .set(deadline.map(|deadline| Duration::from_nanos(deadline - now)));
            self.timer_set = deadline.map(|deadline| (deadline, worker));
        }
    }

    /// Waits for events, a wake, a signal or `deadline`.
    pub(crate) fn wait(
        &mut self,
        worker: usize,
        now: u64,
        deadline: Option<u64>,
        has_sources: bool,
    ) -> &Events {
        if deadline.is_some_and(|deadline| deadline <= now) {
            return self.poll_now();
        }
        // Setting the timer can cost ten polls, and under load events are there already (`connect-2`).
        if has_sources
            && PollTimer::IS_IN_KERNEL
            && !self.timer_suits(worker, now, deadline)
            && !poll(&mut self.poll, &mut self.events, Some(Duration::ZERO)).is_empty()
        {
            return &self.events;
        }
        self.set_timer(worker, now, deadline);
        let timeout = deadline
            .and_then(|deadline| PollTimer::timeout_for(Duration::from_nanos(deadline - now)));
        poll(&mut self.poll, &mut self.events, timeout)
    }

    /// Takes the events that are there.
    pub(crate) fn poll_now(&mut self) -> &Events {
        let events = self.busy_events.as_mut().unwrap_or(&mut self.events);
        poll(&mut self.poll, events, Some(Duration::ZERO))
    }
}

fn poll<'a>(poll: &mut Poll, events: &'a mut Events, timeout: Option<Duration>) -> &'a Events {
    match poll.poll(events, timeout) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::Interrupted => events.clear(),
        Err(error) => {
            panic!("fusee cannot poll for I/O; did other code close its descriptor? {error}")
        }
    }
    events
}
