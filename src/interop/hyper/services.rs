//! The two things a server can be given: one service to share, or a maker of services.

use std::convert::Infallible;
use std::future::{poll_fn, ready};

use hyper::body::{Body, Incoming};
use hyper::{Request, Response};
use tower_service::Service;

use super::BoxError;

/// A tower service that answers HTTP requests. Every service with these bounds implements it.
pub trait HttpService:
    Service<
        Request<Incoming>,
        Response = Response<<Self as HttpService>::Body>,
        Error: Into<BoxError>,
        Future: Send + 'static,
    > + Clone
    + Send
    + 'static
{
    /// The body of its responses.
    type Body: Body<Data: Send, Error: Into<BoxError>> + Send + 'static;
}

impl<S, B> HttpService for S
where
    S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send + 'static,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Body = B;
}

/// What [`serve`](super::serve) takes: an [`HttpService`], or a tower service that makes one from
/// each peer's address.
///
/// The compiler infers `Kind`, which only tells those two apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an HTTP service nor a maker of them",
    note = "an axum `Router` must have been given its state, with `with_state`",
    note = "a service takes `Request<hyper::body::Incoming>` and is `Clone + Send + 'static`"
)]
pub trait ServiceSource<Addr, Kind>: Send + 'static {
    /// The service for one connection.
    type Service: HttpService;

    /// Returns the service for a new connection from `peer`.
    fn service_for(&mut self, peer: Addr) -> impl Future<Output = Self::Service> + Send;
}

/// The kind of [`ServiceSource`] that is a service, cloned for each connection.
#[derive(Debug)]
pub enum Shared {}

/// The kind of [`ServiceSource`] that makes a service for each connection.
#[derive(Debug)]
pub enum PerConnection {}

impl<S: HttpService, Addr> ServiceSource<Addr, Shared> for S {
    type Service = S;

    fn service_for(&mut self, _: Addr) -> impl Future<Output = S> + Send {
        ready(self.clone())
    }
}

impl<M, Addr: Send> ServiceSource<Addr, PerConnection> for M
where
    M: Service<Addr, Response: HttpService, Error = Infallible, Future: Send> + Send + 'static,
{
    type Service = M::Response;

    async fn service_for(&mut self, peer: Addr) -> M::Response {
        let Ok(()) = poll_fn(|cx| self.poll_ready(cx)).await;
        let Ok(service) = self.call(peer).await;
        service
    }
}
