//! The bytes that have been read and not yet used, for `BufReader` and for `copy`.

use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io, mem};

use crate::io::{AsyncRead, ReadBuf};

pub(in crate::io) struct ReadAhead {
    /// Zeroed, since there are readers that take that for granted.
    memory: Box<[u8]>,
    unread: Range<usize>,
}

impl ReadAhead {
    #[track_caller]
    pub(in crate::io) fn new(capacity: usize) -> Self {
        assert!(
            capacity > 0,
            "a read buffer of no bytes would make every stream seem empty; give it at least one"
        );
        ReadAhead {
            memory: vec![0; capacity].into(),
            unread: 0..0,
        }
    }

    #[inline]
    pub(in crate::io) fn capacity(&self) -> usize {
        self.memory.len()
    }

    #[inline]
    pub(in crate::io) fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    /// Whether [`Self::poll_append`] has room to read into.
    #[inline]
    pub(in crate::io) fn has_room(&self) -> bool {
        self.is_empty() || self.unread.end < self.capacity()
    }

    #[inline]
    pub(in crate::io) fn unread(&self) -> &[u8] {
        &self.memory[self.unread.clone()]
    }

    #[inline]
    pub(in crate::io) fn consume(&mut self, len: usize) {
        self.unread.start += len.min(self.unread.end - self.unread.start);
    }

    /// Reads once, behind the unread bytes, and gives the number of new ones.
    pub(in crate::io) fn poll_append<R: AsyncRead + ?Sized>(
        &mut self,
        reader: Pin<&mut R>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<usize>> {
        if self.is_empty() {
            self.unread = 0..0;
        }
        let mut room = ReadBuf::new(&mut self.memory[self.unread.end..]);
        ready!(reader.poll_read(cx, &mut room))?;
        self.unread.end += room.filled().len();
        Poll::Ready(Ok(room.filled().len()))
    }

    /// Empties the buffer. Until the next read, [`Self::restore`] undoes that.
    pub(super) fn discard(&mut self) -> Range<usize> {
        mem::take(&mut self.unread)
    }

    pub(super) fn restore(&mut self, unread: Range<usize>) {
        self.unread = unread;
    }
}

impl fmt::Debug for ReadAhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.unread.len(), self.capacity())
    }
}
