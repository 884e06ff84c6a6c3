//! Windows named pipes.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::windows::named_pipe::{ClientOptions, PipeEnd, PipeMode, ServerOptions};

use crate::*;

fn fresh_name() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    format!(r"\\.\pipe\fusee-test-{process}-{count}")
}

#[test]
fn bulk_arrives_in_order_and_then_the_end() {
    run_on(rescuing_workers(2), async {
        let name = fresh_name();
        let mut server = ServerOptions::new().create(&name)?;
        let mut client = ClientOptions::new().open(&name)?;
        server.connect().await?;

        let writer = fusee::spawn(async move {
            for chunk in pattern(1 << 20).chunks(50_000) {
                client.write_all(chunk).await?;
            }
            io::Result::Ok(())
        });
        let mut received = Vec::new();
        server.read_to_end(&mut received).await?;
        assert!(received == pattern(1 << 20));
        writer.await?
    });
}

#[test]
fn a_cancelled_connect_loses_no_client_and_an_instance_serves_another() {
    run(async {
        let name = fresh_name();
        let mut server = ServerOptions::new().create(&name)?;
        for number in 0..3 {
            assert!(is_waiting(pin!(server.connect())).await);
            let mut client = ClientOptions::new().open(&name)?;
            server.connect().await?;
            client.write_u8(number).await?;
            assert_eq!(server.read_u8().await?, number);
            server.write_u8(number + 1).await?;
            assert_eq!(client.read_u8().await?, number + 1);
            server.disconnect()?;
        }
        Ok(())
    });
}

#[test]
fn a_client_ends_a_waiting_connect_and_readiness_follows_the_bytes() {
    run(async {
        let name = fresh_name();
        let server = ServerOptions::new().create(&name)?;
        let mut connect = pin!(server.connect());
        assert!(is_waiting(connect.as_mut()).await);
        let client = ClientOptions::new().open(&name)?;
        connect.await?;

        assert_eq!(kind_of(server.try_read(&mut [0])), ErrorKind::WouldBlock);
        client.writable().await?;
        assert_eq!(client.try_write(b"hi")?, 2);
        server.readable().await?;
        let mut received = Vec::with_capacity(8);
        server.try_read_buf(&mut received)?;
        assert_eq!(received, b"hi");
        Ok(())
    });
}

#[test]
fn messages_keep_their_boundaries() {
    run(async {
        let name = fresh_name();
        let mut options = ServerOptions::new();
        let options = options.pipe_mode(PipeMode::Message).max_instances(3);
        let mut server = options.create(&name)?;
        let mut client = (ClientOptions::new().pipe_mode(PipeMode::Message)).open(&name)?;
        server.connect().await?;

        server.write_all(b"one").await?;
        server.write_all(b"three").await?;
        assert_eq!(client.read(&mut [0; 64]).await?, 3);
        assert_eq!(client.read(&mut [0; 64]).await?, 5);

        let (server, client) = (server.info()?, client.info()?);
        assert_eq!((server.end, client.end), (PipeEnd::Server, PipeEnd::Client));
        assert_eq!((client.mode, client.max_instances), (PipeMode::Message, 3));
        Ok(())
    });
}

#[test]
fn what_the_options_forbid_is_refused() {
    const ERROR_PIPE_BUSY: i32 = 231;
    run(async {
        let (name, mut client) = (fresh_name(), ClientOptions::new());
        assert_eq!(kind_of(client.open(&name)), ErrorKind::NotFound);
        assert_eq!(
            kind_of(client.open(name.clone() + "\0")),
            ErrorKind::InvalidInput
        );

        let _server = ServerOptions::new().access_inbound(false).create(&name)?;
        assert_eq!(kind_of(client.open(&name)), ErrorKind::PermissionDenied);

        let _reader = client.write(false).open(&name)?;
        let busy = client.open(&name).unwrap_err();
        assert_eq!(busy.raw_os_error(), Some(ERROR_PIPE_BUSY));
        Ok(())
    });
}

#[test]
fn a_name_has_only_one_first_instance() {
    run(async {
        let name = fresh_name();
        let first = || ServerOptions::new().first_pipe_instance(true).create(&name);
        let _server = first()?;
        assert_eq!(kind_of(first()), ErrorKind::PermissionDenied);
        Ok(())
    });
}
