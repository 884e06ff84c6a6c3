//! The standard streams. Each test plays a program in a child process, and its user in the parent.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt, stderr, stdin, stdout};

#[cfg(target_os = "linux")]
use crate::runtimes::{count_own, eventually};
use crate::support::{current_test_command, is_child_process, wait_or_kill, within};
use crate::{HANG, poll_once, run};

/// Runs `program` in a child with piped streams while `user` works them. It must exit with success.
fn converse(program: impl FnOnce(), user: impl FnOnce(&mut Child)) {
    if is_child_process() {
        return program();
    }
    let mut command = current_test_command();
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    within(HANG, || user(&mut child));
    let status = wait_or_kill(&mut child).expect("the program exits");
    assert!(status.success(), "{status}: {}", all_of(&mut child.stderr));
}

fn all_of(pipe: &mut Option<impl Read>) -> String {
    pipe.take()
        .map(|pipe| std::io::read_to_string(pipe).unwrap())
        .unwrap_or_default()
}

fn await_line(child: &mut Child, wanted: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), wanted);
}

#[test]
fn the_program_exits_with_a_read_of_a_silent_stdin_abandoned() {
    converse(
        || {
            let mut input = stdin();
            let wait = Duration::from_millis(50);
            assert!(run(async { fusee::time::timeout(wait, input.read_u8()).await }).is_err());
            eprintln!("the runtime is gone");
        },
        |child| await_line(child, "the runtime is gone"),
    );
}

#[test]
fn input_read_for_a_dropped_handle_goes_to_the_next() {
    converse(
        || {
            run(async {
                let mut made_earlier = stdin();
                assert!(poll_once(stdin().read(&mut [0; 64])).is_pending());
                eprintln!("cancelled");
                assert_eq!(stdin().read_u8().await.unwrap(), b'a');
                let mut rest = String::new();
                made_earlier.read_to_string(&mut rest).await.unwrap();
                assert_eq!(rest, "bcdef");
            })
        },
        |child| {
            await_line(child, "cancelled");
            child.stdin.take().unwrap().write_all(b"abcdef").unwrap();
        },
    );
}

#[test]
fn megabytes_pass_through_unchanged_and_leave_no_thread() {
    let text: String = (0..700_000).map(|number| format!("{number},")).collect();
    converse(
        || {
            #[cfg(target_os = "linux")]
            let threads = count_own("task");
            run(async { fusee::io::copy(&mut stdin(), &mut stderr()).await.unwrap() });
            #[cfg(target_os = "linux")]
            eventually(|| count_own("task") == threads);
        },
        |child| {
            let (mut input, text) = (child.stdin.take().unwrap(), &text);
            std::thread::scope(|scope| {
                scope.spawn(move || input.write_all(text.as_bytes()).unwrap());
                assert!(all_of(&mut child.stderr) == *text);
            });
        },
    );
}

#[cfg(unix)]
#[test]
fn unflushed_output_arrives_in_order_with_the_pool_busy() {
    converse(
        || {
            run(async {
                let _busy = crate::occupy_pool();
                print!("<0");
                stdout().write_all(b" 1").await.unwrap();
                stdout().write_all(b" 2").await.unwrap();
                println!(" 3>");
            })
        },
        |child| assert!(all_of(&mut child.stdout).contains("<0 1 2 3>")),
    );
}

#[cfg(unix)]
#[test]
fn exit_finishes_the_last_write_of_a_live_handle() {
    converse(
        || {
            run(async {
                let _busy = crate::occupy_pool();
                let (mut output, mut errors) = (stdout(), stderr());
                output.write_all(b"last words").await.unwrap();
                errors.write_all(b"last complaint").await.unwrap();
                std::process::exit(0);
            })
        },
        |child| {
            assert!(all_of(&mut child.stdout).ends_with("last words"));
            assert_eq!(all_of(&mut child.stderr), "last complaint");
        },
    );
}

#[cfg(unix)]
#[test]
fn exit_gives_up_on_a_stalled_reader() {
    converse(
        || {
            run(async {
                let mut errors = stderr();
                errors.write_all(&vec![b'x'; 2 << 20]).await.unwrap();
                stdin().read_u8().await.unwrap();
                std::process::exit(0);
            })
        },
        |child| {
            child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            child.stdin.take().unwrap().write_all(b"!").unwrap();
        },
    );
}

#[test]
fn every_flush_fails_once_the_reader_has_gone() {
    converse(
        || {
            run(async {
                stdin().read_u8().await.unwrap();
                let mut errors = stderr();
                errors.write_all(b"unheard").await.unwrap();
                for _ in 0..2 {
                    let error = errors.flush().await.unwrap_err();
                    assert_eq!(error.kind(), std::io::ErrorKind::BrokenPipe);
                }
            })
        },
        |child| {
            child.stderr = None;
            child.stdin.take().unwrap().write_all(b"!").unwrap();
        },
    );
}

