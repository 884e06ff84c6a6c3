//! `File`: the order of operations, and what cancellation, drop, shutdown and failure do to bytes.

use std::io::{Cursor, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime};

use fusee::fs::{File, FileTimes};
use fusee::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tempfile::NamedTempFile;

use crate::runtimes::kind_of;
use crate::{drain_pool, occupy_pool, poll_once, run, runtime};

fn file_holding(contents: &str) -> (File, NamedTempFile) {
    let place = NamedTempFile::new().unwrap();
    std::fs::write(&place, contents).unwrap();
    (place.reopen().unwrap().into(), place)
}

fn text_of(place: &NamedTempFile) -> String {
    std::fs::read_to_string(place).unwrap()
}

/// Leaves `file` with a read of all that is left, which has happened but which nobody received.
pub async fn cancel_a_read(file: &mut File) {
    file.flush().await.unwrap();
    let busy = occupy_pool();
    assert!(poll_once(file.read(&mut vec![0; 100_000])).is_pending());
    drop(busy);
    drain_pool().await;
}

#[test]
fn random_operations_match_a_cursor_in_memory() {
    run(async {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut file, place) = file_holding("");
        let mut model = Cursor::new(Vec::new());
        for _ in 0..2000 {
            let length = random.usize(1..40);
            match random.u8(..6) {
                0 => {
                    let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
                    file.write_all(&bytes).await.unwrap();
                    Write::write_all(&mut model, &bytes).unwrap();
                }
                1 => {
                    let mut bytes = vec![0; length];
                    let read = file.read(&mut bytes).await.unwrap();
                    let mut expected = vec![0; if read == 0 { length } else { read }];
                    assert_eq!(Read::read(&mut model, &mut expected).unwrap(), read);
                    assert_eq!(bytes[..read], expected[..read]);
                }
                2 => {
                    let to = [
                        SeekFrom::Start(length as u64),
                        SeekFrom::Current(3),
                        SeekFrom::End(0),
                    ];
                    let to = random.choice(to).unwrap();
                    assert_eq!(
                        file.seek(to).await.unwrap(),
                        Seek::seek(&mut model, to).unwrap()
                    );
                }
                3 => {
                    file.set_len(length as u64 * 4).await.unwrap();
                    model.get_mut().resize(length * 4, 0);
                }
                4 => assert_eq!(
                    file.metadata().await.unwrap().len(),
                    model.get_ref().len() as u64
                ),
                _ => {
                    // With nothing left over, the read has to go to the pool.
                    assert_eq!(file.stream_position().await.unwrap(), model.position());
                    cancel_a_read(&mut file).await;
                }
            }
        }
        drop(file);
        assert_eq!(std::fs::read(&place).unwrap(), model.into_inner());
    });
}

#[test]
fn drop_finishes_a_write_that_the_busy_pool_has_not_started() {
    run(async {
        let (mut file, place) = file_holding("");
        let busy = occupy_pool();
        file.write_all(b"kept").await.unwrap();
        assert_eq!(text_of(&place), "", "the write is buffered");
        drop(file);
        assert_eq!(text_of(&place), "kept");
        drop(busy);
        drain_pool().await;
        assert_eq!(text_of(&place), "kept", "the late job repeats nothing");
    });
}

#[test]
fn drop_waits_for_a_write_that_races_with_it() {
    run(async {
        let text = "x".repeat(200_000);
        for _ in 0..200 {
            let (mut file, place) = file_holding("");
            file.write_all(text.as_bytes()).await.unwrap();
            drop(file);
            assert_eq!(place.as_file().metadata().unwrap().len(), 200_000);
        }
    });
}

#[cfg(unix)]
#[test]
fn drop_closes_the_file_though_its_job_is_still_queued() {
    use rustix::fs::FlockOperation::NonBlockingLockExclusive;

    // A process forked by another test would share the lock for a moment.
    crate::support::in_child_process(|| {
        run(async {
            let (mut file, place) = file_holding("");
            rustix::fs::flock(&file, NonBlockingLockExclusive).unwrap();
            let _busy = occupy_pool();
            file.write_all(b"x").await.unwrap();
            assert!(rustix::fs::flock(&place, NonBlockingLockExclusive).is_err());
            drop(file);
            rustix::fs::flock(&place, NonBlockingLockExclusive).unwrap();
        })
    });
}

#[test]
fn shutdown_finishes_the_write_of_a_file_that_outlives_the_runtime() {
    let (mut file, place) = file_holding("");
    let first = runtime();
    let busy = first.block_on(async {
        let busy = occupy_pool();
        file.write_all(b"kept").await.unwrap();
        busy
    });
    first.shutdown_background();
    drop(busy);
    crate::support::within(crate::HANG, || {
        while text_of(&place) != "kept" {
            std::thread::yield_now();
        }
    });
    run(async {
        file.write_all(b" twice").await.unwrap();
        file.flush().await.unwrap();
    });
    assert_eq!(text_of(&place), "kept twice");
}

