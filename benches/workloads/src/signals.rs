//! `Notify`, `watch` and `broadcast`: in one task, and from a task or a plain thread to `size`
//! listeners. One listener hearing one signal is one operation.
//!
//! The sender waits until every listener has heard, so that no contender gains by skipping any.

use std::sync::Arc;

use adapters::Tokio;
use adapters::runtime::in_tasks;
use measure::{Sample, Setup};
use tokio::sync::{Notify, broadcast, watch};

use crate::waiting::{Countdown, Place};

pub fn run(setup: &Setup) -> Option<Sample> {
    let (kind, company) = setup.workload.split_once('-')?;
    let place = match company {
        "alone" => None,
        "contended" => Some(Place::Task),
        "threads" => Some(Place::Thread),
        _ => return None,
    };
    Some(match (kind, place) {
        ("notify", None) => notify_alone(setup),
        ("watch", None) => watch_alone(setup),
        ("broadcast", None) => broadcast_alone(setup),
        ("notify", Some(place)) => notify_many(setup, place),
        ("watch", Some(place)) => watch_many(setup, place),
        ("broadcast", Some(place)) => broadcast_many(setup, place),
        _ => return None,
    })
}

fn notify_alone(setup: &Setup) -> Sample {
    in_tasks::<Tokio, _>(setup, setup.workers, |_, mut lane| async move {
        let notify = Notify::new();
        while lane.begin(1) {
            notify.notify_one();
            notify.notified().await;
        }
    })
}

fn watch_alone(setup: &Setup) -> Sample {
    in_tasks::<Tokio, _>(setup, setup.workers, |mut turn, mut lane| async move {
        let (sender, mut receiver) = watch::channel(turn);
        while lane.begin(1) {
            turn += 1;
            sender.send(turn).unwrap();
            receiver.changed().await.unwrap();
            assert_eq!(*receiver.borrow_and_update(), turn);
        }
    })
}

fn broadcast_alone(setup: &Setup) -> Sample {
    in_tasks::<Tokio, _>(setup, setup.workers, |mut turn, mut lane| async move {
        let (sender, mut receiver) = broadcast::channel(16);
        while lane.begin(1) {
            turn += 1;
            sender.send(turn).unwrap();
            assert_eq!(receiver.recv().await, Ok(turn));
        }
    })
}

/// Each listener arrives at the countdown when it is ready, and again after each round of `burst`
/// signals.
fn in_rounds<L: Future<Output = ()> + Send + 'static>(
    setup: &Setup,
    place: Place,
    burst: usize,
    listen: impl Fn(&'static Countdown) -> L,
    signal: impl Fn(usize) + Clone + Send + 'static,
) -> Sample {
    let listeners = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        let (heard, signal) = (Countdown::new(), signal.clone());
        heard.expect(listeners);
        for _ in 0..listeners {
            tokio::spawn(listen(heard));
        }
        place.run(async move {
            heard.wait().await;
            while lane.begin(listeners * burst) {
                heard.expect(listeners);
                (0..burst).for_each(&signal);
                heard.wait().await;
            }
        })
    })
}

fn notify_many(setup: &Setup, place: Place) -> Sample {
    let notify = Arc::new(Notify::new());
    let sender = notify.clone();
    let listen = |heard: &'static Countdown| {
        let notify = notify.clone();
        async move {
            loop {
                let next = notify.notified();
                heard.arrive();
                next.await;
            }
        }
    };
    in_rounds(setup, place, 1, listen, move |_| sender.notify_waiters())
}

fn watch_many(setup: &Setup, place: Place) -> Sample {
    let (sender, receiver) = watch::channel(0);
    let listen = |heard: &'static Countdown| {
        let mut receiver = receiver.clone();
        async move {
            heard.arrive();
            while receiver.changed().await.is_ok() {
                assert_eq!(*receiver.borrow_and_update(), 0);
                heard.arrive();
            }
        }
    };
    in_rounds(setup, place, 1, listen, move |n| sender.send(n).unwrap())
}

fn broadcast_many(setup: &Setup, place: Place) -> Sample {
    const BURST: usize = 16;
    let (sender, receiver) = broadcast::channel(BURST);
    let listen = |heard: &'static Countdown| {
        let mut receiver = receiver.resubscribe();
        async move {
            heard.arrive();
            while let Ok(number) = receiver.recv().await {
                if number == BURST - 1 {
                    heard.arrive();
                }
            }
        }
    };
    let send = move |number| assert!(sender.send(number).is_ok());
    in_rounds(setup, place, BURST, listen, send)
}
