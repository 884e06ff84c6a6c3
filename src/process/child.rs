//! A started process: waiting for it, killing it, and what dropping it does.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Output};
use std::task::{Context, Poll, ready};

use super::sys::ExitWatch;
use super::{ChildStderr, ChildStdin, ChildStdout};
use crate::io::at_await::at_await;
use crate::io::{AsyncRead, AsyncReadExt};

/// A process started by [`Command::spawn`](super::Command::spawn).
///
/// See [the module](super#dropping-a-child) for what dropping it does.
///
/// ```
/// # #[cfg(unix)]
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// use std::time::Duration;
///
/// let mut child = fusee::process::Command::new("sleep").arg("60").spawn()?;
/// if fusee::time::timeout(Duration::from_millis(10), child.wait()).await.is_err() {
///     child.kill().await?;
/// }
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Child {
    /// Has the destructor, so that callers can move the pipes out of a `Child`.
    process: Process,
    /// The process's standard input, if it was piped.
    pub stdin: Option<ChildStdin>,
    /// The process's standard output, if it was piped.
    pub stdout: Option<ChildStdout>,
    /// The process's standard error stream, if it was piped.
    pub stderr: Option<ChildStderr>,
}

impl Child {
    #[inline]
    pub(super) fn new(mut std: std::process::Child, kill_on_drop: bool) -> io::Result<Child> {
        let (stdin, stdout, stderr) = (std.stdin.take(), std.stdout.take(), std.stderr.take());
        // The process is running, so a failure here is left for `wait` to retry and report.
        let watch = ExitWatch::new(&std).ok();
        Ok(Child {
            process: Process {
                std,
                watch,
                status: None,
                kill_on_drop,
            },
            stdin: stdin.map(ChildStdin::from_std).transpose()?,
            stdout: stdout.map(ChildStdout::from_std).transpose()?,
            stderr: stderr.map(ChildStderr::from_std).transpose()?,
        })
    }

    /// The process's id, or `None` once its exit has been seen and the id may name another.
    pub fn id(&self) -> Option<u32> {
        self.process.status.is_none().then(|| self.process.std.id())
    }

    /// The process's handle, or `None` once its exit has been seen.
    #[cfg(windows)]
    pub fn raw_handle(&self) -> Option<std::os::windows::io::RawHandle> {
        self.id()
            .map(|_| std::os::windows::io::AsRawHandle::as_raw_handle(&self.process.std))
    }

    /// Kills the process (on Unix with `SIGKILL`) without waiting for it to go.
    ///
    /// It is no error if the process has exited already.
    pub fn start_kill(&mut self) -> io::Result<()> {
        match self.process.status {
            Some(_) => Ok(()),
            None => self.process.std.kill(),
        }
    }

    /// [`start_kill`](Self::start_kill), then [`wait`](Self::wait).
    pub fn kill(&mut self) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            self.start_kill()?;
            self.wait().await.map(drop)
        })
    }

    /// Waits for the process to exit. Later calls give the same status.
    ///
    /// It first closes [`stdin`](Self::stdin), so that the process does not wait for input. Take
    /// the pipe beforehand to keep it open.
    ///
    /// # Errors
    ///
    /// If something else has reaped the process, or the system has neither a descriptor nor a
    /// thread left to watch for its exit.
    ///
    /// # Cancel safety
    ///
    /// The status is not lost if the future is dropped.
    pub fn wait(&mut self) -> impl Future<Output = io::Result<ExitStatus>> {
        at_await(async move {
            self.stdin = None;
            poll_fn(|cx| self.process.poll_exit(cx)).await
        })
    }

    /// Returns the exit status if the process has exited. This leaves `stdin` open.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Waits for the process to exit, while reading its piped output to the end.
    ///
    /// Like [`wait`](Self::wait), it first closes `stdin`.
    pub fn wait_with_output(mut self) -> impl Future<Output = io::Result<Output>> {
        at_await(async move {
            self.stdin = None;
            let mut stdout = Capture::of(self.stdout.take());
            let mut stderr = Capture::of(self.stderr.take());
            // Both at once, since the process may be stuck on either. Its status keeps until afterwards.
            poll_fn(|cx| match [stdout.poll_end(cx)?, stderr.poll_end(cx)?] {
                [Poll::Ready(()), Poll::Ready(())] => Poll::Ready(io::Result::Ok(())),
                _ => Poll::Pending,
            })
            .await?;
            Ok(Output {
                status: self.wait().await?,
                stdout: stdout.bytes,
                stderr: stderr.bytes,
            })
        })
    }
}

/// All that comes through a pipe, if there is one.
struct Capture<Pipe> {
    /// Stays open after its end, which on Windows an empty write looks like.
    pipe: Option<Pipe>,
    bytes: Vec<u8>,
    has_ended: bool,
}

impl<Pipe: AsyncRead + Unpin> Capture<Pipe> {
    fn of(pipe: Option<Pipe>) -> Self {
        Self {
            pipe,
            bytes: Vec::new(),
            has_ended: false,
        }
    }

    fn poll_end(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(pipe) = self.pipe.as_mut().filter(|_| !self.has_ended) {
            ready!(pin!(pipe.read_to_end(&mut self.bytes)).poll(cx))?;
            self.has_ended = true;
        }
        Poll::Ready(Ok(()))
    }
}

#[derive(Debug)]
struct Process {
    std: std::process::Child,
    watch: Option<ExitWatch>,
    status: Option<ExitStatus>,
    kill_on_drop: bool,
}

impl Process {
    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            self.status = self.std.try_wait()?;
        }
        if self.status.is_some() {
            self.watch = None;
        }
        Ok(self.status)
    }

    #[inline]
    fn poll_exit(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<ExitStatus>> {
        loop {
            if let Some(watch) = &mut self.watch {
                if !ready!(watch.poll_hint(cx)) {
                    self.watch = None;
                }
            }
            if let Some(status) = self.try_wait()? {
                return Poll::Ready(Ok(status));
            }
            if self.watch.is_none() {
                // The watch is used up, or its runtime is gone and the current one takes over.
                self.watch = Some(ExitWatch::new(&self.std)?);
            }
        }
    }
}

impl Drop for Process {
    #[inline]
    fn drop(&mut self) {
        // After an error the id is no longer known to be this process's, so it is left alone.
        if !matches!(self.try_wait(), Ok(None)) {
            return;
        }
        if self.kill_on_drop {
            let _ = self.std.kill();
        }
        #[cfg(unix)]
        super::reaper::reap_later(self.std.id() as libc::pid_t);
    }
}
