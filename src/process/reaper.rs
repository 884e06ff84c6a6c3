//! Reaps dropped children in the `SIGCHLD` handler, which needs no thread, descriptor or runtime.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, waitid, waitpid};

use crate::engine::fork::{PerProcess, Process};

/// A list that a handler can walk: a place is never freed, and holds zero while it is vacant.
#[derive(Default)]
struct Place(AtomicI32, OnceLock<Box<Place>>);

pub(super) fn reap_later(child: Pid) {
    static ORPHANS: PerProcess<(Place, OnceLock<()>)> = PerProcess::new();
    let (first, is_handled) = ORPHANS.get();
    is_handled.get_or_init(|| handle_sigchld(first));
    let (mut place, pid) = (first, child.as_raw_pid());
    while place.0.compare_exchange(0, pid, SeqCst, SeqCst).is_err() {
        place = place.1.get_or_init(Box::default);
    }
    // Its signal may have come before it was listed.
    reap(first);
}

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
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let has_any_exited = !matches!(waitid(WaitId::All, peek), Ok(None));
    let first = has_any_exited.then_some(first);
    for place in std::iter::successors(first, |place| place.1.get().map(|next| &**next)) {
        let pid = place.0.load(SeqCst);
        if pid != 0 && !matches!(waitpid(Pid::from_raw(pid), WaitOptions::NOHANG), Ok(None)) {
            let _ = place.0.compare_exchange(pid, 0, SeqCst, SeqCst);
        }
    }
}
