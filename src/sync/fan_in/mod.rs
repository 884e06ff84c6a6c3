//! A channel from a fixed set of producers to one consumer, in which producers share no queue.
//!
//! Start at [`fan_in()`]. The errors are those of [`mpsc`](super::mpsc).

mod lane;
#[cfg(all(test, fusee_loom))]
mod models;
mod receiver;
mod sender;

use std::sync::Arc;

pub use crate::sync::mpsc::error::{SendError, TryRecvError, TrySendError};
pub use receiver::Receiver;
pub use sender::Sender;

/// Creates `lanes` senders, each with a queue of its own for exactly `capacity` values, and a
/// receiver that merges them.
///
/// Values keep their order within a lane. Lanes take turns, first ready first, and idle ones cost
/// the receiver nothing. All `lanes × capacity` slots are allocated now.
///
/// # Panics
///
/// Panics if `lanes` or `capacity` is zero, or if a lane would exceed `isize::MAX` bytes.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let (senders, mut receiver) = fusee::sync::fan_in(4, 16);
/// for mut sender in senders {
///     fusee::spawn(async move {
///         for n in 1..=100 {
///             sender.send(n).await.unwrap();
///         }
///     });
/// }
///
/// let mut sum = 0;
/// while let Some(n) = receiver.recv().await {
///     sum += n;
/// }
/// assert_eq!(sum, 4 * 5050);
/// # }
/// ```
#[track_caller]
pub fn fan_in<T>(lanes: usize, capacity: usize) -> (Vec<Sender<T>>, Receiver<T>) {
    assert!(
        lanes > 0,
        "a fan-in has no lanes: give it one for each producer"
    );
    assert!(
        capacity > 0,
        "a fan-in's capacity is zero: each lane must hold at least one value"
    );
    assert!(
        capacity <= isize::MAX as usize / size_of::<T>().max(1),
        "a fan-in cannot allocate {capacity} slots a lane: for no bound, use `mpsc::unbounded_channel`"
    );
    let ready = Arc::default();
    let (senders, outlets) = (0..lanes)
        .map(|index| lane::lane(index, capacity, &ready))
        .map(|(inlet, outlet)| (Sender::new(inlet), outlet))
        .unzip();
    (senders, Receiver::new(outlets, capacity, ready))
}
