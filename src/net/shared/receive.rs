//! Receives into the unfilled part of any buffer, without zeroing it first.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;

use socket2::{SockAddr, SockRef};

/// Somewhere for received bytes to go.
pub(crate) trait Buffer {
    /// The memory to receive into.
    ///
    /// # Safety
    ///
    /// The caller writes only initialised bytes to it.
    unsafe fn room(&mut self) -> &mut [MaybeUninit<u8>];

    /// Keeps the first `len` bytes of the room.
    ///
    /// # Safety
    ///
    /// They have been written since the last call of `room`.
    unsafe fn commit(&mut self, len: usize);
}

impl Buffer for [u8] {
    #[inline]
    unsafe fn room(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the layouts agree, and the caller leaves every byte initialised.
        unsafe { &mut *(self as *mut [u8] as *mut [MaybeUninit<u8>]) }
    }

    #[inline]
    unsafe fn commit(&mut self, _len: usize) {}
}

impl Buffer for crate::io::ReadBuf<'_> {
    #[inline]
    unsafe fn room(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the caller de-initialises nothing.
        unsafe { self.unfilled_mut() }
    }

    #[inline]
    unsafe fn commit(&mut self, len: usize) {
        // SAFETY: the caller wrote these bytes.
        unsafe { self.assume_init(len) };
        self.advance(len);
    }
}

/// The next chunk of a `BufMut`.
pub(crate) struct Chunk<'a, B>(pub(crate) &'a mut B);

impl<B: bytes::BufMut> Buffer for Chunk<'_, B> {
    #[inline]
    unsafe fn room(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the caller de-initialises nothing.
        unsafe { self.0.chunk_mut().as_uninit_slice_mut() }
    }

    #[inline]
    unsafe fn commit(&mut self, len: usize) {
        // SAFETY: the caller wrote these bytes.
        unsafe { self.0.advance_mut(len) }
    }
}

/// Lends the room in `buffer` to `system_call`, and keeps the bytes that it reports.
///
/// # Safety
///
/// `system_call` writes only initialised bytes, and at least as many as it reports.
#[inline]
unsafe fn fill<T>(
    buffer: &mut (impl Buffer + ?Sized),
    system_call: impl FnOnce(&mut [MaybeUninit<u8>]) -> io::Result<(usize, T)>,
) -> io::Result<(usize, T)> {
    // SAFETY: the caller's promise is what both methods ask for.
    unsafe {
        let (len, extra) = system_call(buffer.room())?;
        buffer.commit(len);
        Ok((len, extra))
    }
}

/// A socket as mio has it. On Windows mio must see each `WouldBlock`, to watch the socket again.
pub(crate) trait MioSocket {
    fn lend<R>(&self, op: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R>;
}

macro_rules! mio_sockets {
    ($($name:ident),+) => {$(
        impl MioSocket for mio::net::$name {
            #[inline]
            fn lend<R>(&self, op: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R> {
                self.try_io(|| op(self.into()))
            }
        }
    )+};
}
mio_sockets!(TcpStream, UdpSocket);
#[cfg(unix)]
mio_sockets!(UnixStream, UnixDatagram);

/// Whether received bytes leave the socket's queue.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Take,
    Peek,
}

#[inline]
pub(crate) fn recv(
    socket: &impl MioSocket,
    buffer: &mut (impl Buffer + ?Sized),
    mode: Mode,
) -> io::Result<usize> {
    let system_call = |room: &mut _| {
        socket.lend(|socket| match mode {
            Mode::Take => Ok((socket.recv(room)?, ())),
            Mode::Peek => Ok((socket.peek(room)?, ())),
        })
    };
    // SAFETY: `recv` writes the bytes that it counts.
    Ok(unsafe { fill(buffer, system_call) }?.0)
}

#[inline]
pub(crate) fn recv_from(
    socket: &impl MioSocket,
    buffer: &mut (impl Buffer + ?Sized),
    mode: Mode,
) -> io::Result<(usize, SockAddr)> {
    let system_call = |room: &mut _| {
        socket.lend(|socket| match mode {
            Mode::Take => socket.recv_from(room),
            Mode::Peek => socket.peek_from(room),
        })
    };
    // SAFETY: `recvfrom` writes the bytes that it counts.
    unsafe { fill(buffer, system_call) }
}

/// A byte stream that can be read into any [`Buffer`].
pub(crate) trait ReadInto {
    /// Returns the length, and whether the read ended at a boundary between the sender's writes,
    /// in which case a short read does not mean that the stream is drained.
    fn read_into(&self, buffer: &mut impl Buffer) -> io::Result<(usize, bool)>;
}

impl ReadInto for mio::net::TcpStream {
    #[inline]
    fn read_into(&self, buffer: &mut impl Buffer) -> io::Result<(usize, bool)> {
        Ok((recv(self, buffer, Mode::Take)?, false))
    }
}

#[cfg(unix)]
impl ReadInto for mio::net::UnixStream {
    /// A read ends wherever descriptors or credentials were attached. Given no room for those,
    /// `recvmsg` discards them as `recv` does, but owns up to it with `MSG_CTRUNC`.
    #[inline]
    fn read_into(&self, buffer: &mut impl Buffer) -> io::Result<(usize, bool)> {
        use std::os::fd::AsRawFd;

        let system_call = |room: &mut [MaybeUninit<u8>]| {
            let mut part = libc::iovec {
                iov_base: room.as_mut_ptr().cast(),
                iov_len: room.len().min(i32::MAX as usize),
            };
            // SAFETY: all zeroes is a header with no address, parts or control data.
            let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
            header.msg_iov = &raw mut part;
            header.msg_iovlen = 1;
            // SAFETY: the header points at `part`, and `part` into `room`; both outlive the call.
            let len = unsafe { libc::recvmsg(self.as_raw_fd(), &raw mut header, 0) };
            let len = crate::engine::sys::unix::checked(len)? as usize;
            Ok((len, header.msg_flags & libc::MSG_CTRUNC != 0))
        };
        // SAFETY: `recvmsg` writes the bytes that it counts.
        self.try_io(|| unsafe { fill(buffer, system_call) })
    }
}

#[cfg(unix)]
impl ReadInto for mio::unix::pipe::Receiver {
    /// The writer may be in packet mode, which the reader has no way to tell.
    #[inline]
    fn read_into(&self, buffer: &mut impl Buffer) -> io::Result<(usize, bool)> {
        let system_call = |room: &mut [MaybeUninit<u8>]| {
            let len = crate::engine::sys::unix::read(std::os::fd::AsFd::as_fd(self), room)?;
            Ok((len, true))
        };
        // SAFETY: `read` writes the bytes that it counts.
        self.try_io(|| unsafe { fill(buffer, system_call) })
    }
}

#[cfg(windows)]
impl ReadInto for mio::windows::NamedPipe {
    /// mio reads only into initialized memory, so no more is zeroed than a pipe is likely to have.
    fn read_into(&self, buffer: &mut impl Buffer) -> io::Result<(usize, bool)> {
        let copy = |room: &mut [MaybeUninit<u8>]| {
            let mut room = crate::io::ReadBuf::uninit(room);
            let zeroed = room.initialize_unfilled_to(room.remaining().min(64 * 1024));
            Ok((io::Read::read(&mut &*self, zeroed)?, true))
        };
        // SAFETY: `read` counts bytes of the part that was zeroed.
        unsafe { fill(buffer, copy) }
    }
}