#[test]
fn a_read_fails_after_shutdown_and_the_file_stays_usable() {
    let (mut file, _place) = file_holding("intact");
    let gone = runtime().handle().clone();
    {
        let _entered = gone.enter();
        let read = poll_once(file.read(&mut [0; 64]));
        assert!(matches!(read, std::task::Poll::Ready(Err(_))), "{read:?}");
    }
    let mut text = String::new();
    run(file.read_to_string(&mut text)).unwrap();
    assert_eq!(text, "intact");
}

#[test]
fn nothing_reports_success_after_an_accepted_write_has_failed() {
    run(async {
        for first_to_notice in 0..4 {
            let place = NamedTempFile::new().unwrap();
            let mut file = File::open(&place).await.unwrap();
            file.write_all(b"lost")
                .await
                .expect("accepted, though the file is read-only");
            match first_to_notice {
                0 => assert!(file.write(b"next").await.is_err()),
                1 => assert_eq!(file.read(&mut [0]).await.unwrap(), 0),
                2 => assert_eq!(file.rewind().await.unwrap(), 0),
                _ => assert_eq!(file.metadata().await.unwrap().len(), 0),
            }
            let cause = std::fs::File::open(&place)
                .unwrap()
                .write(b"x")
                .unwrap_err()
                .raw_os_error();
            for _ in 0..2 {
                assert_eq!(file.sync_all().await.unwrap_err().raw_os_error(), cause);
                assert_eq!(file.sync_data().await.unwrap_err().raw_os_error(), cause);
                assert_eq!(file.flush().await.unwrap_err().raw_os_error(), cause);
                assert_eq!(file.shutdown().await.unwrap_err().raw_os_error(), cause);
            }
            assert!(file.try_clone().await.unwrap().sync_all().await.is_err());
        }
    });
}

#[cfg(unix)]
#[test]
fn writes_resume_after_a_passing_failure_but_flush_remembers_it() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    crate::support::in_child_process(|| {
        run(async {
            let _survive = fusee::signal::unix::signal(libc::SIGXFSZ.into()).unwrap();
            let (mut file, place) = file_holding("");
            let roomy = getrlimit(Resource::Fsize);
            setrlimit(
                Resource::Fsize,
                Rlimit {
                    current: Some(2),
                    ..roomy
                },
            )
            .unwrap();
            file.write_all(b"abcd").await.unwrap();
            assert_eq!(kind_of(file.write(b"e").await), ErrorKind::FileTooLarge);

            setrlimit(Resource::Fsize, roomy).unwrap();
            file.write_all(b"f").await.unwrap();
            assert_eq!(kind_of(file.flush().await), ErrorKind::FileTooLarge);
            assert_eq!(text_of(&place), "abf");
        })
    });
}

#[test]
fn a_cancelled_read_is_invisible_to_std_and_to_a_clone() {
    run(async {
        let (mut file, _place) = file_holding("abcdef");
        cancel_a_read(&mut file).await;
        assert_eq!(file.read_u8().await.unwrap(), b'a');
        assert_eq!(
            file.try_clone().await.unwrap().read_u8().await.unwrap(),
            b'b'
        );
        cancel_a_read(&mut file).await;
        assert_eq!(
            std::io::read_to_string(file.into_std().await).unwrap(),
            "cdef"
        );
    });
}

#[test]
fn a_cancelled_call_keeps_its_turn() {
    run(async {
        let (mut file, place) = file_holding("old contents");
        let busy = occupy_pool();
        assert!(poll_once(file.set_len(0)).is_pending());
        assert!(poll_once(file.write(b"early")).is_pending());
        let mut file = file.try_into_std().expect_err("the call is in flight");
        drop(busy);
        file.write_all(b"new").await.unwrap();
        file.flush().await.unwrap();

        let busy = occupy_pool();
        assert!(poll_once(file.sync_all()).is_pending());
        drop(busy);
        assert_eq!(file.into_std().await.metadata().unwrap().len(), 3);
        assert_eq!(text_of(&place), "new");
    });
}

#[cfg(unix)]
pub fn socket_as_file() -> (File, std::os::unix::net::UnixStream) {
    let (ours, peer) = std::os::unix::net::UnixStream::pair().unwrap();
    (std::os::fd::OwnedFd::from(ours).into(), peer)
}

#[cfg(unix)]
#[test]
fn a_stream_keeps_the_bytes_of_a_cancelled_read_across_a_write() {
    run(async {
        let (mut file, mut peer) = socket_as_file();
        peer.write_all(b"in").unwrap();
        cancel_a_read(&mut file).await;
        file.write_all(b"out").await.unwrap();
        file.flush().await.unwrap();
        assert_eq!(file.read_u16().await.unwrap().to_be_bytes(), *b"in");
        drop(file);
        assert_eq!(std::io::read_to_string(peer).unwrap(), "out");
    });
}