/// More than any pipe holds, and less than a stream accepts without waiting.
const PIPEFUL: usize = 200_000;

#[test]
fn a_stalled_reader_blocks_no_worker_and_gets_every_line_when_it_resumes() {
    let lines = || (0..300).map(|number| format!("line {number}\n"));
    converse(
        || {
            run(async {
                stdout().write_all(&[b'.'; PIPEFUL]).await.unwrap();
                let start = std::time::Instant::now();
                for line in lines() {
                    let write = async move { stdout().write_all(line.as_bytes()).await };
                    fusee::spawn(write).await.unwrap().unwrap();
                }
                assert!(start.elapsed() < Duration::from_secs(30), "no drop waits");
                #[cfg(target_os = "linux")]
                assert!(count_own("task") < 6);
                eprintln!("alive");
            })
        },
        |child| {
            await_line(child, "alive");
            // Longer than an exit would wait: it is the runtime's drop that does.
            std::thread::sleep(Duration::from_millis(1200));
            assert!(all_of(&mut child.stdout).contains(&String::from_iter(lines())));
        },
    );
}

#[test]
fn a_stalled_reader_makes_writes_wait_and_a_cancelled_one_writes_nothing() {
    converse(
        || {
            run(async {
                let mut output = stdout();
                for _ in 0..3 {
                    output.write_all(&[b'.'; PIPEFUL]).await.unwrap();
                }
                assert!(poll_once(stdout().write(b"cancelled")).is_pending());
                eprintln!("full");
                output.write_all(b"end").await.unwrap();
            })
        },
        |child| {
            await_line(child, "full");
            assert!(all_of(&mut child.stdout).contains("...end"));
        },
    );
}

#[cfg(unix)]
#[test]
fn exit_gives_up_on_a_write_that_has_not_begun() {
    converse(
        || {
            run(async {
                let _busy = crate::occupy_pool();
                stdout().write_all(&[b'.'; PIPEFUL]).await.unwrap();
                let mut output = stdout();
                output.write_all(b"last words").await.unwrap();
                std::process::exit(0);
            })
        },
        |_| {},
    );
}

#[cfg(unix)]
#[test]
fn streams_that_another_process_made_non_blocking_still_wait() {
    const LENGTH: usize = 1 << 20;
    converse(
        || {
            rustix::io::ioctl_fionbio(std::io::stdin(), true).unwrap();
            rustix::io::ioctl_fionbio(std::io::stdout(), true).unwrap();
            run(async {
                let (mut input, mut output) = (stdin(), stdout());
                assert!(poll_once(input.read_u8()).is_pending());
                output
                    .write_all(&b"#######\n".repeat(LENGTH / 8))
                    .await
                    .unwrap();
                eprintln!("waiting");
                assert_eq!(input.read_u8().await.unwrap(), b'!');
                output.flush().await.unwrap();
            });
            std::process::exit(0);
        },
        |child| {
            await_line(child, "waiting");
            std::thread::sleep(Duration::from_millis(50));
            child.stdin.take().unwrap().write_all(b"!").unwrap();
            assert_eq!(
                all_of(&mut child.stdout).matches("#######\n").count(),
                LENGTH / 8
            );
        },
    );
}

#[cfg(unix)]
#[test]
fn writes_that_share_a_system_call_stay_whole_and_atomic() {
    crate::support::in_child_process(|| {
        let (near, far) = std::os::unix::net::UnixDatagram::pair().unwrap();
        // SAFETY: the standard error stream stays open, and `near` is.
        let replaced = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&near), 2) };
        assert_eq!(replaced, 2);
        let writer = std::thread::spawn(|| {
            run(async {
                let mut errors = stderr();
                for _ in 0..5000 {
                    errors.write_all(&[b'x'; 100]).await.unwrap();
                }
            })
        });
        let mut left = 5000 * 100;
        while left > 0 {
            let length = far.recv(&mut [0; 65_536]).unwrap();
            assert!(length % 100 == 0 && length <= libc::PIPE_BUF);
            left -= length;
        }
        writer.join().unwrap();
    });
}

#[test]
fn a_write_on_a_runtime_that_is_gone_says_so() {
    let gone = crate::runtime().handle().clone();
    let error = gone.block_on(stderr().write_all(b"unheard")).unwrap_err();
    assert!(fusee::runtime::is_rt_shutdown_err(&error), "{error}");
}
