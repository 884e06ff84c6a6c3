//! Lists a directory, a batch of entries for each trip to the blocking pool.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::paths::example;
use crate::engine::blocking::{Lane, unjoined};
use crate::io::at_await::at_await;
use crate::io::blocking::{Errand, look};

const BATCH: usize = 128;

/// Lists the entries of a directory, in no particular order and without `.` and `..`.
///
#[doc = example!(
    "let mut entries = fs::read_dir(dir).await?;",
    "while let Some(entry) = entries.next_entry().await? {",
    r#"    println!("{:?}: {} bytes", entry.file_name(), entry.metadata().await?.len());"#,
    "}"
)]
///
/// [`std::fs::read_dir`] has the details and the errors.
pub fn read_dir(path: impl AsRef<Path>) -> impl Future<Output = io::Result<ReadDir>> {
    at_await(async move {
        let path = path.as_ref().to_owned();
        let batch = look(move || std::fs::read_dir(path).map(Batch::read)).await?;
        Ok(ReadDir { batch, next: None })
    })
}

/// The entries of a directory, from [`read_dir`].
#[derive(Debug)]
#[must_use = "a directory is listed by calling `next_entry`"]
pub struct ReadDir {
    batch: Batch,
    next: Option<Errand<Batch>>,
}

#[derive(Debug)]
struct Batch {
    entries: VecDeque<io::Result<DirEntry>>,
    /// The directory, unless it has ended or is away on the pool.
    rest: Option<std::fs::ReadDir>,
}

impl Batch {
    #[inline]
    fn read(mut directory: std::fs::ReadDir) -> Self {
        let entries = directory.by_ref().take(BATCH);
        let entries: VecDeque<_> = entries.map(|entry| entry.map(DirEntry::new)).collect();
        let rest = (entries.len() == BATCH).then_some(directory);
        Self { entries, rest }
    }
}

impl ReadDir {
    /// Returns the next entry, or `None` after the last.
    ///
    /// # Cancel safety
    ///
    /// No entry is lost if the future is dropped.
    pub fn next_entry(&mut self) -> impl Future<Output = io::Result<Option<DirEntry>>> {
        at_await(async move { poll_fn(|cx| self.poll_next_entry(cx)).await })
    }

    /// Polls for the next entry. Only the waker of the latest call is woken.
    #[inline]
    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        loop {
            if let Some(next) = &mut self.next {
                let batch = ready!(Pin::new(next).poll(cx));
                self.next = None;
                self.batch = batch?;
            }
            if let Some(entry) = self.batch.entries.pop_front() {
                return Poll::Ready(entry.map(Some));
            }
            let Some(directory) = self.batch.rest.take() else {
                return Poll::Ready(Ok(None));
            };
            self.next = Some(Errand::start(Lane::Limited, || {
                unjoined(|| Batch::read(directory))
            })?);
        }
    }
}

/// One entry of a directory, from [`ReadDir`].
#[derive(Debug)]
pub struct DirEntry {
    std: Arc<std::fs::DirEntry>,
    /// Fetched with the entry, where most file systems give it for free.
    file_type: Option<FileType>,
}

impl DirEntry {
    fn new(std: std::fs::DirEntry) -> Self {
        Self {
            file_type: std.file_type().ok(),
            std: Arc::new(std),
        }
    }

    /// The path given to [`read_dir`], joined with this entry's name.
    pub fn path(&self) -> PathBuf {
        self.std.path()
    }

    /// The entry's name alone.
    pub fn file_name(&self) -> OsString {
        self.std.file_name()
    }

    /// The entry's metadata. A symbolic link is not followed.
    pub fn metadata(&self) -> impl Future<Output = io::Result<Metadata>> {
        at_await(async move {
            let entry = self.std.clone();
            look(move || entry.metadata()).await
        })
    }

    /// The entry's type. A symbolic link is not followed.
    pub fn file_type(&self) -> impl Future<Output = io::Result<FileType>> {
        at_await(async move {
            match self.file_type {
                Some(file_type) => Ok(file_type),
                None => Ok(self.metadata().await?.file_type()),
            }
        })
    }

    /// The entry's inode number.
    #[cfg(unix)]
    pub fn ino(&self) -> u64 {
        std::os::unix::fs::DirEntryExt::ino(&*self.std)
    }
}
