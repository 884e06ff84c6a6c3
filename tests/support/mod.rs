//! Isolation and time limits for tests that handle signals, change limits or may hang.
//!
//! Include it with `#[path = "../support/mod.rs"] mod support;`.

#![allow(dead_code)]

use std::io::{self, Read, Write};
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

/// Set in a child, so that it runs the test's body and starts no child of its own.
const CHILD_MARKER: &str = "FUSEE_TEST_CHILD";

/// Loose, because it only has to turn a hang into a failure on a loaded machine.
const CHILD_LIMIT: Duration = Duration::from_secs(120);

/// Runs `body` in a process where the current test is the only one.
///
/// Call it on the test's own thread, as the whole of the test. It fails if the child fails, hangs
/// or runs no test, so check for a panic inside `body` rather than with `#[should_panic]`.
#[track_caller]
pub fn in_child_process(body: impl FnOnce()) {
    if is_child_process() {
        return body();
    }
    let mut child = current_test_command()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("the test binary starts again");
    let stdout = collect(child.stdout.take().unwrap());
    let stderr = collect(child.stderr.take().unwrap());
    let status = wait_or_kill(&mut child);
    let (stdout, stderr) = (stdout(), stderr());
    print!("{stdout}");
    eprint!("{stderr}");

    match status {
        Some(status) => assert!(status.success(), "the child process failed: {status}"),
        None => panic!("the child process was still running after {CHILD_LIMIT:?}"),
    }
    assert!(
        stdout.contains("running 1 test"),
        "the child process ran no test: call `in_child_process` on the test's own thread"
    );
}

/// Runs `body` on this thread, and ends the process with a failure if it outlasts `limit`.
///
/// A stuck thread cannot be stopped, so the whole test binary exits, naming the test.
#[track_caller]
pub fn within<T>(limit: Duration, body: impl FnOnce() -> T) -> T {
    let (test, place) = (current_test_name(), std::panic::Location::caller());
    let (finished, watched) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        if watched.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            // Not `eprintln!`, which the harness would capture and never show.
            let _ = writeln!(io::stderr(), "\n{test} FAILED: {place} ran over {limit:?}");
            process::exit(101);
        }
    });
    let output = body();
    drop(finished);
    watchdog.join().unwrap();
    output
}

/// Whether this process was started by [`current_test_command`].
pub fn is_child_process() -> bool {
    env::var_os(CHILD_MARKER).is_some()
}

/// A command that runs the current test alone, for a test that scripts the child's stdio itself.
pub fn current_test_command() -> Command {
    let mut command = Command::new(env::current_exe().expect("the test binary has a path"));
    command
        .args([&current_test_name(), "--exact"])
        .args(["--include-ignored", "--nocapture"])
        .env(CHILD_MARKER, "1");
    command
}

/// The child's exit status, or `None` if it hung and was killed.
pub fn wait_or_kill(child: &mut Child) -> Option<ExitStatus> {
    let deadline = Instant::now() + CHILD_LIMIT;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait().unwrap() {
            return Some(status);
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    None
}

/// The harness names each test's thread after the test.
fn current_test_name() -> String {
    thread::current().name().unwrap_or("<unnamed>").to_owned()
}

/// Drains `pipe` in the background, and returns a function that gives its text.
fn collect(mut pipe: impl Read + Send + 'static) -> impl FnOnce() -> String {
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = pipe.read(&mut chunk) {
            let _ = sender.send(chunk[..length].to_vec());
        }
    });
    move || {
        let mut bytes = Vec::new();
        // A grandchild may hold the pipe open for ever, so silence counts as the end too.
        while let Ok(chunk) = chunks.recv_timeout(Duration::from_secs(10)) {
            bytes.extend(chunk);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
