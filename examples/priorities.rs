//! Health checks and heartbeats that stay on time while a batch job saturates the workers.
//!
//!     cargo run --release --example priorities
//!
//! It runs with every task at one priority, and then with the batch low and the others high.

use std::io::{self, Read, Write};
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::TcpListener;
use fusee::sync::mpsc;
use fusee::task::{Builder, JoinSet, Priority, spawn_blocking};
use fusee::time::{Instant, interval};

const CHECKS: usize = 40;
const PERIOD: Duration = Duration::from_millis(10);

#[fusee::main(worker_threads = 2)]
async fn main() -> io::Result<()> {
    measure(Priority::Normal, Priority::Normal).await?;
    measure(Priority::Low, Priority::High).await
}

async fn measure(batch: Priority, others: Priority) -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let at = |priority| Builder::new().priority(priority);
    let job = at(batch).spawn(batch_job())?;
    let server = at(others).spawn(answer_health_checks(listener))?;
    let heartbeats = at(others).spawn(beat())?;
    let checks = spawn_blocking(move || check_health(address));

    let (took, late) = (median(checks.await??), median(heartbeats.await?));
    println!("batch {batch:?}, others {others:?}:");
    println!("  a health check takes {took:.1?}, a heartbeat is {late:.1?} late");
    server.abort();
    job.abort();
    Ok(())
}

/// A thousand stages pass records round a ring. They have this task's priority.
async fn batch_job() {
    let (senders, receivers): (Vec<_>, Vec<_>) =
        (0..1000).map(|_| mpsc::unbounded_channel()).unzip();
    let ring = senders.into_iter().cycle().skip(1);
    let mut stages = JoinSet::new();
    for (mut records, next) in receivers.into_iter().zip(ring) {
        stages.spawn(async move {
            while next.send(()).is_ok() && records.recv().await.is_some() {
                let start = Instant::now();
                while start.elapsed() < Duration::from_micros(50) {}
            }
        });
    }
    stages.join_all().await;
}

/// Each connection's task has this one's priority.
async fn answer_health_checks(listener: TcpListener) -> io::Result<()> {
    loop {
        let (mut connection, _) = listener.accept().await?;
        fusee::spawn(async move {
            connection.read_u8().await?;
            connection.write_all(b"ok").await
        });
    }
}

/// Returns how late each beat was.
async fn beat() -> Vec<Duration> {
    let (mut beats, mut lateness) = (interval(PERIOD), Vec::new());
    while lateness.len() < CHECKS {
        lateness.push(beats.tick().await.elapsed());
    }
    lateness
}

/// Plays the load balancer, and returns how long each check took.
fn check_health(address: std::net::SocketAddr) -> io::Result<Vec<Duration>> {
    let check = |_| {
        std::thread::sleep(PERIOD);
        let start = Instant::now();
        let mut connection = std::net::TcpStream::connect(address)?;
        connection.write_all(b"?")?;
        connection.read_exact(&mut [0; 2])?;
        Ok(start.elapsed())
    };
    (0..CHECKS).map(check).collect()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
