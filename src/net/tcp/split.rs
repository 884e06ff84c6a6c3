//! The halves of a TCP stream, which unlike a Unix stream's can peek.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use crate::net::TcpStream;
use crate::net::shared::split::split_halves;

split_halves!(TcpStream, SocketAddr);

macro_rules! peek_methods {
    () => {
        /// The same as [`TcpStream::peek`].
        pub fn peek(&mut self, buf: &mut [u8]) -> impl Future<Output = io::Result<usize>> {
            self.stream.peek(buf)
        }

        /// The same as [`TcpStream::poll_peek`].
        #[inline]
        #[track_caller]
        pub fn poll_peek(
            &mut self,
            cx: &mut Context<'_>,
            buf: &mut crate::io::ReadBuf<'_>,
        ) -> Poll<io::Result<usize>> {
            self.stream.poll_peek(cx, buf)
        }
    };
}

impl ReadHalf<'_> {
    peek_methods!();
}

impl OwnedReadHalf {
    peek_methods!();
}
