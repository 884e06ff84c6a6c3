//! The handles to the standard output and error, over one [`Outbox`] for each.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use super::outbox::{Outbox, Outlet, Sender};
use crate::engine::blocking::Lane;
use crate::engine::budget;
use crate::engine::fork::{PerProcess, Process};
use crate::engine::reactor::runtime_gone;
use crate::io::AsyncWrite;
use crate::io::blocking::{DEFAULT_CHUNK, Errand};
use crate::io::os_handle::lend_os_handle;
use crate::runtime::{self, Handle};

/// A program that exits because its output has stalled must still get away.
const PATIENCE: Duration = Duration::from_secs(1);

static OUTBOXES: PerProcess<[Outbox<runtime::Id>; 2]> = PerProcess::new();

struct Writer<Std: Outlet> {
    std: Std,
    /// Makes another `Std`, for a courier.
    open: fn() -> Std,
    outbox: usize,
    /// Means nothing to the outbox of a forked child.
    sender: (Process, Sender),
    /// Whether a caller has heard of a lost write.
    has_reported: bool,
}

impl<Std: Outlet> UnwindSafe for Writer<Std> {}
impl<Std: Outlet> RefUnwindSafe for Writer<Std> {}

impl<Std: Outlet + 'static> Writer<Std> {
    fn new(open: fn() -> Std, outbox: usize) -> Self {
        #[cfg(unix)]
        wait_for_outboxes_at_exit();
        Self {
            std: open(),
            open,
            outbox,
            sender: (Process::current(), Sender::default()),
            has_reported: false,
        }
    }

    fn own(&mut self) -> (&'static Outbox<runtime::Id>, &mut Sender) {
        if !self.sender.0.is_current() {
            self.sender = (Process::current(), Sender::default());
        }
        (&OUTBOXES.get()[self.outbox], &mut self.sender.1)
    }

    #[inline]
    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if !self.has_reported {
            self.own()
                .1
                .loss()
                .inspect_err(|_| self.has_reported = true)?;
        }
        if bytes.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let unit = ready!(budget::poll_proceed(cx));
        let runtime = Handle::current();
        if runtime.scheduler.has_closed() {
            return Poll::Ready(Err(runtime_gone()));
        }
        let (runtime, open) = (runtime.id(), self.open);
        let bytes = &bytes[..bytes.len().min(DEFAULT_CHUNK)];
        let (outbox, sender) = self.own();
        if ready!(outbox.poll_accept(sender, cx.waker(), runtime, bytes)) {
            Errand::start(Lane::Urgent, move || outbox.deliver(runtime, &open()))
                .inspect_err(|why| outbox.fail(runtime, why))
                .inspect_err(|_| self.has_reported = true)?
                .commit();
        }
        unit.made_progress();
        Poll::Ready(Ok(bytes.len()))
    }

    #[inline]
    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let (outbox, sender) = self.own();
        let flushed = ready!(outbox.poll_flush(sender, cx.waker()));
        self.has_reported |= flushed.is_err();
        Poll::Ready(flushed)
    }
}

impl<Std: Outlet> Drop for Writer<Std> {
    fn drop(&mut self) {
        if self.sender.0.is_current() {
            OUTBOXES.get()[self.outbox].leave(&mut self.sender.1, &self.std, PATIENCE);
        }
    }
}

/// `process::exit` drops no runtime, and would end the couriers' threads.
#[inline]
#[cfg(unix)]
#[allow(unsafe_code)]
fn wait_for_outboxes_at_exit() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    extern "C" fn wait() {
        let start = std::time::Instant::now();
        while !OUTBOXES.get().iter().all(Outbox::is_empty) && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    // Relaxed: it guards no data.
    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !IS_INSTALLED.swap(true, Relaxed) {
        // SAFETY: `wait` may run on any thread, does not unwind and does not call `exit`.
        unsafe { libc::atexit(wait) };
    }
}

macro_rules! output_stream {
    ($name:ident, $function:ident, $outbox:literal, $what:literal) => {
        #[doc = concat!("A handle to the ", $what, ", made by [`", stringify!($function), "`].")]
        ///
        /// A write is accepted at once, unless 256 KiB are waiting, and is carried out by a blocking
        /// thread. Writes through all handles arrive in the order accepted, and those of up to 2 MiB
        /// do not mix. `flush` waits for this handle's, and reports their error. After a write has
        /// failed, every flush of this handle fails.
        ///
        /// # Dropping
        ///
        /// A drop never waits for the stream's reader, and loses nothing. While the stream has room,
        /// it lets the handle's output go ahead of a later `println!`. On Windows only a file is
        /// known to have room.
        ///
        /// Dropping the runtime waits for the output that it accepted. On Unix,
        /// [`std::process::exit`] waits for up to a second.
        pub struct $name(Writer<io::$name>);

        #[doc = concat!("Returns a handle to the ", $what, ".")]
        ///
        /// ```
        /// use fusee::io::AsyncWriteExt;
        ///
        /// # fusee::runtime::Runtime::new()?.block_on(async {
        #[doc = concat!("let mut stream = fusee::io::", stringify!($function), "();")]
        /// stream.write_all(b"ready\n").await?;
        /// stream.flush().await?;
        /// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
        /// ```
        #[inline]
        pub fn $function() -> $name {
            $name(Writer::new(io::$function, $outbox))
        }

        impl AsyncWrite for $name {
            #[inline]
            fn poll_write(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.0.poll_write(cx, buf)
            }

            #[inline]
            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.0.poll_flush(cx)
            }

            #[inline]
            fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        lend_os_handle!($name, |this| &this.0.std);
    };
}

output_stream!(Stdout, stdout, 0, "standard output");
output_stream!(Stderr, stderr, 1, "standard error stream");
