//! What the task being polled is about to wait for, and at which line.
//!
//! `#[track_caller]` on a future's `poll` yields the line of the `.await`. A future that returns
//! `Pending` notes that line here, and the task keeps the last note when its poll ends, unless an
//! earlier one says more.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

/// The kind of thing that a task waits on.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
#[repr(u8)]
pub enum Wait {
    /// A future that is not fusee's.
    Other,
    /// A sleep or an interval.
    Timer,
    /// A socket, a pipe, a file, a child process or a signal.
    Io,
    /// A mutex, a read-write lock, a semaphore, a barrier or a cell.
    Lock,
    /// A channel or a notification.
    Channel,
    /// Another task.
    Task,
}

impl Wait {
    /// In the order of their discriminants.
    pub(crate) const ALL: [Self; 6] = [
        Self::Other,
        Self::Timer,
        Self::Io,
        Self::Lock,
        Self::Channel,
        Self::Task,
    ];
}

#[derive(Clone, Copy)]
pub(crate) struct Note {
    pub(crate) wait: Wait,
    pub(crate) line: Option<&'static Location<'static>>,
}

impl Note {
    const BLANK: Self = Self {
        wait: Wait::Other,
        line: None,
    };
}

thread_local! {
    static LAST: Cell<Note> = const { Cell::new(Note::BLANK) };
}

/// Call just before returning `Pending`.
#[inline]
#[track_caller]
pub(crate) fn note(wait: Wait) {
    let line = Location::caller();
    let last = LAST.get();
    if last
        .line
        .is_none_or(|kept| !says_more(last.wait, kept, wait, line))
    {
        let line = Some(line);
        LAST.replace(Note { wait, line });
    }
}

/// Whether an earlier note of this poll says more than a new one.
fn says_more(kept: Wait, kept_line: &Location<'_>, new: Wait, new_line: &Location<'_>) -> bool {
    if std::ptr::eq(kept_line, new_line) || is_forwarding(new_line) {
        // A deadline beside another wait.
        new == Wait::Timer && kept != Wait::Other
    } else {
        // The program's handler, inside a library's task that goes on to poll its socket.
        is_in_library(new_line) && !is_in_library(kept_line)
    }
}

/// Cargo gives the files of the workspace relative paths, and those of its dependencies absolute ones.
fn is_in_library(line: &Location<'_>) -> bool {
    matches!(line.file().as_bytes(), [b'/' | b'\\', ..] | [_, b':', ..])
}

/// Call before returning `Pending` for other futures. It gives them a line, if they had none.
#[inline]
#[track_caller]
pub(crate) fn pass_through() {
    let last = LAST.get();
    let line = Location::caller();
    if (last.line).is_none_or(|last| !std::ptr::eq(last, line) && is_forwarding(last)) {
        let line = Some(line);
        LAST.replace(Note { line, ..last });
    }
}

/// Whether this is the standard library polling through a `&mut` or a `Pin`.
#[inline]
fn is_forwarding(line: &Location<'_>) -> bool {
    // The separator is that of the machine which built the library.
    line.file().ends_with("future/future.rs")
        || cfg!(windows) && line.file().ends_with(r"future\future.rs")
}

/// [`note`]s `wait` if `poll` is pending.
#[inline]
#[track_caller]
pub(crate) fn noted<T>(wait: Wait, poll: Poll<T>) -> Poll<T> {
    if poll.is_pending() {
        note(wait);
    }
    poll
}

/// Notes each wait inside `future` at the line that awaits the result, which a closure or an `async`
/// block would hide. The result is not `Unpin`, like the future of an `async fn`.
#[inline]
pub(crate) fn on<F: Future>(wait: Wait, future: F) -> impl Future<Output = F::Output> {
    Noting {
        wait,
        future,
        pinned: PhantomPinned,
    }
}

pin_project! {
    struct Noting<F> {
        wait: Wait,
        #[pin]
        future: F,
        #[pin]
        pinned: PhantomPinned,
    }
}

impl<F: Future> Future for Noting<F> {
    type Output = F::Output;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        noted(*this.wait, this.future.poll(cx))
    }
}

/// Call before a task's poll, and after giving up a wait.
#[inline]
pub(crate) fn forget() {
    restore(Note::BLANK);
}

/// Forgets what has been noted since [`last`] gave `note`.
#[inline]
pub(crate) fn restore(note: Note) {
    LAST.replace(note);
}

#[inline]
pub(crate) fn last() -> Note {
    LAST.get()
}