#[cfg(unix)]
#[test]
fn dropping_a_stream_does_not_wait_for_its_reader() {
    run(async {
        let (mut file, peer) = socket_as_file();
        file.write_all(&vec![b'x'; 2 << 20]).await.unwrap();
        drop(file);
        assert_eq!(std::io::read_to_string(peer).unwrap().len(), 2 << 20);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_partly_cached_file_reads_in_full() {
    use rustix::fs::{Advice, fadvise};

    run(async {
        let text: String = (0..20_000).map(|number| format!("{number:05}")).collect();
        let (mut file, _place) = file_holding(&text);
        file.sync_all().await.unwrap();
        fadvise(&file, 0, None, Advice::DontNeed).unwrap();
        fadvise(&file, 0, None, Advice::Random).unwrap();
        file.read_u8().await.unwrap();

        let mut rest = vec![0; text.len() - 1];
        assert_eq!(file.read(&mut rest).await.unwrap(), rest.len());
        assert!(rest == text.as_bytes()[1..]);
    });
}

#[test]
fn a_loop_of_cached_reads_lets_other_tasks_run() {
    run(async {
        let (mut file, _place) = file_holding(&"x".repeat(100_000));
        let neighbour = fusee::spawn(async {});
        while !neighbour.is_finished() {
            file.read_u8()
                .await
                .expect("the neighbour runs before the file ends");
        }
    });
}

#[test]
fn the_buffer_limit_bounds_reads_and_writes() {
    run(async {
        let (mut file, place) = file_holding("0123456789");
        file.set_max_buf_size(3);
        let parts = [IoSlice::new(b""), IoSlice::new(b"ab"), IoSlice::new(b"cd")];
        assert_eq!(file.write_vectored(&parts).await.unwrap(), 3);
        assert_eq!(file.read(&mut [0; 8]).await.unwrap(), 3);
        assert_eq!(file.try_clone().await.unwrap().max_buf_size(), 3);
        assert_eq!(text_of(&place), "abc3456789");
    });
}

#[test]
#[should_panic = "pass 1 or more"]
fn a_buffer_limit_of_zero_is_refused() {
    file_holding("").0.set_max_buf_size(0);
}

#[test]
fn a_failed_seek_is_reported_and_moves_nothing() {
    run(async {
        let (mut file, _place) = file_holding("abc");
        cancel_a_read(&mut file).await;
        assert!(file.seek(SeekFrom::Current(i64::MIN)).await.is_err());
        assert_eq!(file.read_u8().await.unwrap(), b'a');
    });
}

#[test]
fn times_are_set_after_a_pending_write() {
    run(async {
        let (mut file, _place) = file_holding("");
        let day = |number: u64| SystemTime::UNIX_EPOCH + Duration::from_secs(number * 86_400);
        file.write_all(b"x").await.unwrap();
        file.set_modified(day(9000)).await.unwrap();
        file.set_times(FileTimes::new().set_accessed(day(9001)))
            .await
            .unwrap();
        let metadata = file.metadata().await.unwrap();
        assert_eq!(metadata.modified().unwrap(), day(9000));
        assert_eq!(metadata.accessed().unwrap(), day(9001));
    });
}

#[test]
fn the_constructors_differ_on_an_existing_file() {
    run(async {
        let (_, place) = file_holding("old");
        assert_eq!(
            kind_of(File::create_new(&place).await),
            ErrorKind::AlreadyExists
        );
        File::options()
            .append(true)
            .open(&place)
            .await
            .unwrap()
            .write_all(b"er")
            .await
            .unwrap();
        assert_eq!(text_of(&place), "older");
        File::create(&place).await.unwrap();
        assert_eq!(text_of(&place), "");
    });
}

#[test]
fn a_seek_forgets_a_cancelled_read_though_a_clone_moved_the_cursor() {
    run(async {
        let (mut file, _place) = file_holding("abcdef");
        let mut clone = file.try_clone().await.unwrap();
        cancel_a_read(&mut file).await;
        clone.rewind().await.unwrap();
        file.seek(SeekFrom::Start(3)).await.unwrap();
        assert_eq!(file.read_u8().await.unwrap(), b'd');
    });
}

#[cfg(windows)]
#[allow(clippy::incompatible_msrv, reason = "only the library keeps to it")]
#[test]
fn dropping_a_pipe_does_not_wait_for_its_reader() {
    run(async {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut file = File::from(std::os::windows::io::OwnedHandle::from(writer));
        file.write_all(&vec![b'x'; 2 << 20]).await.unwrap();
        drop(file);
        assert_eq!(std::io::read_to_string(reader).unwrap().len(), 2 << 20);
    });
}
