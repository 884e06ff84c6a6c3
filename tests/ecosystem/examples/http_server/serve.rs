//! An accept loop on hyper-util that drops slow and idle clients, which `axum::serve` does not.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tower::{BoxError, Service, ServiceExt};

/// From connecting to the end of the first header.
const HEADER_LIMIT: Duration = Duration::from_secs(30);
/// From one request to the end of the next one's header.
const IDLE_LIMIT: Duration = Duration::from_secs(75);

/// Serves HTTP/1 and 2 until `shutdown` completes, and then finishes the requests in flight.
pub async fn serve<S, B>(
    listener: TcpListener,
    service_for: impl Fn(SocketAddr) -> S,
    shutdown: impl Future<Output = ()>,
) where
    S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let stop = watch::Sender::new(());
    let mut shutdown = pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut shutdown => break,
        };
        match accepted {
            Ok((stream, peer)) => {
                tokio::spawn(connection(stream, service_for(peer), stop.subscribe()));
            }
            Err(error) => {
                eprintln!("cannot accept connections for now: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    stop.send_replace(());
    stop.closed().await;
}

async fn connection<S, B>(stream: TcpStream, service: S, mut stop: watch::Receiver<()>)
where
    S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    let _ = stream.set_nodelay(true);
    let mut http = Builder::new(TokioExecutor::new());
    http.http1()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT);
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(IDLE_LIMIT);

    // hyper's limits start only once it knows the version, and leave an idle HTTP/2 client alone
    // while it answers pings. Watching for requests covers both.
    let requested = Arc::new(Notify::new());
    let service = TowerToHyperService::new(service.map_request({
        let requested = requested.clone();
        move |request| {
            requested.notify_one();
            request
        }
    }));
    let mut connection = pin!(http.serve_connection_with_upgrades(TokioIo::new(stream), service));
    let mut used = false;
    loop {
        tokio::select! {
            biased;
            _ = &mut connection => return,
            () = requested.notified() => used = true,
            () = sleep(HEADER_LIMIT), if !used => return,
            () = sleep(IDLE_LIMIT) => break,
            _ = stop.changed() => break,
        }
    }
    // Requests in flight still finish, however slow they are.
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
