//! hyper's client parts, and tower's timeout, with no Tokio runtime.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::ptr;
use std::time::Duration;

use axum::body::Body;
use fusee::interop::hyper::{Connector, Timer};
use fusee::interop::tower::Timeout;
use fusee::io::AsyncWriteExt;
use fusee::net::TcpSocket;
use fusee::time::{Instant, sleep};
use hyper::rt::Timer as _;
use tower::{ServiceExt, service_fn};

use crate::harness::*;

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn the_timer_follows_the_paused_clock_and_resets_in_place() {
    paused(async {
        let start = Timer.now();
        let mut timer = Timer.sleep(5 * HOUR);
        let place = ptr::from_ref(&*timer);
        for hours in [1, 9] {
            Timer.reset(&mut timer, start + hours * HOUR);
            assert!(ptr::addr_eq(place, &*timer));
            timer.as_mut().await;
            assert_eq!(Timer.now() - start, hours * HOUR);
        }
    });
}

#[test]
fn the_pool_reuses_a_connection_and_closes_it_when_idle() {
    paused(async {
        let (listener, address) = listen().await;
        let server = fusee::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            for _ in 0..2 {
                read_past(&mut stream, "\r\n\r\n").await;
                stream
                    .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")
                    .await
                    .unwrap();
            }
            read_rest(&mut stream).await
        });
        let client = client::<Body>(false);
        for _ in 0..2 {
            let uri = format!("http://localhost:{}/", address.port())
                .parse()
                .unwrap();
            assert_eq!(text(client.get(uri).await.unwrap()).await, "ok");
            sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(server.await.unwrap(), b"");
    });
}

#[test]
fn the_connector_refuses_https_unless_it_is_beneath_tls() {
    native(async {
        let (_listener, address) = listen().await;
        let uri: hyper::Uri = format!("https://{address}/").parse().unwrap();
        let error = Connector::new().oneshot(uri.clone()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);

        let stream = Connector::new()
            .enforce_http(false)
            .oneshot(uri)
            .await
            .unwrap();
        assert_eq!(stream.inner().peer_addr().unwrap(), address);
        assert!(stream.inner().nodelay().unwrap());
    });
}

#[test]
fn the_connector_reports_a_refusal_and_gives_up_on_silence() {
    paused(async {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        let connect = async || {
            let uri = format!("http://{address}/").parse().unwrap();
            Connector::new()
                .connect_timeout(HOUR)
                .oneshot(uri)
                .await
                .unwrap_err()
                .kind()
        };
        assert_eq!(connect().await, ErrorKind::ConnectionRefused);

        // Linux ignores new connections while a listener's queue is full.
        let _listener = socket.listen(0).unwrap();
        let _queued = send(address, "").await;
        let start = Instant::now();
        assert_eq!(connect().await, ErrorKind::TimedOut);
        assert_eq!(start.elapsed(), HOUR);
    });
}

#[test]
fn the_tower_timeout_passes_on_results_and_fails_with_towers_error() {
    paused(async {
        let slow = service_fn(async |delay| {
            sleep(delay).await;
            Ok::<_, Infallible>(delay)
        });
        assert_eq!(Timeout::new(slow, HOUR).oneshot(HOUR).await.unwrap(), HOUR);
        let late = Timeout::new(slow, HOUR)
            .oneshot(2 * HOUR)
            .await
            .unwrap_err();
        assert!(late.is::<tower::timeout::error::Elapsed>());

        let failing = service_fn(async |()| Err::<(), _>(std::fmt::Error));
        let error = Timeout::new(failing, Duration::MAX)
            .oneshot(())
            .await
            .unwrap_err();
        assert!(error.is::<std::fmt::Error>());
    });
}
