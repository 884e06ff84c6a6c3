//! One blocking operation on its way from its owner to the thread that performs it.
//!
//! Whoever locks the [`Slot`] and finds an operation there takes it out and performs it *under the
//! lock*. So an operation happens at most once, and anyone who has held the lock knows that it is
//! either over or not begun. That lets an owner that goes away finish its own write. The model
//! below races it against the pool.

use std::io::{self, ErrorKind, IoSlice, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use crate::engine::sys::sync::Mutex;
use crate::io::ReadBuf;
use crate::io::traits::total_len;

/// Buffers start at a multiple of this, as a file opened for direct I/O demands.
const ALIGNMENT: usize = 4096;

/// Something whose I/O can only block. It overrides the operations that it has.
pub(crate) trait Device: Send + Sync + 'static {
    fn read(&self, _into: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Reads what can be had without waiting, if the system can tell, and returns how much.
    fn read_cached(&self, _into: &mut [u8]) -> usize {
        0
    }

    /// Makes a read that waits, now or later, give up, if the system allows.
    fn end_reads(&self) {}

    fn write_all(&self, _bytes: &[u8]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn seek(&self, _to: SeekFrom) -> io::Result<u64> {
        Err(ErrorKind::NotSeekable.into())
    }

    /// Whether an operation may wait for a peer, perhaps one in this process, and so for ever.
    fn is_stream(&self) -> bool {
        true
    }
}

pub(super) enum Operation {
    /// Reads up to this many bytes.
    Read(usize),
    /// Writes the bytes given to [`Slot::stage`].
    Write,
    Seek(SeekFrom),
    Call(Box<dyn FnOnce() + Send>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Read,
    Write,
    Seek,
    /// A call that changes nothing.
    Look,
    /// A call that takes effect even if its owner goes away.
    Change,
}

/// Holds at most one operation, with its buffers and its result.
#[derive(Default)]
pub(super) struct Slot(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// The device is held here, not by the job, so that a job that runs late keeps no file open.
    queued: Option<(Operation, Arc<dyn Device>)>,
    /// The new position for a seek, and otherwise zero.
    result: Option<io::Result<u64>>,
    incoming: Vec<u8>,
    /// The part of `incoming` that left the device and has not reached a caller.
    unread: Range<usize>,
    outgoing: Vec<u8>,
    /// Where the bytes begin in `outgoing`.
    padding: usize,
}

/// The owner's side. These calls wait for a running operation, so they are made between operations.
impl Slot {
    /// Copies up to `limit` bytes for the next write, and returns how many.
    pub(super) fn stage(&self, parts: &[IoSlice<'_>], limit: usize) -> usize {
        let Contents {
            outgoing, padding, ..
        } = &mut *self.0.lock();
        let length = total_len(parts).min(limit);
        outgoing.clear();
        outgoing.reserve(length + ALIGNMENT);
        *padding = padding_of(outgoing);
        outgoing.resize(*padding, 0);
        for part in parts {
            outgoing.extend(&part[..part.len().min(*padding + length - outgoing.len())]);
        }
        length
    }

    pub(super) fn queue(&self, operation: Operation, device: Arc<dyn Device>) {
        self.0.lock().queued = Some((operation, device));
    }

    /// The result of the operation whose job has ended, unless that never ran.
    pub(super) fn take_result(&self) -> Option<io::Result<u64>> {
        let mut contents = self.0.lock();
        contents.queued = None;
        contents.result.take()
    }

    /// Moves bytes already read into `into`, and says whether there were any.
    pub(super) fn deliver(&self, into: &mut ReadBuf<'_>) -> bool {
        let contents = &mut *self.0.lock();
        let unread = &contents.incoming[contents.unread.clone()];
        contents.unread.start += into.put_prefix(unread);
        !unread.is_empty()
    }

    /// Begins a read of `limit` bytes without waiting, and says whether that was all of it.
    pub(super) fn read_cached(&self, device: &dyn Device, limit: usize) -> bool {
        let mut contents = self.0.lock();
        let length = device.read_cached(contents.room(limit));
        contents.unread.end += length;
        length == limit
    }

    pub(super) fn has_unread(&self) -> bool {
        !self.0.lock().unread.is_empty()
    }

    pub(super) fn put_back_unread(&self, device: &dyn Device) {
        self.0.lock().put_back_unread(device);
    }
}

/// Calls that may race with the job.
impl Slot {
    /// Returns once nothing is queued or running, performing the operation here if need be.
    pub(super) fn perform(&self) {
        let mut contents = self.0.lock();
        if let Some((operation, device)) = contents.queued.take() {
            contents.result = Some(contents.perform(operation, &*device));
        }
    }

    /// Whether nothing is queued or running.
    pub(super) fn is_at_rest(&self) -> bool {
        self.0
            .try_lock()
            .is_some_and(|contents| contents.queued.is_none())
    }

    /// Takes back the operation, unless it has begun.
    pub(super) fn withdraw(&self) {
        if let Some(mut contents) = self.0.try_lock() {
            contents.queued = None;
        }
    }
}

impl Contents {
    fn perform(&mut self, operation: Operation, device: &dyn Device) -> io::Result<u64> {
        if !matches!(operation, Operation::Read(_)) {
            self.put_back_unread(device);
        }
        match operation {
            Operation::Read(limit) => self.read(device, limit).map(|()| 0),
            Operation::Write => device.write_all(&self.outgoing[self.padding..]).map(|()| 0),
            Operation::Seek(to) => device.seek(to).inspect(|_| {
                // Bytes that are still here belong to a cursor that a clone has moved.
                if !self.unread.is_empty() && !device.is_stream() && to != SeekFrom::Current(0) {
                    self.unread = 0..0;
                }
            }),
            Operation::Call(call) => {
                call();
                Ok(0)
            }
        }
    }

    /// The part of a read of `limit` bytes that is still to be filled.
    fn room(&mut self, limit: usize) -> &mut [u8] {
        if self.unread.is_empty() {
            if self.incoming.len() < limit + ALIGNMENT {
                self.incoming = vec![0; limit + ALIGNMENT];
            }
            self.unread = padding_of(&self.incoming)..padding_of(&self.incoming);
        }
        &mut self.incoming[self.unread.end..self.unread.start + limit]
    }

    /// Completes what `read_cached` began, so that a file never reads short before its end.
    fn read(&mut self, device: &dyn Device, limit: usize) -> io::Result<()> {
        let has_begun = !self.unread.is_empty();
        loop {
            match device.read(self.room(limit)) {
                Ok(length) => break self.unread.end += length,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // The bytes come first, and the next read meets the error again.
                Err(_) if has_begun => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Moves the device's cursor back to where the caller believes it is, after a cancelled read.
    /// If the cursor does not move, as on a pipe or many a device, the bytes wait for the next read.
    fn put_back_unread(&mut self, device: &dyn Device) {
        let length = self.unread.len() as i64;
        let seek = |by| device.seek(SeekFrom::Current(by)).ok();
        let distance = || seek(0)?.checked_sub(seek(-length)?);
        if length > 0 && distance() == Some(length as u64) {
            self.unread = 0..0;
        }
    }
}

fn padding_of(buffer: &[u8]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT
}

#[cfg(all(test, fusee_loom))]
mod models {
    use super::*;

    struct Recorder(Mutex<Vec<u8>>);

    impl Device for Recorder {
        fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
            bytes.iter().for_each(|&byte| self.0.lock().push(byte));
            Ok(())
        }
    }

    #[test]
    fn the_owner_leaves_while_the_pool_writes() {
        loom::model(|| {
            let device = Arc::new(Recorder(Mutex::new(Vec::new())));
            let slot = Arc::new(Slot::default());
            let job = slot.clone();
            slot.stage(&[IoSlice::new(b"xy")], 2);
            slot.queue(Operation::Write, device.clone());
            let pool = loom::thread::spawn(move || job.perform());

            // loom parks a thread whose next step is `try_lock` while the lock is held. This step
            // comes first, so that the owner can arrive in the middle of the write.
            drop(device.0.lock());
            if !slot.is_at_rest() {
                slot.perform();
            }
            assert_eq!(*device.0.lock(), b"xy", "the write is over");
            assert_eq!(Arc::strong_count(&device), 1, "the device can close");
            pool.join().unwrap();
            assert_eq!(*device.0.lock(), b"xy", "the write happened once");
        });
    }
}
