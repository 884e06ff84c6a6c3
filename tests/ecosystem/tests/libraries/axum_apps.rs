//! axum applications on `serve`, with no Tokio runtime.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::error_handling::HandleErrorLayer;
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode, Version};
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use fusee::interop::hyper::serve;
use fusee::interop::tower::{Elapsed, TimeoutLayer};
use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::{UnixListener, UnixStream};
use fusee::time::{Instant, interval, sleep};
use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use tower::{BoxError, ServiceBuilder};

use crate::harness::*;

#[test]
fn one_port_speaks_both_versions() {
    native(async {
        let address = start(hello()).await;
        for (http2, version) in [(false, Version::HTTP_11), (true, Version::HTTP_2)] {
            let response = fetch(http2, address, "/").await;
            assert_eq!(response.version(), version);
            assert_eq!(text(response).await, "hello");
        }
    });
}

#[test]
fn large_bodies_cross_intact_from_many_clients() {
    native(async {
        let address = start(Router::new().route("/", post(async |body: Bytes| body))).await;
        let clients = (0..16_u32).map(|seed| {
            fusee::spawn(async move {
                let sent: Bytes = (0..300_000_u32).map(|i| ((i + seed) % 251) as u8).collect();
                let request =
                    Request::post(format!("http://{address}/")).body(Body::from(sent.clone()));
                let response = client(seed % 2 == 0)
                    .request(request.unwrap())
                    .await
                    .unwrap();
                assert!(response.collect().await.unwrap().to_bytes() == sent);
            })
        });
        futures_util::future::try_join_all(clients).await.unwrap();
    });
}

#[test]
fn handlers_see_the_peers_address() {
    native(async {
        let who = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| format!("<{peer}>");
        let app = Router::new().route("/", get(who));
        let (listener, address) = listen().await;
        let services = app.into_make_service_with_connect_info::<SocketAddr>();
        fusee::spawn(serve(listener, services).into_future());

        for _ in 0..2 {
            let mut stream = send(address, GET).await;
            let expected = format!("<{}>", stream.local_addr().unwrap());
            read_past(&mut stream, &expected).await;
        }
    });
}

#[test]
fn a_unix_socket_is_served() {
    native(async {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("http");
        let listener = UnixListener::bind(&path).unwrap();
        fusee::spawn(serve(listener, hello().into_make_service()).into_future());

        let mut stream = UnixStream::connect(&path).await.unwrap();
        stream.write_all(GET.as_bytes()).await.unwrap();
        read_past(&mut stream, "hello").await;
    });
}

#[test]
fn a_stalled_tls_handshake_holds_up_nobody_and_is_dropped() {
    paused(async {
        let (address, config) = start_tls(hello()).await;
        let start = Instant::now();
        let mut silent = send(address, "").await;

        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        let connecting = connector.connect(address.ip().into(), send(address, "").await);
        let mut stream = connecting.await.unwrap();
        stream.write_all(GET.as_bytes()).await.unwrap();
        read_past(&mut stream, "hello").await;
        assert_eq!(start.elapsed().as_secs(), 0);

        assert_eq!(read_rest(&mut silent).await, b"");
        assert_eq!(start.elapsed().as_secs(), 30);
    });
}

#[test]
fn the_timeout_layer_ends_a_slow_handler_at_its_deadline() {
    paused(async {
        let (handler, mut requests) = held();
        let on_error = async |error: BoxError| {
            assert!(error.is::<Elapsed>());
            StatusCode::GATEWAY_TIMEOUT
        };
        let deadline = ServiceBuilder::new()
            .layer(HandleErrorLayer::new(on_error))
            .layer(TimeoutLayer::new(Duration::from_secs(7)));
        let address = start(hello().route("/held", handler).layer(deadline)).await;

        let start = Instant::now();
        assert_eq!(text(fetch(false, address, "/").await).await, "hello");
        assert_eq!(
            fetch(false, address, "/held").await.status(),
            StatusCode::GATEWAY_TIMEOUT
        );
        assert_eq!(start.elapsed().as_secs(), 7);
        assert!(requests.recv().await.unwrap().is_closed());
    });
}

#[test]
fn events_stream_through_silences_longer_than_the_idle_timeout() {
    paused(async {
        let events = async || {
            let ticks = interval(Duration::from_secs(600)).enumerate().take(3);
            Sse::new(ticks.map(|(n, _)| Ok::<_, Infallible>(Event::default().data(n.to_string()))))
        };
        let address = start(Router::new().route("/", get(events))).await;

        for http2 in [false, true] {
            let start = Instant::now();
            let mut body = fetch(http2, address, "/")
                .await
                .into_body()
                .into_data_stream();
            for n in 0..3 {
                assert_eq!(
                    body.next().await.unwrap().unwrap(),
                    format!("data: {n}\n\n")
                );
                assert_eq!(start.elapsed().as_secs(), n * 600);
            }
        }
    });
}

#[test]
fn a_quiet_tunnel_outlives_the_idle_timeout() {
    paused(async {
        let echo = async |request: Request<Body>| {
            fusee::spawn(async {
                let mut tunnel = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
                let byte = tunnel.read_u8().await.unwrap();
                tunnel.write_u8(byte).await.unwrap();
                tunnel.shutdown().await.unwrap();
            });
        };
        let address = start(Router::new().fallback(echo)).await;

        for http2 in [false, true] {
            let request = Request::connect(format!("http://{address}")).body(Body::empty());
            let client = client(http2);
            let response = client.request(request.unwrap()).await.unwrap();
            let mut tunnel = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
            sleep(Duration::from_secs(3600)).await;
            tunnel.write_u8(42).await.unwrap();
            assert_eq!(tunnel.read_u8().await.unwrap(), 42);
        }
    });
}

#[test]
fn a_panicking_handler_costs_only_its_own_request() {
    native(async {
        async fn broken() {
            panic!("this handler is meant to panic");
        }
        let address = start(hello().route("/broken", get(broken))).await;
        for http2 in [false, true] {
            let uri = format!("http://{address}/broken").parse().unwrap();
            client::<Body>(http2).get(uri).await.unwrap_err();
            assert_eq!(text(fetch(http2, address, "/").await).await, "hello");
        }
    });
}
