//! The methods that wait for readiness, or run a user's own system call.

/// `ready`, and for each direction named, `readable` or `writable` with an optional `poll_*` form.
macro_rules! readiness_methods {
    ($self:ident => $io:expr $(, $direction:ident $(: $poll:ident)?)+) => {
        /// Waits until this is ready for any part of `interest`, and says for which.
        ///
        /// The answer can be stale, so the `try_*` call that follows may fail with `WouldBlock`;
        /// then wait again. A closed side counts as ready.
        ///
        /// Each wait spends [budget](crate::task::coop), so a loop of waits and `try_*` calls
        /// yields now and then even if it is always ready. A poll with a waker of its own, which
        /// only asks, gets its answer even when the budget is empty.
        ///
        /// # Cancel safety
        ///
        /// Cancel safe: only an operation that would block uses readiness up.
        pub fn ready(
            &$self,
            interest: $crate::io::Interest,
        ) -> impl Future<Output = std::io::Result<$crate::io::Ready>> {
            $crate::io::at_await::at_await(async move {
                Ok($io.ready(interest).await?.ready)
            })
        }

        $($crate::net::shared::readiness::readiness_methods!(
            @$direction $self => $io $(, $poll)?
        );)+
    };
    (@read $self:ident => $io:expr $(, $poll:ident)?) => {
        /// Waits until a read may succeed. See [`ready`](Self::ready).
        pub fn readable(&$self) -> impl Future<Output = std::io::Result<()>> {
            $crate::io::at_await::at_await(async move {
                $io.ready($crate::io::Interest::READABLE).await.map(drop)
            })
        }

        $(
            /// Polls until a read may succeed. Only the reader that polled last is woken.
            #[inline]
            #[track_caller]
            pub fn $poll(
                &$self,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                $io.poll_ready(cx, $crate::io::Direction::Read).map_ok(drop)
            }
        )?
    };
    (@write $self:ident => $io:expr $(, $poll:ident)?) => {
        /// Waits until a write may succeed. See [`ready`](Self::ready).
        pub fn writable(&$self) -> impl Future<Output = std::io::Result<()>> {
            $crate::io::at_await::at_await(async move {
                $io.ready($crate::io::Interest::WRITABLE).await.map(drop)
            })
        }

        $(
            /// Polls until a write may succeed. Only the writer that polled last is woken.
            #[inline]
            #[track_caller]
            pub fn $poll(
                &$self,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<std::io::Result<()>> {
                $io.poll_ready(cx, $crate::io::Direction::Write).map_ok(drop)
            }
        )?
    };
}

/// `try_io` and `async_io`, by way of the two named methods of `Registered`.
macro_rules! custom_io_methods {
    ($try_io:ident, $async_io:ident) => {
        /// Calls `f` once if the socket is ready for `interest`, and otherwise fails with
        /// `WouldBlock`.
        ///
        /// `f` makes a system call of its own on this socket, of the one kind that `interest`
        /// names. A `WouldBlock` from it clears that readiness, so it must be the system's answer:
        /// after a made-up one, the next wait may never end.
        pub fn try_io<R>(
            &self,
            interest: $crate::io::Interest,
            f: impl FnOnce() -> std::io::Result<R>,
        ) -> std::io::Result<R> {
            self.io.$try_io(interest, |socket| socket.try_io(f))
        }

        /// Calls `f` whenever the socket is ready for `interest`, until it returns anything but
        /// `WouldBlock`. The rules of [`try_io`](Self::try_io) apply to `f`.
        ///
        /// # Cancel safety
        ///
        /// Cancel safe: the future completes in the poll in which `f` does.
        pub fn async_io<R>(
            &self,
            interest: $crate::io::Interest,
            mut f: impl FnMut() -> std::io::Result<R>,
        ) -> impl Future<Output = std::io::Result<R>> {
            self.io
                .$async_io(interest, move |socket| socket.try_io(&mut f))
        }
    };
}

pub(crate) use {custom_io_methods, readiness_methods};
