//! The blocking calls on an open file, and what kind of file allows which.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
#[cfg(target_os = "linux")]
use std::os::{fd::AsFd, unix::fs::FileTypeExt};
use std::sync::OnceLock;

#[cfg(target_os = "linux")]
use crate::engine::sys::unix;
use crate::io::blocking::Device;
use crate::io::os_handle::is_stream;

pub(crate) struct OpenFile {
    pub(crate) std: File,
    /// First learnt on the pool, since even asking may block.
    is_stream: OnceLock<bool>,
    /// Becomes readable when the owner goes. `None` if it went before any read had to wait.
    #[cfg(target_os = "linux")]
    hang_up: OnceLock<Option<File>>,
}

impl OpenFile {
    pub(crate) fn new(std: File) -> Self {
        Self {
            std,
            is_stream: OnceLock::new(),
            #[cfg(target_os = "linux")]
            hang_up: OnceLock::new(),
        }
    }

    /// Waits for a pipe's input outside `read`, which nothing could interrupt. Other streams are
    /// left to `read`, because it may have a timeout that `poll` knows nothing of.
    #[cfg(target_os = "linux")]
    fn is_hung_up_before_input(&self) -> io::Result<bool> {
        if unix::status_flags(self.std.as_fd())? & (libc::O_NONBLOCK | libc::O_WRONLY) != 0 {
            return Ok(false);
        }
        if self.hang_up.get().is_none() {
            if !self.std.metadata()?.file_type().is_fifo() {
                return Ok(false);
            }
            let _ = self.hang_up.set(Some(unix::eventfd()?));
        }
        let Some(Some(hang_up)) = self.hang_up.get() else {
            return Ok(true);
        };
        let [_, is_gone] = unix::poll([self.std.as_fd(), hang_up.as_fd()], libc::POLLIN, true)?;
        Ok(is_gone)
    }
}

impl Device for OpenFile {
    fn read(&self, into: &mut [u8]) -> io::Result<usize> {
        if self.is_stream() {
            // If one of its calls is refused, the read still works.
            #[cfg(target_os = "linux")]
            if self.is_hung_up_before_input().unwrap_or(false) {
                return Ok(0);
            }
        }
        (&self.std).read(into)
    }

    /// Any failure, including a file system without `RWF_NOWAIT`, is left to the ordinary read.
    #[cfg(target_os = "linux")]
    fn read_cached(&self, into: &mut [u8]) -> usize {
        // A stream reports an error only once, and a second read could wait with bytes in hand. A
        // direct read waits for the disk in spite of the flag.
        let is_cached = self.is_stream.get() == Some(&false)
            && unix::status_flags(self.std.as_fd()).is_ok_and(|flags| flags & libc::O_DIRECT == 0);
        let read = || unix::read_cached(self.std.as_fd(), into).ok();
        is_cached.then(read).flatten().unwrap_or(0)
    }

    #[cfg(target_os = "linux")]
    fn end_reads(&self) {
        if let Some(mut hang_up) = self.hang_up.get_or_init(|| None).as_ref() {
            let _ = hang_up.write(&1_u64.to_ne_bytes());
        }
    }

    fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
        (&self.std).write_all(bytes)
    }

    fn seek(&self, to: SeekFrom) -> io::Result<u64> {
        (&self.std).seek(to)
    }

    fn is_stream(&self) -> bool {
        *self.is_stream.get_or_init(|| is_stream(&self.std))
    }
}
