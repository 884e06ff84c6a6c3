//! A sandbox that forbids a call of the timers gets an error that names it, and no hang.

use std::process::Stdio;

use fusee::time::sleep;

use crate::runtimes::*;
use crate::support::{current_test_command, in_child_process, is_child_process, wait_or_kill};

#[cfg(target_pointer_width = "64")]
const SETTIME: &[libc::c_long] = &[libc::SYS_timerfd_settime];
/// The second takes 64-bit times.
#[cfg(target_pointer_width = "32")]
const SETTIME: &[libc::c_long] = &[libc::SYS_timerfd_settime, 411];

/// Makes `calls` fail on this thread, and on those that it starts.
fn forbid(calls: &[libc::c_long]) {
    let step = |code: u32, skip_unless_equal, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_unless_equal,
        k,
    };
    for &call in calls {
        let mut steps = [
            step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
            step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32),
            step(
                libc::BPF_RET,
                0,
                libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
            ),
            step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let filter = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        let (mode, yes, unused) = (libc::SECCOMP_MODE_FILTER as usize, 1_usize, 0_usize);
        // SAFETY: the filter outlives the call, which copies it.
        unsafe {
            assert_eq!(
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, unused, unused, unused),
                0
            );
            assert_eq!(
                libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter),
                0
            );
        }
    }
}

#[test]
fn build_names_the_call_that_was_refused() {
    in_child_process(|| {
        for (name, calls) in [
            ("timerfd_settime", SETTIME),
            ("timerfd_create", &[libc::SYS_timerfd_create]),
        ] {
            forbid(calls);
            for mut builder in [current_thread(), rescuing_workers(2)] {
                let error = builder.build().unwrap_err();
                assert_eq!(error.kind(), std::io::ErrorKind::PermissionDenied);
                assert!(error.to_string().contains(name), "{error}");
            }
        }
    });
}

#[test]
fn timers_work_where_prctl_is_forbidden() {
    in_child_process(|| {
        forbid(&[libc::SYS_prctl]);
        as_task([workers(4)], || async { sleep(millis(1)).await });
    });
}

#[test]
fn a_refusal_after_build_ends_the_process_and_names_the_call() {
    if is_child_process() {
        rlimit::Resource::CORE.set(0, 0).unwrap();
        let runtime = current_thread().build().unwrap();
        forbid(SETTIME);
        return runtime.block_on(async { sleep(HOUR).await });
    }
    let mut command = current_test_command();
    let mut child = (command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()).unwrap();
    assert!(!wait_or_kill(&mut child).expect("it hung").success());
    let message = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
    assert!(message.contains("timerfd_settime"), "{message}");
}
