use std::pin::pin;

use fusee::io::{Interest, ReadBuf};

use crate::*;

#[test]
fn datagrams_keep_their_boundaries_and_senders() {
    run(async {
        let near = UdpSocket::bind(ANY_PORT).await?;
        let far = UdpSocket::bind(ANY_PORT).await?;
        let (from, to) = (near.local_addr()?, far.local_addr()?);
        near.try_send_to(b"one", to)?;
        near.send_to(b"", to).await?;
        poll_fn(|cx| near.poll_send_to(cx, b"three", to)).await?;

        let mut buf = [0; 8];
        assert_eq!(far.peek_sender().await?, from);
        assert_eq!(far.peek_from(&mut buf).await?, (3, from));
        assert_eq!(far.recv_from(&mut buf).await?, (3, from));
        assert_eq!(&buf[..3], b"one");
        assert_eq!(far.recv(&mut buf).await?, 0);

        let mut appended = Vec::with_capacity(16);
        appended.push(b'>');
        assert_eq!(far.recv_buf_from(&mut appended).await?, (5, from));
        assert_eq!(appended, b">three");
        assert_eq!(kind_of(far.try_recv(&mut buf)), ErrorKind::WouldBlock);
        Ok(())
    });
}

#[test]
fn options_read_back() {
    run(async {
        let socket = UdpSocket::bind(ANY_PORT).await?;
        socket.set_broadcast(true)?;
        socket.set_multicast_loop_v4(false)?;
        socket.set_multicast_ttl_v4(3)?;
        socket.set_ttl(9)?;
        assert!(socket.broadcast()? && !socket.multicast_loop_v4()?);
        assert_eq!((socket.multicast_ttl_v4()?, socket.ttl()?), (3, 9));
        Ok(())
    });
}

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
#[cfg(target_os = "linux")]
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
#[cfg(target_os = "linux")]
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
