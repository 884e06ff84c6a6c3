//! Servers and clients for the tests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{MethodRouter, any};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};

pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const GET: &str = "GET / HTTP/1.1\r\nhost: test\r\n\r\n";

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Serves `app` until the runtime ends.
pub async fn start(app: Router) -> SocketAddr {
    let (listener, address) = listen().await;
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

pub fn hello() -> Router {
    Router::new().route("/", any("hello"))
}

/// A handler that hands the test a sender for each request, and answers with what is sent on it.
/// The sender closes if the request is dropped.
pub fn held() -> (
    MethodRouter,
    mpsc::UnboundedReceiver<oneshot::Sender<&'static str>>,
) {
    let (arrived, requests) = mpsc::unbounded_channel();
    let handler = any(move || async move {
        let (answer, answered) = oneshot::channel();
        arrived.send(answer).unwrap();
        answered.await.unwrap()
    });
    (handler, requests)
}

/// A server with a new certificate for the loopback address, and a client that trusts it.
pub fn tls_configs() -> (ServerConfig, ClientConfig) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    #[allow(
        deprecated,
        reason = "ring builds much faster than the recommended provider"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let client = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let server = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], key)
        .unwrap();
    (server, client)
}

pub fn client_builder(tls: ClientConfig) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .no_proxy()
        .tls_backend_preconfigured(tls)
}

/// A client for plain HTTP/1, or for HTTP/2 with prior knowledge.
pub fn client(http2: bool) -> reqwest::Client {
    let builder = client_builder(tls_configs().1);
    let builder = if http2 {
        builder.http2_prior_knowledge()
    } else {
        builder
    };
    builder.build().unwrap()
}

pub async fn fetch(http2: bool, address: SocketAddr, path: &str) -> reqwest::Response {
    let request = client(http2).get(format!("http://{address}{path}"));
    request.send().await.unwrap()
}

pub async fn text(response: reqwest::Response) -> String {
    response.text().await.unwrap()
}

/// Bytes in which a lost, repeated or swapped piece shows.
pub fn pattern(length: u32, seed: u32) -> Vec<u8> {
    (0..length).map(|i| ((i + seed) % 251) as u8).collect()
}

/// Connects and writes `bytes`.
pub async fn send(address: SocketAddr, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream.write_all(bytes.as_bytes()).await.unwrap();
    stream
}

/// Reads up to the end of `wanted`, and fails if the stream ends first.
pub async fn read_past(stream: &mut (impl AsyncRead + Unpin), wanted: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(wanted.as_bytes()) {
        seen.push(stream.read_u8().await.unwrap());
    }
}

/// Reads until the peer closes or resets the connection.
pub async fn read_rest(stream: &mut (impl AsyncRead + Unpin)) -> Vec<u8> {
    let mut rest = Vec::new();
    if let Err(error) = stream.read_to_end(&mut rest).await {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    rest
}
