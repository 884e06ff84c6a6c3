//! A server whose every connection and request has a timer.
//!
//! Thousands of clients talk to it over loopback while a million other tasks sleep. One client in
//! ten falls silent, and the server must drop those and no others.
//!
//!     cargo run --release --example keepalive

mod client;
mod server;

use std::collections::BTreeSet;
use std::error::Error;
use std::net::Ipv4Addr;
use std::time::Duration;

use fusee::net::TcpListener;
use fusee::runtime::Handle;
use fusee::sync::watch;
use fusee::time::{Instant, sleep};

use client::{Client, Pace, Tally};

const SLEEPERS: u64 = 1_000_000;
const MOST_CLIENTS: u64 = 5_000;
/// Descriptors left for the runtime, the listener and the standard streams.
const SPARE_DESCRIPTORS: u64 = 64;

#[fusee::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let clients = clients_allowed()?;
    let bytes = spawn_sleepers().await?;
    println!("sleepers    {SLEEPERS} tasks, {bytes} bytes each");

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let server = fusee::spawn(server::serve(listener, clients));

    let pace = watch::Sender::new(Pace::Connecting);
    let (mut tasks, mut silent) = (Vec::new(), BTreeSet::new());
    for index in 0..clients {
        let client = Client::connect(address).await?;
        tasks.push(if index % 10 == 9 {
            silent.insert(client.address()?);
            fusee::spawn(client.fall_silent())
        } else {
            fusee::spawn(client.talk(pace.subscribe()))
        });
    }
    println!(
        "clients     {clients}, of which {} fall silent",
        silent.len()
    );

    pace.send_replace(Pace::Pausing);
    sleep(Duration::from_secs(3)).await;
    pace.send_replace(Pace::FlatOut);
    let flat_out = Instant::now();
    sleep(Duration::from_secs(2)).await;
    pace.send_replace(Pace::Stop);

    let mut total = Tally::default();
    for task in tasks {
        let tally = task.await??;
        total.lateness.extend(tally.lateness);
        total.flat_out_requests += tally.flat_out_requests;
    }
    report(total, flat_out.elapsed());

    let dropped = BTreeSet::from_iter(server.await??);
    if dropped != silent {
        let wrong: Vec<_> = dropped.symmetric_difference(&silent).collect();
        return Err(format!("wrongly kept or dropped: {wrong:?}").into());
    }
    println!("dropped     exactly the {} silent clients", dropped.len());
    Ok(())
}

/// Each client takes two descriptors, since both ends are in this process.
fn clients_allowed() -> Result<usize, Box<dyn Error>> {
    let limit = rlimit::increase_nofile_limit(2 * MOST_CLIENTS + SPARE_DESCRIPTORS)?;
    match limit.saturating_sub(SPARE_DESCRIPTORS) / 2 {
        ..10 => Err("too few descriptors: raise `ulimit -n`".into()),
        clients => Ok(clients.min(MOST_CLIENTS) as usize),
    }
}

/// Puts the sleepers to sleep for an hour or so, and returns the resident bytes that each takes.
async fn spawn_sleepers() -> Result<u64, Box<dyn Error>> {
    let resident = || memory_stats::memory_stats().ok_or("cannot read this process's memory use");
    let before = resident()?.physical_mem;
    for index in 0..SLEEPERS {
        fusee::spawn(sleep(Duration::from_millis(3_600_000 + index)));
    }
    let metrics = Handle::current().metrics();
    while metrics.timers().live() < SLEEPERS {
        sleep(Duration::from_millis(10)).await;
    }
    Ok((resident()?.physical_mem - before) as u64 / SLEEPERS)
}

fn report(mut total: Tally, flat_out: Duration) {
    let rate = total.flat_out_requests as f64 / flat_out.as_secs_f64();
    println!("requests    {rate:.0} a second, flat out");

    total.lateness.sort();
    let at = |share: f64| total.lateness[((total.lateness.len() - 1) as f64 * share) as usize];
    println!(
        "lateness    median {:.1?}, p99 {:.1?}, p99.9 {:.1?}, over {} pauses between requests",
        at(0.5),
        at(0.99),
        at(0.999),
        total.lateness.len(),
    );

    let timers = Handle::current().metrics().timers();
    println!(
        "timers      {} armed, {} cancelled, {} fired",
        timers.armed(),
        timers.cancelled(),
        timers.fired(),
    );
}
