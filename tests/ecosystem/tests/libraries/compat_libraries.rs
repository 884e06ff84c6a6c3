//! HTTP libraries that call Tokio directly, unchanged, through `enable_tokio_compat`.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::{WebSocket, WebSocketUpgrade};
use axum::http::{StatusCode, Version};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::{any, get};
use futures_util::{SinkExt, StreamExt, stream};
use tokio_tungstenite::tungstenite::Message;
use tower_http::timeout::TimeoutLayer;

use crate::harness::*;

const SHORT: Duration = Duration::from_millis(20);

pub fn reqwest_client(tls: rustls::ClientConfig) -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_backend_preconfigured(tls)
        .build()
        .unwrap()
}

#[test]
fn reqwest_fetches_over_rustls_and_times_out() {
    compat(async {
        let (handler, _requests) = held();
        let (address, mut tls) = start_tls(hello().route("/held", handler)).await;

        for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
            tls.alpn_protocols = vec![protocol.into()];
            let client = reqwest_client(tls.clone());
            let response = client
                .get(format!("https://{address}/"))
                .send()
                .await
                .unwrap();
            assert_eq!(response.version(), version);
            assert_eq!(response.text().await.unwrap(), "hello");

            let held = client.get(format!("https://{address}/held")).timeout(SHORT);
            assert!(held.send().await.unwrap_err().is_timeout());
        }
    });
}

#[test]
fn a_tower_http_timeout_ends_a_slow_handler() {
    compat(async {
        let (handler, mut requests) = held();
        let deadline = TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, SHORT);
        let address = start(Router::new().route("/", handler).layer(deadline)).await;

        assert_eq!(
            fetch(false, address, "/").await.status(),
            StatusCode::GATEWAY_TIMEOUT
        );
        if let Ok(mut request) = requests.try_recv() {
            request.closed().await;
        }
    });
}

#[test]
fn a_websocket_handler_may_use_fusees_timers() {
    async fn echo(mut socket: WebSocket) {
        while let Some(Ok(message)) = socket.recv().await {
            // axum spawned this task on Tokio.
            fusee::time::sleep(Duration::from_millis(1)).await;
            let _ = socket.send(message).await;
        }
    }

    compat(async {
        let upgrade = async |request: WebSocketUpgrade| request.on_upgrade(echo);
        let address = start(Router::new().route("/", any(upgrade))).await;
        let connecting = tokio_tungstenite::client_async("ws://test/", send(address, "").await);
        let (mut socket, _) = connecting.await.unwrap();

        for message in [Message::text("hello"), Message::binary(vec![7; 1 << 20])] {
            socket.send(message.clone()).await.unwrap();
            assert!(socket.next().await.unwrap().unwrap() == message);
        }
    });
}

#[test]
fn an_event_stream_is_kept_alive() {
    compat(async {
        let quiet = async || {
            let events = stream::pending::<Result<Event, Infallible>>();
            Sse::new(events).keep_alive(KeepAlive::new().interval(SHORT).text("still here"))
        };
        let mut stream = send(start(Router::new().route("/", get(quiet))).await, GET).await;
        for _ in 0..3 {
            read_past(&mut stream, "still here").await;
        }
    });
}

#[test]
fn axums_own_server_runs_handlers_that_call_fusee() {
    compat(async {
        let handler = async || fusee::spawn(async { "from fusee" }).await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        fusee::spawn(axum::serve(listener, Router::new().route("/", get(handler))).into_future());

        assert_eq!(text(fetch(false, address, "/").await).await, "from fusee");
    });
}
