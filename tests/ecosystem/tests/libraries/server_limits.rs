//! What `serve` does with clients that are slow, silent or gone, and when descriptors run out.

use std::convert::Infallible;
use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::Request;
use axum::routing::{get, post};
use fusee::interop::hyper::{Listener, serve};
use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::TcpStream;
use fusee::runtime::Handle;
use fusee::sync::mpsc;
use fusee::time::{Instant, sleep, timeout};
use futures_util::stream;
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::harness::*;
use crate::support::in_child_process;

const SECOND: Duration = Duration::from_secs(1);
const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

async fn seconds_until_closed(mut stream: TcpStream) -> u64 {
    let start = Instant::now();
    read_rest(&mut stream).await;
    start.elapsed().as_secs()
}

async fn after_one_request(address: SocketAddr) -> TcpStream {
    let mut stream = send(address, GET).await;
    read_past(&mut stream, "hello").await;
    stream
}

#[test]
fn a_client_that_never_sends_a_request_is_dropped() {
    paused(async {
        let address = start(hello()).await;
        for opening in ["", "GET / HT", &HTTP2_PREFACE[..9], HTTP2_PREFACE] {
            let seconds = seconds_until_closed(send(address, opening).await).await;
            assert!(
                (30..=31).contains(&seconds),
                "{opening:?} lasted {seconds} s"
            );
        }
    });
}

#[test]
fn trickling_a_header_earns_no_more_time() {
    paused(async {
        let address = start(hello()).await;
        let mut stream = after_one_request(address).await;
        sleep(60 * SECOND).await;

        let start = Instant::now();
        stream.write_all(b"GET / HTTP/1.1\r\nslow: ").await.unwrap();
        while timeout(7 * SECOND, read_rest(&mut stream)).await.is_err() {
            stream.write_all(b"x").await.unwrap();
        }
        assert!((30..=31).contains(&start.elapsed().as_secs()));
    });
}

#[test]
fn an_http1_connection_is_kept_until_it_has_idled_too_long() {
    paused(async {
        let mut stream = after_one_request(start(hello()).await).await;
        for _ in 0..3 {
            sleep(74 * SECOND).await;
            stream.write_all(GET.as_bytes()).await.unwrap();
            read_past(&mut stream, "hello").await;
        }
        assert_eq!(seconds_until_closed(stream).await, 75);
    });
}

#[test]
fn an_http2_connection_is_kept_until_it_has_idled_too_long() {
    paused(async {
        let address = start(hello()).await;
        let (mut sender, connection) = connect_http2(address).await;
        for pause in [0, 74, 74] {
            sleep(pause * SECOND).await;
            let request = Request::get("http://test/").body(Body::empty()).unwrap();
            assert_eq!(
                text(sender.send_request(request).await.unwrap()).await,
                "hello"
            );
        }
        let start = Instant::now();
        connection.await.unwrap().expect("the server says goodbye");
        assert_eq!(start.elapsed().as_secs(), 75);
    });
}

#[test]
fn the_limits_can_be_changed_or_lifted() {
    paused(async {
        let (listener, strict) = listen().await;
        let server = serve(listener, hello())
            .header_read_timeout(2 * SECOND)
            .idle_timeout(5 * SECOND);
        fusee::spawn(server.into_future());
        assert_eq!(seconds_until_closed(send(strict, "").await).await, 2);
        assert_eq!(
            seconds_until_closed(after_one_request(strict).await).await,
            5
        );

        let (listener, lax) = listen().await;
        let server = serve(listener, hello())
            .header_read_timeout(None)
            .idle_timeout(Duration::MAX);
        fusee::spawn(server.into_future());
        let mut stream = send(lax, "").await;
        for _ in 0..2 {
            sleep(1_000_000 * SECOND).await;
            stream.write_all(GET.as_bytes()).await.unwrap();
            read_past(&mut stream, "hello").await;
        }
    });
}

#[test]
fn hypers_own_options_apply() {
    native(async {
        let (listener, address) = listen().await;
        let server = serve(listener, hello()).configure(|http| {
            http.http1().title_case_headers(true);
        });
        fusee::spawn(server.into_future());
        read_past(&mut send(address, GET).await, "Content-Length").await;
    });
}

