//! A `File` that is no ordinary one: FIFOs, sockets, devices and direct I/O.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use fusee::fs::File;
use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::time::timeout;

use crate::file::{cancel_a_read, socket_as_file};
use crate::support::within;
use crate::{HANG, occupy_pool, poll_once, run, runtime};

const MOMENT: Duration = Duration::from_millis(30);

fn fifo() -> (PathBuf, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    let made = std::process::Command::new("mkfifo").arg(&path).status();
    assert!(made.unwrap().success());
    (path, folder)
}

fn both_ends(fifo: &PathBuf) -> std::fs::File {
    OpenOptions::new()
        .read(true)
        .write(true)
        .open(fifo)
        .unwrap()
}

#[test]
fn no_shutdown_waits_for_an_abandoned_open_or_read() {
    let (path, _folder) = fifo();
    run(async { timeout(MOMENT, File::open(&path)).await }).unwrap_err();
    let (unread, _its_folder) = fifo();
    run(async { timeout(MOMENT, File::create(&unread)).await }).unwrap_err();
    let _silent = both_ends(&path);
    run(async { timeout(MOMENT, fusee::fs::read(&path)).await }).unwrap_err();
    run(async { timeout(MOMENT, File::open(&path).await.unwrap().read_u8()).await }).unwrap_err();
}

#[test]
fn a_read_that_outlasts_its_runtime_still_delivers() {
    let (mut file, mut peer) = socket_as_file();
    run(async { timeout(MOMENT, file.read_u8()).await }).unwrap_err();
    peer.write_all(b"!").unwrap();
    assert_eq!(run(file.read_u8()).unwrap(), b'!');
}

#[cfg(target_os = "linux")]
#[test]
fn a_dropped_fifo_gives_back_its_thread_and_takes_no_input() {
    use std::io::Read;

    use crate::drain_pool;

    let (path, _folder) = fifo();
    let mut other = both_ends(&path);
    run(async {
        let mut file = File::open(&path).await.unwrap();
        timeout(MOMENT, file.read_u8()).await.unwrap_err();
        other.write_all(b"a").unwrap();
        assert_eq!(file.read_u8().await.unwrap(), b'a');
        timeout(MOMENT, file.read_u8()).await.unwrap_err();
        drop(file);
        drain_pool().await;
        other.write_all(b"b").unwrap();
        assert_eq!(other.read(&mut [0; 2]).unwrap(), 1);
    });
}

#[test]
fn shutdown_does_not_write_to_a_stalled_stream_itself_and_loses_nothing() {
    within(HANG, || {
        let ((mut file, peer), runtime) = (socket_as_file(), runtime());
        let _busy = runtime.block_on(async {
            let busy = occupy_pool();
            file.write_all(&vec![b'x'; 2 << 20]).await.unwrap();
            busy
        });
        drop(file);
        runtime.shutdown_background();
        assert_eq!(std::io::read_to_string(peer).unwrap().len(), 2 << 20);
    });
}

#[test]
fn a_device_that_ignores_seeks_keeps_the_bytes_of_a_cancelled_read() {
    run(async {
        let mut file = File::open("/dev/urandom").await.unwrap();
        cancel_a_read(&mut file).await;
        file.metadata().await.unwrap();
        let _busy = occupy_pool();
        assert!(poll_once(file.read_u64()).is_ready());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn direct_io_works_and_is_left_to_the_pool() {
    use fusee::io::AsyncSeekExt;

    run(async {
        let place = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_DIRECT);
        let mut file = match options.open(&place).await {
            Err(why) if why.raw_os_error() == Some(libc::EINVAL) => {
                return eprintln!("skipped: this file system has no direct I/O");
            }
            opened => opened.unwrap(),
        };
        file.write_all(&[[1; 4096], [2; 4096]].concat())
            .await
            .unwrap();
        file.flush().await.unwrap();
        file.rewind().await.unwrap();

        let mut block = [0; 4096];
        file.read_exact(&mut block).await.unwrap();
        let busy = occupy_pool();
        assert!(poll_once(file.read(&mut block)).is_pending());
        drop(busy);
        file.read_exact(&mut block).await.unwrap();
        assert_eq!(block, [2; 4096]);
    });
}
