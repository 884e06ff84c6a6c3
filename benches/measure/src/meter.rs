//! Counts operations over a window of time.
//!
//! A workload is one or more *lanes*, each looping `while lane.begin(n) { n operations }`. A
//! plain thread waits until every lane has finished its preparation, lets them warm up, opens the
//! window and closes it. The first lane to notice each edge reads the clocks, so a lone lane is
//! timed exactly however long its batches are, and the loop itself pays one relaxed load.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use rustix::time::{ClockId, clock_gettime};

use crate::sample::{CPU, LOAD, WALL};
use crate::{Sample, Setup};

const PREPARING: u8 = 0;
const WARMING: u8 = 1;
const OPEN: u8 = 2;
const CLOSED: u8 = 3;

/// Relaxed suffices throughout: an edge seen late moves one batch across it, and the totals are
/// read after the lanes have been joined.
struct Meter {
    phase: CachePadded<AtomicU8>,
    preparing: AtomicUsize,
    opened: OnceLock<Clocks>,
    closed: OnceLock<Clocks>,
    operations: AtomicU64,
}

struct Clocks {
    wall: Instant,
    cpu: Duration,
}

impl Clocks {
    fn read() -> Self {
        let cpu = clock_gettime(ClockId::ProcessCPUTime);
        Self {
            cpu: cpu.try_into().expect("CPU time is not negative"),
            wall: Instant::now(),
        }
    }
}

/// One loop's view of the meter.
pub struct Lane {
    meter: Arc<Meter>,
    phase: u8,
    operations: u64,
}

impl Lane {
    /// Counts the batch that is about to run, or says that the window has closed.
    #[inline]
    pub fn begin(&mut self, operations: usize) -> bool {
        let phase = self.meter.phase.load(Relaxed);
        if phase != self.phase {
            self.enter(phase);
        }
        self.operations += operations as u64;
        phase != CLOSED
    }

    #[cold]
    fn enter(&mut self, phase: u8) {
        let meter = &self.meter;
        if phase == WARMING {
            meter.preparing.fetch_sub(1, Relaxed);
        } else if phase == OPEN {
            meter.opened.get_or_init(Clocks::read);
            self.operations = 0;
        } else {
            meter.closed.get_or_init(Clocks::read);
            if self.phase == OPEN {
                meter.operations.fetch_add(self.operations, Relaxed);
            }
        }
        self.phase = phase;
    }
}

impl Meter {
    fn keep_time(&self, window: Duration) {
        let wait_until = |done: &dyn Fn() -> bool| {
            while !done() {
                thread::sleep(Duration::from_millis(1));
            }
        };
        wait_until(&|| self.preparing.load(Relaxed) == 0);
        thread::sleep(window / 5);
        self.phase.store(OPEN, Relaxed);
        wait_until(&|| self.opened.get().is_some());
        thread::sleep(window);
        self.phase.store(CLOSED, Relaxed);
    }

    fn sample(&self) -> Sample {
        let edges = self.opened.get().zip(self.closed.get());
        let (opened, closed) = edges.expect("a lane ran until the window closed");
        let wall = closed.wall - opened.wall;
        let cpu = (closed.cpu - opened.cpu).as_nanos() as f64;
        let operations = self.operations.load(Relaxed) as f64;
        Sample::from([
            (WALL.into(), wall.as_nanos() as f64 / operations),
            (CPU.into(), cpu / operations),
            (LOAD.into(), cpu / wall.as_secs_f64()),
        ])
    }
}

/// Measures whatever `run` does with the lanes. It returns once they have all ended.
pub fn measure(window: Duration, lanes: usize, run: impl FnOnce(Vec<Lane>)) -> Sample {
    let meter = Arc::new(Meter {
        phase: AtomicU8::new(WARMING).into(),
        preparing: lanes.into(),
        opened: OnceLock::new(),
        closed: OnceLock::new(),
        operations: 0.into(),
    });
    let new_lane = |_| Lane {
        meter: meter.clone(),
        phase: PREPARING,
        operations: 0,
    };
    let lanes = (0..lanes).map(new_lane).collect();
    let timekeeper = thread::spawn({
        let meter = meter.clone();
        move || meter.keep_time(window)
    });
    run(lanes);
    timekeeper.join().expect("the timekeeper does not panic");
    meter.sample()
}

/// Measures one lane on the calling thread.
pub fn on_this_thread(setup: &Setup, run: impl FnOnce(Lane)) -> Sample {
    measure(setup.window, 1, |mut lanes| run(lanes.remove(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares the meter with a count kept by hand, so a loaded machine cannot upset it.
    #[test]
    fn only_batches_begun_inside_the_window_count() {
        let mut counted = 0;
        let mut meter = None;
        measure(Duration::from_millis(5), 1, |mut lanes| {
            let lane = &mut lanes[0];
            while lane.begin(7) {
                counted += if lane.phase == OPEN { 7 } else { 0 };
            }
            meter = Some(lane.meter.clone());
        });
        assert!(counted > 0);
        assert_eq!(meter.unwrap().operations.load(Relaxed), counted);
    }
}
