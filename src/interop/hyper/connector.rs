//! Opens TCP connections for hyper's pooled client.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tower_service::Service;

use super::BoxFuture;
use crate::net::{TcpStream, lookup_host};
use crate::time::timeout;

/// How long the resolver's preferred address family has to itself, as RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);

/// Connects hyper's client to the host of a URI, with `TCP_NODELAY` set.
///
/// If the host has both IPv4 and IPv6 addresses, the second family joins the attempt after 250 ms.
///
/// # Examples
///
/// ```
/// use fusee::interop::hyper::{Connector, Executor, Timer};
/// use hyper_util::client::legacy::Client;
///
/// let client: Client<Connector, String> = Client::builder(Executor)
///     .timer(Timer)
///     .pool_timer(Timer)
///     .build(Connector::new());
/// ```
#[derive(Clone, Debug)]
pub struct Connector {
    connect_timeout: Option<Duration>,
    enforce_http: bool,
}

impl Connector {
    /// A connector for `http` URIs, with no time limit but the operating system's.
    pub fn new() -> Self {
        Self {
            connect_timeout: None,
            enforce_http: true,
        }
    }

    /// Fails with [`ErrorKind::TimedOut`] if resolving and connecting take longer than `limit`.
    #[must_use]
    pub fn connect_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.connect_timeout = limit.into();
        self
    }

    /// Whether to refuse every scheme but `http`. The default is `true`.
    ///
    /// This connector never encrypts, so turn the check off only beneath a TLS connector.
    #[must_use]
    pub fn enforce_http(mut self, enforce: bool) -> Self {
        self.enforce_http = enforce;
        self
    }

    fn host_and_port<'a>(&self, uri: &'a Uri) -> io::Result<(&'a str, u16)> {
        let invalid = |reason| io::Error::new(ErrorKind::InvalidInput, reason);
        if self.enforce_http && uri.scheme_str() != Some("http") {
            return Err(invalid(
                "the URI's scheme is not `http`: for `https`, wrap \
                 `Connector::new().enforce_http(false)` in a TLS connector",
            ));
        }
        let host = uri.host().ok_or_else(|| invalid("the URI has no host"))?;
        let port = match (uri.port_u16(), uri.scheme_str()) {
            (Some(port), _) => port,
            (None, Some("http")) => 80,
            (None, Some("https")) => 443,
            (None, _) => return Err(invalid("the URI has no port, and its scheme implies none")),
        };
        Ok((host.trim_matches(['[', ']']), port))
    }
}

impl Default for Connector {
    fn default() -> Self {
        Self::new()
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = io::Error;
    type Future = BoxFuture<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let target = connector.host_and_port(&uri)?;
            let limit = connector.connect_timeout.unwrap_or(Duration::MAX);
            let stream = timeout(limit, async {
                let addresses = lookup_host(target).await?.collect();
                race_families(addresses).await
            });
            let stream = stream.await??;
            stream.set_nodelay(true)?;
            Ok(TokioIo::new(stream))
        })
    }
}

impl Connection for TcpStream {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

/// Keeps a broken route in one address family from holding up the other.
async fn race_families(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (preferred, others): (Vec<SocketAddr>, Vec<_>) = addresses
        .iter()
        .partition(|address| address.is_ipv4() == addresses[0].is_ipv4());
    let mut first = pin!(TcpStream::connect(&*preferred));
    if others.is_empty() {
        return first.await;
    }
    let mut second = pin!(TcpStream::connect(&*others));
    match timeout(HEAD_START, &mut first).await {
        Ok(Ok(stream)) => Ok(stream),
        Ok(Err(_)) => second.await,
        Err(_) => tokio::select! {
            result = &mut first => if result.is_ok() { result } else { second.await },
            result = &mut second => if result.is_ok() { result } else { first.await },
        },
    }
}

#[cfg(all(test, not(fusee_loom), target_os = "linux"))]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::net::TcpSocket;
    use crate::runtime::Runtime;

    #[test]
    fn the_other_family_connects_when_the_first_refuses_or_is_silent() {
        Runtime::new().unwrap().block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let port = listener.local_addr().unwrap().port();
            // An IPv6 address by family that needs no IPv6 route.
            let working: SocketAddr = format!("[::ffff:127.0.0.1]:{port}").parse().unwrap();

            let socket = TcpSocket::new_v4().unwrap();
            socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
            let broken = socket.local_addr().unwrap();
            let stream = race_families(vec![broken, working]).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), working);

            // Linux ignores new connections while a listener's queue is full.
            let _silent = socket.listen(0).unwrap();
            let _queued = TcpStream::connect(broken).await.unwrap();
            let stream = race_families(vec![broken, working]).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), working);
        });
    }
}
