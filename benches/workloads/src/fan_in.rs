//! Many producers and one consumer, over each of the usual channels.

use std::task::{Context, Poll};

use futures_util::stream::{self, SelectAll, Stream, StreamExt};
use tokio::sync::mpsc;

use crate::runtime::Runtime;
use crate::{Sample, Setup, meter};

/// Room for each producer. A shared channel gets this much times the number of producers.
const CAPACITY: usize = 64;

/// The producer's index, and how many it sent before this.
pub type Message = (usize, u64);

/// A way to merge producers' messages, keeping each producer's order.
pub trait Merge: Send + Sized + 'static {
    type Sender: Send + 'static;

    fn open(producers: usize, capacity_each: usize) -> (Vec<Self::Sender>, Self);

    /// Fails once the consumer has gone.
    fn send(
        sender: &mut Self::Sender,
        message: Message,
    ) -> impl Future<Output = Result<(), impl Sized>> + Send;

    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = Message>> + Send;
}

/// One message received is one operation.
pub fn fan_in<R: Runtime, C: Merge>(setup: &Setup, producers: usize) -> Sample {
    meter::in_tasks::<R, _>(setup, 1, |_, mut lane| {
        let (senders, mut merged) = C::open(producers, CAPACITY);
        for (producer, mut sender) in senders.into_iter().enumerate() {
            R::spawn_detached(async move {
                let mut sent = 0;
                while C::send(&mut sender, (producer, sent)).await.is_ok() {
                    sent += 1;
                }
            });
        }
        async move {
            let mut received = vec![0; producers];
            while lane.begin(1) {
                let message = merged.recv().await.into_iter().next();
                let (producer, number) = message.expect("the producers never stop");
                assert_eq!(number, received[producer], "lost or out of order");
                received[producer] += 1;
            }
        }
    })
}

/// One `tokio::sync::mpsc` channel for all.
pub struct SharedMpsc(mpsc::Receiver<Message>);

impl Merge for SharedMpsc {
    type Sender = mpsc::Sender<Message>;

    fn open(producers: usize, capacity_each: usize) -> (Vec<Self::Sender>, Self) {
        let (sender, receiver) = mpsc::channel(producers * capacity_each);
        (vec![sender; producers], Self(receiver))
    }

    fn send(
        sender: &mut Self::Sender,
        message: Message,
    ) -> impl Future<Output = Result<(), impl Sized>> + Send {
        sender.send(message)
    }

    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = Message>> + Send {
        self.0.recv()
    }
}

/// A `tokio::sync::mpsc` channel for each producer, under `select_all`.
pub struct SelectedMpscs(SelectAll<SharedMpsc>);

impl Stream for SharedMpsc {
    type Item = Message;

    fn poll_next(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Message>> {
        self.0.poll_recv(cx)
    }
}

impl Merge for SelectedMpscs {
    type Sender = mpsc::Sender<Message>;

    fn open(producers: usize, capacity_each: usize) -> (Vec<Self::Sender>, Self) {
        let channels = (0..producers).map(|_| mpsc::channel(capacity_each));
        let (senders, receivers): (_, Vec<_>) = channels.unzip();
        let merged = stream::select_all(receivers.into_iter().map(SharedMpsc));
        (senders, Self(merged))
    }

    fn send(
        sender: &mut Self::Sender,
        message: Message,
    ) -> impl Future<Output = Result<(), impl Sized>> + Send {
        sender.send(message)
    }

    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = Message>> + Send {
        self.0.next()
    }
}

/// One `async-channel` for all.
pub struct AsyncChannel(async_channel::Receiver<Message>);

impl Merge for AsyncChannel {
    type Sender = async_channel::Sender<Message>;

    fn open(producers: usize, capacity_each: usize) -> (Vec<Self::Sender>, Self) {
        let (sender, receiver) = async_channel::bounded(producers * capacity_each);
        (vec![sender; producers], Self(receiver))
    }

    fn send(
        sender: &mut Self::Sender,
        message: Message,
    ) -> impl Future<Output = Result<(), impl Sized>> + Send {
        sender.send(message)
    }

    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = Message>> + Send {
        self.0.recv()
    }
}
