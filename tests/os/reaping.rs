//! No child is left a zombie, and no one else's child is touched.

use std::io::Read;

use fusee::process::Child;
use rustix::io::Errno;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::process::{cat, shell};
use crate::runtimes::eventually;
use crate::support::in_child_process;
use crate::{run, runtime};

pub fn pid_of(child: &Child) -> Pid {
    Pid::from_raw(child.id().unwrap() as i32).unwrap()
}

/// Whether the child has exited, without reaping it. Fails once it has been reaped.
fn has_exited(child: WaitId<'_>) -> Result<bool, Errno> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(child, peek).map(|status| status.is_some())
}

pub fn is_reaped(pid: Pid) -> bool {
    has_exited(WaitId::Pid(pid)) == Err(Errno::CHILD)
}

#[test]
fn children_dropped_before_at_and_after_exit_are_reaped_while_idle() {
    in_child_process(|| {
        let mut not_ours = std::process::Command::new("true").spawn().unwrap();
        // Entered but never run, so the runtime can do none of the work.
        let idle = runtime();
        let _entered = idle.enter();

        let mut pids = Vec::new();
        let mut inputs = Vec::new();
        for _ in 0..10 {
            let (mut before, at, mut after) = (cat(), cat(), cat());
            pids.extend([&before, &at, &after].map(pid_of));
            inputs.push(before.stdin.take());
            after.stdin = None;
            eventually(|| has_exited(WaitId::Pid(pid_of(&after))).unwrap());
        }
        assert_eq!(
            has_exited(WaitId::Pid(pids[0])),
            Ok(false),
            "a drop does not kill"
        );
        drop(inputs);
        eventually(|| pids.iter().copied().all(is_reaped));
        assert!(not_ours.wait().unwrap().success());
    });
}

#[test]
fn a_child_that_outlives_its_runtime_is_reaped() {
    let (pid, input) = run(async {
        let mut child = cat();
        (pid_of(&child), child.stdin.take())
    });
    drop(input);
    eventually(|| is_reaped(pid));
}

#[test]
fn kill_on_drop_kills_and_reaps() {
    run(async {
        let mut command = shell("exec sleep 600");
        let mut child = command
            .stdout(std::process::Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let (pid, output) = (
            pid_of(&child),
            child.stdout.take().unwrap().into_owned_fd().unwrap(),
        );
        drop(child);
        assert_eq!(std::fs::File::from(output).read(&mut [0]).unwrap(), 0);
        eventually(|| is_reaped(pid));
    });
}

#[test]
fn spawning_without_io_panics_before_any_process_starts() {
    in_child_process(|| {
        let without_io = fusee::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let _entered = without_io.enter();
        assert!(std::panic::catch_unwind(|| shell("exit").spawn().map(drop)).is_err());
        assert_eq!(has_exited(WaitId::All), Err(Errno::CHILD));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn children_leave_no_thread_or_descriptor() {
    use crate::runtimes::count_own;

    in_child_process(|| {
        let (threads, descriptors) = (count_own("task"), count_own("fd"));
        run(async {
            drop(cat());
            cat().wait_with_output().await.unwrap();
        });
        assert_eq!(count_own("fd"), descriptors);
        eventually(|| count_own("task") == threads);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn dropped_children_cost_no_thread_and_no_descriptor() {
    use crate::runtimes::count_own;

    in_child_process(|| {
        let (input, mut end) = std::os::unix::net::UnixStream::pair().unwrap();
        let mut pids = Vec::new();
        run(async {
            let before = (count_own("task"), count_own("fd"));
            for _ in 0..200 {
                let input = std::os::fd::OwnedFd::from(input.try_clone().unwrap());
                pids.push(pid_of(&shell("read line").stdin(input).spawn().unwrap()));
            }
            assert_eq!((count_own("task"), count_own("fd")), before);
        });
        std::io::Write::write_all(&mut end, &[b'\n'; 200]).unwrap();
        eventually(|| pids.iter().copied().all(is_reaped));
    });
}

#[test]
fn a_program_that_ignores_sigchld_goes_on_ignoring_it() {
    in_child_process(|| {
        // SAFETY: it installs no code.
        let ignore = || unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        ignore();
        run(async { drop(shell("exec sleep 600").kill_on_drop(true).spawn().unwrap()) });
        assert_eq!(ignore(), libc::SIG_IGN);
    });
}

async fn see_exits_with_no_descriptor_left() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let limit = Rlimit {
        current: Some(64),
        ..getrlimit(Resource::Nofile)
    };
    setrlimit(Resource::Nofile, limit).unwrap();
    let _all: Vec<_> = std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect();

    let mut lasting = shell("exec sleep 600").kill_on_drop(true).spawn().unwrap();
    for code in 0..20 {
        let status = shell(&format!("exit {code}")).status().await.unwrap();
        assert_eq!(status.code(), Some(code));
        assert!(crate::poll_once(lasting.wait()).is_pending());
    }
    lasting.kill().await.unwrap();
}

#[test]
fn exits_are_seen_through_sigchld_when_no_pidfd_can_be_had() {
    use fusee::signal::unix::{SignalKind, signal};

    in_child_process(|| {
        run(async {
            // Opens the process-wide socket while that is still possible.
            drop(signal(SignalKind::user_defined1()).unwrap());
            let _busy = crate::occupy_pool();
            see_exits_with_no_descriptor_left().await;
        })
    });
}

#[test]
fn exits_are_seen_with_no_descriptor_at_all() {
    in_child_process(|| run(see_exits_with_no_descriptor_left()));
}
