//! The borrowed and owned halves of a stream socket.

/// Defines the four halves and `ReuniteError`, and gives `$stream` its `split` and `into_split`.
macro_rules! split_halves {
    ($stream:ident, $address:ty) => {
        use std::sync::Arc;

        use $crate::net::shared::readiness::readiness_methods;
        use $crate::net::shared::stream::{
            impl_async_read, impl_async_write, try_read_methods, try_write_methods,
        };

        #[doc = concat!("The reading half from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct ReadHalf<'a> {
            stream: &'a $stream,
        }

        #[doc = concat!("The writing half from [`", stringify!($stream), "::split`].")]
        #[derive(Debug)]
        pub struct WriteHalf<'a> {
            stream: &'a $stream,
        }

        #[doc = concat!("The reading half from [`", stringify!($stream), "::into_split`].")]
        #[derive(Debug)]
        pub struct OwnedReadHalf {
            stream: Arc<$stream>,
        }

        #[doc = concat!("The writing half from [`", stringify!($stream), "::into_split`].")]
        ///
        /// Dropping it shuts down writing, so the peer reads the end of the stream.
        #[derive(Debug)]
        pub struct OwnedWriteHalf {
            stream: Arc<$stream>,
            shut_down_on_drop: bool,
        }

        /// Two halves that came from different streams, given back by `reunite`.
        #[derive(Debug)]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $stream {
            /// Borrows the stream as two halves, to read and write at once within a task.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf { stream: self }, WriteHalf { stream: self })
            }

            /// Turns the stream into two halves that can move to different tasks, for the price
            /// of one allocation. The socket closes when both are dropped.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let stream = Arc::new(self);
                let writer = OwnedWriteHalf {
                    stream: stream.clone(),
                    shut_down_on_drop: true,
                };
                (OwnedReadHalf { stream }, writer)
            }
        }

        impl OwnedReadHalf {
            /// Puts the stream back together.
            ///
            /// # Errors
            ///
            /// If the halves came from different streams. The error holds both.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$stream, ReuniteError> {
                if !Arc::ptr_eq(&self.stream, &other.stream) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(Arc::into_inner(self.stream).expect("a stream has only two halves"))
            }
        }

        impl OwnedWriteHalf {
            /// The same as [`OwnedReadHalf::reunite`].
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half without shutting down writing.
            pub fn forget(mut self) {
                self.shut_down_on_drop = false;
            }

            fn shut_down_writes(&mut self) -> std::io::Result<()> {
                self.stream.shut_down_writes()?;
                self.shut_down_on_drop = false;
                Ok(())
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                if self.shut_down_on_drop {
                    let _ = self.shut_down_writes();
                }
            }
        }

        impl std::fmt::Display for ReuniteError {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("tried to reunite halves that are not from the same socket")
            }
        }

        impl std::error::Error for ReuniteError {}

        split_halves!(@read ReadHalf<'_>, $stream, $address);
        split_halves!(@read OwnedReadHalf, $stream, $address);
        split_halves!(@write WriteHalf<'_>, $stream, $address);
        split_halves!(@write OwnedWriteHalf, $stream, $address);
        impl_async_write!(
            WriteHalf<'_>, self => self.stream.io, shutdown: self.stream.shut_down_writes()
        );
        impl_async_write!(
            OwnedWriteHalf, self => self.stream.io, shutdown: self.get_mut().shut_down_writes()
        );
    };
    (@read $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            readiness_methods!(self => self.stream.io, read);
            try_read_methods!(self => self.stream.io);
        }
        impl_async_read!($half, self => self.stream.io, stops_early: self.stream.stops_early());
        split_halves!(@any $half, $stream, $address);
    };
    (@write $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            readiness_methods!(self => self.stream.io, write);
            try_write_methods!(self => self.stream.io);
        }
        split_halves!(@any $half, $stream, $address);
    };
    (@any $half:ty, $stream:ident, $address:ty) => {
        impl $half {
            /// The address of this end of the stream.
            pub fn local_addr(&self) -> std::io::Result<$address> {
                self.stream.local_addr()
            }

            /// The address of the other end of the stream.
            pub fn peer_addr(&self) -> std::io::Result<$address> {
                self.stream.peer_addr()
            }
        }

        impl AsRef<$stream> for $half {
            fn as_ref(&self) -> &$stream {
                &self.stream
            }
        }
    };
}

pub(crate) use split_halves;
