//! How `serve` stops.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::routing::get;
use fusee::interop::hyper::serve;
use fusee::net::{TcpListener, TcpStream};
use fusee::sync::oneshot;
use fusee::task::JoinHandle;
use fusee::time::{Instant, sleep};
use futures_util::stream;

use crate::harness::*;

const HOUR: Duration = Duration::from_secs(3600);

/// A server that shuts down when the sender is dropped.
async fn stoppable(app: Router) -> (SocketAddr, oneshot::Sender<()>, JoinHandle<io::Result<()>>) {
    let (listener, address) = listen().await;
    let (stop, stopped) = oneshot::channel();
    let server = serve(listener, app).with_graceful_shutdown(async { stopped.await.unwrap_or(()) });
    (address, stop, fusee::spawn(server.into_future()))
}

#[test]
fn shutdown_refuses_new_clients_and_waits_for_requests_in_flight() {
    for http2 in [false, true] {
        paused(async {
            let (handler, mut requests) = held();
            let (address, stop, server) = stoppable(Router::new().route("/", handler)).await;
            let response = fusee::spawn(fetch(http2, address, "/"));
            let request = requests.recv().await.unwrap();

            drop(stop);
            sleep(HOUR).await;
            assert!(!server.is_finished());
            let refused = TcpStream::connect(address).await.unwrap_err();
            assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);

            request.send("finished").unwrap();
            server.await.unwrap().unwrap();
            assert_eq!(text(response.await.unwrap()).await, "finished");
        });
    }
}

#[test]
fn shutdown_waits_for_a_body_that_is_still_streaming() {
    for http2 in [false, true] {
        paused(async {
            let late = async || {
                Body::from_stream(stream::once(async {
                    sleep(HOUR).await;
                    io::Result::Ok("late")
                }))
            };
            let (address, stop, server) = stoppable(Router::new().route("/", get(late))).await;
            let start = Instant::now();
            let response = fetch(http2, address, "/").await;

            drop(stop);
            server.await.unwrap().unwrap();
            assert!(start.elapsed() >= HOUR);
            assert_eq!(text(response).await, "late");
        });
    }
}

#[test]
fn shutdown_does_not_wait_for_idle_connections() {
    paused(async {
        let (address, stop, server) = stoppable(hello()).await;
        let _silent = send(address, "").await;
        let _http2 = connect_http2(address).await;
        let mut used = send(address, GET).await;
        read_past(&mut used, "hello").await;

        let start = Instant::now();
        drop(stop);
        server.await.unwrap().unwrap();
        assert_eq!(start.elapsed().as_secs(), 0);
        assert_eq!(read_rest(&mut used).await, b"");
    });
}

#[test]
fn an_unfinished_header_cannot_hold_up_shutdown_for_ever() {
    paused(async {
        let (address, stop, server) = stoppable(hello()).await;
        let start = Instant::now();
        let _stalled = send(address, "GET / HT").await;
        sleep(Duration::from_secs(1)).await;

        drop(stop);
        server.await.unwrap().unwrap();
        assert!(start.elapsed().as_secs() <= 31);
    });
}

#[test]
fn dropping_the_server_lets_requests_finish_and_then_closes() {
    paused(async {
        let (handler, mut requests) = held();
        let (address, _stop, server) = stoppable(Router::new().route("/", handler)).await;
        let mut stream = send(address, GET).await;
        let request = requests.recv().await.unwrap();

        server.abort();
        sleep(HOUR).await;
        let start = Instant::now();
        request.send("finished").unwrap();
        assert!(read_rest(&mut stream).await.ends_with(b"finished"));
        assert_eq!(start.elapsed().as_secs(), 0);
    });
}

#[test]
fn a_socket_that_is_not_listening_is_an_error() {
    native(async {
        let socket = fusee::net::TcpSocket::new_v4().unwrap();
        let socket = std::os::fd::AsFd::as_fd(&socket)
            .try_clone_to_owned()
            .unwrap();
        let listener = TcpListener::from_std(socket.into()).unwrap();
        let error = serve(listener, hello()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    });
}
