//! Reaps dropped children in the `SIGCHLD` handler, which needs no thread, descriptor or runtime.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::engine::fork::{PerProcess, Process};

/// A list that a handler can walk: a place is never freed, and holds zero while it is vacant.
#[derive(Default)]
struct Place(AtomicI32, OnceLock<Box<Place>>);

#[inline]
pub(super) fn reap_later(pid: libc::pid_t) {
    static ORPHANS: PerProcess<(Place, OnceLock<()>)> = PerProcess::new();
    let (first, is_handled) = ORPHANS.get();
    is_handled.get_or_init(|| handle_sigchld(first));
    let mut place = first;
    while place.0.compare_exchange(0, pid, SeqCst, SeqCst).is_err() {
        place = place.1.get_or_init(Box::default);
    }
    // Its signal may have come before it was listed.
    reap(first);
}

#[inline]
fn handle_sigchld(first: &'static Place) {
    let process = Process::current();
    // SAFETY: `sigaction` only fills in `old`, for which zeros are valid. `reap` neither allocates,
    // locks nor panics.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut old);
        // While the signal is ignored the system reaps every child, and a handler would end that.
        if old.sa_sigaction != libc::SIG_IGN {
            let action = move || _ = process.is_current().then(|| reap(first));
            let _ = signal_hook_registry::register(libc::SIGCHLD, action);
        }
    }
}

fn reap(first: &Place) {
    let first = may_any_have_exited().then_some(first);
    for place in std::iter::successors(first, |place| place.1.get().map(|next| &**next)) {
        let pid = place.0.load(SeqCst);
        // SAFETY: it has nowhere to write the status.
        if pid != 0 && unsafe { libc::waitpid(pid, std::ptr::null_mut(), libc::WNOHANG) } != 0 {
            let _ = place.0.compare_exchange(pid, 0, SeqCst, SeqCst);
        }
    }
}

/// Looks at every child of the process, and reaps none.
fn may_any_have_exited() -> bool {
    let peek = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: the call only fills in `found`, for which zeros are valid.
    unsafe {
        let mut found: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &mut found, peek) != 0 || found.si_signo != 0
    }
}
