//! Listeners for the events that Windows sends to a console program.
//!
//! While an event has no listener, it takes its default course and ends the process.

#![allow(unsafe_code)]

use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::{io, thread};

use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT,
    SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

use super::broadcast::{Broadcast, Listener};
use crate::engine::contain::wake_all;
use crate::engine::sys::named;
use crate::engine::sys::sync::Mutex;
use crate::io::at_await::polling;

/// Indexed by the event's number.
static EVENTS: LazyLock<[Arc<Broadcast>; CTRL_SHUTDOWN_EVENT as usize + 1]> =
    LazyLock::new(Default::default);

static IS_INSTALLED: Mutex<bool> = Mutex::new(false);

fn listen(event: u32) -> io::Result<Listener> {
    let listener = EVENTS[event as usize].listen();
    let mut is_installed = IS_INSTALLED.lock();
    // SAFETY: `handle` may run on any thread at any time.
    if !*is_installed && unsafe { SetConsoleCtrlHandler(Some(handle), 1) } == 0 {
        return named("SetConsoleCtrlHandler", Err(io::Error::last_os_error()));
    }
    *is_installed = true;
    Ok(listener)
}

/// Runs on a thread that the system makes for it, so it may lock and wake.
extern "system" fn handle(event: u32) -> BOOL {
    let mut wakers = Vec::new();
    let is_heard = EVENTS
        .get(event as usize)
        .is_some_and(|listeners| listeners.send(&mut wakers));
    wake_all(&mut wakers);
    if is_heard && !matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        // The system ends the process when this returns. Staying gives it its grace period.
        loop {
            thread::park();
        }
    }
    is_heard.into()
}

macro_rules! console_events {
    ($($function:ident -> $name:ident = $event:ident, $when:literal;)+) => {$(
        #[doc = concat!("Starts to listen for `", stringify!($event), "`, sent when ", $when, ".")]
        ///
        /// ```no_run
        /// # fusee::runtime::Runtime::new()?.block_on(async {
        #[doc = concat!("fusee::signal::windows::", stringify!($function), "()?.recv().await;")]
        /// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
        /// ```
        ///
        /// # Errors
        ///
        /// If the handler cannot be installed.
        pub fn $function() -> io::Result<$name> {
            listen($event).map($name)
        }

        #[doc = concat!("A listener made by [`", stringify!($function), "`].")]
        ///
        /// Events that come between two receives count as one.
        #[derive(Debug)]
        #[must_use = "a listener hears nothing until `recv` is awaited"]
        pub struct $name(Listener);

        impl $name {
            /// Waits for the next event. The result is never `None`.
            ///
            /// # Cancel safety
            ///
            /// No event is lost if the future is dropped.
            pub fn recv(&mut self) -> impl Future<Output = Option<()>> {
                polling(|cx| self.poll_recv(cx))
            }

            /// Polls for the next event. Only the waker of the latest call is woken.
            pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
                self.0.poll_recv(cx).map(Some)
            }
        }
    )+};
}

console_events! {
    ctrl_c -> CtrlC = CTRL_C_EVENT, "the user presses Ctrl-C";
    ctrl_break -> CtrlBreak = CTRL_BREAK_EVENT, "the user presses Ctrl-Break";
    ctrl_close -> CtrlClose = CTRL_CLOSE_EVENT, "the console is closed";
    ctrl_logoff -> CtrlLogoff = CTRL_LOGOFF_EVENT, "a user logs off";
    ctrl_shutdown -> CtrlShutdown = CTRL_SHUTDOWN_EVENT, "the system shuts down";
}
