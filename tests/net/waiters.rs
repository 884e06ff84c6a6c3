//! Who is woken, what a wait leaves behind, and how a busy socket shares its worker.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use fusee::time::timeout;
use futures_util::stream::{FuturesUnordered, StreamExt};

use crate::runtimes::Probe;
use crate::*;

/// A waker that does nothing but own a value.
struct Holding<T>(T);

impl<T> Wake for Holding<T> {
    fn wake(self: Arc<Self>) {}
}

#[test]
fn every_task_that_waits_to_read_is_served() {
    run_on(rescuing_workers(2), async {
        let (near, far) = udp_pair().await?;
        let far = Arc::new(far);
        let receive = |far: Arc<UdpSocket>| async move {
            let mut number = [0];
            far.recv(&mut number).await.map(|_| number[0])
        };
        let tasks: Vec<_> = (0..50)
            .map(|_| fusee::spawn(receive(far.clone())))
            .collect();
        for number in 0..50 {
            near.send(&[number]).await?;
        }

        let mut numbers = Vec::new();
        for task in tasks {
            numbers.push(task.await??);
        }
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(0..50));
        Ok(())
    });
}

#[test]
fn every_task_that_waits_to_write_is_served() {
    const EACH: usize = 2 << 20;

    async fn write_share(stream: Arc<TcpStream>) -> io::Result<()> {
        let mut left = &vec![0; EACH][..];
        while !left.is_empty() {
            stream.writable().await?;
            match stream.try_write(left) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => left = &left[written?..],
            }
        }
        Ok(())
    }

    run(async {
        let (writer, mut reader) = tcp_pair().await?;
        for writer in std::iter::repeat_n(Arc::new(writer), 8) {
            fusee::spawn(write_share(writer));
        }
        let received = fusee::io::copy(&mut reader, &mut fusee::io::sink()).await?;
        assert_eq!(received as usize, 8 * EACH);
        Ok(())
    });
}

#[test]
fn a_dropped_wait_or_socket_keeps_no_waker() {
    run(async {
        let socket = UdpSocket::bind(ANY_PORT).await?;
        let counted = Arc::new(Holding(()));
        let waker = Waker::from(counted.clone());
        let mut cx = Context::from_waker(&waker);
        let stored = || Arc::strong_count(&counted) - 2;

        let mut wait = Box::pin(socket.readable());
        assert!(wait.as_mut().poll(&mut cx).is_pending());
        assert!(wait.as_mut().poll(&mut cx).is_pending());
        assert_eq!(stored(), 1);
        drop(wait);
        assert_eq!(stored(), 0);

        assert!(socket.poll_recv_ready(&mut cx).is_pending());
        assert_eq!(stored(), 1);
        drop(socket);
        assert_eq!(stored(), 0);
        Ok(())
    });
}

#[test]
fn a_wakers_destructor_may_use_the_reactor() {
    /// Waits on one socket and closes another as it is dropped.
    struct Meddler(Arc<UdpSocket>, #[expect(dead_code)] UdpSocket);

    impl Drop for Meddler {
        fn drop(&mut self) {
            let _ = pin!(self.0.readable()).poll(&mut Context::from_waker(Waker::noop()));
        }
    }

    run(async {
        let (near, far) = udp_pair().await?;
        let far = Arc::new(far);
        // The second waker displaces the first, and the event consumes the second.
        for _ in 0..2 {
            let meddler = Meddler(far.clone(), UdpSocket::bind(ANY_PORT).await?);
            let waker = Waker::from(Arc::new(Holding(meddler)));
            let polled = far.poll_recv_ready(&mut Context::from_waker(&waker));
            assert!(polled.is_pending());
        }
        assert_eq!(Arc::strong_count(&far), 2);
        near.send(b"!").await?;
        far.readable().await?;
        assert_eq!(Arc::strong_count(&far), 1);
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn churn_sends_no_event_to_the_wrong_socket() {
    use std::io::Write;
    use std::os::unix::net;

    use fusee::io::Interest;
    use fusee::net::UnixStream;

    async fn churn() -> io::Result<()> {
        for _ in 0..500 {
            let (noisy, mut noisy_peer) = net::UnixStream::pair()?;
            let _duplicate = noisy.try_clone()?;
            let noisy = UnixStream::from_std(noisy)?;
            let (silent, _silent_peer) = net::UnixStream::pair()?;

            noisy_peer.write_all(b"in flight")?;
            drop(noisy);
            let silent = UnixStream::from_std(silent)?;
            noisy_peer.write_all(b"to the duplicate")?;

            silent.writable().await?;
            let attempt = silent.try_io(Interest::READABLE, || Ok(()));
            assert_eq!(kind_of(attempt), ErrorKind::WouldBlock);
        }
        Ok(())
    }

    run_on(rescuing_workers(2), async {
        for task in [(); 4].map(|()| fusee::spawn(churn())) {
            task.await??;
        }
        Ok(())
    });
}

#[test]
fn a_loop_on_readiness_meets_its_timeout_whatever_wakers_it_brings() {
    run(async {
        let (peer, ended) = tcp_pair().await?;
        drop(peer);
        let plain = async {
            loop {
                ended.readable().await.unwrap();
                assert_eq!(ended.try_read(&mut [0]).unwrap(), 0);
            }
        };
        assert!(timeout(Duration::from_millis(5), plain).await.is_err());

        let each_with_a_new_waker = async {
            let mut steps = FuturesUnordered::new();
            loop {
                steps.push(ended.readable());
                steps.next().await.unwrap().unwrap();
            }
        };
        let limited = timeout(Duration::from_millis(5), each_with_a_new_waker);
        assert!(limited.await.is_err());
        Ok(())
    });
}

#[test]
fn asking_about_readiness_gets_an_answer_on_an_empty_budget() {
    run(async {
        let (_peer, stream) = tcp_pair().await?;
        stream.writable().await?;
        for _ in 0..1000 {
            assert!(Probe::default().poll(pin!(stream.writable())).is_ready());
        }
        assert!(!fusee::task::coop::has_budget_remaining());
        Ok(())
    });
}
