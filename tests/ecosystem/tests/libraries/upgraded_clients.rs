//! The changelog's replacements for 0.1.0's `Connector`, `Executor`, `Timer` and `Timeout`, in a
//! program that goes on naming `fusee`.

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, ErrorKind};

use axum::body::Body;
use fusee::net::TcpSocket;
use fusee::time::{Instant, sleep};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tower::timeout::Timeout;
use tower::timeout::error::Elapsed;
use tower::{ServiceExt, service_fn};

use crate::harness::*;

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector
}

#[fusee::test]
async fn hypers_client_speaks_both_versions() {
    let address = start(hello()).await;
    for http2 in [false, true] {
        let client: Client<_, Body> = Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_only(http2)
            .build(connector());
        let response = client
            .get(format!("http://{address}/").parse().unwrap())
            .await;
        assert_eq!(
            response.unwrap().collect().await.unwrap().to_bytes(),
            "hello"
        );
    }
}

#[fusee::test]
async fn the_connector_refuses_https_unless_it_is_beneath_tls() {
    let (_listener, address) = listen().await;
    let uri: hyper::Uri = format!("https://{address}/").parse().unwrap();
    connector().oneshot(uri.clone()).await.unwrap_err();

    let mut beneath_tls = connector();
    beneath_tls.enforce_http(false);
    let stream: fusee::net::TcpStream = beneath_tls.oneshot(uri).await.unwrap().into_inner();
    assert_eq!(stream.peer_addr().unwrap(), address);
    assert!(stream.nodelay().unwrap());
}

#[fusee::test(start_paused = true)]
async fn the_connector_reports_a_refusal_and_gives_up_on_silence() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let connect = async || {
        let mut connector = connector();
        connector.set_connect_timeout(Some(HOUR));
        let uri = format!("http://{address}/").parse().unwrap();
        let error = connector.oneshot(uri).await.unwrap_err();
        error
            .source()
            .unwrap()
            .downcast_ref::<io::Error>()
            .unwrap()
            .kind()
    };
    assert_eq!(connect().await, ErrorKind::ConnectionRefused);

    // Linux ignores new connections while a listener's queue is full.
    let _listener = socket.listen(0).unwrap();
    let _queued = send(address, "").await;
    let begun = Instant::now();
    assert_eq!(connect().await, ErrorKind::TimedOut);
    assert_eq!(begun.elapsed(), HOUR);
}

#[fusee::test(start_paused = true)]
async fn towers_timeout_passes_on_results_and_fails_with_the_same_error() {
    let slow = service_fn(async |delay| {
        sleep(delay).await;
        Ok::<_, Infallible>(delay)
    });
    assert_eq!(Timeout::new(slow, HOUR).oneshot(HOUR).await.unwrap(), HOUR);
    let late = Timeout::new(slow, HOUR).oneshot(2 * HOUR).await;
    assert!(late.unwrap_err().is::<Elapsed>());
}
