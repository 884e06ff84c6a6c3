//! The `futures-io`, `Stream` and criterion traits.

use std::io::IoSlice;
use std::process::Stdio;
use std::time::Duration;

use fusee::net::{UnixListener, UnixStream, unix};
use fusee::runtime::Runtime;
use fusee::signal::unix::{SignalKind, signal};
use fusee::time::{Instant, interval, sleep};
use futures_util::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, StreamExt};
use rustix::process::{Signal, getpid, kill_process};

use crate::harness::*;
use crate::support::in_child_process;

/// Sends more than a kernel buffer holds.
async fn transfer(mut writer: impl AsyncWrite + Unpin, mut reader: impl AsyncRead + Unpin) {
    let sent = pattern(1_000_000, 0);
    let write = async {
        let slices = [IoSlice::new(&sent[..2]), IoSlice::new(&sent[2..4])];
        let written = writer.write_vectored(&slices).await.unwrap();
        writer.write_all(&sent[written..]).await.unwrap();
        writer.flush().await.unwrap();
    };
    let mut received = vec![0; sent.len()];
    fusee::join!(write, reader.read_exact(&mut received))
        .1
        .unwrap();
    assert!(received == sent);
}

#[fusee::test(flavor = "multi_thread", worker_threads = 2)]
async fn sockets_and_their_halves_read_write_and_close() {
    let (mut listener, address) = listen().await;
    let mut client = send(address, "").await;
    let mut server = listener.next().await.unwrap().unwrap();
    transfer(&mut client, &mut server).await;
    let ((_, writer), (reader, _)) = (
        fusee::net::TcpStream::split(&mut server),
        fusee::net::TcpStream::split(&mut client),
    );
    transfer(writer, reader).await;
    client.close().await.unwrap();
    assert_eq!(server.read(&mut [0]).await.unwrap(), 0);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let mut listener = UnixListener::bind(&path).unwrap();
    let client = UnixStream::connect(&path).await.unwrap();
    let server = listener.next().await.unwrap().unwrap();
    transfer(client.into_split().1, server.into_split().0).await;
}

#[fusee::test(flavor = "multi_thread", worker_threads = 2)]
async fn pipes_children_and_files_read_and_write() {
    let (writer, reader) = unix::pipe::pipe().unwrap();
    transfer(writer, reader).await;

    let mut cat = fusee::process::Command::new("cat");
    let mut cat = cat
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    transfer(cat.stdin.take().unwrap(), cat.stdout.take().unwrap()).await;
    assert!(cat.wait().await.unwrap().success());

    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut file = fusee::fs::File::create(&path).await.unwrap();
    file.write_all(b"stored").await.unwrap();
    file.close().await.unwrap();
    let mut text = String::new();
    fusee::fs::File::open(&path)
        .await
        .unwrap()
        .read_to_string(&mut text)
        .await
        .unwrap();
    assert_eq!(text, "stored");
}

#[fusee::test(start_paused = true)]
async fn an_interval_is_a_stream_of_its_ticks() {
    let start = Instant::now();
    let ticks = interval(Duration::from_secs(5)).map(|tick| (tick - start).as_secs());
    assert_eq!(ticks.take(3).collect::<Vec<_>>().await, [0, 5, 10]);
}

#[test]
fn a_signal_is_a_stream_of_its_deliveries() {
    in_child_process(|| {
        Runtime::new().unwrap().block_on(async {
            let mut signals = signal(SignalKind::user_defined1()).unwrap();
            for _ in 0..2 {
                kill_process(getpid(), Signal::USR1).unwrap();
                assert_eq!(signals.next().await, Some(()));
            }
        })
    });
}

#[test]
fn criterion_runs_async_benchmarks_on_a_runtime_or_a_handle() {
    let runtime = Runtime::new().unwrap();
    let runs = std::cell::Cell::new(0);
    let routine = async || {
        fusee::spawn(sleep(Duration::from_micros(10)))
            .await
            .unwrap();
        runs.set(runs.get() + 1);
    };
    // Profiling runs the routines without storing any results.
    let mut criterion =
        criterion::Criterion::default().profile_time(Some(Duration::from_millis(1)));
    criterion.bench_function("runtime", |bencher| {
        bencher.to_async(&runtime).iter(&routine)
    });
    assert!(runs.take() > 0);
    criterion.bench_function("handle", |bencher| {
        bencher.to_async(runtime.handle()).iter(&routine)
    });
    assert!(runs.take() > 0);
}
