//! Runtimes, servers and clients for the tests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Response;
use axum::routing::{MethodRouter, any};
use fusee::interop::hyper::{Connector, Executor, Listener, Timer, serve};
use fusee::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use fusee::net::{TcpListener, TcpStream};
use fusee::runtime::Builder;
use fusee::sync::{mpsc, oneshot};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioIo;

use crate::support::within;

pub const HANG: Duration = Duration::from_secs(100);

pub fn two_workers() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).enable_all();
    builder
}

#[track_caller]
fn run(builder: &mut Builder, test: impl Future<Output = ()>) {
    within(HANG, || builder.build().unwrap().block_on(test));
}

/// Runs `test` with no Tokio runtime, so any library that reaches for one panics.
#[track_caller]
pub fn native(test: impl Future<Output = ()>) {
    run(&mut two_workers(), test);
}

/// Like [`native`], on the paused clock.
#[track_caller]
pub fn paused(test: impl Future<Output = ()>) {
    run(
        Builder::new_current_thread()
            .enable_all()
            .start_paused(true),
        test,
    );
}

/// Runs `test` as a task, with Tokio compatibility on.
#[track_caller]
pub fn compat(test: impl Future<Output = ()> + Send + 'static) {
    run(two_workers().enable_tokio_compat(), async {
        fusee::spawn(test).await.unwrap()
    });
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Serves `app` with the default settings, until the runtime ends.
pub async fn start(app: Router) -> SocketAddr {
    let (listener, address) = listen().await;
    fusee::spawn(serve(listener, app).into_future());
    address
}

/// Like [`start`], over TLS. Also returns the configuration of a client that trusts the server.
pub async fn start_tls(app: Router) -> (SocketAddr, rustls::ClientConfig) {
    let (certificate, key) = fusee_ecosystem::certificate();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    #[allow(
        deprecated,
        reason = "ring builds much faster than the recommended provider"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let client = rustls::ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut server = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    server.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];

    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(server));
    let (listener, address) = listen().await;
    let listener = listener.with_handshake(move |stream| acceptor.accept(stream));
    fusee::spawn(serve(listener, app).into_future());
    (address, client)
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

pub fn client<B>(http2: bool) -> Client<Connector, B>
where
    B: hyper::body::Body<Data: Send> + Send,
{
    let mut builder = Client::builder(Executor);
    builder
        .timer(Timer)
        .pool_timer(Timer)
        .http2_only(http2)
        .build(Connector::new())
}

pub async fn fetch(http2: bool, address: SocketAddr, path: &str) -> Response<Incoming> {
    let uri = format!("http://{address}{path}").parse().unwrap();
    client::<Body>(http2).get(uri).await.unwrap()
}

pub async fn text(response: Response<Incoming>) -> String {
    let body = response.into_body().collect().await.unwrap();
    String::from_utf8(body.to_bytes().into()).unwrap()
}

/// One HTTP/2 connection, and the task that ends with it.
pub async fn connect_http2(
    address: SocketAddr,
) -> (
    SendRequest<Body>,
    fusee::task::JoinHandle<hyper::Result<()>>,
) {
    let stream = TokioIo::new(send(address, "").await);
    let (sender, connection) = http2::handshake(Executor, stream).await.unwrap();
    (sender, fusee::spawn(connection))
}

pub const GET: &str = "GET / HTTP/1.1\r\nhost: test\r\n\r\n";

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

/// How many threads (`task`) or descriptors (`fd`) this process has.
pub fn count_own(kind: &str) -> usize {
    std::fs::read_dir(format!("/proc/self/{kind}"))
        .unwrap()
        .count()
}

/// Waits for `condition`. The watchdog fails the test if it never holds.
pub async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        fusee::time::sleep(Duration::from_millis(2)).await;
    }
}
