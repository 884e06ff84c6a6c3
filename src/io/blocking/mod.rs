//! The one adapter that makes blocking I/O asynchronous, for files and the standard input.
//!
//! It has one operation in flight at a time, and each call first waits for the one before.
//!
//! - A write is accepted as soon as its bytes are copied. It is then sure to be attempted.
//! - If it fails, the next write says so, and so does every flush from then on.
//! - A small read that the page cache can fill is done on the spot, where the system allows.
//! - The bytes of a cancelled read go to the next read, or back to the device.

mod errand;
mod runner;
mod slot;

use std::future::poll_fn;
use std::io::{self, IoSlice, SeekFrom};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::engine::budget;
use crate::engine::fork::Process;
use crate::io::ReadBuf;
use crate::sync::oneshot;
pub(crate) use errand::{Errand, change, look};
use runner::{Runner, Running};
pub(crate) use slot::{Device, Kind};
use slot::{Operation, Slot};

/// The most that one read or write moves, unless a file is told otherwise.
pub(crate) const DEFAULT_CHUNK: usize = 2 * 1024 * 1024;

/// Above this, copying holds a worker for longer than a trip to the pool takes.
const LARGEST_CACHED_READ: usize = 128 * 1024;

pub(crate) struct Blocking {
    device: Arc<dyn Device>,
    slot: Arc<Slot>,
    runner: Runner,
    in_flight: Option<(Kind, Running)>,
    /// Where the last operation was started.
    process: Process,
    /// Why an accepted write was lost. It is never cleared, because the bytes never come back.
    lost_write: Option<io::Error>,
    /// Whether a caller has yet to hear of `lost_write`.
    loss_is_news: bool,
    last_seek: u64,
}

// Files and standard streams are unwind safe in std and in Tokio, and programs rely on it.
impl UnwindSafe for Blocking {}
impl RefUnwindSafe for Blocking {}

impl Blocking {
    pub(crate) fn on_pool(device: Arc<dyn Device>) -> Self {
        Self::new(device, Runner::Pool)
    }

    /// For a device that may stay silent for ever, and outlives runtimes.
    pub(crate) fn on_own_thread(device: Arc<dyn Device>) -> Self {
        Self::new(device, Runner::OwnThread(None))
    }

    fn new(device: Arc<dyn Device>, runner: Runner) -> Self {
        Self {
            device,
            slot: Arc::default(),
            process: Process::current(),
            runner,
            in_flight: None,
            lost_write: None,
            loss_is_news: false,
            last_seek: 0,
        }
    }

