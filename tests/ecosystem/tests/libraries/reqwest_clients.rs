//! reqwest, in the clear and over rustls.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::Version;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep};
use tokio_rustls::TlsAcceptor;

use crate::harness::*;

/// Serves `app` over TLS, and gives the configuration of a client that trusts it.
async fn start_tls(app: Router) -> (SocketAddr, rustls::ClientConfig) {
    let (mut server, client) = tls_configs();
    server.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(server));
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let (handshake, app) = (acceptor.accept(stream), app.clone());
            tokio::spawn(async move {
                let stream = TokioIo::new(handshake.await.unwrap());
                let http = Builder::new(TokioExecutor::new());
                let _ = http
                    .serve_connection(stream, TowerToHyperService::new(app))
                    .await;
            });
        }
    });
    (address, client)
}

#[tokio::test(start_paused = true)]
async fn requests_cross_rustls_and_time_out_on_the_paused_clock() {
    let (handler, mut requests) = held();
    let (address, mut tls) = start_tls(hello().route("/held", handler)).await;

    for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
        tls.alpn_protocols = vec![protocol.into()];
        let client = client_builder(tls.clone()).timeout(HOUR).build().unwrap();
        let begun = Instant::now();
        let response = client
            .get(format!("https://{address}/"))
            .send()
            .await
            .unwrap();
        assert_eq!(response.version(), version);
        assert_eq!(text(response).await, "hello");

        let late = client.get(format!("https://{address}/held")).send().await;
        assert!(late.unwrap_err().is_timeout());
        assert_eq!(begun.elapsed(), HOUR);
        requests.recv().await.unwrap().closed().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_pool_resolves_a_name_reuses_its_connection_and_closes_it_when_idle() {
    let (listener, address) = listen().await;
    let server = tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        for _ in 0..2 {
            read_past(&mut stream, "\r\n\r\n").await;
            let response = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
            stream.write_all(response).await.unwrap();
        }
        read_rest(&mut stream).await
    });
    let (client, begun) = (client(false), Instant::now());
    for _ in 0..2 {
        let request = client.get(format!("http://localhost:{}/", address.port()));
        assert_eq!(text(request.send().await.unwrap()).await, "ok");
        sleep(SECOND).await;
    }
    assert_eq!(server.await.unwrap(), b"");
    assert!(begun.elapsed() >= 90 * SECOND, "that is reqwest's default");
}
