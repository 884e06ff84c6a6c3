//! The process's standard streams, over the blocking adapter.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, IoSlice, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;

use super::blocking::{Blocking, DEFAULT_CHUNK, Device};
use crate::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The readers of dropped [`Stdin`] handles that still hold input, oldest first.
static ABANDONED: Mutex<VecDeque<Blocking>> = Mutex::new(VecDeque::new());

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
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.reader.as_ref().is_some_and(Blocking::holds_input) {
            let abandoned = ABANDONED.lock().pop_front();
            self.reader = abandoned.or(self.reader.take());
        }
        self.reader
            .get_or_insert_with(|| Blocking::on_own_thread(Arc::new(io::stdin())))
            .poll_read(cx, buf, DEFAULT_CHUNK)
    }
}

impl Drop for Stdin {
    fn drop(&mut self) {
        if let Some(mut reader) = self.reader.take().filter(Blocking::holds_input) {
            reader.release_thread();
            ABANDONED.lock().push_back(reader);
        }
    }
}

impl Device for io::Stdin {
    fn read(&self, into: &mut [u8]) -> io::Result<usize> {
        self.lock().read(into)
    }
}

/// What all three handles share: `Debug`, and the descriptor or handle of std's.
macro_rules! standard_stream {
    ($name:ident) => {
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        super::os_handle::lend_os_handle!($name, |this| &this.std);
    };
}

standard_stream!(Stdin);

macro_rules! output_stream {
    ($name:ident, $function:ident, $what:literal) => {
        #[doc = concat!("A handle to the ", $what, ", made by [`", stringify!($function), "`].")]
        ///
        /// A write is accepted at once and carried out on the blocking pool; `flush` waits for it
        /// and reports its error. After a write has failed, every flush of this handle fails.
        ///
        /// Dropping the handle finishes its last write, so output through one handle after another
        /// stays in order. Like `println!`, that blocks if the stream's reader has stalled: flush
        /// first to wait without blocking. On Unix, [`std::process::exit`] also finishes the last
        /// write, waiting up to a second for one that is under way.
        ///
        /// Writes of up to 2 MiB through different handles do not mix.
        pub struct $name {
            writer: Blocking,
            #[cfg(unix)]
            _at_exit: super::at_exit::Enrolled,
            std: io::$name,
        }

        #[doc = concat!("Returns a handle to the ", $what, ".")]
        ///
        /// ```
        /// use fusee::io::AsyncWriteExt;
        ///
        /// # fusee::runtime::Runtime::new()?.block_on(async {
        #[doc = concat!("let mut stream = fusee::io::", stringify!($function), "();")]
        /// stream.write_all(b"ready\n").await?;
        /// stream.flush().await?;
        /// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
        /// ```
        pub fn $function() -> $name {
            let writer = Blocking::on_pool(Arc::new(io::$function()));
            $name {
                #[cfg(unix)]
                _at_exit: super::at_exit::finish_write_of(writer.slot()),
                writer,
                std: io::$function(),
            }
        }

        impl AsyncWrite for $name {
            fn poll_write(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.writer
                    .poll_write(cx, &[IoSlice::new(buf)], DEFAULT_CHUNK)
            }

            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.writer.poll_flush(cx)
            }

            fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }

        impl Device for io::$name {
            // Through std's handle, so that the bytes keep their place among those of `print!`.
            fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
                let mut stream = self.lock();
                stream.write_all(bytes)?;
                stream.flush()
            }
        }

        standard_stream!($name);
    };
}

output_stream!(Stdout, stdout, "standard output");
output_stream!(Stderr, stderr, "standard error stream");
