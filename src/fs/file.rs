//! An open file, over the blocking adapter.

use std::fmt;
use std::fs::{Metadata, Permissions};
use std::io::{self, IoSlice, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::SystemTime;

use super::device::OpenFile;
use super::paths::example;
use super::{FileTimes, OpenOptions};
use crate::io::at_await::at_await;
use crate::io::blocking::{Blocking, DEFAULT_CHUNK, Kind};
use crate::io::{AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};
use crate::sync::Mutex;

/// An open file.
///
#[doc = example!(
    "use fusee::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};",
    "",
    r#"let mut file = fs::File::create_new(dir.join("journal")).await?;"#,
    r#"file.write_all(b"first entry").await?;"#,
    "file.sync_all().await?;",
    "",
    "let mut text = String::new();",
    "file.rewind().await?;",
    "file.read_to_string(&mut text).await?;",
    r#"assert_eq!(text, "first entry");"#
)]
///
/// On Linux, after a regular file's first read, one of up to 128 KiB that the page cache can fill
/// does not go to the pool, if the file system can tell so without waiting. ext4, XFS and Btrfs can.
/// On tmpfs and overlayfs, and with `O_DIRECT`, every read goes to the pool.
///
/// # Writes
///
/// A write is accepted as soon as its bytes are copied, and is carried out on the blocking pool
/// before the file's next operation. `flush` waits for it and reports its error.
///
/// If an accepted write fails, the file has a gap that no retry fills. So from then on *every*
/// `flush`, `shutdown`, [`sync_all`](Self::sync_all) and [`sync_data`](Self::sync_data) fails with
/// that error. A write reports it only if nothing else has. Open the file again to start afresh.
///
/// # Dropping
///
/// Dropping a regular file finishes its pending write on the spot and closes it, so the bytes are
/// there for whoever opens it next. That blocks for one write and discards its error: flush first
/// to avoid both. A pending write to a pipe or device is finished in the background instead,
/// and dropping the runtime waits for it. No shutdown waits for a read.
///
/// # Cancel safety
///
/// A cancelled read loses no bytes and leaves the cursor where it was. A cancelled write that had
/// not returned has written nothing. A cancelled seek may still move the cursor.
pub struct File {
    /// Locked only by the methods that take `&self`.
    io: Mutex<Blocking>,
    device: Arc<OpenFile>,
    max_buf_size: usize,
}

impl File {
    /// Opens a file for reading.
    ///
    /// # Errors
    ///
    /// As [`OpenOptions::open`]; `NotFound` if there is no such file.
    pub fn open(path: impl AsRef<Path>) -> impl Future<Output = io::Result<File>> {
        at_await(async move { Self::options().read(true).open(path).await })
    }

    /// Opens a file for writing, creating it or emptying it.
    ///
    /// # Errors
    ///
    /// As [`OpenOptions::open`].
    pub fn create(path: impl AsRef<Path>) -> impl Future<Output = io::Result<File>> {
        at_await(async move {
            Self::options()
                .write(true)
                .create(true)
                .truncate(true)
                .open(path)
                .await
        })
    }

    /// Creates a file for reading and writing.
    ///
    /// # Errors
    ///
    /// As [`OpenOptions::open`]; `AlreadyExists` if anything is at `path`.
    pub fn create_new<P: AsRef<Path>>(path: P) -> impl Future<Output = io::Result<File>> {
        at_await(async move {
            Self::options()
                .read(true)
                .write(true)
                .create_new(true)
                .open(path)
                .await
        })
    }

    /// The same as [`OpenOptions::new`].
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Wraps a file that is already open. This needs no runtime.
    pub fn from_std(std: std::fs::File) -> File {
        let device = Arc::new(OpenFile::new(std));
        File {
            io: Mutex::new(Blocking::on_pool(device.clone())),
            device,
            max_buf_size: DEFAULT_CHUNK,
        }
    }

    /// Waits until the file's contents and metadata are on the storage device.
    ///
    /// # Errors
    ///
    /// As [`std::fs::File::sync_all`], and if any earlier write has failed.
    pub fn sync_all(&self) -> impl Future<Output = io::Result<()>> {
        at_await(async move { self.sync(std::fs::File::sync_all).await })
    }

    /// Like [`sync_all`](Self::sync_all), but may skip metadata that reading does not need.
    pub fn sync_data(&self) -> impl Future<Output = io::Result<()>> {
        at_await(async move { self.sync(std::fs::File::sync_data).await })
    }

