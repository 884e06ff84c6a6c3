//! The changelog's replacement for 0.1.0's `serve`, which is in the `http_server` example: what it
//! does with clients that are slow, silent or idle, and how it stops.

use std::future::pending;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use axum::Router;
use axum::body::Body;
use axum::http::{Request, StatusCode};
use axum::routing::{get, post};
use fusee::io::AsyncWriteExt;
use fusee::net::TcpStream;
use fusee::sync::oneshot;
use fusee::task::JoinHandle;
use fusee::time::{Instant, sleep, timeout};
use futures_util::stream;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};

use crate::harness::{
    GET, HOUR, SECOND, fetch, held, hello, listen, read_past, read_rest, send, text,
};
use crate::http_server::serve::serve;
use crate::http_server::service_for;

const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// A server that shuts down when the sender is dropped.
async fn stoppable(app: Router) -> (SocketAddr, oneshot::Sender<()>, JoinHandle<()>) {
    let (listener, address) = listen().await;
    let (stop, stopped) = oneshot::channel();
    let server = serve(listener, move |_| app.clone(), async {
        stopped.await.unwrap_or(())
    });
    (address, stop, fusee::spawn(server))
}

async fn seconds_until_closed(mut stream: TcpStream) -> u64 {
    let begun = Instant::now();
    read_rest(&mut stream).await;
    begun.elapsed().as_secs()
}

async fn after_one_request(address: SocketAddr) -> TcpStream {
    let mut stream = send(address, GET).await;
    read_past(&mut stream, "hello").await;
    stream
}

#[fusee::test(start_paused = true)]
async fn the_example_answers_in_time_or_gives_up_after_two_seconds() {
    let (listener, address) = listen().await;
    fusee::spawn(serve(listener, service_for, pending()));
    for http2 in [false, true] {
        assert!(
            text(fetch(http2, address, "/").await)
                .await
                .starts_with("hello, 127.0.0.1:")
        );
        assert_eq!(
            text(fetch(http2, address, "/sleep/200").await).await,
            "slept for 200 ms\n"
        );
        let begun = Instant::now();
        let late = fetch(http2, address, "/sleep/5000").await;
        assert_eq!(
            (late.status(), begun.elapsed()),
            (StatusCode::GATEWAY_TIMEOUT, 2 * SECOND)
        );
    }
}

#[fusee::test(start_paused = true)]
async fn a_client_that_never_sends_a_request_is_dropped() {
    let (address, _stop, _) = stoppable(hello()).await;
    for opening in ["", "GET / HT", &HTTP2_PREFACE[..9], HTTP2_PREFACE] {
        assert_eq!(
            seconds_until_closed(send(address, opening).await).await,
            30,
            "{opening:?}"
        );
    }
}

#[fusee::test(start_paused = true)]
async fn trickling_a_header_earns_no_more_time() {
    let (address, _stop, _) = stoppable(hello()).await;
    let mut stream = after_one_request(address).await;
    let begun = Instant::now();
    stream.write_all(b"GET / HTTP/1.1\r\nslow: ").await.unwrap();
    while timeout(7 * SECOND, read_rest(&mut stream)).await.is_err() {
        stream.write_all(b"x").await.unwrap();
    }
    assert_eq!(begun.elapsed().as_secs(), 75);
}

#[fusee::test(start_paused = true)]
async fn an_http1_connection_is_kept_until_it_has_idled_too_long() {
    let (address, _stop, _) = stoppable(hello()).await;
    let mut stream = after_one_request(address).await;
    for _ in 0..3 {
        sleep(74 * SECOND).await;
        stream.write_all(GET.as_bytes()).await.unwrap();
        read_past(&mut stream, "hello").await;
    }
    assert_eq!(seconds_until_closed(stream).await, 75);
}

#[fusee::test(start_paused = true)]
async fn an_http2_connection_is_kept_until_it_has_idled_too_long() {
    let (address, _stop, _) = stoppable(hello()).await;
    let stream = TokioIo::new(send(address, "").await);
    let (mut sender, connection) = http2::handshake(TokioExecutor::new(), stream)
        .await
        .unwrap();
    let connection = fusee::spawn(connection);
    for pause in [0, 74, 74] {
        sleep(pause * SECOND).await;
        let request = Request::get("http://test/").body(Body::empty()).unwrap();
        assert_eq!(
            sender.send_request(request).await.unwrap().status(),
            StatusCode::OK
        );
    }
    let begun = Instant::now();
    connection.await.unwrap().expect("the server says goodbye");
    assert_eq!(begun.elapsed().as_secs(), 75);
}

#[fusee::test(start_paused = true)]
async fn slow_handlers_and_slow_uploads_are_left_alone() {
    let slow = async |body: String| {
        sleep(HOUR).await;
        body
    };
    let (address, _stop, _) = stoppable(Router::new().route("/", post(slow))).await;
    let mut stream = send(address, "POST / HTTP/1.1\r\ncontent-length: 8\r\n\r\nslow").await;
    sleep(HOUR).await;
    stream.write_all(b"body").await.unwrap();
    read_past(&mut stream, "slowbody").await;
}

#[fusee::test(start_paused = true)]
async fn shutdown_refuses_new_clients_and_waits_for_requests_in_flight() {
    for http2 in [false, true] {
        let (handler, mut requests) = held();
        let (address, stop, server) = stoppable(Router::new().route("/", handler)).await;
        let response = fusee::spawn(async move { text(fetch(http2, address, "/").await).await });
        let request = requests.recv().await.unwrap();

        drop(stop);
        sleep(HOUR).await;
        assert!(!server.is_finished());
        let refused = TcpStream::connect(address).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);

        request.send("finished").unwrap();
        server.await.unwrap();
        assert_eq!(response.await.unwrap(), "finished");
    }
}

#[fusee::test(start_paused = true)]
async fn shutdown_waits_for_a_body_that_is_still_streaming() {
    for http2 in [false, true] {
        let late = async || {
            Body::from_stream(stream::once(async {
                sleep(HOUR).await;
                io::Result::Ok("late")
            }))
        };
        let (address, stop, server) = stoppable(Router::new().route("/", get(late))).await;
        let begun = Instant::now();
        let body = fusee::spawn(text(fetch(http2, address, "/").await));

        drop(stop);
        server.await.unwrap();
        assert!(begun.elapsed() >= HOUR);
        assert_eq!(body.await.unwrap(), "late");
    }
}

#[fusee::test(start_paused = true)]
async fn shutdown_does_not_wait_for_idle_connections() {
    let (address, stop, server) = stoppable(hello()).await;
    let _silent = send(address, "").await;
    let mut used = after_one_request(address).await;

    let begun = Instant::now();
    drop(stop);
    server.await.unwrap();
    assert_eq!(begun.elapsed().as_secs(), 0);
    assert_eq!(read_rest(&mut used).await, b"");
}

#[fusee::test(start_paused = true)]
async fn an_unfinished_header_cannot_hold_up_shutdown_for_ever() {
    let (address, stop, server) = stoppable(hello()).await;
    let begun = Instant::now();
    let _stalled = send(address, "GET / HT").await;
    sleep(SECOND).await;

    drop(stop);
    server.await.unwrap();
    assert!(begun.elapsed() <= 75 * SECOND);
}
