//! A long-poll job queue over TCP, and what its held polls cost while there is no work.
//!
//!     cargo run --release --example long_poll
//!
//! A client sends `put JOB` to add a job, or `poll MILLISECONDS` to wait that long for one. A poll
//! is answered by `job JOB` or `none`, and a connection may hold many at once.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use fusee::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use fusee::net::{TcpListener, TcpStream};
use fusee::sync::{Mutex, Notify};
use fusee::task::JoinSet;
use fusee::time::{Backoff, Duration, Instant, backoff, sleep_until, timeout};

pub(crate) const FIRST: Duration = Duration::from_millis(50);
pub(crate) const CAP: Duration = Duration::from_millis(250);

/// Stands for a database that other servers write to as well.
#[derive(Default)]
pub(crate) struct JobQueue {
    pub(crate) jobs: Mutex<VecDeque<String>>,
    /// The length of `jobs`, readable without the lock. Only a hint, so `Relaxed` will do.
    waiting: AtomicUsize,
    committed: Notify,
    pub(crate) looks: AtomicU64,
}

impl JobQueue {
    /// Adds a job as another server would: no poll here is told.
    pub(crate) async fn commit_elsewhere(&self, job: &str) {
        let mut jobs = self.jobs.lock().await;
        jobs.push_back(job.to_owned());
        self.waiting.store(jobs.len(), Relaxed);
    }

    /// Adds a job, and wakes one poll to claim it.
    pub(crate) async fn commit(&self, job: &str) {
        self.commit_elsewhere(job).await;
        self.committed.notify_one();
    }

    /// Waits up to `hold` for a job, looking when woken and otherwise as `pace` says.
    pub(crate) async fn poll(&self, hold: Duration, mut pace: Backoff) -> Option<String> {
        let search = async {
            let mut committed = pin!(self.committed.notified());
            loop {
                // Listen before looking, so that a commit just after the look is heard.
                committed.as_mut().enable();
                if let Some(job) = self.look_and_claim().await {
                    return job;
                }
                fusee::select! {
                    () = &mut committed => {
                        committed.set(self.committed.notified());
                        pace.reset();
                    }
                    () = pace.tick() => {}
                }
            }
        };
        timeout(hold, search).await.ok()
    }

    async fn look_and_claim(&self) -> Option<String> {
        self.looks.fetch_add(1, Relaxed);
        if self.waiting.load(Relaxed) == 0 {
            return None;
        }
        let mut jobs = self.jobs.lock().await;
        let job = jobs.pop_front();
        self.waiting.store(jobs.len(), Relaxed);
        job
    }
}

/// Serves clients until it is aborted or cannot accept.
pub(crate) async fn serve(
    listener: TcpListener,
    queue: Arc<JobQueue>,
    pace: Backoff,
) -> io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (stream, _) = listener.accept().await?;
        connections.spawn(answer(stream, queue.clone(), pace.clone()));
        // A connection that failed concerns its client alone.
        while connections.try_join_next().is_some() {}
    }
}

async fn answer(mut stream: TcpStream, queue: Arc<JobQueue>, pace: Backoff) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    let mut requests = BufReader::new(reader).lines();
    // Dropped with the connection, which ends the polls of a client that has left.
    let mut polls = JoinSet::new();
    loop {
        fusee::select! {
            request = requests.next_line() => {
                let Some(request) = request? else { return Ok(()) };
                match request.split_once(' ') {
                    Some(("put", job)) => queue.commit(job).await,
                    Some(("poll", hold)) => {
                        let hold = Duration::from_millis(hold.parse().map_err(io::Error::other)?);
                        let (queue, pace) = (queue.clone(), pace.clone());
                        polls.spawn(async move { queue.poll(hold, pace).await });
                    }
                    _ => return Err(io::Error::other(format!("unknown request {request:?}"))),
                }
            }
            Some(found) = polls.join_next() => {
                let reply = found?.map_or("none\n".to_owned(), |job| format!("job {job}\n"));
                writer.write_all(reply.as_bytes()).await?;
            }
        }
    }
}

/// Few enough for a descriptor limit of 256.
const CONNECTIONS: u32 = 100;
/// By now every poll has been sent and has backed off to its cap.
const SETTLED: Duration = Duration::from_millis(750);
const WINDOW: Duration = Duration::from_secs(2);
const HOLD: Duration = Duration::from_millis(3500);

/// Sends a poll at each of `times` over one connection, and counts the jobs that they get.
async fn hold_polls(server: SocketAddr, times: Vec<Instant>) -> io::Result<u32> {
    let mut stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    let request = format!("poll {}\n", HOLD.as_millis());
    for &time in &times {
        sleep_until(time).await;
        stream.write_all(request.as_bytes()).await?;
    }
    let mut replies = BufReader::new(stream).lines();
    let mut jobs = 0;
    for _ in times {
        let reply = replies.next_line().await?.expect("the server answers");
        jobs += u32::from(reply != "none");
    }
    Ok(jobs)
}

async fn measure(polls: u32, name: &str, pace: Backoff) -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let queue = Arc::new(JobQueue::default());
    let server = fusee::spawn(serve(listener, queue.clone(), pace));

    // Polls arrive spread over one cap, or their looks would all share a wake-up.
    let start = Instant::now();
    let mut clients = JoinSet::new();
    for first in 0..polls.min(CONNECTIONS) {
        let own = (first..polls).step_by(CONNECTIONS as usize);
        let times = own.map(|poll| start + CAP * poll / polls).collect();
        clients.spawn(hold_polls(address, times));
    }

    sleep_until(start + SETTLED).await;
    let (opened, cpu_before) = (Instant::now(), process_cpu_seconds());
    queue.looks.store(0, Relaxed);
    sleep_until(opened + WINDOW).await;
    let seconds = opened.elapsed().as_secs_f64();
    let percent = 100.0 * (process_cpu_seconds() - cpu_before) / seconds;
    let looks = queue.looks.load(Relaxed) as f64 / seconds;
    println!("{polls:>10}  {name:<22}{looks:>14.0}{percent:>24.2}");

    let mut producer = TcpStream::connect(address).await?;
    producer.write_all(b"put report\n").await?;
    let claims = clients.join_all().await;
    let claimed = claims.into_iter().sum::<io::Result<u32>>()?;
    assert_eq!(claimed, 1, "exactly one poll gets the one job");
    server.abort();
    Ok(())
}

#[cfg(unix)]
fn process_cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Not measured on this system.
#[cfg(not(unix))]
fn process_cpu_seconds() -> f64 {
    f64::NAN
}

#[fusee::main]
async fn main() -> io::Result<()> {
    println!("held polls  pace                  looks a second  idle CPU (% of a core)");
    for polls in [24, 10_000] {
        measure(polls, "every 50 ms", backoff(FIRST, FIRST)).await?;
        measure(polls, "back-off to 250 ms", backoff(FIRST, CAP)).await?;
    }
    Ok(())
}
