//! Anonymous pipes and named ones (FIFOs).
//!
//! Everything that makes a [`Sender`] or a [`Receiver`] panics outside a runtime, or on one built
//! without I/O.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use libc::{O_RDONLY, O_WRONLY, c_int};

use crate::engine::sys::unix::{as_file, set_nonblocking, status_flags};
use crate::io::{Interest, Registered};
use crate::net::shared::conversions::borrowed_handles;
use crate::net::shared::readiness::readiness_methods;
use crate::net::shared::stream::{
    impl_async_read, impl_async_write, try_read_methods, try_write_methods,
};

/// A new anonymous pipe.
///
/// ```
/// use fusee::io::{AsyncReadExt, AsyncWriteExt};
/// use fusee::net::unix::pipe;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let (mut sender, mut receiver) = pipe::pipe()?;
/// sender.write_all(b"hello").await?;
/// drop(sender);
///
/// let mut text = String::new();
/// receiver.read_to_string(&mut text).await?;
/// assert_eq!(text, "hello");
/// # Ok(())
/// # }
/// ```
#[inline]
#[track_caller]
pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (sender, receiver) = mio::unix::pipe::new()?;
    Ok((
        Sender::from_owned_fd_unchecked(sender.into())?,
        Receiver::from_owned_fd_unchecked(receiver.into())?,
    ))
}

/// Opens one end of a FIFO that already exists.
///
/// ```
/// use fusee::io::{AsyncReadExt, AsyncWriteExt};
/// use fusee::net::unix::pipe::OpenOptions;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let fifo = folder.path().join("fifo");
/// # std::process::Command::new("mkfifo").arg(&fifo).status()?;
/// let mut receiver = OpenOptions::new().open_receiver(&fifo)?;
/// let mut sender = OpenOptions::new().open_sender(&fifo)?;
/// sender.write_u8(7).await?;
/// assert_eq!(receiver.read_u8().await?, 7);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read_write: bool,
    unchecked: bool,
}

impl OpenOptions {
    /// Options that open one direction only, and check that the file is a FIFO.
    pub fn new() -> OpenOptions {
        OpenOptions::default()
    }

    /// Opens the FIFO in both directions. A sender then needs no reader to be there, and a
    /// receiver sees no end of stream when its writers leave.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn read_write(&mut self, value: bool) -> &mut OpenOptions {
        self.read_write = value;
        self
    }

    /// Skips the check that the file is a FIFO.
    pub fn unchecked(&mut self, value: bool) -> &mut OpenOptions {
        self.unchecked = value;
        self
    }

    /// Opens the reading end.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the file is not a FIFO.
    #[track_caller]
    pub fn open_receiver<P: AsRef<Path>>(&self, path: P) -> io::Result<Receiver> {
        Receiver::from_file_unchecked(self.open(path.as_ref(), O_RDONLY)?)
    }

    /// Opens the writing end.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the file is not a FIFO, and `ENXIO` if it has no reader yet.
    #[track_caller]
    pub fn open_sender<P: AsRef<Path>>(&self, path: P) -> io::Result<Sender> {
        Sender::from_file_unchecked(self.open(path.as_ref(), O_WRONLY)?)
    }

    fn open(&self, path: &Path, access: c_int) -> io::Result<File> {
        let file = File::options()
            .read(self.read_write || access == O_RDONLY)
            .write(self.read_write || access == O_WRONLY)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        if !self.unchecked {
            require_pipe(file.as_fd())?;
        }
        Ok(file)
    }
}

