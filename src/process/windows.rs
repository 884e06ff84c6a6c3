//! Windows: a child's pipes can only block, so each takes a thread. The system watches for its exit.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io::{self, IoSlice};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::pin::Pin;
use std::process::Child;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, ptr};

use windows_sys::Win32::System::Threading::{
    CloseThreadpoolWait, CreateThreadpoolWait, DisassociateCurrentThreadFromCallback,
    PTP_CALLBACK_INSTANCE, PTP_WAIT, SetThreadpoolWait, WaitForThreadpoolWaitCallbacks,
};

use crate::engine::contain::contain;
use crate::engine::sys::named;
use crate::engine::sys::sync::Mutex;
use crate::fs::OpenFile;
use crate::io::blocking::{Blocking, DEFAULT_CHUNK, Device};
use crate::io::{AsyncRead, AsyncWrite, ReadBuf};
use crate::sync::oneshot;

pub(super) use self::{Pipe as Receiver, Pipe as Sender};

pub(super) struct Pipe {
    io: Blocking,
    file: Arc<OpenFile>,
}

/// Writes on the pool, so that the runtime's drop waits for those that were accepted.
pub(super) fn sender(handle: OwnedHandle) -> io::Result<Pipe> {
    Ok(Pipe::new(handle, Blocking::on_pool))
}

pub(super) fn receiver(handle: OwnedHandle) -> io::Result<Pipe> {
    Ok(Pipe::new(handle, Blocking::on_own_thread))
}

impl Pipe {
    fn new(handle: OwnedHandle, adapt: fn(Arc<dyn Device>) -> Blocking) -> Self {
        let file = Arc::new(OpenFile::new(handle.into()));
        let io = adapt(file.clone());
        Self { io, file }
    }

    pub(super) fn into_handle(self) -> io::Result<OwnedHandle> {
        drop(self.io);
        Arc::try_unwrap(self.file)
            .map_or_else(|in_use| in_use.std.try_clone(), |file| Ok(file.std))
            .map(OwnedHandle::from)
    }
}

crate::io::os_handle::lend_os_handle!(Pipe, |this| &this.file.std);

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.std.as_handle().fmt(f)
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

/// Says when a child has exited. It takes no thread, and none of it is left after its drop.
#[derive(Debug)]
pub(super) struct ExitWatch {
    wait: PTP_WAIT,
    exited: oneshot::Receiver<()>,
    /// These two are the system's to use until `wait` is closed.
    _signal: Arc<Signal>,
    _process: OwnedHandle,
}

type Signal = Mutex<Option<oneshot::Sender<()>>>;

impl ExitWatch {
    pub(super) fn new(child: &Child) -> io::Result<Self> {
        let process = named("DuplicateHandle", child.as_handle().try_clone_to_owned())?;
        let (sender, exited) = oneshot::channel();
        let signal = Arc::new(Mutex::new(Some(sender)));
        let context = Arc::as_ptr(&signal).cast_mut().cast();
        // SAFETY: `context` is what `on_exit` expects, and the drop keeps it for as long as that runs.
        let wait = unsafe { CreateThreadpoolWait(Some(on_exit), context, ptr::null()) };
        if wait == 0 {
            return named("CreateThreadpoolWait", Err(io::Error::last_os_error()));
        }
        // SAFETY: `wait` is open, and `process` stays open for as long as it does.
        unsafe { SetThreadpoolWait(wait, process.as_raw_handle(), ptr::null()) };
        Ok(Self {
            wait,
            exited,
            _signal: signal,
            _process: process,
        })
    }

    /// Ready once, and then with false: the watch is used up.
    pub(super) fn poll_hint(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        Pin::new(&mut self.exited).poll(cx).map(|_| false)
    }
}

unsafe extern "system" fn on_exit(
    call: PTP_CALLBACK_INSTANCE,
    signal: *mut c_void,
    _: PTP_WAIT,
    _: u32,
) {
    // SAFETY: the watch's drop waits for this call, until it is disassociated.
    let sender = unsafe { &*signal.cast::<Signal>() }.lock().take();
    // SAFETY: `call` is this call. A waker may drop the watch, which must not then wait for itself.
    unsafe { DisassociateCurrentThreadFromCallback(call) };
    contain(|| drop(sender));
}

impl Drop for ExitWatch {
    fn drop(&mut self) {
        // SAFETY: `wait` is open, and is not used again.
        unsafe {
            SetThreadpoolWait(self.wait, ptr::null_mut(), ptr::null());
            WaitForThreadpoolWaitCallbacks(self.wait, 1);
            CloseThreadpoolWait(self.wait);
        }
    }
}
