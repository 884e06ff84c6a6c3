//! Everything that differs between the two sides.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::error_handling::HandleErrorLayer;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use fusee::interop::hyper::Listener;
use tower::{BoxError, ServiceBuilder};

const DEADLINE: Duration = Duration::from_secs(5);
const BACKLOG: u32 = 16_384;

pub trait Runtime: 'static {
    /// Runs `future` as a task of a new runtime: current-thread if `threads` is one.
    fn run<T: Send + 'static>(
        threads: usize,
        future: impl Future<Output = T> + Send + 'static,
    ) -> T;

    fn spawn(future: impl Future<Output = ()> + Send + 'static);

    /// Starts serving `app`, with a deadline on each request, and counts the connections.
    fn serve(app: Router, accepted: Arc<AtomicUsize>) -> SocketAddr;

    fn quinn() -> Arc<dyn quinn::Runtime>;
}

/// The parts that are the same words under either crate's name.
macro_rules! common {
    ($runtime:ident) => {
        fn run<T: Send + 'static>(
            threads: usize,
            future: impl Future<Output = T> + Send + 'static,
        ) -> T {
            let mut builder = match threads {
                1 => $runtime::runtime::Builder::new_current_thread(),
                _ => $runtime::runtime::Builder::new_multi_thread(),
            };
            let runtime = builder
                .worker_threads(threads)
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(runtime.spawn(future)).unwrap()
        }

        fn spawn(future: impl Future<Output = ()> + Send + 'static) {
            $runtime::spawn(future);
        }
    };
}

macro_rules! listen {
    ($runtime:ident) => {{
        let socket = $runtime::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        (socket.listen(BACKLOG).unwrap(), address)
    }};
}

async fn too_slow(_: BoxError) -> StatusCode {
    StatusCode::GATEWAY_TIMEOUT
}

pub struct Fusee;

impl Runtime for Fusee {
    common!(fusee);

    fn serve(app: Router, accepted: Arc<AtomicUsize>) -> SocketAddr {
        let (listener, address) = listen!(fusee);
        let listener = listener.with_handshake(move |stream| async move {
            accepted.fetch_add(1, Ordering::Relaxed);
            Ok(stream)
        });
        let deadline = ServiceBuilder::new()
            .layer(HandleErrorLayer::new(too_slow))
            .layer(fusee::interop::tower::TimeoutLayer::new(DEADLINE));
        let app = app.layer(deadline).into_make_service();
        fusee::spawn(fusee::interop::hyper::serve(listener, app).into_future());
        address
    }

    fn quinn() -> Arc<dyn quinn::Runtime> {
        Arc::new(fusee::interop::quinn::Runtime)
    }
}

pub struct Tokio;

impl Runtime for Tokio {
    common!(tokio);

    fn serve(app: Router, accepted: Arc<AtomicUsize>) -> SocketAddr {
        let (listener, address) = listen!(tokio);
        let listener = listener.tap_io(move |stream| {
            accepted.fetch_add(1, Ordering::Relaxed);
            stream.set_nodelay(true).unwrap();
        });
        let deadline = ServiceBuilder::new()
            .layer(HandleErrorLayer::new(too_slow))
            .layer(tower::timeout::TimeoutLayer::new(DEADLINE));
        let app = app.layer(deadline).into_make_service();
        tokio::spawn(axum::serve(listener, app).into_future());
        address
    }

    fn quinn() -> Arc<dyn quinn::Runtime> {
        Arc::new(quinn::TokioRuntime)
    }
}
