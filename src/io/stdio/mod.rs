//! The process's standard streams.

mod outbox;
mod output;
mod streams;

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

pub use self::output::{Stderr, Stdout, stderr, stdout};
use super::blocking::{Blocking, DEFAULT_CHUNK};
use crate::engine::fork::PerProcess;
use crate::engine::sys::sync::Mutex;
use crate::io::{AsyncRead, ReadBuf};

/// The readers of dropped [`Stdin`] handles that still hold input, oldest first.
static ABANDONED: PerProcess<Mutex<VecDeque<Blocking>>> = PerProcess::new();

/// A handle to the standard input, made by [`stdin`].
///
/// A handle reads on a thread of its own, which no runtime waits for, so a silent terminal never
/// keeps the program from exiting. Two handles that read at once each get part of the input.
///
/// # Cancel safety
///
/// No input is lost. The operating system cannot take a read back, so the bytes of a cancelled
/// one go to this handle's next read or, once it is dropped, to the next read of any other
/// `Stdin`. They do not reach [`std::io::stdin`] or a child process.
pub struct Stdin {
    /// Made by the first read.
    reader: Option<Blocking>,
    std: io::Stdin,
}

/// Returns a handle to the standard input.
///
/// ```no_run
/// use fusee::io::{AsyncBufReadExt, BufReader};
///
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// let mut lines = BufReader::new(fusee::io::stdin()).lines();
/// while let Some(line) = lines.next_line().await? {
///     println!("{}", line.len());
/// }
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
pub fn stdin() -> Stdin {
    Stdin {
        reader: None,
        std: io::stdin(),
    }
}

impl AsyncRead for Stdin {
    #[inline]
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.reader.take_if(|reader| reader.is_inherited());
        if !self.reader.as_ref().is_some_and(Blocking::holds_input) {
            let abandoned = ABANDONED.get().lock().pop_front();
            self.reader = abandoned.or(self.reader.take());
        }
        self.reader
            .get_or_insert_with(|| Blocking::on_own_thread(Arc::new(io::stdin())))
            .poll_read(cx, buf, DEFAULT_CHUNK)
    }
}

impl Drop for Stdin {
    #[inline]
    fn drop(&mut self) {
        let is_wanted = |reader: &Blocking| !reader.is_inherited() && reader.holds_input();
        if let Some(mut reader) = self.reader.take().filter(is_wanted) {
            reader.release_thread();
            ABANDONED.get().lock().push_back(reader);
        }
    }
}

impl std::fmt::Debug for Stdin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stdin").finish_non_exhaustive()
    }
}

super::os_handle::lend_os_handle!(Stdin, |this| &this.std);
