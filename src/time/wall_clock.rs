//! Waiting until a time by the wall clock.
//!
//! Such a wait is an ordinary sleep for the time that is left, worked out again at every poll. The
//! two clocks part only when the wall clock is set or the machine resumes, and a [`ClockWatch`] has
//! every wait polled then.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, SystemTime};

use mio::event::Source;

use super::{Instant, sleep_until};
use crate::engine::fork::PerProcess;
use crate::engine::reactor::{Direction, Reactor};
use crate::engine::scheduler::context;
use crate::engine::sys::sync::Mutex;
use crate::engine::timer::TimeDriver;
use crate::engine::waiting::{self, Wait};
use crate::engine::{budget, sys};
use crate::io::{Interest, Ready, Registered};

/// How often a wait looks at the wall clock, where the system does not report changes to it.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Waits until the wall clock shows `deadline`, such as a token's expiry or the time of a job.
///
/// Unlike [`sleep`](super::sleep()), it counts time that the machine spends suspended, and follows the clock when
/// that is set forwards or back. It never ends while [`SystemTime::now`] is before `deadline`. One
/// that has passed is ready at once, and no value is too large. Dropping the future cancels it.
///
/// On Linux, all of a runtime's waits share one descriptor, and nothing wakes until a deadline or a
/// change of the clock. On other systems, or with no descriptor to spare, each wait also looks at
/// the clock once a second.
///
/// On a clock that has been [paused](super::pause), it waits in virtual time for as long as was left.
///
/// ```
/// use std::time::{Duration, SystemTime};
///
/// # #[fusee::main] async fn main() {
/// let expiry = SystemTime::now() + Duration::from_millis(2);
/// fusee::time::sleep_until_system(expiry).await;
/// assert!(SystemTime::now() >= expiry);
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, or the runtime was built without timers. Also if it is polled
/// before its deadline and after its runtime has shut down.
#[inline]
#[track_caller]
pub fn sleep_until_system(deadline: SystemTime) -> impl Future<Output = ()> + Send + Sync + use<> {
    let time_left = move || (deadline.duration_since(SystemTime::now())).unwrap_or_default();
    waiting::on(Wait::Timer, count_down(time_left, ClockWatch::shared))
}

/// Waits until `time_left` gives zero, which it does at the clock's pace between the watch's reports.
#[track_caller]
fn count_down<F: Fn() -> Duration>(
    time_left: F,
    watch: fn() -> Option<Arc<ClockWatch>>,
) -> impl Future<Output = ()> + use<F> {
    let wheel = context::wheel();
    let now = move || Instant::from(TimeDriver::tick_to_instant(wheel.now()));
    let left = time_left();
    let mut ends_at = now().saturating_add(left);
    let watch = (!left.is_zero() && !wheel.is_virtual())
        .then(watch)
        .flatten();
    let timer = sleep_until(ends_at);
    async move {
        let mut timer = pin!(timer);
        let mut changes = pin!(watch.as_deref().map(ClockWatch::follow));
        poll_fn(|cx| {
            // First, so that a change after the reading below wakes the task.
            if changes
                .as_mut()
                .as_pin_mut()
                .is_some_and(|changes| changes.poll(cx).is_ready())
            {
                changes.set(None);
            }
            while !wheel.is_virtual() {
                let left = time_left();
                if left.is_zero() {
                    return budget::poll_proceed(cx).map(|unit| unit.made_progress());
                }
                let now = now();
                ends_at = now.saturating_add(left);
                let looks_at = if changes.is_some() {
                    ends_at
                } else {
                    now + LOOK_EVERY
                };
                timer.as_mut().reset(ends_at.min(looks_at));
                if timer.as_mut().poll(cx).is_pending() {
                    return Poll::Pending;
                }
            }
            timer.as_mut().reset(ends_at);
            timer.as_mut().poll(cx)
        })
        .await;
    }
}

/// A source that has an event whenever the wall clock jumps.
struct ClockWatch(Registered<Box<dyn Source + Send + Sync>>);

impl ClockWatch {
    /// The watch of this thread's runtime, unless the system gives none.
    #[inline]
    fn shared() -> Option<Arc<Self>> {
        type Watches = Vec<(Weak<Reactor>, Weak<ClockWatch>)>;
        static WATCHES: PerProcess<Mutex<Watches>> = PerProcess::new();

        let reactor = context::open_reactor()?;
        let mut watches = WATCHES.get().lock();
        watches.retain(|(_, watch)| watch.strong_count() > 0);
        let mut own = (watches.iter()).filter(|(owner, _)| owner.as_ptr() == Arc::as_ptr(&reactor));
        if let Some(watch) = own.find_map(|(_, watch)| watch.upgrade()) {
            return Some(watch);
        }
        let watch = Self::new(reactor.clone(), sys::wall_clock_changes()?)?;
        watch.keep_open();
        watches.push((Arc::downgrade(&reactor), Arc::downgrade(&watch)));
        Some(watch)
    }

