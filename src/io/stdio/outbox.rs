//! The output that one standard stream has accepted and not yet written, from all of its handles.
//!
//! It is one queue of parcels, written in order. A runtime that has a parcel in it has exactly one
//! *courier*: a blocking job that writes that runtime's parcels as they reach the front. The write
//! that adds a runtime's only parcel starts its courier, and the courier ends as it removes the
//! last, both decided under the lock. So a runtime's drop waits for its own output, a stalled
//! stream costs it one thread, and a handle has nothing left to do when it is dropped.
//!
//! `models` races two runtimes' writes, and a write against the end of a courier.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker, ready};
use std::time::{Duration, Instant};
use std::{io, mem};

use crate::engine::contain::contain;
use crate::engine::sys::sync::{Condvar, Mutex, MutexGuard, spin_until};
use crate::io::blocking::copy_error;

/// Writes wait while this many bytes do, behind the parcel that is being written.
const ROOM: usize = 256 * 1024;

/// Small writes share a parcel up to this size, at which a pipe still mixes it with no other's.
const ATOMIC: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// Where the bytes go.
pub(super) trait Outlet {
    fn write_all(&self, bytes: &[u8]) -> io::Result<()>;

    /// Whether a write could go on now, without waiting for a reader.
    fn has_room(&self) -> bool;
}

/// Why a handle's accepted write was lost. Its address also names the handle.
type Loss = Arc<OnceLock<io::Error>>;

pub(super) struct Outbox<Runtime> {
    state: Mutex<State<Runtime>>,
    /// Where couriers wait for their turn.
    front_changed: Condvar,
}

struct State<Runtime> {
    parcels: VecDeque<Parcel<Runtime>>,
    last_number: u64,
    bytes: usize,
    /// The last parcel's buffer, while more follow. A new one would fault in every page.
    spare: Vec<u8>,
    waiting_couriers: usize,
    /// By the parcel that each waits for, and its handle.
    wakers: BTreeMap<(u64, usize), Waker>,
}

struct Parcel<Runtime> {
    number: u64,
    runtime: Runtime,
    /// Empty while the courier has them.
    bytes: Vec<u8>,
    length: usize,
    loss: Loss,
}

impl<Runtime> Default for Outbox<Runtime> {
    fn default() -> Self {
        let state = State {
            parcels: VecDeque::new(),
            last_number: 0,
            bytes: 0,
            spare: Vec::new(),
            waiting_couriers: 0,
            wakers: BTreeMap::new(),
        };
        Self {
            state: Mutex::new(state),
            front_changed: Condvar::default(),
        }
    }
}

impl<Runtime> State<Runtime> {
    fn is_full(&self) -> bool {
        let front = self.parcels.front();
        front.is_some_and(|front| self.bytes - front.length >= ROOM)
    }

    fn first_unwritten(&self) -> u64 {
        let front = self.parcels.front();
        front.map_or(self.last_number + 1, |parcel| parcel.number)
    }
}

/// What one handle has in an outbox. It must [`leave`](Outbox::leave) before it is dropped.
#[derive(Default)]
pub(super) struct Sender {
    loss: Loss,
    /// Its last parcel, until that is known to be written.
    unflushed: Option<u64>,
    waits_for: Option<(u64, usize)>,
}

impl Sender {
    pub(super) fn loss(&self) -> io::Result<()> {
        self.loss.get().map_or(Ok(()), |why| Err(copy_error(why)))
    }
}

impl<Runtime: Copy + PartialEq> Outbox<Runtime> {
    /// Accepts `bytes`, which are not empty. Gives true if the caller must start a courier.
    pub(super) fn poll_accept(
        &self,
        sender: &mut Sender,
        waker: &Waker,
        runtime: Runtime,
        bytes: &[u8],
    ) -> Poll<bool> {
        let mut state = self.state.lock();
        while state.is_full() {
            let number = state.last_number - 1;
            drop(state);
            ready!(self.poll_written(sender, waker, number));
            state = self.state.lock();
        }
        let mut copy = None;
        if bytes.len() > ATOMIC {
            let fits = (bytes.len()..=2 * bytes.len()).contains(&state.spare.capacity());
            let buffer = copy.insert(if fits {
                mem::take(&mut state.spare)
            } else {
                Vec::new()
            });
            // The courier goes on meanwhile.
            drop(state);
            bytes.clone_into(buffer);
            state = self.state.lock();
        }
        let has_courier = state.parcels.iter().rev().any(|it| it.runtime == runtime);
        state.bytes += bytes.len();
        match state.parcels.back_mut() {
            Some(last)
                if (1..=ATOMIC.saturating_sub(bytes.len())).contains(&last.bytes.len())
                    && last.runtime == runtime
                    && Arc::ptr_eq(&last.loss, &sender.loss) =>
            {
                last.bytes.extend_from_slice(bytes);
                last.length += bytes.len();
                sender.unflushed = Some(last.number);
            }
            _ => {
                state.last_number += 1;
                let parcel = Parcel {
                    number: state.last_number,
                    runtime,
                    bytes: copy.unwrap_or_else(|| bytes.to_vec()),
                    length: bytes.len(),
                    loss: sender.loss.clone(),
                };
                sender.unflushed = Some(parcel.number);
                state.parcels.push_back(parcel);
            }
        }
        Poll::Ready(!has_courier)
    }

