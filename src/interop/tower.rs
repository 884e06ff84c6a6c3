//! A replacement for `tower::timeout` that runs on fusee's timers.
//!
//! It fails with tower's own [`Elapsed`], so code that tests for that error needs no change.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
#[doc(no_inline)]
pub use tower::timeout::error::Elapsed;
use tower::{BoxError, Layer, Service};

use crate::time;

/// Wraps services in a [`Timeout`].
///
/// # Examples
///
/// ```
/// use std::{convert::Infallible, future, time::Duration};
///
/// use fusee::interop::tower::{Elapsed, TimeoutLayer};
/// use tower::{ServiceBuilder, ServiceExt};
///
/// # fusee::runtime::Runtime::new().unwrap().block_on(async {
/// let service = ServiceBuilder::new()
///     .layer(TimeoutLayer::new(Duration::from_millis(5)))
///     .service_fn(|()| future::pending::<Result<(), Infallible>>());
///
/// assert!(service.oneshot(()).await.unwrap_err().is::<Elapsed>());
/// # });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TimeoutLayer {
    timeout: Duration,
}

impl TimeoutLayer {
    /// A layer that gives each request `timeout` to be answered.
    pub const fn new(timeout: Duration) -> Self {
        Self { timeout }
    }
}

impl<S> Layer<S> for TimeoutLayer {
    type Service = Timeout<S>;

    fn layer(&self, inner: S) -> Timeout<S> {
        Timeout::new(inner, self.timeout)
    }
}

/// A service that fails with [`Elapsed`] when the inner one takes too long.
///
/// The time counts from `call`, so it leaves out the wait for `poll_ready`. A response that arrives
/// together with the deadline wins. See [`TimeoutLayer`] for an example.
///
/// # Panics
///
/// `call` panics outside a runtime, or in one whose timers are not enabled.
#[derive(Clone, Debug)]
pub struct Timeout<S> {
    inner: S,
    timeout: Duration,
}

impl<S> Timeout<S> {
    /// Gives each request to `inner` `timeout` to be answered.
    pub const fn new(inner: S, timeout: Duration) -> Self {
        Self { inner, timeout }
    }

    /// Borrows the inner service.
    pub fn get_ref(&self) -> &S {
        &self.inner
    }

    /// Borrows the inner service mutably.
    pub fn get_mut(&mut self) -> &mut S {
        &mut self.inner
    }

    /// Returns the inner service.
    pub fn into_inner(self) -> S {
        self.inner
    }
}

impl<S, Request> Service<Request> for Timeout<S>
where
    S: Service<Request, Error: Into<BoxError>>,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = ResponseFuture<S::Future>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let response = time::timeout(self.timeout, self.inner.call(request));
        ResponseFuture { response }
    }
}

pin_project! {
    /// The response of a [`Timeout`].
    #[derive(Debug)]
    #[must_use = "the request makes no progress unless this is awaited"]
    pub struct ResponseFuture<F> {
        #[pin]
        response: time::Timeout<F>,
    }
}

impl<F, T, E> Future for ResponseFuture<F>
where
    F: Future<Output = Result<T, E>>,
    E: Into<BoxError>,
{
    type Output = Result<T, BoxError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(match ready!(self.project().response.poll(cx)) {
            Ok(response) => response.map_err(Into::into),
            Err(_) => Err(Elapsed::new().into()),
        })
    }
}