    #[inline]
    fn new(reactor: Arc<Reactor>, source: Box<dyn Source + Send + Sync>) -> Option<Arc<Self>> {
        let source = Registered::with_reactor(reactor, source, Interest::READABLE, Ready::EMPTY);
        source.ok().map(|source| Arc::new(Self(source)))
    }

    /// Has the reactor hold the watch, as a waker, until its first event or the runtime's end. A lone
    /// wait would otherwise open and close it every time.
    #[inline]
    fn keep_open(self: &Arc<Self>) {
        let waker = Waker::from(self.clone());
        let cx = &mut Context::from_waker(&waker);
        let _ = budget::unconstrained(|| self.0.poll_ready(cx, Direction::Read));
    }

    /// Wakes its task at every event, and ends with the runtime.
    async fn follow(&self) {
        while let Ok(event) = self.0.ready(Interest::READABLE).await {
            self.0.clear(event);
        }
    }
}

impl Wake for ClockWatch {
    fn wake(self: Arc<Self>) {}
}

#[cfg(all(test, target_os = "linux", not(fusee_loom)))]
mod tests {
    use std::cell::RefCell;
    use std::io::Write;
    use std::sync::Mutex;
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::SeqCst;

    use mio::unix::pipe;

    use super::*;
    use crate::runtime::Builder;
    use crate::task::{JoinHandle, yield_now};
    use crate::time::{sleep, timeout};

    const HOUR: Duration = Duration::from_secs(3600);
    /// Only a hang takes this long.
    const HANG: Duration = Duration::from_secs(60);

    thread_local! {
        static WATCH: RefCell<Option<Arc<ClockWatch>>> = const { RefCell::new(None) };
    }

    /// A wall clock that a test sets, and a pipe that reports it as the system would.
    struct WallClock {
        /// When, by the real clock, this one will reach the deadline.
        reaches_deadline: Arc<Mutex<std::time::Instant>>,
        readings: Arc<AtomicU32>,
        reports: pipe::Sender,
    }

    impl WallClock {
        fn new(left: Duration, is_watched: bool) -> Self {
            let (reports, source) = pipe::new().unwrap();
            let watch = ClockWatch::new(context::reactor(), Box::new(source));
            WATCH.set(watch.filter(|_| is_watched));
            Self {
                reaches_deadline: Arc::new(Mutex::new(std::time::Instant::now() + left)),
                readings: Arc::default(),
                reports,
            }
        }

        /// Returns once the task waits.
        async fn sleeper(&self) -> JoinHandle<()> {
            let (end, readings) = (self.reaches_deadline.clone(), self.readings.clone());
            let time_left = move || {
                readings.fetch_add(1, SeqCst);
                *end.lock().unwrap() - std::time::Instant::now()
            };
            let task = crate::spawn(count_down(time_left, || WATCH.with_borrow(Clone::clone)));
            yield_now().await;
            task
        }

        fn set_left(&self, left: Duration) -> std::time::Instant {
            let end = std::time::Instant::now() + left;
            *self.reaches_deadline.lock().unwrap() = end;
            end
        }

        fn report(&self) {
            (&self.reports).write_all(&[0]).unwrap();
        }
    }

    fn run(test: impl Future<Output = ()>) {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { timeout(HANG, test).await.expect("it hung") });
    }

    #[test]
    fn every_wait_follows_each_jump_of_the_clock() {
        run(async {
            let clock = WallClock::new(3 * HOUR, true);
            let mut sleepers = Vec::new();
            for _ in 0..300 {
                sleepers.push(clock.sleeper().await);
            }
            let mut end = std::time::Instant::now();
            for left in [HOUR, 2 * HOUR, Duration::from_millis(20)] {
                sleep(Duration::from_millis(5)).await;
                assert!(!sleepers.iter().any(JoinHandle::is_finished));
                end = clock.set_left(left);
                clock.report();
            }
            for sleeper in sleepers {
                sleeper.await.unwrap();
                assert!(std::time::Instant::now() >= end);
            }
        });
    }

    #[test]
    fn a_clock_that_is_set_back_puts_the_end_off_even_unreported() {
        run(async {
            let clock = WallClock::new(Duration::from_millis(200), true);
            let sleeper = clock.sleeper().await;
            let end = clock.set_left(Duration::from_millis(400));
            sleeper.await.unwrap();
            assert!(std::time::Instant::now() >= end);
        });
    }

    #[test]
    fn only_a_wait_with_no_watch_looks_at_the_clock_by_itself() {
        run(async {
            let watched = WallClock::new(HOUR, true);
            let _waits = watched.sleeper().await;
            let readings = watched.readings.load(SeqCst);
            let unwatched = WallClock::new(HOUR, false);
            let sleeper = unwatched.sleeper().await;
            unwatched.set_left(Duration::ZERO);
            sleeper.await.unwrap();
            assert_eq!(watched.readings.load(SeqCst), readings);
        });
    }
}
