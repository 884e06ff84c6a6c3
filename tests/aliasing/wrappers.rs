//! A future may hold a `&mut` to its own state. Whatever wraps one must not take a shared reference
//! to it, as reading a field through `Pin<&mut Self>` does, or that `&mut` is invalid.

use std::future::{pending, poll_fn};
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use fusee::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
    BufStream, BufWriter, ReadBuf,
};
use fusee::sync::OnceCell;
use fusee::task::{JoinSet, Limiter, LocalSet, coop, spawn_local, yield_now};
use fusee::time::timeout;
use pin_project_lite::pin_project;

use crate::runtimes::{HOUR, OnDrop, poll_once, without_io};

fusee::task_local!(static KEY: u8);

/// Counts to two through a reference to itself, which it also uses if it is dropped halfway.
async fn two() -> u8 {
    struct Counter<'a>(&'a mut u8);
    impl Drop for Counter<'_> {
        fn drop(&mut self) {
            *self.0 = 0;
        }
    }
    let mut count = 0;
    let counter = Counter(&mut count);
    for _ in 0..2 {
        yield_now().await;
        *counter.0 += 1;
    }
    *counter.0
}

fn run(test: impl Future<Output = ()>) {
    let runtime = without_io().build().unwrap();
    LocalSet::new().block_on(&runtime, test);
}

async fn finish_one_and_cancel_one<F: Future<Output = u8>>(make: impl Fn() -> F) {
    assert_eq!(make().await, 2);
    assert!(poll_once(pin!(make())).await.is_pending());
}

#[test]
fn futures_keep_their_own_references() {
    run(async {
        finish_one_and_cancel_one(async || timeout(HOUR, two()).await.unwrap()).await;
        finish_one_and_cancel_one(|| KEY.scope(7, two())).await;
        finish_one_and_cancel_one(|| coop::cooperative(two())).await;
        finish_one_and_cancel_one(|| coop::unconstrained(two())).await;
        finish_one_and_cancel_one(async || *OnceCell::new().get_or_init(two).await).await;
        finish_one_and_cancel_one(async || LocalSet::new().run_until(two()).await).await;
        finish_one_and_cancel_one(async || fusee::join!(two(), two()).1).await;
        let fallible = async || Ok::<_, ()>(two().await);
        finish_one_and_cancel_one(async || fusee::try_join!(fallible()).unwrap().0).await;
        let select = async || fusee::select! { n = two() => n, n = pending() => n };
        finish_one_and_cancel_one(select).await;
    });
}

#[test]
fn tasks_keep_their_own_references() {
    run(async {
        let mut set = JoinSet::new();
        set.spawn(two());
        set.spawn_local(two());
        assert_eq!(set.join_all().await, [2, 2]);
        assert_eq!(Limiter::new(1).spawn(two()).await.await.unwrap(), 2);

        let (dropped, was_dropped) = std::sync::mpsc::channel();
        let endless = spawn_local(async move {
            let _tell = OnDrop(|| dropped.send(()).unwrap());
            while two().await == 2 {}
        });
        two().await;
        endless.abort();
        assert!(endless.await.unwrap_err().is_cancelled());
        assert_eq!(was_dropped.try_recv(), Ok(()));
    });
}

pin_project! {
    /// An endless stream of twos, which also takes any write, once its future has finished.
    struct Gated<F> {
        #[pin]
        gate: Option<F>,
    }
}

fn gated() -> Gated<impl Future> {
    Gated { gate: Some(two()) }
}

impl<F: Future> AsyncWrite for Gated<F> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_flush(cx).map_ok(|()| buf.len())
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut gate = self.project().gate;
        if let Some(future) = gate.as_mut().as_pin_mut() {
            ready!(future.poll(cx));
            gate.set(None);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl<F: Future> AsyncRead for Gated<F> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll_flush(cx).map_ok(|()| buf.put_slice(&[2]))
    }
}

impl<F: Future> AsyncBufRead for Gated<F> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        self.poll_flush(cx).map_ok(|()| &[2][..])
    }

    fn consume(self: Pin<&mut Self>, _: usize) {}
}

async fn read_both_ways<R: AsyncBufRead>(make: impl Fn() -> R) {
    assert_eq!(pin!(make()).read_u8().await.unwrap(), 2);
    assert_eq!(pin!(make()).fill_buf().await.unwrap(), [2]);
}

#[test]
fn streams_keep_their_own_references() {
    run(async {
        read_both_ways(|| gated().take(1)).await;
        read_both_ways(|| gated().chain(gated())).await;
        read_both_ways(|| BufReader::new(gated())).await;
        read_both_ways(|| BufStream::new(gated())).await;
        read_both_ways(|| fusee::io::join(gated(), gated())).await;

        // `split` asks for `Unpin`, so only `lines` can reach a pinned reader.
        let mut lines = pin!(gated().take(1).lines());
        let line = poll_fn(|cx| lines.as_mut().poll_next_line(cx)).await;
        assert_eq!(line.unwrap().unwrap(), "\x02");

        let mut writer = pin!(BufWriter::with_capacity(2, gated()));
        writer.write_u8(1).await.unwrap();
        writer.write_all(&[2, 3]).await.unwrap();
        assert!(writer.buffer().is_empty());
    });
}
