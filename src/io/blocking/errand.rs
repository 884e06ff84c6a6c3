//! A call on the blocking pool that leaves the pool's queue if nobody waits for it any more.

use std::io;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::engine::blocking::{Lane, Ticket, unjoined};
use crate::engine::fork::Process;
use crate::engine::sys::named;
use crate::engine::task::Origin;
use crate::runtime::Handle;
use crate::task::JoinHandle;

/// Makes a call that changes nothing. Abandoned, it holds no place in the queue, nor the shutdown.
pub(crate) async fn look<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    // On its own line, so that the future holds no `io::Error`, which is not `UnwindSafe`.
    let errand = Errand::start(Lane::Limited, || unjoined(call))?;
    errand.await?
}

/// Makes a call that takes effect even if it is abandoned.
pub(crate) async fn change<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let mut errand = Errand::start(Lane::Limited, call)?;
    errand.commit();
    errand.await?
}

/// The error of a call that did not run, because its runtime shut down.
pub(super) fn never_ran() -> io::Error {
    io::Error::other("background task failed")
}

#[derive(Debug)]
pub(crate) struct Errand<T> {
    job: JoinHandle<T>,
    place: Option<(Process, Handle, Ticket)>,
}

impl<T> UnwindSafe for Errand<T> {}
impl<T> RefUnwindSafe for Errand<T> {}

impl<T: Send + 'static> Errand<T> {
    /// Panics outside a runtime.
    pub(crate) fn start(lane: Lane, call: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let runtime = Handle::current();
        let submitted =
            (runtime.scheduler).submit_blocking(call, lane, Origin::at(Location::caller()));
        let (job, ticket) = named("thread::spawn", submitted)?;
        Ok(Self {
            job: JoinHandle(job),
            place: Some((Process::current(), runtime, ticket.ok_or_else(never_ran)?)),
        })
    }

    /// Lets the call keep its place when this is dropped.
    pub(crate) fn commit(&mut self) {
        self.place = None;
    }
}

impl<T> Future for Errand<T> {
    type Output = io::Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        let output = ready!(Pin::new(&mut self.job).poll(cx));
        self.place = None;
        Poll::Ready(output.map_err(|_| never_ran()))
    }
}

impl<T> Drop for Errand<T> {
    fn drop(&mut self) {
        if let Some((_, runtime, ticket)) = self.place.take_if(|place| place.0.is_current()) {
            runtime.scheduler.withdraw_blocking(ticket);
        }
    }
}
