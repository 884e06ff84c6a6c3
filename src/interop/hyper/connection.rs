//! Serves one connection until it ends, runs out of time or is told to close.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{io, mem};

use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;

use super::activity::{Activity, Wait};
use super::{Executor, HttpService, Timer};
use crate::task::coop::unconstrained;
use crate::time::{Instant, sleep_until, timeout};

/// How long a peer that ran out of time has to act on the notice to close. An HTTP/2 request may
/// have crossed that notice on the wire.
const LINGER: Duration = Duration::from_secs(1);

/// What all the connections of a server share. A limit of `Duration::MAX` is no limit.
#[derive(Debug)]
pub(super) struct Settings {
    pub(super) http: Builder<Executor>,
    pub(super) header_read_timeout: Duration,
    pub(super) idle_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let mut http = Builder::new(Executor);
        http.http1().timer(Timer).header_read_timeout(None);
        // WebSockets over HTTP/2 need the extended CONNECT.
        http.http2().timer(Timer).enable_connect_protocol();
        Self {
            http,
            header_read_timeout: Duration::from_secs(30),
            // Longer than the 60 s of common load balancers, so that they are the ones to close.
            idle_timeout: Duration::from_secs(75),
        }
    }
}

impl Settings {
    fn limit(&self, wait: Wait) -> Duration {
        match wait {
            Wait::Header { .. } => self.header_read_timeout,
            Wait::Peer { .. } => self.idle_timeout,
            // Not a limit: an HTTP/2 request ends in another task, so look again this often.
            Wait::Service => self.idle_timeout.max(LINGER),
        }
    }
}

/// Any change to `shutdown` asks the connection to close. The server waits for it to be dropped.
///
/// Errors are the peer's or the service's doing and end this connection only, so none is reported.
pub(super) async fn run<Io>(
    handshake: impl Future<Output = io::Result<Io>>,
    service: impl HttpService,
    settings: Arc<Settings>,
    mut shutdown: watch::Receiver<()>,
) where
    Io: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let watcher = shutdown.clone();
    let must_close = || !matches!(watcher.has_changed(), Ok(false));
    // Unconstrained, because it is polled only until it has registered this task's waker.
    let mut shutdown = pin!(unconstrained(shutdown.changed()));
    let io = tokio::select! {
        biased;
        _ = &mut shutdown => return,
        result = timeout(settings.header_read_timeout, handshake) => match result {
            Ok(Ok(io)) => io,
            Ok(Err(_)) | Err(_) => return,
        },
    };

    let activity = Activity::default();
    let mut connection = pin!(settings.http.serve_connection_with_upgrades(
        TokioIo::new(activity.watch(io)),
        activity.watch(TowerToHyperService::new(service)),
    ));
    let mut wait = activity.wait();
    let mut rings_at = Instant::now();
    let mut deadline = rings_at.saturating_add(settings.limit(wait));
    let mut alarm = pin!(sleep_until(rings_at));
    let mut closing = false;

    // This runs for every request, so it leaves `shutdown` and `alarm` alone while it can. They keep
    // the waker, which never changes because this future is the whole of its task.
    poll_fn(|cx| {
        // The connection goes first, so that a request which has already arrived is served.
        while connection.as_mut().poll(cx).is_pending() {
            if !closing && must_close() {
                closing = true;
                connection.as_mut().graceful_shutdown();
                continue;
            }

            let now = Instant::now();
            let previous = mem::replace(&mut wait, activity.wait());
            if wait != previous || wait == Wait::Service {
                deadline = now.saturating_add(settings.limit(wait));
            } else if now >= deadline {
                if mem::replace(&mut closing, true) {
                    break;
                }
                connection.as_mut().graceful_shutdown();
                if connection.as_mut().poll(cx).is_ready() {
                    break;
                }
                // Writing the notice is not progress.
                wait = activity.wait();
                deadline = now.saturating_add(LINGER);
            }

            // An alarm that is too early costs only one needless poll.
            if now < rings_at && rings_at <= deadline {
                return Poll::Pending;
            }
            rings_at = deadline;
            alarm.as_mut().reset(rings_at);
            if pin!(unconstrained(alarm.as_mut())).poll(cx).is_pending() {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    })
    .await;
}
