//! The server: its options, its accept loop and its shutdown.

use std::convert::Infallible;
use std::fmt;
use std::future::pending;
use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::conn::auto::Builder;
use tokio::sync::watch;

use super::connection::{self, Settings};
use super::{BoxFuture, Executor, Listener, ServiceSource};
use crate::time::sleep;

/// The pause after a failed accept doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Serves HTTP/1 and HTTP/2, with upgrades, on the connections from `listener`.
///
/// `service` is a tower service, such as an axum `Router` or tonic's `Routes`, or a service that
/// makes one from each peer's address. So these work as they do with `axum::serve`:
///
/// - `router.into_make_service()`. Prefer it to a bare `Router`, for which axum builds the handlers
///   and their layers anew on each request unless `with_state` was the last call on it.
/// - `router.into_make_service_with_connect_info::<SocketAddr>()`, for handlers that extract
///   `ConnectInfo`.
///
/// Await the result to run the server. Dropping it stops accepting, and leaves each connection to
/// finish its requests and close in the background.
///
/// # Errors
///
/// The server fails, after finishing its requests, only if the listener is not listening. When
/// descriptors or memory run out it pauses, for up to half a second, and accepts again.
///
/// # Panics
///
/// The server panics if it is polled outside a runtime. That runtime needs I/O and timers.
///
/// # Examples
///
/// ```
/// use std::convert::Infallible;
///
/// use fusee::{interop::hyper::serve, net::TcpListener, sync::oneshot};
/// use hyper::{Request, Response, body::Incoming};
///
/// async fn hello(_: Request<Incoming>) -> Result<Response<String>, Infallible> {
///     Ok(Response::new("hello".to_owned()))
/// }
///
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// let (stop, stopped) = oneshot::channel::<()>();
/// # drop(stop);
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// serve(listener, tower::service_fn(hello))
///     .with_graceful_shutdown(async { stopped.await.unwrap_or_default() })
///     .await
/// # })?;
/// # std::io::Result::Ok(())
/// ```
pub fn serve<L, S, Kind>(listener: L, service: S) -> Serve<L, S, Kind>
where
    L: Listener,
    S: ServiceSource<L::Addr, Kind>,
{
    Serve {
        listener,
        services: service,
        settings: Settings::default(),
        signal: Box::pin(pending()),
        on_accept_error: Box::new(|_| ()),
        kind: PhantomData,
    }
}

/// A server that starts when it is awaited. [`serve`] makes one.
#[must_use = "the server does not start until it is awaited"]
pub struct Serve<L, S, Kind> {
    listener: L,
    services: S,
    settings: Settings,
    signal: BoxFuture<()>,
    on_accept_error: Box<OnAcceptError>,
    kind: PhantomData<fn() -> Kind>,
}

type OnAcceptError = dyn FnMut(&io::Error) + Send;

impl<L, S, Kind> Serve<L, S, Kind> {
    /// Closes the listener when `signal` completes, and returns once every request has finished.
    ///
    /// An endless response, such as an event stream, must watch for the signal itself. A connection
    /// upgraded from HTTP/1, such as a WebSocket, belongs to its handler and is not waited for.
    pub fn with_graceful_shutdown(
        mut self,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        self.signal = Box::pin(signal);
        self
    }

    /// Closes a connection that takes longer than `limit` to send a request's header.
    ///
    /// The default is 30 seconds, and `None` is no limit. The time counts from connecting for the
    /// first request, and from the first byte for later HTTP/1 requests. Later HTTP/2 headers fall
    /// under [`idle_timeout`](Self::idle_timeout).
    pub fn header_read_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.header_read_timeout = limit.into().unwrap_or(Duration::MAX);
        self
    }

    /// Closes a connection that has had no request, or has taken none of a response, for `limit`.
    ///
    /// The default is 75 seconds, and `None` is no limit. It never ends a slow handler, a slow
    /// upload, a quiet event stream or a WebSocket: give requests a deadline with a timeout layer.
    /// An HTTP/2 client can keep its connection open with pings.
    pub fn idle_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.settings.idle_timeout = limit.into().unwrap_or(Duration::MAX);
        self
    }

    /// Changes hyper's own options, such as buffer sizes and HTTP/2 windows.
    pub fn configure(mut self, configure: impl FnOnce(&mut Builder<Executor>)) -> Self {
        configure(&mut self.settings.http);
        self
    }

    /// Calls `report` with each error that makes the server pause, such as a lack of descriptors.
    pub fn on_accept_error(mut self, report: impl FnMut(&io::Error) + Send + 'static) -> Self {
        self.on_accept_error = Box::new(report);
        self
    }
}

impl<L, S, Kind> IntoFuture for Serve<L, S, Kind>
where
    L: Listener,
    S: ServiceSource<L::Addr, Kind>,
    Kind: 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = BoxFuture<io::Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self {
            mut listener,
            mut services,
            settings,
            signal,
            mut on_accept_error,
            ..
        } = self;
        let settings = Arc::new(settings);
        Box::pin(async move {
            let shutdown = watch::Sender::new(());
            let accept_all = async {
                loop {
                    let (handshake, peer) = accept(&mut listener, &mut on_accept_error).await?;
                    let service = services.service_for(peer).await;
                    let settings = Arc::clone(&settings);
                    crate::spawn(connection::run(
                        handshake,
                        service,
                        settings,
                        shutdown.subscribe(),
                    ));
                }
            };
            let result = tokio::select! {
                biased;
                () = signal => Ok(()),
                failure = accept_all => io::Result::<Infallible>::map(failure, drop),
            };
            drop(listener);
            shutdown.send_replace(());
            shutdown.closed().await;
            result
        })
    }
}

/// Waits for a connection, through every error that can pass.
async fn accept<L: Listener>(
    listener: &mut L,
    report: &mut OnAcceptError,
) -> io::Result<(L::Handshake, L::Addr)> {
    let mut pause = FIRST_PAUSE;
    loop {
        let error = match listener.next_connection().await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        match error.kind() {
            ErrorKind::InvalidInput => return Err(error),
            // One peer gave up while it was queued, which says nothing about the next.
            ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset => {
                crate::task::yield_now().await;
            }
            _ => {
                report(&error);
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}

impl<L: fmt::Debug, S, Kind> fmt::Debug for Serve<L, S, Kind> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("listener", &self.listener)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
