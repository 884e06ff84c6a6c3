//! A socket that outlives its runtime, or never had one.

use std::pin::pin;

use fusee::io::{AsyncReadExt, AsyncWriteExt};

use crate::runtimes::{Probe, assert_panics_here};
use crate::*;

#[track_caller]
fn assert_gone<T: std::fmt::Debug>(result: io::Result<T>) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Other);
    assert!(fusee::runtime::is_rt_shutdown_err(&error), "{error}");
}

#[test]
fn a_wait_in_progress_and_every_later_one_fail() {
    for mut builder in [current_thread(), rescuing_workers(2)] {
        let home = builder.build().unwrap();
        let (mut client, _server) = home.block_on(tcp_pair()).unwrap();
        let listener = home.block_on(TcpListener::bind(ANY_PORT)).unwrap();
        run(async {
            let mut accept = pin!(listener.accept());
            assert!(is_waiting(accept.as_mut()).await);
            std::thread::spawn(|| drop(home));
            assert_gone(accept.await);

            assert_gone(listener.accept().await);
            // Shutdown reaches the sockets one by one, so this waits for it too.
            assert_gone(client.read_u8().await);
            assert_gone(client.write_u8(0).await);
            assert_gone(client.writable().await);
            Ok(())
        });
    }
}

#[test]
fn the_socket_can_still_flush_and_move_to_another_runtime() {
    let home = current_thread().build().unwrap();
    let (client, server) = home.block_on(tcp_pair()).unwrap();
    drop(home);
    assert_eq!(client.try_write(b"!").unwrap(), 1);
    run(async {
        let mut server = TcpStream::from_std(server.into_std()?)?;
        assert_eq!(server.read_u8().await?, b'!');
        Ok(())
    });
}

#[test]
fn registering_fails() {
    let handle = current_thread().build().unwrap().handle().clone();
    let _entered = handle.enter();
    let socket = std::net::UdpSocket::bind(ANY_PORT).unwrap();
    assert_gone(UdpSocket::from_std(socket));
}

#[test]
fn opening_one_outside_a_runtime_panics_at_the_call_or_the_await() {
    #[allow(
        clippy::redundant_async_block,
        reason = "the panic is to name this `.await`"
    )]
    fn refused<T>(future: impl Future<Output = T>) {
        assert_panics_here("runtime", || {
            Probe::default().poll(pin!(async { future.await }))
        });
    }
    refused(TcpListener::bind(ANY_PORT));
    refused(TcpStream::connect(ANY_PORT));
    refused(UdpSocket::bind(ANY_PORT));
    let socket = std::net::UdpSocket::bind(ANY_PORT).unwrap();
    assert_panics_here("runtime", || UdpSocket::from_std(socket));
}