/// What both ends share. `$io` borrows the registration and `$into_io` takes it.
macro_rules! pipe_end_methods {
    ($self:ident => $io:expr, $into_io:expr, $interest:ident, $access:ident) => {
        /// Adopts this end of a pipe or FIFO, and puts it in non-blocking mode.
        ///
        /// # Errors
        ///
        /// `InvalidInput` if it is not a pipe, or not open in this direction.
        #[inline]
        #[track_caller]
        pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<Self> {
            prepare(owned_fd.as_fd(), $access)?;
            Self::from_owned_fd_unchecked(owned_fd)
        }

        /// Like [`from_owned_fd`](Self::from_owned_fd), given a file.
        #[inline]
        #[track_caller]
        pub fn from_file(file: File) -> io::Result<Self> {
            Self::from_owned_fd(file.into())
        }

        /// Like [`from_owned_fd_unchecked`](Self::from_owned_fd_unchecked), given a file.
        #[inline]
        #[track_caller]
        pub fn from_file_unchecked(file: File) -> io::Result<Self> {
            Self::from_owned_fd_unchecked(file.into())
        }

        /// Takes this end out of its runtime, still in non-blocking mode.
        #[inline]
        pub fn into_nonblocking_fd($self) -> io::Result<OwnedFd> {
            $into_io.into_inner().map(OwnedFd::from)
        }

        /// Takes this end out of its runtime, in the blocking mode that a child process expects.
        #[inline]
        pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
            let fd = self.into_nonblocking_fd()?;
            set_nonblocking(fd.as_fd(), false)?;
            Ok(fd)
        }

        /// Calls `f` once if this end is ready, and otherwise fails with `WouldBlock`.
        ///
        /// `f` makes a system call of its own on the pipe. A `WouldBlock` from it clears
        /// readiness, so it must be the system's answer.
        pub fn try_io<R>(&$self, f: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
            // A FIFO reopens when a new peer comes, so "closed" is cleared too.
            $io.try_io(Interest::$interest, |end| end.try_io(f))
        }
    };
}

/// The writing end of a pipe.
///
/// Dropping it, or `shutdown`, closes it. After `shutdown` its methods fail with `BrokenPipe`, and
/// asking for its descriptor panics.
#[derive(Debug)]
pub struct Sender {
    io: Option<Registered<mio::unix::pipe::Sender>>,
}

impl Sender {
    /// Adopts a descriptor that the caller knows to be a non-blocking pipe, open for writing.
    #[inline]
    #[track_caller]
    pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Sender> {
        let io = Registered::new(owned_fd.into(), Interest::WRITABLE)?;
        Ok(Sender { io: Some(io) })
    }

    pipe_end_methods!(self => self.open()?, self.io.ok_or_else(shut_down)?, WRITABLE, O_WRONLY);
    readiness_methods!(self => self.open()?, write: poll_write_ready);
    try_write_methods!(self => self.open()?);

    fn open(&self) -> io::Result<&Registered<mio::unix::pipe::Sender>> {
        self.io.as_ref().ok_or_else(shut_down)
    }
}

impl_async_write!(Sender, self => self.open()?, shutdown: {
    self.get_mut().io = None;
    Ok(())
});

impl AsFd for Sender {
    #[track_caller]
    fn as_fd(&self) -> BorrowedFd<'_> {
        let why = "`shutdown` closed this pipe's descriptor; ask for it before shutting down";
        self.io.as_ref().expect(why).as_fd()
    }
}

impl AsRawFd for Sender {
    #[track_caller]
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

/// The reading end of a pipe.
///
/// It reads the end of the stream once every writer has left. A FIFO can be read again when a new
/// writer opens it.
pub struct Receiver {
    io: Registered<mio::unix::pipe::Receiver>,
}

impl Receiver {
    /// Adopts a descriptor that the caller knows to be a non-blocking pipe, open for reading.
    #[inline]
    #[track_caller]
    pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Receiver> {
        // Not assumed readable: before its first writer, a FIFO reads as if it had ended.
        Registered::new(owned_fd.into(), Interest::READABLE).map(|io| Receiver { io })
    }

    pipe_end_methods!(self => self.io, self.io, READABLE, O_RDONLY);
    readiness_methods!(self => self.io, read: poll_read_ready);
    try_read_methods!(self => self.io);
}

impl_async_read!(Receiver, self => self.io, stops_early: true);
borrowed_handles!(Receiver, self => *self.io);

fn shut_down() -> io::Error {
    io::Error::new(io::ErrorKind::BrokenPipe, "pipe sender has been shut down")
}

fn require_pipe(fd: BorrowedFd<'_>) -> io::Result<()> {
    match as_file(fd, File::metadata)?.file_type().is_fifo() {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "not a pipe")),
    }
}

/// Checks that `fd` is a pipe that allows `access`, and makes it non-blocking.
fn prepare(fd: BorrowedFd<'_>, access: c_int) -> io::Result<()> {
    require_pipe(fd)?;
    if ![access, libc::O_RDWR].contains(&(status_flags(fd)? & libc::O_ACCMODE)) {
        let why = match access {
            O_RDONLY => "not in O_RDONLY or O_RDWR access mode",
            _ => "not in O_WRONLY or O_RDWR access mode",
        };
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    set_nonblocking(fd, true)
}
