//! Messages between tasks, over any bounded channel.

use std::thread;
use std::time::Duration;

use adapters::Tokio;
use adapters::channel::{Channel, Question, Receiver, Sender, value};
use adapters::runtime::{Runtime, in_tasks};
use measure::meter::Lane;
use measure::{Sample, Setup};
use tokio::sync::{mpsc, oneshot};

use crate::tasks::compute;
use crate::waiting::{Place, on_thread};

/// The capacity of a channel that carries a stream of messages.
pub const CAPACITY: usize = 64;

/// Round trips between `size` pairs of tasks.
pub fn ping_pong<R: Runtime, C: Channel<usize>>(setup: &Setup) -> Sample {
    in_tasks::<R, _>(setup, setup.size, pinger::<R, C>)
}

/// The same, started in a random order, so that neighbours in memory end up on different workers.
pub fn scattered_ping_pong<C: Channel<usize>>(setup: &Setup) -> Sample {
    let mut starters = Vec::new();
    in_tasks::<Tokio, _>(setup, setup.size, |index, lane| {
        let (starter, start) = oneshot::channel();
        starters.push(starter);
        if starters.len() == setup.size {
            let mut starters = std::mem::take(&mut starters);
            fastrand::Rng::with_seed(1).shuffle(&mut starters);
            tokio::spawn(async move {
                Tokio::sleep(Duration::from_millis(5)).await;
                for starter in starters {
                    starter.send(()).expect("its task is waiting");
                }
            });
        }
        let pinger = pinger::<Tokio, C>(index, lane);
        async move {
            start.await.expect("every task is started");
            pinger.await;
        }
    })
}

/// Spawns a task that replies, and returns the one that asks.
fn pinger<R: Runtime, C: Channel<usize>>(index: usize, mut lane: Lane) -> impl Future<Output = ()> {
    let (mut request, requests) = C::bounded(1);
    let (reply, mut replies) = C::bounded(1);
    R::spawn_detached(pass_on(requests, reply));
    async move {
        while lane.begin(1) {
            assert!(request.send(index).await.is_ok());
            assert_eq!(value(replies.recv().await), Some(index));
        }
    }
}

async fn pass_on(mut input: impl Receiver<usize>, mut output: impl Sender<usize>) {
    while let Some(number) = value(input.recv().await) {
        if output.send(number).await.is_err() {
            break;
        }
    }
}

/// One message through all of `size` stages is one operation.
pub fn pipeline<C: Channel<usize>>(setup: &Setup) -> Sample {
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        let (mut source, mut sink) = C::bounded(CAPACITY);
        tokio::spawn(async move {
            let mut sent = 0;
            while source.send(sent).await.is_ok() {
                sent += 1;
            }
        });
        for _ in 0..setup.size {
            let (output, next) = C::bounded(CAPACITY);
            tokio::spawn(pass_on(std::mem::replace(&mut sink, next), output));
        }
        async move {
            let mut received = 0;
            while lane.begin(1) {
                assert_eq!(value(sink.recv().await), Some(received));
                received += 1;
            }
        }
    })
}

/// A producer and a consumer that each compute for about `size` µs a message.
pub fn computing_stages(setup: &Setup) -> Sample {
    let steps = setup.size as u64 * 1_000;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| async move {
        let (sender, mut receiver) = mpsc::channel(CAPACITY);
        tokio::spawn(async move {
            while sender.send(()).await.is_ok() {
                compute(steps);
            }
        });
        while lane.begin(1) {
            receiver.recv().await.expect("the producer never stops");
            compute(steps);
        }
    })
}

/// `size` senders share a channel that is too small for them, and so wait for room.
pub fn crowded_senders<C: Channel<usize>>(setup: &Setup, place: Place) -> Sample {
    let (sender, receiver) = C::bounded(CAPACITY);
    merge(setup, place, vec![sender; setup.size], receiver)
}

/// `size` senders share a channel that has [`CAPACITY`] places for each.
pub fn roomy_senders<C: Channel<usize>>(setup: &Setup) -> Sample {
    let (sender, receiver) = C::bounded(CAPACITY * setup.size);
    merge(setup, Place::Task, vec![sender; setup.size], receiver)
}

/// One message received is one operation. Each says who sent it, and how many went before it.
pub fn merge(
    setup: &Setup,
    place: Place,
    senders: Vec<impl Sender<usize>>,
    receiver: impl Receiver<usize>,
) -> Sample {
    const ONE_SENT: usize = 1 << 16;
    let mut ends = Some((senders, receiver));
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        let (senders, mut receiver) = ends.take().expect("there is one lane");
        let mut expected: Vec<_> = (0..senders.len()).collect();
        for (mut next, mut sender) in senders.into_iter().enumerate() {
            match place {
                Place::Task => Tokio::spawn_detached(async move {
                    while sender.send(next).await.is_ok() {
                        next += ONE_SENT;
                    }
                }),
                Place::Thread => drop(thread::spawn(move || {
                    while sender.blocking_send(next) {
                        next += ONE_SENT;
                    }
                })),
            }
        }
        async move {
            while lane.begin(1) {
                let message = value(receiver.recv().await).expect("the senders never stop");
                let expected = &mut expected[message % ONE_SENT];
                assert_eq!(message, *expected, "lost or out of order");
                *expected += ONE_SENT;
            }
        }
    })
}

/// `size` clients ask eight actors in turn, and wait for each reply on a `oneshot`.
pub fn actors<C: Channel<Question>>(setup: &Setup, place: Place) -> Sample {
    const ACTORS: usize = 8;
    let start_actor = |_| {
        let (actor, mut questions) = C::bounded(CAPACITY);
        tokio::spawn(async move {
            while let Some((number, reply)) = value(questions.recv().await) {
                reply.send(number).expect("the client is waiting");
            }
        });
        actor
    };
    let mut started = None;
    in_tasks::<Tokio, _>(setup, setup.size, |mut turn, mut lane| {
        let started = started.get_or_insert_with(|| std::array::from_fn(start_actor));
        let mut actors: [C::Sender; ACTORS] = started.clone();
        async move {
            if place == Place::Thread {
                return on_thread(move || {
                    while lane.begin(1) {
                        let (reply, answer) = oneshot::channel();
                        assert!(actors[turn % ACTORS].blocking_send((turn, reply)));
                        assert_eq!(answer.blocking_recv(), Ok(turn));
                        turn += 1;
                    }
                })
                .await;
            }
            while lane.begin(1) {
                let (reply, answer) = oneshot::channel();
                assert!(actors[turn % ACTORS].send((turn, reply)).await.is_ok());
                assert_eq!(answer.await, Ok(turn));
                turn += 1;
            }
        }
    })
}