    pub(crate) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
        limit: usize,
    ) -> Poll<io::Result<()>> {
        loop {
            let has_just_read = match ready!(self.poll_outcome(cx)) {
                Some((Kind::Read, result)) => result.map(|_| true)?,
                _ => false,
            };
            if self.slot.deliver(into) || has_just_read || into.remaining() == 0 {
                return Poll::Ready(Ok(()));
            }
            let wanted = into.remaining().min(limit);
            if wanted <= LARGEST_CACHED_READ {
                let turn = ready!(budget::poll_proceed(cx));
                if self.slot.read_cached(&*self.device, wanted) {
                    turn.made_progress();
                    continue;
                }
            }
            self.start(Kind::Read, Operation::Read(wanted))?;
        }
    }

    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
        limit: usize,
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_idle(cx));
        if self.loss_is_news {
            self.report_lost_write()?;
        }
        let accepted = self.slot.stage(parts, limit);
        if accepted > 0 {
            self.start(Kind::Write, Operation::Write)?;
        }
        Poll::Ready(Ok(accepted))
    }

    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_idle(cx));
        Poll::Ready(self.report_lost_write())
    }

    pub(crate) fn start_seek(&mut self, to: SeekFrom) -> io::Result<()> {
        if self.in_flight.is_some() {
            return Err(io::Error::other(
                "other file operation is pending, call poll_complete before start_seek",
            ));
        }
        self.start(Kind::Seek, Operation::Seek(to))
    }

    pub(crate) fn poll_seek(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        self.poll_outcome(cx).map(|outcome| match outcome {
            Some((Kind::Seek, result)) => result,
            _ => Ok(self.last_seek),
        })
    }

    /// Runs `call` as an operation, so that even when cancelled it overtakes no later one.
    pub(crate) async fn call<T: Send + 'static>(
        &mut self,
        kind: Kind,
        call: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        self.idle().await;
        let (sender, mut output) = oneshot::channel();
        self.start(
            kind,
            Operation::Call(Box::new(|| drop(sender.send(call())))),
        )?;
        if let Some((_, Err(error))) = poll_fn(|cx| self.poll_outcome(cx)).await {
            return Err(error);
        }
        output
            .try_recv()
            .expect("a call that ran has sent its output")
    }

    /// Waits until nothing is in flight.
    pub(crate) async fn idle(&mut self) {
        poll_fn(|cx| self.poll_idle(cx)).await;
    }

    /// Leaves the device as a direct user expects it, or returns `false` if it is still in use.
    pub(crate) fn try_hand_over(&mut self) -> bool {
        if self.in_flight.is_some() && !self.slot.is_at_rest() {
            return false;
        }
        self.slot.put_back_unread(&*self.device);
        true
    }

    /// Whether dropping this would lose input, either read already or being read.
    pub(crate) fn holds_input(&self) -> bool {
        self.in_flight.is_some() || self.slot.has_unread()
    }

    /// Lets a thread of its own end once it is idle. The next operation starts another.
    pub(crate) fn release_thread(&mut self) {
        if let Runner::OwnThread(jobs) = &mut self.runner {
            *jobs = None;
        }
    }

    /// Whether its thread or operation stayed behind in the parent of a fork.
    pub(crate) fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    /// Makes flushes fail here too if `original`, which shares the device, has lost a write.
    pub(crate) fn inherit_lost_write(&mut self, original: &Self) {
        self.lost_write = original.lost_write.as_ref().map(copy_error);
    }

    pub(crate) fn report_lost_write(&mut self) -> io::Result<()> {
        self.loss_is_news = false;
        self.lost_write
            .as_ref()
            .map_or(Ok(()), |error| Err(copy_error(error)))
    }

    fn start(&mut self, kind: Kind, operation: Operation) -> io::Result<()> {
        self.process = Process::current();
        self.slot.queue(operation, self.device.clone());
        let running = self.runner.start(kind, self.slot.clone());
        self.in_flight = Some((kind, running.inspect_err(|_| self.slot.withdraw())?));
        Ok(())
    }

    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_outcome(cx).map(drop)
    }

    /// Waits for the operation in flight, if any, and keeps what later calls need of its result.
    fn poll_outcome(&mut self, cx: &mut Context<'_>) -> Poll<Option<(Kind, io::Result<u64>)>> {
        let Some((kind, running)) = &mut self.in_flight else {
            return Poll::Ready(None);
        };
        ready!(running.poll_ended(cx));
        let kind = *kind;
        self.in_flight = None;

        let result = (self.slot.take_result()).unwrap_or_else(|| Err(errand::never_ran()));
        match (kind, &result) {
            (Kind::Write, Err(error)) => {
                self.lost_write = Some(copy_error(error));
                self.loss_is_news = true;
            }
            (Kind::Seek, Ok(position)) => self.last_seek = *position,
            _ => {}
        }
        Poll::Ready(Some((kind, result)))
    }
}

impl Drop for Blocking {
    fn drop(&mut self) {
        let Some((kind, running)) = self.in_flight.take_if(|_| self.process.is_current()) else {
            return;
        };
        match (kind, running) {
            (Kind::Read | Kind::Seek | Kind::Look, _) => {
                self.slot.withdraw();
                self.device.end_reads();
            }
            _ if self.slot.is_at_rest() => {}
            // Waiting for a stream could last for ever, so there the job keeps the duty.
            (Kind::Write, _) if !self.device.is_stream() => self.slot.perform(),
            (_, Running::Pool(mut errand)) => errand.commit(),
            (_, Running::OwnThread(_)) => {}
        }
    }
}

pub(super) fn copy_error(error: &io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(code) => io::Error::from_raw_os_error(code),
        None => io::Error::new(error.kind(), error.to_string()),
    }
}
