//! Streams that split, wait and fail where a test tells them to.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use fusee::io::{AsyncRead, AsyncWrite, ReadBuf};

#[derive(Clone, Copy)]
pub enum Step {
    /// Moves at most so many bytes.
    Pass(usize),
    Wait,
    Fail(ErrorKind),
}

/// After its last step it passes everything.
struct Script(VecDeque<Step>);

impl Script {
    /// Short transfers, waits and interruptions.
    fn rough(rng: &mut fastrand::Rng) -> Vec<Step> {
        let step = |_| match rng.u8(..6) {
            0 => Step::Wait,
            1 => Step::Fail(ErrorKind::Interrupted),
            _ => Step::Pass(rng.usize(1..40)),
        };
        (0..200).map(step).collect()
    }

    fn poll_limit(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        match self.0.pop_front().unwrap_or(Step::Pass(usize::MAX)) {
            Step::Pass(limit) => Poll::Ready(Ok(limit)),
            Step::Fail(kind) => Poll::Ready(Err(kind.into())),
            Step::Wait => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }
}

pub struct Reader {
    bytes: VecDeque<u8>,
    script: Script,
    /// How often it has reported the end.
    pub ends: usize,
    /// How many bytes of its callers' buffers it has had to zero.
    pub zeroed: usize,
}

impl Reader {
    pub fn new(bytes: impl AsRef<[u8]>, steps: impl Into<VecDeque<Step>>) -> Reader {
        Reader {
            bytes: bytes.as_ref().to_vec().into(),
            script: Script(steps.into()),
            ends: 0,
            zeroed: 0,
        }
    }

    pub fn rough(bytes: impl AsRef<[u8]>, rng: &mut fastrand::Rng) -> Reader {
        Reader::new(bytes, Script::rough(rng))
    }
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.zeroed += buf.capacity() - buf.initialized().len();
        let room = buf.initialize_unfilled();
        let limit = ready!(self.script.poll_limit(cx))?.min(room.len());
        self.ends += usize::from(self.bytes.is_empty());
        let len = io::Read::read(&mut self.bytes, buf.initialize_unfilled_to(limit))?;
        buf.advance(len);
        Poll::Ready(Ok(()))
    }
}

pub struct Writer {
    pub bytes: Vec<u8>,
    script: Script,
    pub is_vectored: bool,
    pub writes: usize,
    /// How many of the bytes have been flushed.
    pub flushed: usize,
    pub is_shut_down: bool,
}

impl Writer {
    pub fn new(steps: impl Into<VecDeque<Step>>) -> Writer {
        Writer {
            bytes: Vec::new(),
            script: Script(steps.into()),
            is_vectored: false,
            writes: 0,
            flushed: 0,
            is_shut_down: false,
        }
    }

    pub fn rough(rng: &mut fastrand::Rng) -> Writer {
        let mut writer = Writer::new(Script::rough(rng));
        writer.is_vectored = rng.bool();
        writer
    }
}

impl AsyncWrite for Writer {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        assert!(self.is_vectored || bufs.len() == 1);
        let limit = ready!(self.script.poll_limit(cx))?;
        let before = self.bytes.len();
        let offered = bufs.iter().flat_map(|buf| buf.iter());
        self.bytes.extend(offered.take(limit));
        self.writes += 1;
        Poll::Ready(Ok(self.bytes.len() - before))
    }

    fn is_write_vectored(&self) -> bool {
        self.is_vectored
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.flushed = self.bytes.len();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_shut_down = true;
        self.poll_flush(cx)
    }
}
