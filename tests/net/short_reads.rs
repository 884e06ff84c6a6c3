//! A read can stop short with more queued. The peer then stays silent, so no later event can
//! rescue a reader that took the short read for "drained".

use std::io::{IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use fusee::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, Interest};
use fusee::net::UnixStream;
use fusee::net::unix::pipe::Receiver;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::pipe::PipeFlags;
use socket2::{Domain, SockRef, Socket, Type};

use crate::*;

/// Lets every event in first, then expects one read for each of `pieces`.
async fn expect_reads(mut stream: impl AsyncRead + Unpin, pieces: &[&[u8]]) -> io::Result<()> {
    take_in_events().await?;
    let mut buf = [0; 64];
    for piece in pieces {
        let len = stream.read(&mut buf).await?;
        assert_eq!(&buf[..len], *piece);
    }
    Ok(())
}

fn send_around_urgent_byte(peer: SockRef<'_>) -> io::Result<()> {
    peer.send(b"before")?;
    peer.send_out_of_band(b"!")?;
    peer.send(b"after").map(drop)
}

async fn prompt_tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let (peer, reader) = tcp_pair().await?;
    peer.set_nodelay(true)?;
    Ok((peer, reader))
}

#[test]
fn tcp_urgent_data() {
    run(async {
        let (peer, reader) = prompt_tcp_pair().await?;
        send_around_urgent_byte((&peer).into())?;
        expect_reads(reader, &[b"before", b"after"]).await
    });
}

#[test]
fn tcp_urgent_data_that_the_poller_has_not_seen_yet() {
    run(async {
        let (peer, mut reader) = prompt_tcp_pair().await?;
        take_in_events().await?;
        send_around_urgent_byte((&peer).into())?;
        assert_eq!(reader.read(&mut [0; 64]).await?, b"before".len());
        expect_reads(reader, &[b"after"]).await
    });
}

#[test]
fn tcp_urgent_data_that_the_program_has_taken() {
    run(async {
        let (peer, reader) = prompt_tcp_pair().await?;
        send_around_urgent_byte((&peer).into())?;
        let take = || SockRef::from(&reader).recv_out_of_band(&mut [MaybeUninit::uninit()]);
        assert_eq!(reader.async_io(Interest::PRIORITY, take).await?, 1);
        let _ = reader.try_io::<()>(Interest::PRIORITY, || Err(ErrorKind::WouldBlock.into()));
        expect_reads(reader, &[b"before", b"after"]).await
    });
}

#[test]
fn urgent_data_that_the_program_has_taken_unannounced() {
    fn take(socket: SockRef<'_>) -> io::Result<usize> {
        // Blocks the only worker, so that the poller never sees the byte.
        loop {
            match socket.recv_out_of_band(&mut [MaybeUninit::uninit()]) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => std::thread::yield_now(),
                taken => return taken,
            }
        }
    }

    run(async {
        let (peer, reader) = prompt_tcp_pair().await?;
        send_around_urgent_byte((&peer).into())?;
        take((&reader).into())?;
        expect_reads(reader, &[b"before", b"after"]).await?;

        let (peer, reader) = prompt_tcp_pair().await?;
        let duplicate = reader.into_std()?;
        let reader = TcpStream::from_std(duplicate.try_clone()?)?;
        send_around_urgent_byte((&peer).into())?;
        take((&duplicate).into())?;
        expect_reads(reader, &[b"before", b"after"]).await
    });
}

#[test]
fn the_last_bytes_together_with_close() {
    run(async {
        let (mut peer, reader) = tcp_pair().await?;
        peer.write_all(b"bye").await?;
        peer.shutdown().await?;
        expect_reads(reader, &[b"bye", b""]).await?;

        let (mut peer, reader) = UnixStream::pair()?;
        peer.write_all(b"bye").await?;
        peer.shutdown().await?;
        expect_reads(reader, &[b"bye", b""]).await
    });
}

#[test]
fn unix_urgent_data() {
    run(async {
        let (peer, reader) = UnixStream::pair()?;
        match send_around_urgent_byte((&peer).into()) {
            // A kernel can be built without it.
            Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => Ok(()),
            sent => sent.and(expect_reads(reader, &[b"before", b"after"]).await),
        }
    });
}

#[test]
fn a_passed_descriptor() {
    run(async {
        let (mut peer, reader) = UnixStream::pair()?;
        let file = tempfile::tempfile()?;
        let descriptors = [file.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        assert!(control.push(SendAncillaryMessage::ScmRights(&descriptors)));
        let text = [IoSlice::new(b"with")];
        rustix::net::sendmsg(&peer, &text, &mut control, SendFlags::empty())?;
        peer.write_all(b"without").await?;
        expect_reads(reader, &[b"with", b"without"]).await
    });
}

#[test]
fn a_seqpacket_socket_passed_off_as_a_stream() {
    run(async {
        let (peer, reader) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
        peer.send(b"one")?;
        peer.send(b"two")?;
        expect_reads(UnixStream::from_std(reader.into())?, &[b"one", b"two"]).await
    });
}

#[test]
fn a_packet_pipe() {
    run(async {
        let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::DIRECT | PipeFlags::CLOEXEC)?;
        let mut writer = std::fs::File::from(writer);
        writer.write_all(b"one")?;
        writer.write_all(b"two")?;
        expect_reads(Receiver::from_owned_fd(reader)?, &[b"one", b"two"]).await
    });
}

#[test]
fn an_ordinary_short_read_spares_the_read_that_would_block() {
    run(async {
        let (mut peer, mut tcp) = tcp_pair().await?;
        peer.write_all(b"all").await?;
        expect_reads(&mut tcp, &[b"all"]).await?;
        let attempt = tcp.try_io(Interest::READABLE, || Ok(()));
        assert_eq!(kind_of(attempt), ErrorKind::WouldBlock);

        let (mut peer, mut unix) = UnixStream::pair()?;
        peer.write_all(b"all").await?;
        expect_reads(&mut unix, &[b"all"]).await?;
        let attempt = unix.try_io(Interest::READABLE, || Ok(()));
        assert_eq!(kind_of(attempt), ErrorKind::WouldBlock);
        Ok(())
    });
}
