//! Downloads over one QUIC connection, with both ends in the same runtime.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use fusee_ecosystem::QuicPair;
use quinn::Connection;
use tokio::sync::mpsc;

use crate::runtimes::Runtime;
use crate::{Sample, cpu_time};

static REPLY: [u8; 256 << 10] = [7; 256 << 10];
const STREAMS: usize = 4;
const LENGTH: Duration = Duration::from_millis(500);

pub fn run<R: Runtime>(threads: usize) -> Sample {
    R::run(threads, async {
        let pair = QuicPair::new(R::quinn());
        let (client, server) = pair.connect().await;
        R::spawn(answer::<R>(server));

        let (start, cpu_before) = (Instant::now(), cpu_time());
        let (report, mut reports) = mpsc::unbounded_channel();
        for _ in 0..STREAMS {
            let (client, report) = (client.clone(), report.clone());
            R::spawn(async move { report.send(download(client, start).await).unwrap() });
        }
        drop(report);
        let mut latencies = Vec::new();
        for _ in 0..STREAMS {
            latencies.extend(reports.recv().await.expect("a download failed"));
        }
        let (elapsed, cpu) = (start.elapsed(), cpu_time() - cpu_before);

        latencies.sort();
        Sample {
            per_second: latencies.len() as f64 / elapsed.as_secs_f64(),
            p99: latencies[latencies.len() * 99 / 100],
            cpu_each: cpu / latencies.len() as u32,
        }
    })
}

async fn answer<R: Runtime>(connection: Connection) {
    while let Ok((mut reply, mut request)) = connection.accept_bi().await {
        R::spawn(async move {
            request.read_to_end(16).await.unwrap();
            reply.write_chunk(Bytes::from_static(&REPLY)).await.unwrap();
        });
    }
}

/// Fetches one reply after another, and returns how long each took.
async fn download(connection: Connection, start: Instant) -> Vec<Duration> {
    let mut latencies = Vec::new();
    while start.elapsed() < LENGTH {
        let asked = Instant::now();
        let (mut request, mut reply) = connection.open_bi().await.unwrap();
        request.write_all(b"get").await.unwrap();
        request.finish().unwrap();
        let mut received = 0;
        while let Some(chunk) = reply.read_chunk(usize::MAX, true).await.unwrap() {
            received += chunk.bytes.len();
        }
        assert_eq!(received, REPLY.len());
        latencies.push(asked.elapsed());
    }
    latencies
}