    /// Cuts the file to `size` bytes, or extends it with zeros. The cursor stays where it is.
    ///
    /// # Errors
    ///
    /// As [`std::fs::File::set_len`], which needs a file open for writing.
    pub fn set_len(&self, size: u64) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            self.call(Kind::Change, move |file| file.set_len(size))
                .await
        })
    }

    /// Returns the file's metadata, which reflects every earlier write.
    pub fn metadata(&self) -> impl Future<Output = io::Result<Metadata>> {
        at_await(async move { self.call(Kind::Look, std::fs::File::metadata).await })
    }

    /// Returns a second handle to the open file. The two share one cursor.
    ///
    /// The clone keeps the buffer limit, and the error of a write that has failed.
    pub fn try_clone(&self) -> impl Future<Output = io::Result<File>> {
        at_await(async move {
            let mut clone = File::from_std(self.call(Kind::Look, std::fs::File::try_clone).await?);
            let original = self.io.lock().await;
            clone.io.get_mut().inherit_lost_write(&original);
            clone.max_buf_size = self.max_buf_size;
            Ok(clone)
        })
    }

    /// Waits for the operation in flight and returns the underlying file.
    ///
    /// This cannot report a failed write, so flush first.
    pub fn into_std(mut self) -> impl Future<Output = std::fs::File> {
        at_await(async move {
            self.io.get_mut().idle().await;
            self.try_into_std().expect("nothing is in flight")
        })
    }

    /// Returns the underlying file, without waiting.
    ///
    /// # Errors
    ///
    /// Gives `self` back if an operation is in flight.
    #[inline]
    #[allow(clippy::result_large_err, reason = "the signature is Tokio's")]
    pub fn try_into_std(mut self) -> Result<std::fs::File, Self> {
        if !self.io.get_mut().try_hand_over() {
            return Err(self);
        }
        drop(self.io);
        Ok(Arc::into_inner(self.device)
            .expect("nothing else holds an idle file")
            .std)
    }

    /// Sets the file's permissions.
    pub fn set_permissions(&self, perm: Permissions) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            self.call(Kind::Change, |file| file.set_permissions(perm))
                .await
        })
    }

    /// Sets the file's times, after every earlier write.
    pub fn set_times(&self, times: FileTimes) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            self.call(Kind::Change, move |file| file.set_times(times.0))
                .await
        })
    }

    /// Sets the time of the file's last change, after every earlier write.
    pub fn set_modified(&self, time: SystemTime) -> impl Future<Output = io::Result<()>> {
        at_await(async move { self.set_times(FileTimes::new().set_modified(time)).await })
    }

    /// Limits the bytes that one read or write moves. The default is 2 MiB.
    ///
    /// # Panics
    ///
    /// If `max_buf_size` is zero.
    #[track_caller]
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        assert!(
            max_buf_size > 0,
            "a file cannot move data through an empty buffer: pass 1 or more"
        );
        self.max_buf_size = max_buf_size;
    }

    /// The most bytes that one read or write moves.
    pub fn max_buf_size(&self) -> usize {
        self.max_buf_size
    }

    /// Runs `call` on the pool, in its turn among the reads and writes.
    async fn call<T: Send + 'static>(
        &self,
        kind: Kind,
        call: impl FnOnce(&std::fs::File) -> io::Result<T> + Send + Sync + 'static,
    ) -> io::Result<T> {
        let file = self.device.clone();
        self.io
            .lock()
            .await
            .call(kind, move || call(&file.std))
            .await
    }

    /// Syncs even after a lost write, since the other bytes are worth keeping.
    async fn sync(&self, sync: fn(&std::fs::File) -> io::Result<()>) -> io::Result<()> {
        let synced = self.call(Kind::Change, sync).await;
        self.io.lock().await.report_lost_write().and(synced)
    }
}

impl AsyncRead for File {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let file = self.get_mut();
        file.io.get_mut().poll_read(cx, buf, file.max_buf_size)
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let file = self.get_mut();
        file.io.get_mut().poll_write(cx, bufs, file.max_buf_size)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.get_mut().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl AsyncSeek for File {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        self.io.get_mut().start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        self.io.get_mut().poll_seek(cx)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("tokio::fs::File")
            .field("std", &self.device.std)
            .finish()
    }
}

impl From<std::fs::File> for File {
    fn from(std: std::fs::File) -> Self {
        Self::from_std(std)
    }
}

crate::io::os_handle::lend_os_handle!(File, |this| &this.device.std);

#[cfg(unix)]
#[allow(unsafe_code)]
mod unix {
    use std::os::fd::{FromRawFd, OwnedFd, RawFd};

    impl From<OwnedFd> for super::File {
        fn from(fd: OwnedFd) -> Self {
            Self::from_std(fd.into())
        }
    }

    impl FromRawFd for super::File {
        unsafe fn from_raw_fd(fd: RawFd) -> Self {
            // SAFETY: the caller gives up an open descriptor, as this trait demands.
            unsafe { OwnedFd::from_raw_fd(fd) }.into()
        }
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
mod windows {
    use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};

    impl From<OwnedHandle> for super::File {
        fn from(handle: OwnedHandle) -> Self {
            Self::from_std(handle.into())
        }
    }

    impl FromRawHandle for super::File {
        unsafe fn from_raw_handle(handle: RawHandle) -> Self {
            // SAFETY: the caller gives up an open handle, as this trait demands.
            unsafe { OwnedHandle::from_raw_handle(handle) }.into()
        }
    }
}
