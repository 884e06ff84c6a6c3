//! Turns a hang, or a panic on any thread, into a failure that names the round's seed.
//!
//! The runtime contains panics, so an assertion in a task, a waker or the engine itself would
//! otherwise go unseen.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, panic, process, thread};

/// Far beyond any round on a loaded machine, and far short of a script's longest timer.
const ROUND_LIMIT: Duration = Duration::from_secs(90);

static ROUND: Mutex<String> = Mutex::new(String::new());
static AWAITED: Mutex<&str> = Mutex::new("");
static SHUTTING_DOWN: AtomicBool = AtomicBool::new(false);

/// The payload of a panic that a script means to raise.
pub struct Deliberate;

pub struct Watchdog(mpsc::Sender<()>);

pub fn start() -> Watchdog {
    panic::set_hook(Box::new(|info| {
        let is_documented = is_shutting_down() && info.to_string().contains("has shut down");
        if !info.payload().is::<Deliberate>() && !is_documented {
            let trace = std::backtrace::Backtrace::capture();
            fail(format_args!("{info}\n{trace}"));
        }
    }));
    let (progress, watched) = mpsc::channel();
    thread::spawn(move || {
        loop {
            match watched.recv_timeout(ROUND_LIMIT) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    fail(format_args!("hung waiting for {}", AWAITED.lock().unwrap()))
                }
            }
        }
    });
    Watchdog(progress)
}

impl Watchdog {
    pub fn begin_round(&self, description: String) {
        *ROUND.lock().unwrap() = description;
        SHUTTING_DOWN.store(false, SeqCst);
        waiting_for("the round to start");
        self.0.send(()).unwrap();
    }
}

/// From here to the end of the round, timers and sockets may report that their runtime is gone.
pub fn begin_shutdown() {
    waiting_for("the runtime to shut down");
    SHUTTING_DOWN.store(true, SeqCst);
}

pub fn is_shutting_down() -> bool {
    SHUTTING_DOWN.load(SeqCst)
}

/// Says what the watchdog should blame.
pub fn waiting_for(what: &'static str) {
    *AWAITED.lock().unwrap() = what;
}

pub fn wait_until(what: &'static str, condition: impl Fn() -> bool) {
    waiting_for(what);
    while !condition() {
        thread::sleep(Duration::from_micros(100));
    }
}

/// Prints past the harness, which would show nothing if the process ended early.
pub fn report(line: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "stress: {line}");
}

fn fail(reason: fmt::Arguments<'_>) -> ! {
    report(format_args!("FAILED: {reason}"));
    report(format_args!("in round {}", ROUND.lock().unwrap()));
    process::exit(101);
}
