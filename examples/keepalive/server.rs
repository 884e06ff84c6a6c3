//! The server: an idle timeout on each connection and a deadline on each request.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::{TcpListener, TcpStream};
use fusee::time::{Instant, sleep, timeout};

pub const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const REQUEST_DEADLINE: Duration = Duration::from_secs(1);

/// A request is this many bytes, and its reply is the same bytes.
pub const MESSAGE: usize = 32;

#[derive(PartialEq)]
enum Ending {
    ClientLeft,
    DroppedAsIdle,
}

/// Serves that many connections to their end, and says which it dropped for being idle.
pub async fn serve(listener: TcpListener, connections: usize) -> io::Result<Vec<SocketAddr>> {
    let mut sessions = Vec::new();
    for _ in 0..connections {
        let (stream, client) = listener.accept().await?;
        sessions.push((client, fusee::spawn(converse(stream))));
    }
    let mut dropped = Vec::new();
    for (client, session) in sessions {
        if session.await?? == Ending::DroppedAsIdle {
            dropped.push(client);
        }
    }
    Ok(dropped)
}

async fn converse(mut stream: TcpStream) -> io::Result<Ending> {
    stream.set_nodelay(true)?;
    let mut request = [0; MESSAGE];
    let mut idle = pin!(sleep(IDLE_TIMEOUT));
    loop {
        let received = fusee::select! {
            biased;
            received = stream.read(&mut request) => received?,
            () = &mut idle => return Ok(Ending::DroppedAsIdle),
        };
        if received == 0 {
            return Ok(Ending::ClientLeft);
        }
        idle.as_mut().reset(Instant::now() + IDLE_TIMEOUT);
        let answer = async {
            stream.read_exact(&mut request[received..]).await?;
            stream.write_all(&request).await
        };
        timeout(REQUEST_DEADLINE, answer).await??;
    }
}
