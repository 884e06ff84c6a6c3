//! The `futures-io` traits on every byte stream, forwarded to its own I/O traits.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::io::{AsyncRead, AsyncWrite, ReadBuf};
use crate::net::{TcpStream, tcp};
#[cfg(unix)]
use crate::net::{UnixStream, unix};

macro_rules! readers {
    ($($reader:ty),*) => {$(
        impl futures_io::AsyncRead for $reader {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                let mut buf = ReadBuf::new(buf);
                ready!(AsyncRead::poll_read(self, cx, &mut buf))?;
                Poll::Ready(Ok(buf.filled().len()))
            }
        }
    )*};
}

macro_rules! writers {
    ($($writer:ty),*) => {$(
        impl futures_io::AsyncWrite for $writer {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                AsyncWrite::poll_write(self, cx, buf)
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                AsyncWrite::poll_write_vectored(self, cx, bufs)
            }

            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                AsyncWrite::poll_flush(self, cx)
            }

            fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                AsyncWrite::poll_shutdown(self, cx)
            }
        }
    )*};
}

readers!(TcpStream, tcp::ReadHalf<'_>, tcp::OwnedReadHalf);
writers!(TcpStream, tcp::WriteHalf<'_>, tcp::OwnedWriteHalf);

#[cfg(unix)]
readers!(
    UnixStream,
    unix::ReadHalf<'_>,
    unix::OwnedReadHalf,
    unix::pipe::Receiver
);
#[cfg(unix)]
writers!(
    UnixStream,
    unix::WriteHalf<'_>,
    unix::OwnedWriteHalf,
    unix::pipe::Sender
);

readers!(crate::fs::File, crate::io::Stdin);
writers!(crate::fs::File, crate::io::Stdout, crate::io::Stderr);

readers!(crate::process::ChildStdout, crate::process::ChildStderr);
writers!(crate::process::ChildStdin);
