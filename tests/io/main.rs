//! The I/O traits, their extensions, buffers and adapters, on scripted streams.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod buffers;
mod copying;
mod pipes;
mod reading;
mod scripted;
mod signatures;
mod writing;

use std::io::ErrorKind;
use std::pin::pin;
use std::task::Poll;

use fusee::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use self::runtimes::{Probe, assert_panics_here, kind_of, pattern};
use self::scripted::{Reader, Step::*, Writer};

/// Polls to the end, on no runtime. Each `Pending` must come with a wake-up.
#[track_caller]
fn finish<F: Future>(future: F) -> F::Output {
    let (probe, mut future) = (Probe::default(), pin!(future));
    loop {
        let wakes = probe.wakes();
        if let Poll::Ready(output) = probe.poll(future.as_mut()) {
            return output;
        }
        assert!(probe.wakes() > wakes, "it would wait for ever");
    }
}

/// Polls once, and drops the future while it waits.
#[track_caller]
fn cancel(future: impl Future) {
    assert!(Probe::default().poll(pin!(future)).is_pending());
}

/// Lines of many lengths, with characters of every width.
fn prose(rng: &mut fastrand::Rng) -> String {
    let words = ["a", "é", "€", "🦀", "\r", "\n", "\r\n", "a longer stretch "];
    let len = rng.usize(..300);
    (0..len).map(|_| rng.choice(words).unwrap()).collect()
}

fn for_each_seed(test: impl Fn(&mut fastrand::Rng)) {
    (0..300).for_each(|seed| test(&mut fastrand::Rng::with_seed(seed)));
}
