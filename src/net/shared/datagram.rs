//! Sending and receiving datagrams, for UDP and Unix sockets alike.
//!
//! The socket's type supplies `receive` and `receive_from`, which make one system call, and its
//! module imports the names that these macros use.

/// The `async`, `try_*` and `poll_*` forms of one way to receive, without and with the sender's
/// address.
macro_rules! receive_methods {
    (
        $mode:ident, $address:ty,
        $(#[$doc:meta])+ $plain:ident, $try:ident, $poll:ident,
        $from:ident, $try_from:ident, $poll_from:ident
    ) => {
        $(#[$doc])+
        ///
        /// Whatever does not fit in `buf` is cut off, and on Windows that is an error.
        ///
        /// # Cancel safety
        ///
        /// Cancel safe: a future that has not completed has taken nothing.
        pub fn $plain(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> {
            let op = move |_: &_| self.receive(buf, Mode::$mode);
            self.io.async_io(Interest::READABLE, op)
        }

        #[doc = concat!("Like [`", stringify!($plain), "`](Self::", stringify!($plain), "),")]
        /// but fails with `WouldBlock` instead of waiting.
        #[inline]
        pub fn $try(&self, buf: &mut [u8]) -> io::Result<usize> {
            let op = |_: &_| self.receive(buf, Mode::$mode);
            self.io.try_io(Interest::READABLE, op)
        }

        #[doc = concat!("Like [`", stringify!($plain), "`](Self::", stringify!($plain), "),")]
        /// in poll form. Only the task that polled last for receiving is woken.
        #[inline]
        #[track_caller]
        pub fn $poll(
            &self,
            cx: &mut Context<'_>,
            buf: &mut $crate::io::ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            let op = |_: &_| self.receive(buf, Mode::$mode);
            self.io.poll_io(cx, Direction::Read, op).map_ok(drop)
        }

        #[doc = concat!("Like [`", stringify!($plain), "`](Self::", stringify!($plain), "),")]
        /// and also returns the sender's address.
        pub fn $from(&self, buf: &mut [u8]) -> impl Future<Output = io::Result<(usize, $address)>> {
            let op = move |_: &_| self.receive_from(buf, Mode::$mode);
            self.io.async_io(Interest::READABLE, op)
        }

        #[doc = concat!("Like [`", stringify!($from), "`](Self::", stringify!($from), "),")]
        /// but fails with `WouldBlock` instead of waiting.
        #[inline]
        pub fn $try_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
            let op = |_: &_| self.receive_from(buf, Mode::$mode);
            self.io.try_io(Interest::READABLE, op)
        }

        #[doc = concat!("Like [`", stringify!($from), "`](Self::", stringify!($from), "),")]
        /// in poll form. Only the task that polled last for receiving is woken.
        #[inline]
        #[track_caller]
        pub fn $poll_from(
            &self,
            cx: &mut Context<'_>,
            buf: &mut $crate::io::ReadBuf<'_>,
        ) -> Poll<io::Result<$address>> {
            let op = |_: &_| self.receive_from(buf, Mode::$mode);
            self.io.poll_io(cx, Direction::Read, op).map_ok(|(_len, sender)| sender)
        }
    };
}

/// Everything that `UdpSocket` and `UnixDatagram` share.
macro_rules! datagram_methods {
    ($address:ty) => {
        $crate::net::shared::readiness::readiness_methods!(
            self => self.io, read: poll_recv_ready, write: poll_send_ready
        );
        // The poller takes an error on a datagram socket for a closed side, so here even a user's
        // `WouldBlock` clears "closed".
        $crate::net::shared::readiness::custom_io_methods!(try_io, async_io);

        /// Sends `buf` as one datagram to the connected peer, and returns its length.
        ///
        /// # Errors
        ///
        /// If the socket is not connected, or the datagram is too long.
        ///
        /// # Cancel safety
        ///
        /// Cancel safe: a future that has not completed has sent nothing.
        pub fn send(&self, buf: &[u8]) -> impl Future<Output = io::Result<usize>> {
            self.io.async_io(Interest::WRITABLE, move |socket| socket.send(buf))
        }

        /// Like [`send`](Self::send), but fails with `WouldBlock` instead of waiting.
        #[inline]
        pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
            self.io.try_io(Interest::WRITABLE, |socket| socket.send(buf))
        }

        /// The poll form of [`send`](Self::send). Only the task that polled last for sending is
        /// woken.
        #[inline]
        #[track_caller]
        pub fn poll_send(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
            self.io.poll_io(cx, Direction::Write, |socket| socket.send(buf))
        }

        $crate::net::shared::datagram::receive_methods!(
            Take, $address,
            /// Receives one datagram and returns its length.
            recv, try_recv, poll_recv, recv_from, try_recv_from, poll_recv_from
        );

        /// Like [`recv`](Self::recv), appending to the spare room in `buf`.
        pub fn recv_buf<B: bytes::BufMut>(
            &self,
            buf: &mut B,
        ) -> impl Future<Output = io::Result<usize>> {
            let op = move |_: &_| self.receive(&mut receive::Chunk(buf), Mode::Take);
            self.io.async_io(Interest::READABLE, op)
        }

        /// Like [`try_recv`](Self::try_recv), appending to the spare room in `buf`.
        pub fn try_recv_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
            let op = |_: &_| self.receive(&mut receive::Chunk(buf), Mode::Take);
            self.io.try_io(Interest::READABLE, op)
        }

        /// Like [`recv_from`](Self::recv_from), appending to the spare room in `buf`.
        pub fn recv_buf_from<B: bytes::BufMut>(
            &self,
            buf: &mut B,
        ) -> impl Future<Output = io::Result<(usize, $address)>> {
            let op = move |_: &_| self.receive_from(&mut receive::Chunk(buf), Mode::Take);
            self.io.async_io(Interest::READABLE, op)
        }

        /// Like [`try_recv_from`](Self::try_recv_from), appending to the spare room in `buf`.
        pub fn try_recv_buf_from<B: bytes::BufMut>(
            &self,
            buf: &mut B,
        ) -> io::Result<(usize, $address)> {
            let op = |_: &_| self.receive_from(&mut receive::Chunk(buf), Mode::Take);
            self.io.try_io(Interest::READABLE, op)
        }
    };
}

pub(crate) use {datagram_methods, receive_methods};
