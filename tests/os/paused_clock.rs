//! A paused clock jumps to the next deadline only when no real work can finish first.

use std::io::Write;
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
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
fn a_readable_socket_wins() {
    run(beats_the_clock(async {
        let (ours, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        let mut ours = fusee::net::UnixStream::from_std(ours).unwrap();
        for byte in 0..100 {
            assert!(crate::poll_once(ours.read_u8()).is_pending());
            peer.write_all(&[byte]).unwrap();
            assert_eq!(ours.read_u8().await.unwrap(), byte);
        }
    }));
}

#[test]
fn a_finite_blocking_job_wins() {
    let job = || std::thread::sleep(Duration::from_millis(50));
    run(beats_the_clock(async {
        fusee::task::spawn_blocking(job).await.unwrap()
    }));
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
