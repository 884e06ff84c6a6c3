//! Starting children, talking to them and waiting for them.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use fusee::io::AsyncWriteExt;
use fusee::process::{Child, Command};

use crate::runtimes::{kind_of, pattern};
use crate::{poll_once, run};

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// A child that echoes its input, and lives until that is closed.
pub fn cat() -> Child {
    Command::new("cat")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn settings_reach_the_child() {
    run(async {
        let mut command = shell(r#"echo "$0 $A $B ${C-unset} ${HOME-unset} $(pwd)"; exit 3"#);
        command
            .arg0("named")
            .env_clear()
            .env("A", "1")
            .envs([("B", "2"), ("C", "3")]);
        let output = command
            .env_remove("C")
            .current_dir("/")
            .output()
            .await
            .unwrap();
        assert_eq!(output.stdout, b"named 1 2 unset unset /\n");
        assert_eq!(output.status.code(), Some(3));
    });
}

#[test]
fn a_failed_start_is_an_error() {
    run(async {
        let missing = Command::new("/no/such/program").status().await;
        assert_eq!(kind_of(missing), ErrorKind::NotFound);
        let mut vetoed = shell("exit");
        // SAFETY: the closure only builds an error from a number.
        unsafe { vetoed.pre_exec(|| Err(std::io::Error::from_raw_os_error(libc::EDOM))) };
        assert_eq!(vetoed.spawn().unwrap_err().raw_os_error(), Some(libc::EDOM));
    });
}

#[test]
fn output_drains_both_pipes_at_once() {
    let script = "head -c 300000 /dev/zero >&2; head -c 400000 /dev/zero; echo >&2";
    let output = run(async { shell(script).output().await.unwrap() });
    assert_eq!(
        (output.stdout.len(), output.stderr.len()),
        (400_000, 300_001)
    );
}

#[test]
fn status_closes_the_pipes_that_nobody_will_use() {
    let mut command = shell("cat; exec yes");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    assert_eq!(
        run(async { command.status().await.unwrap() }).signal(),
        Some(libc::SIGPIPE)
    );
}

#[test]
fn more_than_a_pipe_holds_goes_there_and_back_and_shutdown_ends_it() {
    run(async {
        let sent = pattern(1_000_000);
        let mut child = cat();
        let mut input = child.stdin.take().unwrap();
        let send = async {
            input.write_all(&sent).await.unwrap();
            input.shutdown().await.unwrap();
        };
        let ((), output) = fusee::join!(send, child.wait_with_output());
        assert!(output.unwrap().stdout == sent);
        input.shutdown().await.unwrap();
        assert_eq!(kind_of(input.write(b"x").await), ErrorKind::BrokenPipe);
        assert_eq!(kind_of(input.into_owned_fd()), ErrorKind::BrokenPipe);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_short_read_of_a_packet_pipe_is_not_taken_for_drained() {
    use fusee::io::AsyncReadExt;
    use fusee::process::ChildStdout;
    use rustix::pipe::{PipeFlags, pipe_with};

    run(async {
        let (reader, silent_writer) = pipe_with(PipeFlags::DIRECT | PipeFlags::CLOEXEC).unwrap();
        for packet in ["one", "two", "six"] {
            rustix::io::write(&silent_writer, packet.as_bytes()).unwrap();
        }
        let mut output = ChildStdout::from_std(reader.into()).unwrap();
        for _ in 0..3 {
            assert_eq!(output.read(&mut [0; 4096]).await.unwrap(), 3);
        }
    });
}

#[test]
fn a_pipe_is_handed_on_in_blocking_mode() {
    run(async {
        let mut child = cat();
        let pipe = child.stdout.take().unwrap().into_owned_fd().unwrap();
        assert!(
            !rustix::fs::fcntl_getfl(pipe)
                .unwrap()
                .contains(rustix::fs::OFlags::NONBLOCK)
        );
    });
}

#[test]
fn a_wait_can_be_cancelled_and_repeated() {
    run(async {
        let mut child = cat();
        let _keep_open = child.stdin.take();
        assert!(poll_once(child.wait()).is_pending());
        assert_eq!(child.try_wait().unwrap(), None);
        assert!(child.id().is_some());

        child.kill().await.unwrap();
        assert_eq!(child.id(), None);
        let status = child.wait().await.unwrap();
        assert_eq!(status.signal(), Some(libc::SIGKILL));
        assert_eq!(child.try_wait().unwrap(), Some(status));
        child.kill().await.unwrap();
    });
}

#[test]
fn a_child_can_be_awaited_after_its_runtime_is_gone() {
    let mut child = run(async { cat() });
    let input = child.stdin.take();
    run(async {
        assert!(poll_once(child.wait()).is_pending());
        drop(input);
        assert!(child.wait().await.unwrap().success());
    });
}

#[test]
fn many_children_on_many_workers_each_get_their_own_status() {
    crate::support::within(crate::HANG, || {
        fusee::runtime::Runtime::new().unwrap().block_on(async {
            let start = |code| fusee::spawn(shell(&format!("exit {code}")).status());
            let waits: Vec<_> = (0..50).map(start).collect();
            for (code, wait) in (0..).zip(waits) {
                assert_eq!(wait.await.unwrap().unwrap().code(), Some(code));
            }
        })
    });
}

#[test]
fn waits_for_a_child_or_a_file_are_listed_at_their_await() {
    run(async {
        let (_busy, mut child) = (crate::occupy_pool(), cat());
        let _keep_open = child.stdin.take();
        let first = line!() + 1;
        fusee::spawn(async move { child.wait().await });
        fusee::spawn(async { fusee::fs::metadata("/").await });
        fusee::spawn(async { fusee::net::lookup_host("localhost:80").await.is_ok() });
        fusee::task::yield_now().await;

        let tasks = fusee::runtime::Handle::current().tasks();
        let mut lines = Vec::new();
        for task in tasks.iter() {
            assert_eq!(task.waits_on(), Some(fusee::runtime::Wait::Io));
            lines.extend(task.awaits_at().map(|at| (at.file(), at.line())));
        }
        lines.sort();
        assert_eq!(lines, [0, 1, 2].map(|below| (file!(), first + below)));
    });
}
