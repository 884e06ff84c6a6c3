//! One axum service under `wrk`.

use std::future::poll_fn;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;
use std::{mem, thread};

use axum::Router;
use axum::routing::get;
use tokio::sync::oneshot;

use crate::runtimes::Runtime;
use crate::{Sample, cpu_time};

pub fn run<R: Runtime>(threads: usize, connections: usize, seconds: u32) -> Sample {
    R::run(threads, async move {
        let accepted = Arc::new(AtomicUsize::new(0));
        let address = R::serve(Router::new().route("/", get(hello)), Arc::clone(&accepted));

        let (finished, result) = oneshot::channel();
        thread::spawn(move || {
            let before = cpu_time();
            let output = Command::new("wrk")
                .args(["--threads=1", "--latency", "--timeout=10s"])
                .arg(format!("--connections={connections}"))
                .arg(format!("--duration={seconds}s"))
                .arg(format!("http://{address}/"))
                .output();
            finished.send((output, cpu_time() - before))
        });
        let (output, cpu) = result.await.unwrap();
        let output = output.expect("wrk is installed");
        assert!(output.status.success(), "wrk failed: {output:?}");
        // A server that leaves connections waiting would show a better latency for the rest.
        let accepted = accepted.load(Ordering::Relaxed);
        assert!(
            accepted >= connections,
            "only {accepted} connections were accepted"
        );
        parse(&String::from_utf8_lossy(&output.stdout), cpu)
    })
}

/// Waits once, as a handler that does any I/O would. Without that, no deadline is ever armed.
async fn hello() -> &'static str {
    let mut waited = false;
    poll_fn(|cx| {
        if mem::replace(&mut waited, true) {
            return Poll::Ready("hello");
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

fn parse(report: &str, cpu: Duration) -> Sample {
    let failed = report.contains("Socket errors") || report.contains("Non-2xx");
    assert!(!failed, "some requests failed:\n{report}");
    let word = |label: &str, index: usize| {
        let line = report.lines().rfind(|line| line.contains(label));
        let word = line.and_then(|line| line.split_whitespace().nth(index));
        word.unwrap_or_else(|| panic!("no `{label}` in:\n{report}"))
    };
    let p99 = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0)]
        .iter()
        .find_map(|(unit, scale)| {
            Some(word(" 99% ", 1).strip_suffix(unit)?.parse::<f64>().ok()? * scale)
        });
    Sample {
        per_second: word("Requests/sec:", 1).parse().unwrap(),
        p99: Duration::from_secs_f64(p99.expect("the latency has a known unit")),
        cpu_each: cpu / word("requests in", 0).parse::<u32>().unwrap(),
    }
}
