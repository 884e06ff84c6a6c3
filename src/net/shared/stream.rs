//! Reading and writing byte streams: TCP, Unix streams, their halves, and pipes.

use std::io;

use crate::io::Interest;

/// What a stream socket is registered for. Priority events tell when a short read stopped at
/// urgent data; see `Registered::poll_transfer`.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) const STREAM_INTEREST: Interest = Interest::BOTH_WAYS.add(Interest::PRIORITY);
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(crate) const STREAM_INTEREST: Interest = Interest::BOTH_WAYS;

/// Whether moving `moved` of `wanted` bytes shows that the kernel had no more data or room.
#[inline]
pub(crate) fn stopped_short(moved: usize, wanted: usize) -> bool {
    // One call moves a little under 2 GiB at most, however much there is.
    const SURELY_UNCAPPED: usize = 1 << 30;
    // Elsewhere urgent data raises no event, or the poller must see `WouldBlock` to watch again.
    cfg!(any(target_os = "linux", target_os = "android"))
        && (1..wanted.min(SURELY_UNCAPPED)).contains(&moved)
}

/// The outcome of `shutdown`, for which a connection that has already ended is a success.
pub(crate) fn unless_disconnected(shutdown: io::Result<()>) -> io::Result<()> {
    match shutdown {
        Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
        outcome => outcome,
    }
}

macro_rules! try_read_methods {
    ($self:ident => $io:expr) => {
        /// Reads what has arrived, without waiting, and returns its length. Zero means the end of
        /// the stream, or an empty `buf`.
        ///
        /// # Errors
        ///
        /// `WouldBlock` if nothing is known to have arrived: await [`readable`](Self::readable)
        /// and try again.
        #[inline]
        pub fn try_read(&$self, buf: &mut [u8]) -> std::io::Result<usize> {
            $io.try_io($crate::io::Interest::READABLE, |mut stream| {
                std::io::Read::read(&mut stream, buf)
            })
        }

        /// Like [`try_read`](Self::try_read), filling each of `bufs` in turn.
        #[inline]
        pub fn try_read_vectored(
            &$self,
            bufs: &mut [std::io::IoSliceMut<'_>],
        ) -> std::io::Result<usize> {
            $io.try_io($crate::io::Interest::READABLE, |mut stream| {
                std::io::Read::read_vectored(&mut stream, bufs)
            })
        }

        /// Like [`try_read`](Self::try_read), appending to `buf`.
        #[inline]
        pub fn try_read_buf<B: bytes::BufMut>(&$self, buf: &mut B) -> std::io::Result<usize> {
            use $crate::net::shared::receive::{Chunk, ReadInto};

            $io.try_io($crate::io::Interest::READABLE, |stream| {
                Ok(stream.read_into(&mut Chunk(buf))?.0)
            })
        }
    };
}

macro_rules! try_write_methods {
    ($self:ident => $io:expr) => {
        /// Writes as much of `buf` as fits, without waiting, and returns that length.
        ///
        /// # Errors
        ///
        /// `WouldBlock` if there is no known room: await [`writable`](Self::writable) and try
        /// again.
        #[inline]
        pub fn try_write(&$self, buf: &[u8]) -> std::io::Result<usize> {
            $io.try_io($crate::io::Interest::WRITABLE, |mut stream| {
                std::io::Write::write(&mut stream, buf)
            })
        }

        /// Like [`try_write`](Self::try_write), taking from each of `bufs` in turn.
        #[inline]
        pub fn try_write_vectored(
            &$self,
            bufs: &[std::io::IoSlice<'_>],
        ) -> std::io::Result<usize> {
            $io.try_io($crate::io::Interest::WRITABLE, |mut stream| {
                std::io::Write::write_vectored(&mut stream, bufs)
            })
        }
    };
}

/// `AsyncRead`. After a short read, `$stops_early` says whether more may be queued even so.
macro_rules! impl_async_read {
    ($type:ty, $self:ident => $io:expr, stops_early: $stops_early:expr) => {
        impl $crate::io::AsyncRead for $type {
            #[inline]
            #[track_caller]
            fn poll_read(
                $self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &mut $crate::io::ReadBuf<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                use $crate::net::shared::receive::ReadInto;
                use $crate::net::shared::stream::stopped_short;

                $io.poll_transfer(cx, $crate::io::Direction::Read, |stream| {
                    let room = buf.remaining();
                    let (len, at_boundary) = stream.read_into(buf)?;
                    Ok((
                        (),
                        stopped_short(len, room) && !(at_boundary || $stops_early),
                    ))
                })
            }
        }
    };
}

/// `AsyncWrite`. Nothing is buffered, so there is nothing to flush.
macro_rules! impl_async_write {
    ($type:ty, $self:ident => $io:expr, shutdown: $shutdown:expr) => {
        impl $crate::io::AsyncWrite for $type {
            #[inline]
            #[track_caller]
            fn poll_write(
                $self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                buf: &[u8],
            ) -> std::task::Poll<std::io::Result<usize>> {
                $io.poll_transfer(cx, $crate::io::Direction::Write, |mut stream| {
                    let len = std::io::Write::write(&mut stream, buf)?;
                    Ok((
                        len,
                        $crate::net::shared::stream::stopped_short(len, buf.len()),
                    ))
                })
            }

            #[inline]
            #[track_caller]
            fn poll_write_vectored(
                $self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                bufs: &[std::io::IoSlice<'_>],
            ) -> std::task::Poll<std::io::Result<usize>> {
                // A short vectored write proves nothing: the system also caps the count of slices.
                $io.poll_io(cx, $crate::io::Direction::Write, |mut stream| {
                    std::io::Write::write_vectored(&mut stream, bufs)
                })
            }

            fn is_write_vectored(&self) -> bool {
                true
            }

            fn poll_flush(
                self: std::pin::Pin<&mut Self>,
                _cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn poll_shutdown(
                $self: std::pin::Pin<&mut Self>,
                _cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                std::task::Poll::Ready($shutdown)
            }
        }
    };
}

/// Everything that `TcpStream` and `UnixStream` share. The type has `io` and `stops_early`.
macro_rules! stream_socket {
    ($stream:ident) => {
        impl $stream {
            $crate::net::shared::readiness::readiness_methods!(
                self => self.io, read: poll_read_ready, write: poll_write_ready
            );
            $crate::net::shared::stream::try_read_methods!(self => self.io);
            $crate::net::shared::stream::try_write_methods!(self => self.io);
            $crate::net::shared::readiness::custom_io_methods!(try_user_io, async_user_io);

            pub(super) fn shut_down_writes(&self) -> std::io::Result<()> {
                let outcome = self.io.shutdown(std::net::Shutdown::Write);
                $crate::net::shared::stream::unless_disconnected(outcome)
            }
        }

        $crate::net::shared::stream::impl_async_read!(
            $stream, self => self.io, stops_early: self.stops_early()
        );
        $crate::net::shared::stream::impl_async_write!(
            $stream, self => self.io, shutdown: self.shut_down_writes()
        );

        impl AsRef<$stream> for $stream {
            fn as_ref(&self) -> &$stream {
                self
            }
        }
    };
}

pub(crate) use {
    impl_async_read, impl_async_write, stream_socket, try_read_methods, try_write_methods,
};
