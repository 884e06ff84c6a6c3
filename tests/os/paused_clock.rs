//! A paused clock jumps to the next deadline only when no real work can finish first.
//! `timers::paused` has sockets and blocking jobs.

use std::time::Duration;

use fusee::io::AsyncWriteExt;
use fusee::signal::unix::{SignalKind, signal};
use fusee::time::{Instant, pause, timeout};

use crate::run;

/// Awaits `work` under a day's timeout on the paused clock, which must not move.
async fn beats_the_clock<T>(work: impl Future<Output = T>) -> T {
    pause();
    let start = Instant::now();
    let output = timeout(Duration::from_secs(86_400), work)
        .await
        .expect("the real work wins");
    assert_eq!(Instant::now(), start);
    output
}

#[test]
fn file_operations_win() {
    run(beats_the_clock(async {
        let mut file = fusee::fs::File::from_std(tempfile::tempfile().unwrap());
        for length in 1..200 {
            file.write_all(b"x").await.unwrap();
            assert_eq!(file.metadata().await.unwrap().len(), length);
        }
    }));
}

#[test]
fn a_raised_signal_wins() {
    crate::support::in_child_process(|| {
        run(beats_the_clock(async {
            let mut hangups = signal(SignalKind::hangup()).unwrap();
            crate::signal::raise(SignalKind::hangup());
            hangups.recv().await;
        }))
    });
}
