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
