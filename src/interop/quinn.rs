//! Runs quinn's QUIC endpoints on fusee's tasks, timers and sockets.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, time};

use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use quinn::{AsyncTimer, AsyncUdpSocket, UdpPoller};

use crate::io::Interest;
use crate::net::UdpSocket;
use crate::time::{Instant, Sleep, sleep_until};

/// The runtime to pass to [`quinn::Endpoint::new`].
///
/// quinn's shortcuts, `Endpoint::client` and `Endpoint::server`, never choose it.
///
/// # Panics
///
/// Creating an endpoint or a connection panics outside a runtime, or in one without I/O and timers.
///
/// # Examples
///
/// ```
/// use std::{io, net::UdpSocket, sync::Arc};
///
/// use quinn::{Endpoint, EndpointConfig, ServerConfig};
///
/// fn listen(config: EndpointConfig, server: ServerConfig) -> io::Result<Endpoint> {
///     let socket = UdpSocket::bind("127.0.0.1:4433")?;
///     Endpoint::new(config, Some(server), socket, Arc::new(fusee::interop::quinn::Runtime))
/// }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Runtime;

impl quinn::Runtime for Runtime {
    fn new_timer(&self, deadline: time::Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(sleep_until(deadline.into()))
    }

    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        crate::spawn(future);
    }

    fn wrap_udp_socket(&self, socket: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        // This also makes the socket non-blocking, so it comes first.
        let offload = UdpSocketState::new((&socket).into())?;
        let socket = UdpSocket::from_std(socket)?;
        Ok(Arc::new(QuicSocket { socket, offload }))
    }

    fn now(&self) -> time::Instant {
        Instant::now().into_std()
    }
}

impl AsyncTimer for Sleep {
    fn reset(self: Pin<&mut Self>, deadline: time::Instant) {
        Sleep::reset(self, deadline.into());
    }

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Future::poll(self, cx)
    }
}

/// fusee says when the socket is ready, and quinn makes the system calls, in batches and with ECN.
#[derive(Debug)]
struct QuicSocket {
    socket: UdpSocket,
    offload: UdpSocketState,
}

impl AsyncUdpSocket for QuicSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(Sender {
            shared: self,
            wait: None,
        })
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        let send = || self.offload.send((&self.socket).into(), transmit);
        self.socket.try_io(Interest::WRITABLE, send)
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(self.socket.poll_recv_ready(cx))?;
            let receive = || self.offload.recv((&self.socket).into(), bufs, meta);
            // An error here reports an ICMP message about one peer, which anyone can forge.
            // Returning it would end the endpoint for every peer.
            if let Ok(count) = self.socket.try_io(Interest::READABLE, receive) {
                return Poll::Ready(Ok(count));
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.offload.max_gso_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.offload.gro_segments()
    }

    fn may_fragment(&self) -> bool {
        self.offload.may_fragment()
    }
}

/// One connection's place among the tasks that wait to send on the endpoint's socket.
struct Sender {
    shared: Arc<QuicSocket>,
    wait: Option<Pin<Box<dyn Future<Output = io::Result<()>> + Send + Sync>>>,
}

impl UdpPoller for Sender {
    fn poll_writable(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { shared, wait } = self.get_mut();
        // quinn asks before every send, so only a full socket pays for a future.
        if wait.is_none() && shared.socket.try_io(Interest::WRITABLE, || Ok(())).is_ok() {
            return Poll::Ready(Ok(()));
        }
        let writable = wait.get_or_insert_with(|| {
            let shared = Arc::clone(shared);
            Box::pin(async move { shared.socket.writable().await })
        });
        let result = ready!(writable.as_mut().poll(cx));
        *wait = None;
        Poll::Ready(result)
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender")
            .field("waiting", &self.wait.is_some())
            .finish_non_exhaustive()
    }
}
