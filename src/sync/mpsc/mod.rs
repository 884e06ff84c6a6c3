//! A queue from any number of senders to one receiver.
//!
//! [`channel`] makes senders wait when the queue is full, and [`unbounded_channel`] never does.
//! Either way, memory follows the values that are queued and not the capacity.
//!
//! When the last sender is dropped, the receiver gets what is left and then `None`. When the
//! receiver is dropped, so is everything queued, and sends fail. To lose nothing, call
//! [`Receiver::close`] and then receive until `None`.
//!
//! ```
//! use fusee::sync::mpsc;
//!
//! # #[fusee::main(flavor = "current_thread")] async fn main() {
//! let (sender, mut receiver) = mpsc::channel(4);
//! fusee::spawn(async move {
//!     for n in 1..=10 {
//!         sender.send(n).await.unwrap();
//!     }
//! });
//!
//! let mut sum = 0;
//! while let Some(n) = receiver.recv().await {
//!     sum += n;
//! }
//! assert_eq!(sum, 55);
//! # }
//! ```

pub mod error;
mod permit;
pub(super) mod queue;
mod receiver;
mod sender;
mod shared;

pub use permit::{OwnedPermit, Permit, PermitIterator};
pub use receiver::{Receiver, UnboundedReceiver};
pub use sender::{Sender, UnboundedSender, WeakSender, WeakUnboundedSender};

use self::shared::Channel;
use super::Semaphore;
use super::base::senders::Strong;

/// Creates a channel with room for `buffer` values.
///
/// # Panics
///
/// Panics if that is zero, or more than [`Semaphore::MAX_PERMITS`].
#[track_caller]
pub fn channel<T>(buffer: usize) -> (Sender<T>, Receiver<T>) {
    assert!(
        (1..=Semaphore::MAX_PERMITS).contains(&buffer),
        "a channel cannot have a capacity of {buffer}; give it from 1 to `Semaphore::MAX_PERMITS`, \
         or use `unbounded_channel`"
    );
    let sender = Strong::first(Channel::new(buffer));
    let receiver = Receiver(sender.share());
    (Sender(sender), receiver)
}

/// Creates a channel whose senders never wait. A receiver that falls behind costs memory without limit.
pub fn unbounded_channel<T>() -> (UnboundedSender<T>, UnboundedReceiver<T>) {
    let sender = Strong::first(Channel::new(usize::MAX));
    let receiver = UnboundedReceiver(sender.share());
    (UnboundedSender(sender), receiver)
}
