//! Macros that implement an I/O trait's methods by passing each call on to an inner value.
//!
//! `this => inner` makes the pinned inner value from `this: Pin<&mut Self>`. The polls pass their
//! caller's line on, for the inner value to report if it waits.

macro_rules! forward_read {
    ($this:ident => $inner:expr) => {
        #[inline]
        #[track_caller]
        fn poll_read(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
            buf: &mut $crate::io::ReadBuf<'_>,
        ) -> std::task::Poll<std::io::Result<()>> {
            let $this = self;
            $inner.poll_read(cx, buf)
        }
    };
}

macro_rules! forward_buf_read {
    ($this:ident => $inner:expr) => {
        #[inline]
        #[track_caller]
        fn poll_fill_buf(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
        ) -> std::task::Poll<std::io::Result<&[u8]>> {
            let $this = self;
            $inner.poll_fill_buf(cx)
        }

        #[inline]
        fn consume(self: std::pin::Pin<&mut Self>, amt: usize) {
            let $this = self;
            $inner.consume(amt);
        }
    };
}

/// The second expression answers `is_write_vectored` from `this: &Self`.
macro_rules! forward_write {
    ($this:ident => $inner:expr, $is_vectored:expr) => {
        #[inline]
        #[track_caller]
        fn poll_write(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
            buf: &[u8],
        ) -> std::task::Poll<std::io::Result<usize>> {
            let $this = self;
            $inner.poll_write(cx, buf)
        }

        #[inline]
        #[track_caller]
        fn poll_write_vectored(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
            bufs: &[std::io::IoSlice<'_>],
        ) -> std::task::Poll<std::io::Result<usize>> {
            let $this = self;
            $inner.poll_write_vectored(cx, bufs)
        }

        #[inline]
        fn is_write_vectored(&self) -> bool {
            let $this = self;
            $is_vectored
        }

        #[inline]
        #[track_caller]
        fn poll_flush(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
        ) -> std::task::Poll<std::io::Result<()>> {
            let $this = self;
            $inner.poll_flush(cx)
        }

        #[inline]
        #[track_caller]
        fn poll_shutdown(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
        ) -> std::task::Poll<std::io::Result<()>> {
            let $this = self;
            $inner.poll_shutdown(cx)
        }
    };
}

macro_rules! forward_seek {
    ($this:ident => $inner:expr) => {
        fn start_seek(
            self: std::pin::Pin<&mut Self>,
            position: std::io::SeekFrom,
        ) -> std::io::Result<()> {
            let $this = self;
            $inner.start_seek(position)
        }

        fn poll_complete(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
        ) -> std::task::Poll<std::io::Result<u64>> {
            let $this = self;
            $inner.poll_complete(cx)
        }
    };
}

/// The four accessors of a wrapper whose pinned field `inner` has the given type.
macro_rules! inner_accessors {
    ($inner:ty) => {
        /// The wrapped value.
        pub fn get_ref(&self) -> &$inner {
            &self.inner
        }

        /// The wrapped value. I/O that is done through it bypasses the wrapper.
        pub fn get_mut(&mut self) -> &mut $inner {
            &mut self.inner
        }

        /// The wrapped value, pinned. I/O that is done through it bypasses the wrapper.
        pub fn get_pin_mut(self: std::pin::Pin<&mut Self>) -> std::pin::Pin<&mut $inner> {
            self.project().inner
        }

        /// Gives the wrapped value back. Any bytes that the wrapper holds are lost.
        pub fn into_inner(self) -> $inner {
            self.inner
        }
    };
}

pub(crate) use {forward_buf_read, forward_read, forward_seek, forward_write, inner_accessors};
