use std::io::{IoSlice, IoSliceMut};
use std::net::SocketAddr;
use std::pin::pin;

use fusee::io::{AsyncReadExt, AsyncWriteExt, Interest};
use fusee::net::TcpSocket;

use crate::*;

/// Holds a port on which nothing listens.
fn deaf_socket() -> io::Result<(TcpSocket, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(ANY_PORT.parse().unwrap())?;
    let address = socket.local_addr()?;
    Ok((socket, address))
}

#[test]
fn an_echo_larger_than_the_kernels_buffers_arrives_intact() {
    for builder in [current_thread(), rescuing_workers(2)] {
        run_on(builder, async {
            let (client, mut server) = tcp_pair().await?;
            fusee::spawn(async move {
                let (mut reader, mut writer) = server.split();
                fusee::io::copy(&mut reader, &mut writer).await
            });
            let (mut reader, mut writer) = client.into_split();
            fusee::spawn(async move { writer.write_all(&pattern(24 << 20)).await });

            let mut echoed = Vec::new();
            reader.read_to_end(&mut echoed).await?;
            assert!(echoed == pattern(24 << 20));
            Ok(())
        });
    }
}

#[test]
fn connect_reports_a_refusal_and_tries_the_next_address() {
    run(async {
        let (_held, deaf) = deaf_socket()?;
        let refused = ErrorKind::ConnectionRefused;
        assert_eq!(kind_of(TcpStream::connect(deaf).await), refused);
        assert_eq!(kind_of(TcpSocket::new_v4()?.connect(deaf).await), refused);

        let listener = TcpListener::bind(ANY_PORT).await?;
        let open = listener.local_addr()?;
        let stream = TcpStream::connect(&[deaf, open][..]).await?;
        assert_eq!(stream.peer_addr()?, open);
        Ok(())
    });
}

#[test]
fn an_accepted_stream_writes_without_waiting_for_the_poller() {
    run(async {
        let (mut client, server) = tcp_pair().await?;
        assert_eq!(server.try_write(b"!")?, 1);
        assert_eq!(client.read_u8().await?, b'!');
        Ok(())
    });
}

#[test]
fn peeking_and_the_try_calls_see_the_same_bytes() {
    run(async {
        let (client, server) = tcp_pair().await?;
        assert_eq!(kind_of(server.try_read(&mut [0])), ErrorKind::WouldBlock);
        let parts = [IoSlice::new(b"abc"), IoSlice::new(b"def")];
        assert_eq!(client.try_write_vectored(&parts)?, 6);

        let mut peeked = [0; 8];
        assert_eq!(server.peek(&mut peeked).await?, 6);
        assert_eq!(&peeked[..6], b"abcdef");

        let (mut first, mut second) = ([0; 1], [0; 2]);
        let mut parts = [IoSliceMut::new(&mut first), IoSliceMut::new(&mut second)];
        assert_eq!(server.try_read_vectored(&mut parts)?, 3);
        assert_eq!((&first, &second), (b"a", b"bc"));

        let mut rest = b">".to_vec();
        assert_eq!(server.try_read_buf(&mut rest)?, 3);
        assert_eq!(rest, b">def");
        Ok(())
    });
}

#[test]
fn a_hang_up_stays_visible_after_readiness_is_cleared_by_hand() {
    run(async {
        let (client, server) = tcp_pair().await?;
        drop(client);
        while !server.ready(Interest::READABLE).await?.is_read_closed() {
            fusee::task::yield_now().await;
        }
        let _ = server.try_io::<()>(Interest::READABLE, || Err(ErrorKind::WouldBlock.into()));
        assert!(server.ready(Interest::READABLE).await?.is_read_closed());
        Ok(())
    });
}

#[test]
fn a_reset_wakes_the_reader_and_shutdown_still_succeeds() {
    run(async {
        let (mut client, server) = tcp_pair().await?;
        {
            let mut read = pin!(client.read_u8());
            assert!(is_waiting(read.as_mut()).await);
            server.set_zero_linger()?;
            drop(server);
            assert_eq!(kind_of(read.await), ErrorKind::ConnectionReset);
        }
        client.shutdown().await
    });
}

#[test]
fn only_halves_of_one_stream_reunite_and_it_stays_open() {
    run(async {
        let (client, server) = tcp_pair().await?;
        let (client_reader, client_writer) = client.into_split();
        let (mut server_reader, server_writer) = server.into_split();

        let mismatch = client_reader.reunite(server_writer).unwrap_err();
        let mut client = client_writer.reunite(mismatch.0).unwrap();
        client.write_u8(1).await?;
        assert_eq!(server_reader.read_u8().await?, 1);

        drop(mismatch.1);
        assert_eq!(client.read(&mut [0]).await?, 0);
        Ok(())
    });
}

#[test]
fn a_blocking_std_stream_is_made_non_blocking_and_can_go_back() {
    run(async {
        let listener = TcpListener::from_std(std::net::TcpListener::bind(ANY_PORT)?)?;
        let blocking = std::net::TcpStream::connect(listener.local_addr()?)?;
        let (mut server, _) = listener.accept().await?;

        let client = TcpStream::from_std(blocking)?.into_std()?;
        assert_eq!(kind_of(client.peek(&mut [0])), ErrorKind::WouldBlock);

        server.write_u8(9).await?;
        assert_eq!(TcpStream::try_from(client)?.read_u8().await?, 9);
        Ok(())
    });
}

#[test]
fn options_set_on_a_socket_reach_its_stream() {
    run(async {
        let listener = deaf_socket()?.0.listen(u32::MAX)?;
        let socket = TcpSocket::new_v4()?;
        assert!(!socket.nodelay()? && !socket.keepalive()? && !socket.reuseaddr()?);
        socket.set_nodelay(true)?;
        socket.set_keepalive(true)?;
        socket.set_reuseaddr(true)?;
        socket.set_zero_linger()?;
        socket.set_recv_buffer_size(10_000)?;
        assert!(socket.keepalive()? && socket.reuseaddr()?);
        assert!((10_000..=20_000).contains(&socket.recv_buffer_size()?));

        let stream = socket.connect(listener.local_addr()?).await?;
        stream.set_ttl(17)?;
        assert!(stream.nodelay()?);
        assert_eq!(
            (stream.ttl()?, stream.linger()?),
            (17, Some(Duration::ZERO))
        );
        Ok(())
    });
}
