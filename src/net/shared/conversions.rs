//! Conversions between fusee's sockets, the standard library's and raw handles.

/// For a socket whose `io` field is registered by `Self::register(mio socket)`: `from_std`,
/// `into_std`, `TryFrom`, `take_error`, `Debug` and the borrowed handles.
macro_rules! registered_socket {
    ($socket:ident, $std:ty) => {
        impl $socket {
            /// Registers a standard socket with the current runtime.
            ///
            /// The socket is put in non-blocking mode, which its duplicates share.
            ///
            /// # Panics
            ///
            /// Outside a runtime, or on one built without I/O.
            #[inline]
            #[track_caller]
            pub fn from_std(socket: $std) -> std::io::Result<$socket> {
                socket.set_nonblocking(true)?;
                $socket::register(mio::net::$socket::from_std(socket)).map($socket::adopted)
            }

            /// Notes that the socket came from other code, which may have kept a duplicate.
            pub(crate) fn adopted(self) -> $socket {
                self.io.lend();
                self
            }

            /// The socket for fusee's own system calls, which does not count as lending it.
            #[allow(dead_code, reason = "some sockets have no options")]
            fn options(&self) -> socket2::SockRef<'_> {
                (&*self.io).into()
            }

            /// Takes the socket out of its runtime. It stays in non-blocking mode.
            #[inline]
            pub fn into_std(self) -> std::io::Result<$std> {
                self.io.into_inner().map(Into::into)
            }

            /// Takes the socket's pending error, if it has one (`SO_ERROR`).
            pub fn take_error(&self) -> std::io::Result<Option<std::io::Error>> {
                self.io.take_error()
            }
        }

        impl TryFrom<$std> for $socket {
            type Error = std::io::Error;

            /// The same as [`from_std`](Self::from_std).
            #[inline]
            #[track_caller]
            fn try_from(socket: $std) -> std::io::Result<$socket> {
                $socket::from_std(socket)
            }
        }

        $crate::net::shared::conversions::borrowed_handles!($socket, self => *self.io, self.io.lend());
    };
}

/// `Debug` and the traits that lend the system's handle, by way of `$inner` or else `$lent`.
macro_rules! borrowed_handles {
    ($type:ident, $self:ident => $inner:expr) => {
        $crate::net::shared::conversions::borrowed_handles!($type, $self => $inner, $inner);
    };
    ($type:ident, $self:ident => $inner:expr, $lent:expr) => {
        impl std::fmt::Debug for $type {
            fn fmt(&$self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&$inner, f)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            fn as_fd(&$self) -> std::os::fd::BorrowedFd<'_> {
                $lent.as_fd()
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&$self) -> std::os::fd::RawFd {
                $lent.as_raw_fd()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $type {
            fn as_socket(&$self) -> std::os::windows::io::BorrowedSocket<'_> {
                $lent.as_socket()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawSocket for $type {
            fn as_raw_socket(&$self) -> std::os::windows::io::RawSocket {
                $lent.as_raw_socket()
            }
        }
    };
}

/// For a type whose only field is `socket: socket2::Socket`: the borrowed and the owned handles.
macro_rules! unregistered_socket {
    ($type:ident) => {
        $crate::net::shared::conversions::borrowed_handles!($type, self => self.socket);

        #[cfg(unix)]
        #[allow(unsafe_code)]
        impl std::os::fd::FromRawFd for $type {
            /// Takes ownership of `fd`, which should be in non-blocking mode.
            unsafe fn from_raw_fd(fd: std::os::fd::RawFd) -> $type {
                // SAFETY: the caller makes the same promise to us.
                let socket = unsafe { socket2::Socket::from_raw_fd(fd) };
                $type { socket }
            }
        }

        #[cfg(unix)]
        impl std::os::fd::IntoRawFd for $type {
            fn into_raw_fd(self) -> std::os::fd::RawFd {
                self.socket.into_raw_fd()
            }
        }

        #[cfg(windows)]
        #[allow(unsafe_code)]
        impl std::os::windows::io::FromRawSocket for $type {
            /// Takes ownership of `raw`, which should be in non-blocking mode.
            unsafe fn from_raw_socket(raw: std::os::windows::io::RawSocket) -> $type {
                // SAFETY: the caller makes the same promise to us.
                let socket = unsafe { socket2::Socket::from_raw_socket(raw) };
                $type { socket }
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::IntoRawSocket for $type {
            fn into_raw_socket(self) -> std::os::windows::io::RawSocket {
                self.socket.into_raw_socket()
            }
        }
    };
}

pub(crate) use {borrowed_handles, registered_socket, unregistered_socket};
