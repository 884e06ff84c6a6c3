//! An HTTP/1 and HTTP/2 server with a deadline on every request and a graceful shutdown.
//!
//! ```sh
//! cd tests/ecosystem && cargo run --example http_server -- 127.0.0.1:3000
//! curl 127.0.0.1:3000/sleep/200     # answers after 200 ms
//! curl 127.0.0.1:3000/sleep/5000    # 504 after two seconds
//! ```
//!
//! An axum `Router` can stand where `service_for` does.

pub mod serve;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;
use std::{env, io};

use fusee::net::TcpListener;
use hyper::body::Incoming;
use hyper::{Request, Response, StatusCode};
use tower::timeout::TimeoutLayer;
use tower::{BoxError, Service, ServiceBuilder};

const DEADLINE: Duration = Duration::from_secs(2);

#[fusee::main]
async fn main() -> io::Result<()> {
    let address = env::args().nth(1);
    let listener = TcpListener::bind(address.as_deref().unwrap_or("127.0.0.1:3000")).await?;
    println!("listening on http://{}", listener.local_addr()?);

    let interrupted = async {
        fusee::signal::ctrl_c().await.expect("Ctrl-C can be caught");
        println!("finishing the requests in flight");
    };
    serve::serve(listener, service_for, interrupted).await;
    Ok(())
}

pub fn service_for(
    peer: SocketAddr,
) -> impl Service<Request<Incoming>, Response = Response<String>, Error = BoxError, Future: Send> + Clone
{
    ServiceBuilder::new()
        .map_result(|result: Result<_, BoxError>| {
            let late = |error| reply(StatusCode::GATEWAY_TIMEOUT, format!("{error}\n"));
            Ok::<_, BoxError>(result.unwrap_or_else(late))
        })
        .layer(TimeoutLayer::new(DEADLINE))
        .service_fn(move |request| answer(request, peer))
}

async fn answer(
    request: Request<Incoming>,
    peer: SocketAddr,
) -> Result<Response<String>, Infallible> {
    let millis = request.uri().path().strip_prefix("/sleep/");
    Ok(match millis.map(str::parse) {
        None => reply(StatusCode::OK, format!("hello, {peer}\n")),
        Some(Ok(millis)) => {
            fusee::time::sleep(Duration::from_millis(millis)).await;
            reply(StatusCode::OK, format!("slept for {millis} ms\n"))
        }
        Some(Err(error)) => reply(StatusCode::BAD_REQUEST, format!("{error}\n")),
    })
}

fn reply(status: StatusCode, text: String) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response
}
