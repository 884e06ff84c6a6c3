//! The two ends of an instance, over `mio`'s pipe, which turns completions into readiness.

#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, IntoRawHandle, OwnedHandle, RawHandle,
};

use mio::windows::NamedPipe;

use super::PipeInfo;
use crate::io::at_await::at_await;
use crate::io::{Interest, Registered};
use crate::net::shared::readiness::{custom_io_methods, readiness_methods};
use crate::net::shared::stream::{
    impl_async_read, impl_async_write, try_read_methods, try_write_methods,
};

/// The end of an instance that [`ServerOptions::create`](super::ServerOptions::create) makes.
///
/// Dropping it closes it, once a write that it has accepted is done. `shutdown` does nothing.
#[derive(Debug)]
pub struct NamedPipeServer {
    io: Registered<NamedPipe>,
}

/// The end of an instance that [`ClientOptions::open`](super::ClientOptions::open) makes.
///
/// Dropping it closes it, once a write that it has accepted is done. `shutdown` does nothing.
#[derive(Debug)]
pub struct NamedPipeClient {
    io: Registered<NamedPipe>,
}

impl NamedPipeServer {
    /// Waits until a client has opened this instance, which it may have done already.
    ///
    /// # Cancel safety
    ///
    /// A client that comes after a cancelled call is there for the next.
    pub fn connect(&self) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            // The pipe is not writable until it is connected, so the first try cannot wait for that.
            match self.io.connect() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            let outcome = |pipe: &NamedPipe| pipe.take_error()?.map_or_else(|| pipe.connect(), Err);
            self.io.async_io(Interest::WRITABLE, outcome).await
        })
    }

    /// Sends the client away, so that the instance can [`connect`](Self::connect) to another.
    /// Bytes that either has not read are lost.
    pub fn disconnect(&self) -> io::Result<()> {
        self.io.disconnect()
    }
}

macro_rules! pipe_ends {
    ($($end:ident),*) => {$(
        impl $end {
            /// Adopts a pipe's handle, and registers it with the current runtime.
            ///
            /// # Safety
            ///
            /// The handle is open for overlapped I/O, and nothing else owns it.
            #[track_caller]
            pub unsafe fn from_raw_handle(handle: RawHandle) -> io::Result<Self> {
                // SAFETY: the caller makes the same promise to us.
                Self::register(unsafe { OwnedHandle::from_raw_handle(handle) })
            }

            #[track_caller]
            pub(super) fn register(handle: OwnedHandle) -> io::Result<Self> {
                // SAFETY: the handle's owner gives it up.
                let pipe = unsafe { NamedPipe::from_raw_handle(handle.into_raw_handle()) };
                Registered::new(pipe, Interest::BOTH_WAYS).map(|io| Self { io })
            }

            /// The pipe's settings.
            pub fn info(&self) -> io::Result<PipeInfo> {
                PipeInfo::of(self.as_handle())
            }

            readiness_methods!(self => self.io, read: poll_read_ready, write: poll_write_ready);
            try_read_methods!(self => self.io);
            try_write_methods!(self => self.io);
            custom_io_methods!(try_user_io, async_user_io);
        }

        impl_async_read!($end, self => self.io, stops_early: true);
        impl_async_write!($end, self => self.io, shutdown: Ok(()));

        impl AsRawHandle for $end {
            fn as_raw_handle(&self) -> RawHandle {
                self.io.as_raw_handle()
            }
        }

        impl AsHandle for $end {
            fn as_handle(&self) -> BorrowedHandle<'_> {
                // SAFETY: the pipe keeps its handle open for as long as it lives.
                unsafe { BorrowedHandle::borrow_raw(self.as_raw_handle()) }
            }
        }
    )*};
}

/// Lets [`custom_io_methods`] treat a pipe as a socket, whose blocked calls `mio` must see.
trait TryIo {
    fn try_io<R>(&self, op: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        op()
    }
}

impl TryIo for NamedPipe {}

pipe_ends!(NamedPipeServer, NamedPipeClient);
