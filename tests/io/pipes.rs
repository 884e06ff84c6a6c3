//! Streams in memory, and the halves of a stream.

use std::io::IoSlice;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use fusee::io::DuplexStream;

use crate::*;

#[fusee::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_echo_through_small_pipes_keeps_every_byte_in_order() {
    let sent = pattern(200_000);
    for capacity in [7, 4096] {
        let (near, far) = io::duplex(capacity);
        let (mut far_in, mut far_out) = io::split(far);
        fusee::spawn(async move { io::copy(&mut far_in, &mut far_out).await });

        let (mut near_in, mut near_out) = io::split(near);
        let bytes = sent.clone();
        let writer = fusee::spawn(async move {
            near_out.write_all(&bytes).await?;
            near_out.shutdown().await.map(|()| near_out)
        });
        let mut echoed = Vec::new();
        while near_in.read_buf(&mut echoed).await.unwrap() > 0 {}
        assert!(echoed == sent);
        near_in.unsplit(writer.await.unwrap().unwrap());
    }
}

#[test]
fn a_pipe_takes_its_limit_and_wakes_the_latest_waiter() {
    let (mut near, mut far) = io::duplex(3);
    let slices = [IoSlice::new(b"ab"), IoSlice::new(b"cd")];
    assert_eq!(finish(near.write_vectored(&slices)).unwrap(), 3);
    assert_eq!(finish(near.write(b"")).unwrap(), 0);

    let (first, latest) = (Probe::default(), Probe::default());
    let mut write = pin!(near.write(b"de"));
    assert!(first.poll(write.as_mut()).is_pending());
    assert!(latest.poll(write.as_mut()).is_pending());
    assert_eq!(finish(far.read_u8()).unwrap(), b'a');
    assert_eq!((first.wakes(), latest.wakes()), (0, 1));
    assert_eq!(finish(write).unwrap(), 1);

    let mut wrapped_round = [0; 8];
    assert_eq!(finish(far.read(&mut wrapped_round)).unwrap(), 3);
    assert_eq!(&wrapped_round[..3], b"bcd");
}

#[test]
fn a_dropped_end_leaves_its_bytes_and_fails_a_waiting_write() {
    let (mut near, mut far) = io::duplex(1);
    finish(far.write_u8(7)).unwrap();
    let (probe, mut write) = (Probe::default(), Box::pin(near.write_u16(0)));
    assert!(probe.poll(write.as_mut()).is_pending());
    drop(far);
    assert_eq!(probe.wakes(), 1);
    assert_eq!(kind_of(finish(write)), ErrorKind::BrokenPipe);

    let mut rest = Vec::new();
    finish(near.read_to_end(&mut rest)).unwrap();
    assert_eq!(rest, [7]);
}

#[test]
fn a_waker_may_use_the_pipe_when_it_is_woken_or_replaced() {
    struct Closes(Mutex<Option<DuplexStream>>);

    impl Wake for Closes {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().take();
        }
    }

    for is_woken in [true, false] {
        let (mut near, far) = io::duplex(1);
        let waker = Waker::from(Arc::new(Closes(Mutex::new(Some(far)))));
        let mut cx = Context::from_waker(&waker);
        if is_woken {
            assert!(pin!(near.write_u16(0)).poll(&mut cx).is_pending());
            finish(near.shutdown()).unwrap();
        } else {
            assert!(pin!(near.read_u8()).poll(&mut cx).is_pending());
            drop(waker);
        }
        assert_eq!(finish(near.read(&mut [0])).unwrap(), 0);
    }
}

#[test]
fn a_simplex_reads_back_what_was_written() {
    let mut pipe = io::SimplexStream::new_unsplit(2);
    finish(pipe.write_u16(512)).unwrap();
    cancel(pipe.write_u8(0));
    finish(pipe.shutdown()).unwrap();
    assert_eq!(finish(pipe.read_u16()).unwrap(), 512);
    assert_eq!(finish(pipe.read(&mut [0])).unwrap(), 0);
}

#[test]
fn halves_of_different_streams_are_refused() {
    let ((reader, _), (_, writer)) = (io::split(io::empty()), io::split(io::empty()));
    assert!(!writer.is_pair_of(&reader));
    assert_panics_here("different streams", || reader.unsplit(writer));
}

#[fusee::test]
async fn a_loop_on_a_stream_that_is_always_ready_yields() {
    async fn yields<T>(mut step: impl AsyncFnMut() -> io::Result<T>) -> bool {
        let neighbour = fusee::spawn(async {});
        for _ in 0..1000 {
            step().await.unwrap();
        }
        neighbour.is_finished()
    }

    let ((mut near, _far), (mut ended, _)) = (io::duplex(1000), io::duplex(1));
    assert!(yields(async || near.write_u8(0).await).await);
    assert!(yields(async || ended.read(&mut [0]).await).await);
    assert!(yields(async || io::repeat(0).read_u8().await).await);
    assert!(yields(async || io::sink().write_u8(0).await).await);
    assert!(yields(async || io::empty().lines().next_line().await).await);
    assert!(yields(async || io::empty().rewind().await).await);
    assert!(yields(async || io::copy(&mut &b"a"[..], &mut Vec::new()).await).await);
}
