//! Works out what a connection is waiting for, by watching its socket and its requests.
//!
//! hyper has one timeout, for HTTP/1 only, and it counts the pause between requests as part of the
//! next header. Watching from outside gives both versions a header limit and a separate idle limit.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::service::Service;
use hyper::{Method, Request, Response, Version};
use parking_lot::Mutex;
use pin_project_lite::pin_project;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// What a connection is waiting for. Progress changes the value, and so restarts the time limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    /// For the rest of a header. More bytes are not progress: only a whole request is.
    Header { requests: u64 },
    /// For the peer to begin a request, or to take what was sent to it.
    Peer { writes: u64 },
    /// For the service, which may take as long as it likes.
    Service,
}

/// The record of one connection, shared by its socket, its requests and its task.
#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    requests: u64,
    in_flight: usize,
    writes: u64,
    write_blocked: bool,
    flush_blocked: bool,
    read_since_response: bool,
    /// HTTP/2 has frames that belong to no request, so a read does not mean that a header began.
    multiplexed: bool,
    /// An HTTP/2 tunnel, such as a WebSocket, outlives its response and ends unseen.
    tunnelled: bool,
}

impl Activity {
    pub(super) fn wait(&self) -> Wait {
        let record = self.0.lock();
        let Record {
            requests, writes, ..
        } = *record;
        if record.write_blocked || record.flush_blocked {
            Wait::Peer { writes }
        } else if record.in_flight > 0 || record.tunnelled {
            Wait::Service
        } else if requests == 0 || (record.read_since_response && !record.multiplexed) {
            Wait::Header { requests }
        } else {
            Wait::Peer { writes }
        }
    }

    /// Wraps a socket or a service so that it reports here.
    pub(super) fn watch<T>(&self, inner: T) -> Watched<T> {
        Watched {
            inner,
            activity: self.clone(),
        }
    }

    fn begin_request(&self, version: Version) -> InFlight {
        let mut record = self.0.lock();
        record.requests += 1;
        record.in_flight += 1;
        record.multiplexed = version == Version::HTTP_2;
        InFlight(self.clone())
    }

    fn note_write(&self, result: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        let mut record = self.0.lock();
        record.write_blocked = result.is_pending();
        record.writes += u64::from(result.is_ready());
        result
    }
}

/// Counts a request as in flight, from its header until its response's body is dropped.
struct InFlight(Activity);

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut record = self.0.0.lock();
        record.in_flight -= 1;
        record.read_since_response = false;
    }
}

pub(super) struct Watched<T> {
    inner: T,
    activity: Activity,
}

impl<Io: AsyncRead + Unpin> AsyncRead for Watched<Io> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.inner).poll_read(cx, buf))?;
        self.activity.0.lock().read_since_response = true;
        Poll::Ready(Ok(()))
    }
}

impl<Io: AsyncWrite + Unpin> AsyncWrite for Watched<Io> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let result = Pin::new(&mut self.inner).poll_write(cx, buf);
        self.activity.note_write(result)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let result = Pin::new(&mut self.inner).poll_write_vectored(cx, bufs);
        self.activity.note_write(result)
    }

    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // TLS accepts a write into its own buffer, and blocks here.
        let result = Pin::new(&mut self.inner).poll_flush(cx);
        self.activity.0.lock().flush_blocked = result.is_pending();
        result
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(cx)
    }
}

impl<S, B> Service<Request<Incoming>> for Watched<S>
where
    S: Service<Request<Incoming>, Response = Response<B>>,
{
    type Response = Response<WatchedBody<B>>;
    type Error = S::Error;
    type Future = WatchedResponse<S::Future>;

    fn call(&self, request: Request<Incoming>) -> Self::Future {
        WatchedResponse {
            in_flight: Some(self.activity.begin_request(request.version())),
            asks_for_tunnel: request.method() == Method::CONNECT,
            response: self.inner.call(request),
        }
    }
}

pin_project! {
    pub(super) struct WatchedResponse<F> {
        #[pin]
        response: F,
        in_flight: Option<InFlight>,
        asks_for_tunnel: bool,
    }
}

impl<F, B, E> Future for WatchedResponse<F>
where
    F: Future<Output = Result<Response<B>, E>>,
{
    type Output = Result<Response<WatchedBody<B>>, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let response = ready!(this.response.poll(cx))?;
        let in_flight = this
            .in_flight
            .take()
            .expect("hyper polls a response only until it is ready");
        if *this.asks_for_tunnel && response.status().is_success() {
            in_flight.0.0.lock().tunnelled = true;
        }
        Poll::Ready(Ok(response.map(|body| WatchedBody { body, in_flight })))
    }
}

pin_project! {
    pub(super) struct WatchedBody<B> {
        #[pin]
        body: B,
        in_flight: InFlight,
    }
}

impl<B: Body> Body for WatchedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.project().body.poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
