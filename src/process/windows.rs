//! Windows: a child's pipes and its exit can only be waited for by blocking, so each has a thread.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, IoSlice};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::pin::Pin;
use std::process::Child;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, thread};

use crate::sync::oneshot;
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use crate::io::blocking::{Blocking, DEFAULT_CHUNK};
use crate::io::{AsyncRead, AsyncWrite, ReadBuf};

pub(super) use self::{Pipe as Receiver, Pipe as Sender, pipe as receiver, pipe as sender};

pub(super) struct Pipe {
    io: Blocking,
    file: Arc<File>,
}

pub(super) fn pipe(handle: OwnedHandle) -> io::Result<Pipe> {
    let file = Arc::new(File::from(handle));
    Ok(Pipe {
        io: Blocking::on_own_thread(file.clone()),
        file,
    })
}

impl Pipe {
    pub(super) fn into_handle(self) -> io::Result<OwnedHandle> {
        drop(self.io);
        Arc::try_unwrap(self.file)
            .or_else(|in_use| in_use.try_clone())
            .map(OwnedHandle::from)
    }
}

crate::io::os_handle::lend_os_handle!(Pipe, |this| &*this.file);

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.as_handle().fmt(f)
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.io.poll_read(cx, buf, DEFAULT_CHUNK)
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.io.poll_write(cx, &[IoSlice::new(buf)], DEFAULT_CHUNK)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// Says when a child has exited.
#[derive(Debug)]
pub(super) struct ExitWatch(oneshot::Receiver<()>);

impl ExitWatch {
    pub(super) fn new(child: &Child) -> io::Result<Self> {
        let process = child.as_handle().try_clone_to_owned()?;
        let (exited, watch) = oneshot::channel();
        thread::Builder::new()
            .name("fusee-reaper".into())
            .spawn(move || {
                // SAFETY: `process` is an open handle, which this thread owns.
                unsafe { WaitForSingleObject(process.as_raw_handle(), INFINITE) };
                drop(exited);
            })?;
        Ok(Self(watch))
    }

    /// Ready once, and then with an error, which tells the caller that this watch is used up.
    pub(super) fn poll_hint(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll(cx).map_err(io::Error::other)
    }
}
