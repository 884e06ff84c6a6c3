//! The standard streams. Each test plays a program in a child process, and its user in the parent.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt, stderr, stdin, stdout};

use crate::support::{current_test_command, is_child_process, wait_or_kill, within};
use crate::{LIMIT, occupy_pool, poll_once, run};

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
    within(LIMIT, || user(&mut child));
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
            let threads = crate::count_own("task");
            run(async { fusee::io::copy(&mut stdin(), &mut stderr()).await.unwrap() });
            #[cfg(target_os = "linux")]
            crate::eventually(|| crate::count_own("task") == threads + 1); // The watchdog.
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

#[test]
fn unflushed_output_arrives_in_order_with_the_pool_busy() {
    converse(
        || {
            run(async {
                let _busy = occupy_pool();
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
                let _busy = occupy_pool();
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