#[test]
fn slow_handlers_and_slow_uploads_are_left_alone() {
    paused(async {
        let slow = async |body: String| {
            sleep(1000 * SECOND).await;
            body
        };
        let address = start(Router::new().route("/", post(slow))).await;
        let mut stream = send(address, "POST / HTTP/1.1\r\ncontent-length: 8\r\n\r\nslow").await;
        sleep(1000 * SECOND).await;
        stream.write_all(b"body").await.unwrap();
        read_past(&mut stream, "slowbody").await;
    });
}

#[test]
fn a_response_lasts_only_while_the_client_takes_it() {
    paused(async {
        let (alive, mut dropped) = mpsc::unbounded_channel::<mpsc::Receiver<()>>();
        let endless = move || async move {
            let (guard, watcher) = mpsc::channel(1);
            alive.send(watcher).unwrap();
            Body::from_stream(stream::repeat_with(move || {
                let _owned = &guard;
                Ok::<_, Infallible>(Bytes::from_static(&[0; 1 << 16]))
            }))
        };
        let mut stream = send(start(Router::new().route("/", get(endless))).await, GET).await;
        let mut body = dropped.recv().await.unwrap();

        // More than the kernel buffers, so that the server has to write again.
        let mut gulp = vec![0; 64 << 20];
        for _ in 0..2 {
            sleep(60 * SECOND).await;
            // TCP reopens a full window in real time.
            let _hold = fusee::time::hold_auto_advance();
            stream.read_exact(&mut gulp).await.unwrap();
        }
        assert!(!body.is_closed());
        let start = Instant::now();
        body.recv().await;
        assert!(start.elapsed() >= 75 * SECOND);
    });
}

#[test]
fn accepted_sockets_probe_for_a_vanished_peer_and_do_not_delay() {
    native(async {
        let (mut listener, address) = listen().await;
        let _client = send(address, "").await;
        let stream = listener.next_connection().await.unwrap().0.await.unwrap();
        assert!(stream.nodelay().unwrap());
        assert!(rustix::net::sockopt::socket_keepalive(&stream).unwrap());
        assert_eq!(
            rustix::net::sockopt::tcp_keepidle(&stream).unwrap(),
            60 * SECOND
        );
    });
}

#[test]
fn clients_that_vanish_mid_request_leave_nothing_behind() {
    in_child_process(|| {
        native(async {
            let (handler, mut requests) = held();
            let app = Router::new()
                .route("/", handler)
                .route("/upload", post(async |_: String| ()));
            let address = start(app).await;
            let metrics = Handle::current().metrics();
            let descriptors = count_own("fd");

            for round in 0..40 {
                let waiting = send(address, GET).await;
                let mut first = requests.recv().await.unwrap();
                let in_header = send(address, "GET / HT").await;
                let in_body = send(
                    address,
                    "POST /upload HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf",
                )
                .await;
                for stream in [waiting, in_header, in_body] {
                    if round % 2 == 0 {
                        stream.set_zero_linger().unwrap();
                    }
                }
                first.closed().await;

                let (mut sender, _) = connect_http2(address).await;
                let request = Request::get("http://test/").body(Body::empty()).unwrap();
                let response = sender.send_request(request);
                let mut second = requests.recv().await.unwrap();
                drop((response, sender));
                second.closed().await;
            }
            // Well before any timeout could have cleaned up. The one task is the accept loop.
            let clean = until(|| count_own("fd") == descriptors && metrics.num_alive_tasks() <= 1);
            timeout(25 * SECOND, clean).await.unwrap();
        })
    });
}

#[test]
fn the_server_pauses_while_descriptors_are_short_and_then_recovers() {
    in_child_process(|| {
        paused(async {
            let (listener, address) = listen().await;
            let mut queued = send(address, GET).await;

            let mut limit = getrlimit(Resource::Nofile);
            limit.current = Some(64);
            setrlimit(Resource::Nofile, limit).unwrap();
            let hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();

            let (report, mut errors) = mpsc::unbounded_channel();
            let server = serve(listener, hello())
                .on_accept_error(move |error| report.send(error.raw_os_error()).unwrap());
            fusee::spawn(server.into_future());

            sleep(10 * SECOND).await;
            assert!(
                (20..30).contains(&errors.len()),
                "{} attempts",
                errors.len()
            );
            assert_eq!(
                errors.recv().await.unwrap(),
                Some(rustix::io::Errno::MFILE.raw_os_error())
            );
            drop(hoard);
            read_past(&mut queued, "hello").await;
        })
    });
}
