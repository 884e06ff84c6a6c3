//! Sockets, pipes and readiness, on loopback only.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod addresses;
#[cfg(unix)]
mod async_fd;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(windows)]
mod named_pipe;
#[cfg(unix)]
mod pipe;
mod runtime_gone;
#[cfg(target_os = "linux")]
mod short_reads;
mod task_list;
mod tcp;
mod udp;
#[cfg(target_os = "linux")]
mod udp_errors;
#[cfg(unix)]
mod unix;
mod waiters;

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use fusee::net::{TcpListener, TcpStream, UdpSocket};
use fusee::runtime::Builder;

use self::runtimes::{HANG, current_thread, kind_of, pattern, rescuing_workers};

const ANY_PORT: &str = "127.0.0.1:0";

#[track_caller]
fn run_on(mut builder: Builder, test: impl Future<Output = io::Result<()>>) {
    let runtime = builder.build().unwrap();
    support::within(HANG, || runtime.block_on(test)).unwrap();
}

#[track_caller]
fn run(test: impl Future<Output = io::Result<()>>) {
    run_on(current_thread(), test);
}

async fn tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, listener.accept().await?.0))
}

async fn udp_pair() -> io::Result<(UdpSocket, UdpSocket)> {
    let near = UdpSocket::bind(ANY_PORT).await?;
    let far = UdpSocket::bind(ANY_PORT).await?;
    near.connect(far.local_addr()?).await?;
    far.connect(near.local_addr()?).await?;
    Ok((near, far))
}

/// Returns once the runtime has taken in every event that happened before the call.
#[cfg(target_os = "linux")]
async fn take_in_events() -> io::Result<()> {
    let (near, far) = udp_pair().await?;
    near.send(b".").await?;
    far.readable().await
}

/// Polls once, with a fresh budget so that `Pending` can only mean waiting.
async fn is_waiting(mut future: Pin<&mut impl Future>) -> bool {
    fusee::task::yield_now().await;
    poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx).is_pending())).await
}
