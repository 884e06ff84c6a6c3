//! This process's ends of the pipes to a child's standard streams.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::process::Stdio;
use std::task::{Context, Poll, ready};

use super::sys::{self, Receiver, Sender};
use crate::io::forward::forward_read;
use crate::io::os_handle::lend_os_handle;
use crate::io::{AsyncRead, AsyncWrite};

/// The pipe to a child's standard input.
///
/// Dropping it, or `shutdown`, closes the pipe so that the child reads the end of its input. After
/// `shutdown`, writes and conversions fail with `BrokenPipe`, and asking for the descriptor or
/// handle panics.
#[derive(Debug)]
pub struct ChildStdin(Option<Sender>);

/// The pipe from a child's standard output.
///
/// It converts into a [`Stdio`], to feed another process:
///
/// ```
/// use std::process::Stdio;
///
/// use fusee::process::Command;
///
/// # #[cfg(unix)]
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// let mut echo = Command::new("echo").arg("quiet").stdout(Stdio::piped()).spawn()?;
/// let pipe: Stdio = echo.stdout.take().unwrap().try_into()?;
/// let output = Command::new("tr").args(["a-z", "A-Z"]).stdin(pipe).output().await?;
/// assert_eq!(output.stdout, b"QUIET\n");
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct ChildStdout(Receiver);

/// The pipe from a child's standard error stream.
#[derive(Debug)]
pub struct ChildStderr(Receiver);

macro_rules! conversions {
    ($name:ident, $wrap:expr, |$this:ident| $owned:expr, $borrowed:expr) => {
        impl $name {
            /// Takes over the pipe of a process that std started.
            ///
            /// # Errors
            ///
            /// If the pipe cannot be made non-blocking or registered with the runtime.
            ///
            /// # Panics
            ///
            /// On Unix, outside a runtime with I/O enabled.
            #[inline]
            #[track_caller]
            pub fn from_std(inner: std::process::$name) -> io::Result<Self> {
                Ok(Self($wrap(inner.into())?.into()))
            }

            /// Returns the pipe's descriptor, in blocking mode.
            #[inline]
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<std::os::fd::OwnedFd> {
                let $this = self;
                $owned.into_blocking_fd()
            }

            /// Returns the pipe's handle.
            #[cfg(windows)]
            pub fn into_owned_handle(self) -> io::Result<std::os::windows::io::OwnedHandle> {
                let $this = self;
                $owned.into_handle()
            }
        }

        impl TryInto<Stdio> for $name {
            type Error = io::Error;

            fn try_into(self) -> io::Result<Stdio> {
                #[cfg(unix)]
                return self.into_owned_fd().map(Stdio::from);
                #[cfg(windows)]
                return self.into_owned_handle().map(Stdio::from);
            }
        }

        lend_os_handle!($name, |$this| $borrowed);
    };
}

conversions!(
    ChildStdin,
    sys::sender,
    |this| this.0.ok_or_else(closed)?,
    this.0
        .as_ref()
        .expect("`shutdown` has closed this pipe, so it has no descriptor or handle")
);
conversions!(ChildStdout, sys::receiver, |this| this.0, &this.0);
conversions!(ChildStderr, sys::receiver, |this| this.0, &this.0);

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, "child stdin has been shut down")
}

impl ChildStdin {
    fn open(&mut self) -> io::Result<Pin<&mut Sender>> {
        self.0.as_mut().map(Pin::new).ok_or_else(closed)
    }
}

impl AsyncWrite for ChildStdin {
    #[inline]
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_write(cx, buf)
    }

    #[inline]
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.open()?.poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.as_ref().is_some_and(Sender::is_write_vectored)
    }

    #[inline]
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.open()
            .map_or(Poll::Ready(Ok(())), |pipe| pipe.poll_flush(cx))
    }

    #[inline]
    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(cx))?;
        self.0 = None;
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for ChildStdout {
    forward_read!(this => Pin::new(&mut this.get_mut().0));
}

impl AsyncRead for ChildStderr {
    forward_read!(this => Pin::new(&mut this.get_mut().0));
}
