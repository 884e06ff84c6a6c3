//! axum's own `serve`, with WebSockets, event streams, tower-http and graceful shutdown.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;

use axum::Router;
use axum::body::Bytes;
use axum::extract::ConnectInfo;
use axum::extract::ws::{WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::{any, get, post};
use futures_util::{SinkExt, StreamExt, stream};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_tungstenite::tungstenite::Message;
use tower_http::timeout::TimeoutLayer;

use crate::harness::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn large_bodies_cross_intact_from_many_clients_in_both_versions() {
    let address = start(Router::new().route("/", post(async |body: Bytes| body))).await;
    let mut clients = JoinSet::new();
    for seed in 0..16 {
        clients.spawn(async move {
            let sent = pattern(300_000, seed);
            let request = client(seed % 2 == 0).post(format!("http://{address}/"));
            let response = request.body(sent.clone()).send().await.unwrap();
            assert!(response.bytes().await.unwrap() == sent);
        });
    }
    clients.join_all().await;
}

#[tokio::test]
async fn handlers_see_the_peers_address() {
    let who = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| format!("<{peer}>");
    let app = Router::new().route("/", get(who));
    let (listener, address) = listen().await;
    let services = app.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, services).into_future());

    let mut stream = send(address, GET).await;
    let expected = format!("<{}>", stream.local_addr().unwrap());
    read_past(&mut stream, &expected).await;
}

#[tokio::test]
async fn a_unix_socket_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("http");
    tokio::spawn(axum::serve(UnixListener::bind(&path).unwrap(), hello()).into_future());

    let mut stream = UnixStream::connect(&path).await.unwrap();
    stream.write_all(GET.as_bytes()).await.unwrap();
    read_past(&mut stream, "hello").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_panicking_handler_costs_only_its_own_request() {
    async fn broken() {
        panic!("this handler is meant to panic");
    }
    let address = start(hello().route("/broken", get(broken))).await;
    for http2 in [false, true] {
        let request = client(http2).get(format!("http://{address}/broken"));
        request.send().await.unwrap_err();
        assert_eq!(text(fetch(http2, address, "/").await).await, "hello");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_websocket_echoes_small_and_large_messages() {
    async fn echo(mut socket: WebSocket) {
        while let Some(Ok(message)) = socket.recv().await {
            let _ = socket.send(message).await;
        }
    }
    let upgrade = async |request: WebSocketUpgrade| request.on_upgrade(echo);
    let address = start(Router::new().route("/", any(upgrade))).await;
    let connecting = tokio_tungstenite::client_async("ws://test/", send(address, "").await);
    let (mut socket, _) = connecting.await.unwrap();

    for message in [Message::text("hello"), Message::binary(pattern(1 << 20, 0))] {
        socket.send(message.clone()).await.unwrap();
        assert!(socket.next().await.unwrap().unwrap() == message);
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_stream_is_kept_alive_on_the_paused_clock() {
    let quiet = async || {
        let events = stream::pending::<Result<Event, Infallible>>();
        Sse::new(events).keep_alive(KeepAlive::new().interval(HOUR).text("still here"))
    };
    let begun = Instant::now();
    let mut stream = send(start(Router::new().route("/", get(quiet))).await, GET).await;
    for hours in 1..=3 {
        read_past(&mut stream, "still here").await;
        assert_eq!(begun.elapsed(), hours * HOUR);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tower_http_timeout_ends_a_slow_handler_on_the_paused_clock() {
    let (handler, mut requests) = held();
    let deadline = TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, HOUR);
    let address = start(hello().route("/held", handler).layer(deadline)).await;

    let begun = Instant::now();
    assert_eq!(text(fetch(false, address, "/").await).await, "hello");
    let late = fetch(false, address, "/held").await;
    assert_eq!(
        (late.status(), begun.elapsed()),
        (StatusCode::GATEWAY_TIMEOUT, HOUR)
    );
    assert!(requests.recv().await.unwrap().is_closed());
}

#[tokio::test(start_paused = true)]
async fn graceful_shutdown_refuses_new_clients_and_waits_for_requests_in_flight() {
    for http2 in [false, true] {
        let (handler, mut requests) = held();
        let (listener, address) = listen().await;
        let (stop, stopped) = oneshot::channel();
        let server = axum::serve(listener, Router::new().route("/", handler))
            .with_graceful_shutdown(async { stopped.await.unwrap() });
        let server = tokio::spawn(server.into_future());
        let response = tokio::spawn(async move { text(fetch(http2, address, "/").await).await });
        let request = requests.recv().await.unwrap();

        stop.send(()).unwrap();
        sleep(HOUR).await;
        assert!(!server.is_finished());
        let refused = TcpStream::connect(address).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);

        request.send("finished").unwrap();
        server.await.unwrap().unwrap();
        assert_eq!(response.await.unwrap(), "finished");
    }
}
