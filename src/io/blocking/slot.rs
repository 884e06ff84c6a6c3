//! One blocking operation on its way from its owner to the thread that performs it.
//!
//! The owner queues an operation in the [`Slot`] and hands a [`Job`] to another thread. Whoever
//! locks the slot and finds the operation there takes it out and performs it *under the lock*. So
//! an operation happens at most once, and anyone who has held the lock knows that it is either
//! over or not begun.
//!
//! A write has been reported as accepted, so it must also happen at least once. Three parties see
//! to that: the job when it runs, the job when it is dropped unrun, and the owner when it goes
//! away. The models below race them.

use std::io::{self, ErrorKind, IoSlice, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use crate::engine::sys::sync::Mutex;
use crate::io::ReadBuf;

/// Something whose I/O can only block. It overrides the operations that it has.
pub(crate) trait Device: Send + Sync + 'static {
    fn read(&self, _into: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Reads what can be had without waiting, if the system can tell, and returns how much.
    fn read_cached(&self, _into: &mut [u8]) -> usize {
        0
    }

    fn write_all(&self, _bytes: &[u8]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    fn seek(&self, _to: SeekFrom) -> io::Result<u64> {
        Err(ErrorKind::NotSeekable.into())
    }

    /// Whether an operation may wait for a peer, perhaps one in this process, and so for ever.
    fn is_stream(&self) -> bool {
        false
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

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Read,
    Write,
    Seek,
    Call,
}

impl Operation {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Read(_) => Kind::Read,
            Self::Write => Kind::Write,
            Self::Seek(_) => Kind::Seek,
            Self::Call(_) => Kind::Call,
        }
    }
}

/// Holds at most one operation, with its buffers and its result.
pub(crate) struct Slot(Mutex<Contents>);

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
    /// Learnt by the first read, since even asking may block.
    is_stream: Option<bool>,
}

/// The owner's side. These calls wait for a running operation, so they are made between operations.
impl Slot {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Contents::default())))
    }

    /// Copies up to `limit` bytes for the next write, and returns how many.
    pub(super) fn stage(&self, parts: &[IoSlice<'_>], limit: usize) -> usize {
        let outgoing = &mut self.0.lock().outgoing;
        outgoing.clear();
        for part in parts {
            outgoing.extend_from_slice(&part[..part.len().min(limit - outgoing.len())]);
        }
        outgoing.len()
    }

    pub(super) fn queue(self: &Arc<Self>, operation: Operation, device: Arc<dyn Device>) -> Job {
        self.0.lock().queued = Some((operation, device));
        Job(Some(self.clone()))
    }

    /// The result of the operation whose job has ended.
    pub(super) fn take_result(&self) -> io::Result<u64> {
        let mut contents = self.0.lock();
        contents.finish_write();
        contents.queued = None;
        contents
            .result
            .take()
            .unwrap_or_else(|| Err(super::never_ran()))
    }

    /// Moves bytes already read into `into`, and says whether there were any.
    pub(super) fn deliver(&self, into: &mut ReadBuf<'_>) -> bool {
        let contents = &mut *self.0.lock();
        let unread = &contents.incoming[contents.unread.clone()];
        let length = unread.len().min(into.remaining());
        into.put_slice(&unread[..length]);
        contents.unread.start += length;
        !unread.is_empty()
    }

    /// Begins a read of `limit` bytes without waiting, and says whether that was all of it.
    pub(super) fn read_cached(&self, device: &dyn Device, limit: usize) -> bool {
        let mut contents = self.0.lock();
        // A stream reports an error only once, and a second read could wait with bytes in hand.
        if contents.is_stream != Some(false) {
            return false;
        }
        contents.unread.end = device.read_cached(contents.room(limit));
        contents.unread.end == limit
    }

    pub(super) fn has_unread(&self) -> bool {
        !self.0.lock().unread.is_empty()
    }

    pub(super) fn put_back_unread(&self, device: &dyn Device) -> io::Result<()> {
        self.0.lock().put_back_unread(device)
    }
}

