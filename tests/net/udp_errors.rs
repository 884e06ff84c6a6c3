//! A UDP socket whose peer's port is closed, as Linux reports it.

use std::pin::pin;

use fusee::io::{Interest, ReadBuf};

use crate::*;

const KINDS_OF_RECEIVE: usize = 15;

async fn receive(socket: &UdpSocket, kind: usize) -> io::Result<()> {
    let (mut array, mut vec) = ([0; 8], Vec::with_capacity(8));
    let mut spare = [0; 8];
    let mut buf = ReadBuf::new(&mut spare);
    match kind {
        0 => socket.recv(&mut array).await.map(drop),
        1 => socket.recv_from(&mut array).await.map(drop),
        2 => socket.recv_buf(&mut vec).await.map(drop),
        3 => socket.recv_buf_from(&mut vec).await.map(drop),
        4 => socket.peek(&mut array).await.map(drop),
        5 => socket.peek_from(&mut array).await.map(drop),
        6 => socket.peek_sender().await.map(drop),
        7 => poll_fn(|cx| socket.poll_recv(cx, &mut buf)).await,
        8 => (poll_fn(|cx| socket.poll_recv_from(cx, &mut buf)).await).map(drop),
        9 => poll_fn(|cx| socket.poll_peek(cx, &mut buf)).await,
        10 => (poll_fn(|cx| socket.poll_peek_from(cx, &mut buf)).await).map(drop),
        11 => poll_fn(|cx| socket.poll_peek_sender(cx)).await.map(drop),
        12 => {
            let peek = || socket2::SockRef::from(socket).peek_sender().map(drop);
            socket.async_io(Interest::READABLE, peek).await
        }
        13 | 14 => loop {
            match kind {
                13 => socket.readable().await?,
                _ => poll_fn(|cx| socket.poll_recv_ready(cx)).await?,
            }
            match socket.try_recv(&mut array) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => break result.map(drop),
            }
        },
        _ => unreachable!(),
    }
}

#[test]
fn each_kind_of_receive_reports_a_closed_port_and_then_waits_again() {
    run(async {
        for kind in 0..KINDS_OF_RECEIVE {
            let (socket, peer) = udp_pair().await?;
            // Closed to `socket`, while no other test can be given the port.
            peer.connect(peer.local_addr()?).await?;

            let mut first = pin!(receive(&socket, kind));
            assert!(is_waiting(first.as_mut()).await);
            socket.send(b"anyone?").await?;
            assert_eq!(kind_of(first.await), ErrorKind::ConnectionRefused, "{kind}");

            let mut second = pin!(receive(&socket, kind));
            assert!(is_waiting(second.as_mut()).await, "{kind}");
            assert!(is_waiting(pin!(socket.readable())).await, "{kind} spins");
            peer.send_to(b"here", socket.local_addr()?).await?;
            second.await?;
        }
        Ok(())
    });
}

#[test]
fn a_full_socket_waits_for_room_even_after_an_error() {
    run(async {
        let (socket, peer) = udp_pair().await?;
        peer.connect(peer.local_addr()?).await?;
        socket.send(b"anyone?").await?;
        socket.ready(Interest::ERROR).await?;

        // Loopback never fills a UDP socket, so the closure plays the kernel.
        let _ = socket.try_io::<()>(Interest::WRITABLE, || Err(ErrorKind::WouldBlock.into()));
        let attempt = socket.try_io(Interest::WRITABLE, || Ok(()));
        assert_eq!(kind_of(attempt), ErrorKind::WouldBlock);
        Ok(())
    });
}
