use std::net::Shutdown;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::{UnixDatagram, UnixListener, UnixSocket, UnixStream};

use crate::*;

#[test]
fn a_stream_carries_bulk_and_knows_its_peer() {
    run_on(rescuing_workers(2), async {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("socket");
        let listener = UnixListener::bind(&path)?;
        assert_eq!(kind_of(UnixListener::bind(&path)), ErrorKind::AddrInUse);

        let (reader, mut writer) = UnixStream::connect(&path).await?.into_split();
        assert_eq!(reader.peer_addr()?.as_pathname(), Some(&*path));
        fusee::spawn(async move { writer.write_all(&pattern(4 << 20)).await });

        let (mut server, _) = poll_fn(|cx| listener.poll_accept(cx)).await?;
        let mut received = Vec::new();
        server.read_to_end(&mut received).await?;
        assert!(received == pattern(4 << 20));

        let peer = server.peer_cred()?;
        assert_eq!(peer.uid(), rustix::process::geteuid().as_raw());
        assert_eq!(peer.gid(), rustix::process::getegid().as_raw());
        assert_eq!(peer.pid(), Some(std::process::id() as i32));
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_leading_zero_makes_an_abstract_name() {
    run(async {
        let path = format!("\0fusee-test-{}", fastrand::u64(..));
        let name = Some(&path.as_bytes()[1..]);
        let _listener = UnixListener::bind(&path)?;
        let client = UnixStream::connect(&path).await?;
        assert_eq!(client.peer_addr()?.as_abstract_name(), name);

        let folder = tempfile::tempdir()?;
        let receiver = UnixDatagram::bind(folder.path().join("socket"))?;
        let sender = UnixSocket::new_datagram()?;
        sender.bind(&path)?;
        let target = folder.path().join("socket");
        sender.datagram()?.send_to(b"", target).await?;
        assert_eq!(
            receiver.recv_from(&mut []).await?.1.as_abstract_name(),
            name
        );
        Ok(())
    });
}

#[test]
fn datagrams_name_their_sender_if_it_has_a_name() {
    run(async {
        let folder = tempfile::tempdir()?;
        let (from, to) = (folder.path().join("from"), folder.path().join("to"));
        let receiver = UnixDatagram::bind(&to)?;
        UnixDatagram::bind(&from)?.send_to(b"named", &to).await?;
        UnixDatagram::unbound()?.try_send_to(b"not", &to)?;

        let (len, sender) = receiver.recv_from(&mut [0; 8]).await?;
        assert_eq!((len, sender.as_pathname()), (5, Some(&*from)));
        let (len, sender) = receiver.recv_from(&mut [0; 8]).await?;
        assert_eq!((len, sender.is_unnamed()), (3, true));
        Ok(())
    });
}

#[test]
fn a_datagram_sender_waits_for_room_and_stops_at_shutdown() {
    run(async {
        let (near, far) = UnixDatagram::pair()?;
        let sender = fusee::spawn(async move {
            for number in 0..5000_u16 {
                near.send(&number.to_le_bytes()).await?;
            }
            near.shutdown(Shutdown::Write)?;
            near.send(b"late").await
        });
        for number in 0..5000_u16 {
            let mut buf = [0; 2];
            far.recv(&mut buf).await?;
            assert_eq!(u16::from_le_bytes(buf), number);
        }
        assert_eq!(kind_of(sender.await?), ErrorKind::BrokenPipe);
        Ok(())
    });
}

#[test]
fn shutdown_ends_a_waiting_datagram_receive() {
    run(async {
        let (near, _far) = UnixDatagram::pair()?;
        let mut buf = [0; 8];
        let mut waiting = std::pin::pin!(near.recv(&mut buf));
        assert!(is_waiting(waiting.as_mut()).await);
        near.shutdown(Shutdown::Read)?;
        assert_eq!(waiting.await?, 0);
        assert_eq!(near.recv_from(&mut [0; 8]).await?.0, 0);
        Ok(())
    });
}

#[test]
fn a_socket_refuses_the_other_kinds_role() {
    run(async {
        let folder = tempfile::tempdir()?;
        let nowhere = folder.path().join("socket");
        for kind in [
            kind_of(UnixSocket::new_datagram()?.listen(1)),
            kind_of(UnixSocket::new_datagram()?.connect(nowhere).await),
            kind_of(UnixSocket::new_stream()?.datagram()),
        ] {
            assert_eq!(kind, ErrorKind::Other);
        }
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn permissions_apply_to_the_file_only_before_bind() -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("socket");
    let private = fusee::net::unix::Permissions::from_mode(0o600);
    let socket = UnixSocket::new_stream()?;
    socket.set_permissions(private)?;
    socket.bind(&path)?;
    assert_eq!(path.metadata()?.mode() & 0o777, 0o600);
    assert!(socket.set_permissions(private).is_err());
    Ok(())
}