    pub(super) fn poll_flush(&self, sender: &mut Sender, waker: &Waker) -> Poll<io::Result<()>> {
        if let Some(number) = sender.unflushed {
            ready!(self.poll_written(sender, waker, number));
            sender.unflushed = None;
        }
        Poll::Ready(sender.loss())
    }

    fn poll_written(&self, sender: &mut Sender, waker: &Waker, number: u64) -> Poll<()> {
        // Declared before the guard, so that wakers are cloned and dropped with no lock held.
        let (waker, mut _replaced) = (waker.clone(), None);
        let mut state = self.state.lock();
        _replaced = (sender.waits_for.take()).and_then(|key| state.wakers.remove(&key));
        if number < state.first_unwritten() {
            return Poll::Ready(());
        }
        let key = (number, Arc::as_ptr(&sender.loss).addr());
        state.wakers.insert(*sender.waits_for.insert(key), waker);
        Poll::Pending
    }

    /// Lets the sender's bytes get out ahead of whatever its thread does next, unless that would
    /// mean waiting for the reader, or for longer than `patience`.
    pub(super) fn leave(&self, sender: &mut Sender, outlet: &impl Outlet, patience: Duration) {
        if let Some(key) = sender.waits_for.take() {
            let waker = self.state.lock().wakers.remove(&key);
            drop(waker);
        }
        if let Some(number) = sender.unflushed.take() {
            let start = Instant::now();
            spin_until(|| {
                let is_written = number < self.state.lock().first_unwritten();
                is_written || !outlet.has_room() || start.elapsed() > patience
            });
        }
    }

    #[cfg(unix)]
    pub(super) fn is_empty(&self) -> bool {
        self.state.lock().parcels.is_empty()
    }

    /// The work of `runtime`'s courier.
    pub(super) fn deliver(&self, runtime: Runtime, outlet: &impl Outlet) {
        let mut has_more = true;
        while has_more {
            let mut state = self.state.lock();
            while state.parcels[0].runtime != runtime {
                state.waiting_couriers += 1;
                state = self.front_changed.wait(state, None);
                state.waiting_couriers -= 1;
            }
            let bytes = mem::take(&mut state.parcels[0].bytes);
            drop(state);
            let written = outlet.write_all(&bytes);

            let mut state = self.state.lock();
            if let Err(why) = written {
                let _ = state.parcels[0].loss.set(why);
            }
            state.parcels.pop_front();
            state.bytes -= bytes.len();
            let _unkept = match state.parcels.is_empty() {
                true => mem::take(&mut state.spare),
                false => mem::replace(&mut state.spare, bytes),
            };
            has_more = state.parcels.iter().rev().any(|it| it.runtime == runtime);
            self.announce(state);
        }
    }

    /// Gives up the parcels of a runtime whose courier could not be started.
    pub(super) fn fail(&self, runtime: Runtime, why: &io::Error) {
        let mut state = self.state.lock();
        let mut lost_bytes = 0;
        state.parcels.retain(|parcel| {
            if parcel.runtime == runtime {
                parcel.loss.get_or_init(|| copy_error(why));
                lost_bytes += parcel.length;
            }
            parcel.runtime != runtime
        });
        state.bytes -= lost_bytes;
        self.announce(state);
    }

    /// Tells those who wait that the front has moved.
    fn announce(&self, mut state: MutexGuard<'_, State<Runtime>>) {
        let first_unwritten = state.first_unwritten();
        let still_waiting = state.wakers.split_off(&(first_unwritten, 0));
        let served = mem::replace(&mut state.wakers, still_waiting);
        let has_waiting_couriers = state.waiting_couriers > 0;
        drop(state);
        if has_waiting_couriers {
            self.front_changed.notify_all();
        }
        served
            .into_values()
            .for_each(|waker| contain(|| waker.wake()));
    }
}

#[cfg(all(test, fusee_loom))]
mod models {
    use super::*;
    use crate::engine::modelling::{Gate, check_closely, spawn};

    #[derive(Default)]
    struct Rig {
        outbox: Outbox<u8>,
        written: Mutex<Vec<u8>>,
    }

    impl Outlet for Rig {
        fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
            self.written.lock().extend(bytes);
            Ok(())
        }

        fn has_room(&self) -> bool {
            false
        }
    }

    /// Writes each byte from its runtime through one handle, and flushes.
    fn arrive_in_order(writes: [(u8, u8); 2]) {
        check_closely(3, move || {
            let (rig, gate) = (Arc::new(Rig::default()), Arc::new(Gate::default()));
            let (mut sender, waker) = (Sender::default(), Waker::from(gate.clone()));
            let mut couriers = Vec::new();
            for (runtime, byte) in writes {
                let accepted = (rig.outbox).poll_accept(&mut sender, &waker, runtime, &[byte]);
                if accepted == Poll::Ready(true) {
                    let rig = rig.clone();
                    couriers.push(spawn(move || rig.outbox.deliver(runtime, &*rig)));
                }
            }
            if rig.outbox.poll_flush(&mut sender, &waker).is_pending() {
                gate.wait();
            }
            assert_eq!(*rig.written.lock(), writes.map(|(_, byte)| byte));
            couriers.into_iter().for_each(|it| it.join().unwrap());
        });
    }

    #[test]
    fn a_write_as_the_courier_ends_is_delivered() {
        arrive_in_order([(1, b'a'), (1, b'b')]);
    }

    #[test]
    fn the_couriers_of_two_runtimes_take_turns() {
        arrive_in_order([(1, b'a'), (2, b'b')]);
    }
}
