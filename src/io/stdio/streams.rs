//! The blocking calls on the standard streams.
//!
//! They go through std's handles, so that bytes keep their place among those of `print!` and
//! `read_line`. Another process may make a shared stream non-blocking, and then they wait in `poll`.

use std::io::{self, Read, Write};

use super::outbox::Outlet;
use crate::io::blocking::Device;
use os::Patient;

impl Device for io::Stdin {
    #[inline]
    fn read(&self, into: &mut [u8]) -> io::Result<usize> {
        match os::claim(self) {
            Ok(_claim) => Patient(self.lock()).read(into),
            Err(duplicate) => Patient(duplicate?).read(into),
        }
    }
}

macro_rules! outlets {
    ($($stream:ty),+) => {$(
        impl Outlet for $stream {
            #[inline]
            fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
                match os::claim(self) {
                    Ok(_claim) => {
                        let mut stream = Patient(self.lock());
                        stream.write_all(bytes).and_then(|()| stream.flush())
                    }
                    Err(duplicate) => Patient(duplicate?).write_all(bytes),
                }
            }

            #[inline]
            fn has_room(&self) -> bool {
                os::has_room(self)
            }
        }
    )+};
}

outlets!(io::Stdout, io::Stderr);

#[cfg(unix)]
mod os {
    use std::fs::File;
    use std::io::{self, ErrorKind, Read, Write};
    use std::os::fd::{AsFd, AsRawFd};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::{AcqRel, Relaxed};

    use crate::engine::fork::PerProcess;
    use crate::engine::sys::{named, unix::poll};

    /// For each descriptor, the threads that may hold std's lock. Only a forked child reads it.
    static CLAIMS: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

    /// The claims that this process inherited, from threads that it does not have.
    struct Inherited([usize; 3]);

    impl Default for Inherited {
        fn default() -> Self {
            Self(CLAIMS.each_ref().map(|claims| claims.load(Relaxed)))
        }
    }

    pub(super) struct Claim(usize);

    /// Allows taking std's lock on `stream`, or gives a way round if it will never be free.
    pub(super) fn claim(stream: &impl AsFd) -> Result<Claim, io::Result<File>> {
        static INHERITED: PerProcess<Inherited> = PerProcess::new();
        let index = stream.as_fd().as_raw_fd() as usize;
        if INHERITED.get().0[index] > 0 {
            return Err(named("dup", stream.as_fd().try_clone_to_owned()).map(File::from));
        }
        // AcqRel, here and in the drop: the count covers the whole hold of the lock.
        CLAIMS[index].fetch_add(1, AcqRel);
        Ok(Claim(index))
    }

    impl Drop for Claim {
        fn drop(&mut self) {
            CLAIMS[self.0].fetch_sub(1, AcqRel);
        }
    }

    #[inline]
    pub(super) fn has_room(stream: &impl AsFd) -> bool {
        !matches!(poll([stream.as_fd()], libc::POLLOUT, false), Ok([false]))
    }

    /// A stream that blocks, whatever its mode.
    pub(super) struct Patient<S>(pub(super) S);

    impl<S: AsFd> Patient<S> {
        fn retry<R>(
            &mut self,
            ready: libc::c_short,
            mut call: impl FnMut(&mut S) -> io::Result<R>,
        ) -> io::Result<R> {
            loop {
                match call(&mut self.0) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    result => return result,
                }
                named("poll", poll([self.0.as_fd()], ready, true))?;
            }
        }
    }

    impl<S: AsFd + Read> Read for Patient<S> {
        #[inline]
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            self.retry(libc::POLLIN, |stream| stream.read(into))
        }
    }

    impl<S: AsFd + Write> Write for Patient<S> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.retry(libc::POLLOUT, |stream| stream.write(bytes))
        }

        fn flush(&mut self) -> io::Result<()> {
            self.retry(libc::POLLOUT, S::flush)
        }
    }
}

/// Windows has no fork, and its streams always block.
#[cfg(windows)]
mod os {
    pub(super) use std::convert::identity as Patient;

    pub(super) fn claim<S>(_: &S) -> Result<(), std::io::Result<std::fs::File>> {
        Ok(())
    }

    /// Only a file is known to have room.
    #[inline]
    pub(super) fn has_room(stream: &impl std::os::windows::io::AsRawHandle) -> bool {
        !crate::io::os_handle::is_stream(stream)
    }
}