/// Calls that may race with the job.
impl Slot {
    /// Returns once no write is queued or running, performing it here if need be.
    pub(super) fn finish_write(&self) {
        self.0.lock().finish_write();
    }

    /// Like [`Self::finish_write`], but returns `false` rather than wait for another thread.
    #[cfg(unix)]
    pub(crate) fn try_finish_write(&self) -> bool {
        self.0
            .try_lock()
            .map(|mut contents| contents.finish_write())
            .is_some()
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
    fn finish_write(&mut self) {
        if matches!(self.queued, Some((Operation::Write, _))) {
            self.perform_queued();
        }
    }

    fn perform_queued(&mut self) {
        if let Some((operation, device)) = self.queued.take() {
            self.result = Some(self.perform(operation, &*device));
        }
    }

    fn perform(&mut self, operation: Operation, device: &dyn Device) -> io::Result<u64> {
        if !matches!(operation, Operation::Read(_)) {
            self.put_back_unread(device)?;
        }
        match operation {
            Operation::Read(limit) => self.read(device, limit).map(|()| 0),
            Operation::Write => device.write_all(&self.outgoing).map(|()| 0),
            Operation::Seek(to) => device.seek(to),
            Operation::Call(call) => {
                call();
                Ok(0)
            }
        }
    }

    /// The part of a read of `limit` bytes that is still to be filled.
    fn room(&mut self, limit: usize) -> &mut [u8] {
        if self.unread.is_empty() {
            self.unread = 0..0;
            if self.incoming.len() < limit {
                self.incoming = vec![0; limit];
            }
        }
        &mut self.incoming[self.unread.end..limit]
    }

    /// Completes what `read_cached` began, so that a file never reads short before its end.
    fn read(&mut self, device: &dyn Device, limit: usize) -> io::Result<()> {
        let has_begun = !self.unread.is_empty();
        self.is_stream.get_or_insert_with(|| device.is_stream());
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
    fn put_back_unread(&mut self, device: &dyn Device) -> io::Result<()> {
        if self.unread.is_empty() {
            return Ok(());
        }
        match device.seek(SeekFrom::Current(-(self.unread.len() as i64))) {
            // A pipe or a terminal has no cursor, so its bytes wait here for the next read.
            Err(error) if error.kind() == ErrorKind::NotSeekable => Ok(()),
            result => result.map(|_| self.unread = 0..0),
        }
    }
}

/// The duty to perform a slot's operation. Dropped unrun, it still performs a write.
pub(super) struct Job(Option<Arc<Slot>>);

impl Job {
    pub(super) fn run(mut self) {
        if let Some(slot) = self.0.take() {
            slot.0.lock().perform_queued();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(slot) = &self.0 {
            slot.finish_write();
        }
    }
}

#[cfg(all(test, fusee_loom))]
mod models {
    use super::*;

    struct Recorder(Mutex<Vec<u8>>);

    impl Device for Recorder {
        fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
            for &byte in bytes {
                self.0.lock().push(byte);
            }
            Ok(())
        }
    }

    fn owner_leaves_while_the_pool(ends_job: fn(Job)) {
        loom::model(move || {
            let device = Arc::new(Recorder(Mutex::new(Vec::new())));
            let slot = Slot::new();
            slot.stage(&[IoSlice::new(b"xy")], 2);
            let job = slot.queue(Operation::Write, device.clone());
            let pool = loom::thread::spawn(move || ends_job(job));

            // loom parks a thread whose next step is `try_lock` while the lock is held. This step
            // comes first, so that the owner can arrive in the middle of the write.
            drop(device.0.lock());
            if !slot.is_at_rest() {
                slot.finish_write();
            }
            assert_eq!(*device.0.lock(), b"xy", "the write is over");
            assert_eq!(Arc::strong_count(&device), 1, "the device can close");
            pool.join().unwrap();
            assert_eq!(*device.0.lock(), b"xy", "the write happened once");
        });
    }

    #[test]
    fn owner_leaves_while_the_job_runs() {
        owner_leaves_while_the_pool(Job::run);
    }

    #[test]
    fn owner_leaves_while_the_job_is_discarded() {
        owner_leaves_while_the_pool(drop);
    }
}
