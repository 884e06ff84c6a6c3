//! How long an urgent task waits to run, beside `size` tasks that compute in 50 µs polls.

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use adapters::Tokio;
use adapters::runtime::Runtime;
use measure::sample::percentiles;
use measure::{Contender, Sample, Setup};
use tokio::io::AsyncReadExt;
use tokio::runtime::Builder;
use tokio::sync::mpsc;

use super::{MILLISECOND, SHORT_POLL, keep_yielding};
use crate::echo::connected_pair;
use crate::lateness::{nanos_since, sleep_repeatedly};
use crate::os::adopt;
use crate::tasks::compute_for;

/// From when a plain thread sends on a channel.
pub fn on_message(setup: &Setup) -> Sample {
    beside_load(setup, |end| async move {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        every_millisecond(end, move || sender.send(Instant::now()).unwrap());
        let mut waits = Vec::new();
        while let Some(sent) = receiver.recv().await {
            waits.push(nanos_since(sent));
        }
        waits
    })
}

/// From when a plain thread begins to write to a socket.
pub fn on_socket(setup: &Setup) -> Sample {
    beside_load(setup, |end| async move {
        let ([mut client, server], start) = (connected_pair(), Instant::now());
        let mut server = adopt(server);
        every_millisecond(end, move || {
            let sent = start.elapsed().as_nanos() as u64;
            client.write_all(&sent.to_be_bytes()).unwrap();
        });
        let mut waits = Vec::new();
        while let Ok(sent) = server.read_u64().await {
            waits.push(nanos_since(start + Duration::from_nanos(sent)));
        }
        waits
    })
}

/// From the deadline of a 1 ms sleep.
pub fn on_timer(setup: &Setup) -> Sample {
    beside_load(setup, |end| sleep_repeatedly::<Tokio>(end, || MILLISECOND))
}

fn every_millisecond(end: Instant, mut send: impl FnMut() + Send + 'static) {
    thread::spawn(move || {
        while Instant::now() < end {
            thread::sleep(MILLISECOND);
            send();
        }
    });
}

fn beside_load<F>(setup: &Setup, urgent: impl FnOnce(Instant) -> F) -> Sample
where
    F: Future<Output = Vec<f64>> + Send + 'static,
{
    let second_runtime = (setup.contender == Contender::TwoTokios).then(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).enable_all().build().unwrap()
    });
    Tokio::start(setup).block_on(async {
        let end = Instant::now() + setup.window;
        keep_yielding(setup.size, end, |_| compute_for(SHORT_POLL));
        let task = match &second_runtime {
            Some(runtime) => runtime.spawn(urgent(end)),
            None => spawn_urgently(urgent(end)),
        };
        percentiles(task.await.unwrap())
    })
}

#[cfg(feature = "fusee")]
use crate::fusee_only::spawn_urgently;
#[cfg(not(feature = "fusee"))]
use tokio::spawn as spawn_urgently;
