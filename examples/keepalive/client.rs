//! The clients: most keep talking, and some fall silent.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::TcpStream;
use fusee::sync::watch;
use fusee::time::{Instant, sleep_until, timeout};

use crate::server::{IDLE_TIMEOUT, MESSAGE};

/// How long a client waits for the server to reply or to hang up.
const PATIENCE: Duration = IDLE_TIMEOUT.saturating_mul(3);

#[derive(Clone, Copy)]
pub enum Pace {
    Connecting,
    /// Pause between requests. Lateness is noted for the pauses that end at this pace.
    Pausing,
    FlatOut,
    Stop,
}

#[derive(Default)]
pub struct Tally {
    pub lateness: Vec<Duration>,
    pub flat_out_requests: u64,
}

pub struct Client(TcpStream);

impl Client {
    /// Makes a first request too, so that connecting cannot outrun the server's backlog.
    pub async fn connect(server: SocketAddr) -> io::Result<Self> {
        let mut client = Self(TcpStream::connect(server).await?);
        client.0.set_nodelay(true)?;
        client.request().await?;
        Ok(client)
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// Makes requests until told to stop.
    pub async fn talk(mut self, pace: watch::Receiver<Pace>) -> io::Result<Tally> {
        let mut tally = Tally::default();
        loop {
            let current = *pace.borrow();
            match current {
                Pace::Connecting | Pace::Pausing => {
                    let lateness = pause().await;
                    if matches!(*pace.borrow(), Pace::Pausing) {
                        tally.lateness.push(lateness);
                    }
                }
                Pace::FlatOut => tally.flat_out_requests += 1,
                Pace::Stop => return Ok(tally),
            }
            self.request().await?;
        }
    }

    /// Makes a few requests, then says nothing until the server hangs up.
    pub async fn fall_silent(mut self) -> io::Result<Tally> {
        for _ in 0..fastrand::u32(..5) {
            pause().await;
            self.request().await?;
        }
        timeout(PATIENCE, self.0.read_to_end(&mut Vec::new())).await??;
        Ok(Tally::default())
    }

    async fn request(&mut self) -> io::Result<()> {
        let (request, mut reply) = ([fastrand::u8(..); MESSAGE], [0; MESSAGE]);
        self.0.write_all(&request).await?;
        timeout(PATIENCE, self.0.read_exact(&mut reply)).await??;
        assert_eq!(reply, request);
        Ok(())
    }
}

/// Sleeps for 0.1 to 0.3 s, and says how late the sleep ended.
async fn pause() -> Duration {
    let deadline = Instant::now() + Duration::from_micros(fastrand::u64(100_000..300_000));
    sleep_until(deadline).await;
    deadline.elapsed()
}
