//! What a workload may ask of a bounded channel, and Tokio's own behind those traits.

use tokio::sync::{mpsc, oneshot};

/// What an actor is sent: a number, and where to send it back.
pub type Question = (usize, oneshot::Sender<usize>);

/// A kind of bounded channel with many senders.
pub trait Channel<T>: 'static {
    type Sender: Sender<T> + Clone;
    type Receiver: Receiver<T>;

    fn bounded(capacity: usize) -> (Self::Sender, Self::Receiver);
}

/// Sending fails once the receiver has gone.
pub trait Sender<T>: Send + 'static {
    fn send(&mut self, message: T) -> impl Future<Output = Result<(), impl Sized>> + Send;

    /// For a plain thread.
    fn blocking_send(&mut self, message: T) -> bool {
        futures_lite::future::block_on(self.send(message)).is_ok()
    }
}

pub trait Receiver<T>: Send + 'static {
    /// The output is an `Option` or a `Result`, whichever the channel gives, so that no adapter
    /// future stands between it and the workload.
    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = T> + Send> + Send;
}

/// Makes `$name` a [`Channel`], given the library's types and the names of its methods.
#[macro_export]
macro_rules! adapt_channel {
    (
        $name:ident, $open:path,
        $($sender:ident)::+ { $send:ident $(, $blocking_send:expr)? },
        $($receiver:ident)::+ { $recv:ident }
    ) => {
        /// The kind of channel, and a wrapper of either of its ends.
        #[derive(Clone)]
        pub struct $name<End = ()>(End);

        impl<T: Send + 'static> $crate::channel::Channel<T> for $name {
            type Sender = $name<$($sender)::+<T>>;
            type Receiver = $name<$($receiver)::+<T>>;

            fn bounded(capacity: usize) -> (Self::Sender, Self::Receiver) {
                let (sender, receiver) = $open(capacity);
                ($name(sender), $name(receiver))
            }
        }

        impl<T: Send + 'static> $crate::channel::Sender<T> for $name<$($sender)::+<T>> {
            #[inline]
            fn send(&mut self, message: T) -> impl Future<Output = Result<(), impl Sized>> + Send {
                self.0.$send(message)
            }

            $(fn blocking_send(&mut self, message: T) -> bool {
                $blocking_send(&self.0, message).is_ok()
            })?
        }

        impl<T: Send + 'static> $crate::channel::Receiver<T> for $name<$($receiver)::+<T>> {
            #[inline]
            fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = T> + Send> + Send {
                self.0.$recv()
            }
        }
    };
}

adapt_channel! {
    Mpsc, mpsc::channel,
    mpsc::Sender { send, mpsc::Sender::blocking_send },
    mpsc::Receiver { recv }
}

#[cfg(feature = "fusee")]
impl Sender<usize> for tokio::sync::fan_in::Sender<usize> {
    fn send(&mut self, message: usize) -> impl Future<Output = Result<(), impl Sized>> + Send {
        self.send(message)
    }
}

#[cfg(feature = "fusee")]
impl Receiver<usize> for tokio::sync::fan_in::Receiver<usize> {
    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = usize> + Send> + Send {
        self.recv()
    }
}

/// The value inside an `Option` or a `Result`.
#[inline]
pub fn value<T>(output: impl IntoIterator<Item = T>) -> Option<T> {
    output.into_iter().next()
}
