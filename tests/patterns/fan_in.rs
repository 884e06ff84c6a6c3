use std::cell::Cell;
use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll::{Pending, Ready};

use fusee::sync::fan_in;
use fusee::sync::fan_in::{Receiver, SendError, Sender, TryRecvError, TrySendError};

use crate::repartition::{Transport, expected, repartition};
use crate::runtimes::{HANG, Probe, assert_panics_here};
use crate::support::within;

fn drain<T>(receiver: &mut Receiver<T>) -> Vec<T> {
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

#[test]
fn each_lane_holds_exactly_its_capacity() {
    for capacity in [1, 3, 100] {
        let (mut senders, mut receiver) = fan_in(2, capacity);
        for sender in &mut senders {
            (0..capacity).for_each(|value| sender.try_send(value).unwrap());
            assert_eq!(sender.try_send(7), Err(TrySendError::Full(7)));
        }
        assert_eq!(drain(&mut receiver).len(), 2 * capacity);
    }
}

#[test]
fn one_free_slot_wakes_that_lanes_sender_alone() {
    let (mut senders, mut receiver) = fan_in(2, 4);
    let probes = [Probe::default(), Probe::default()];
    for (sender, probe) in senders.iter_mut().zip(&probes) {
        (0..4).for_each(|value| sender.try_send(value).unwrap());
        assert!(probe.with(|cx| sender.poll_ready(cx)).is_pending());
    }
    receiver.try_recv().unwrap();
    assert_eq!(probes.each_ref().map(Probe::wakes), [1, 0]);
    assert_eq!(probes[0].poll(pin!(senders[0].send(4))), Ready(Ok(())));
}

#[test]
fn lanes_are_served_first_ready_first() {
    let (mut senders, mut receiver) = fan_in(1000, 2);
    for order in [[999, 0, 500], [500, 999, 0]] {
        order
            .iter()
            .for_each(|&lane| senders[lane].try_send(lane).unwrap());
        assert_eq!(order.map(|_| receiver.try_recv().unwrap()), order);
    }
}

#[test]
fn a_quiet_lane_waits_for_one_turn_of_each_busy_one() {
    const BUSY: usize = 3;
    let (mut senders, mut receiver) = fan_in(BUSY + 1, 1000);
    let mut quiet = senders.pop().unwrap();
    for _ in 0..5 {
        quiet.try_send("quiet").unwrap();
        let mut received = (0..=BUSY * 64).map(|_| {
            senders
                .iter_mut()
                .for_each(|busy| while busy.try_send("busy").is_ok() {});
            receiver.try_recv().unwrap()
        });
        assert!(received.any(|value| value == "quiet"));
    }
}

#[test]
fn the_end_comes_when_every_sender_is_gone_and_all_is_drained() {
    let (mut senders, mut receiver) = fan_in(3, 2);
    let probe = Probe::default();
    senders[2].try_send(1).unwrap();
    senders.truncate(1);
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    assert_eq!(probe.with(|cx| receiver.poll_recv(cx)), Pending);

    drop(senders);
    assert_eq!(probe.wakes(), 1);
    assert_eq!(probe.with(|cx| receiver.poll_recv(cx)), Ready(None));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
    assert_eq!(
        probe.poll(pin!(receiver.recv_many(&mut Vec::new(), 1))),
        Ready(0)
    );
}

#[test]
fn dropping_the_receiver_hands_back_waiting_values_and_drops_the_rest() {
    let (mut senders, receiver) = fan_in(2, 1);
    let (queued, waiting, probe) = (Arc::new(1), Arc::new(2), Probe::default());
    senders[0].try_send(queued.clone()).unwrap();
    let mut send = Box::pin(senders[0].send(waiting.clone()));
    assert!(probe.poll(send.as_mut()).is_pending());

    drop(receiver);
    assert_eq!(Arc::strong_count(&queued), 1);
    assert_eq!(probe.wakes(), 1);
    assert_eq!(probe.poll(send.as_mut()), Ready(Err(SendError(waiting))));
    drop(send);
    assert!(senders[1].is_closed());
    assert_eq!(
        probe.poll(pin!(senders[1].ready())),
        Ready(Err(SendError(())))
    );
    assert!(matches!(
        senders[1].try_send(queued),
        Err(TrySendError::Closed(_))
    ));
}

#[test]
fn a_dropped_end_lets_go_of_its_waker() {
    let (mut senders, mut receiver) = fan_in(2, 1);
    let probe = Probe::default();
    senders[1].try_send(()).unwrap();
    assert!(probe.with(|cx| senders[1].poll_ready(cx)).is_pending());
    senders.pop();
    assert!(!probe.is_held());

    receiver.try_recv().unwrap();
    assert!(probe.with(|cx| receiver.poll_recv(cx)).is_pending());
    drop(receiver);
    assert!(!probe.is_held());
}

#[test]
fn cancelled_calls_move_nothing() {
    let (mut senders, mut receiver) = fan_in(1, 1);
    let (probe, mut batch) = (Probe::default(), Vec::new());
    assert!(probe.poll(pin!(receiver.recv())).is_pending());
    assert!(
        probe
            .poll(pin!(receiver.recv_many(&mut batch, 5)))
            .is_pending()
    );
    senders[0].try_send(1).unwrap();
    assert!(probe.poll(pin!(senders[0].send(2))).is_pending());
    assert_eq!(drain(&mut receiver), [1]);
    assert!(batch.is_empty());
}

#[fusee::test]
async fn recv_many_appends_from_all_lanes_up_to_its_limit() {
    let (mut senders, mut receiver) = fan_in(3, 4);
    (0..12).for_each(|value| senders[value / 4].try_send(value).unwrap());
    let mut batch = Vec::new();
    assert_eq!(receiver.recv_many(&mut batch, 6).await, 6);
    assert_eq!(receiver.recv_many(&mut batch, usize::MAX).await, 6);
    assert!(batch.into_iter().eq(0..12));
}

#[fusee::test]
async fn always_ready_loops_let_other_tasks_run() {
    let (mut senders, mut receiver) = fan_in(1, 2000);
    let neighbour = fusee::spawn(async {});
    for _ in 0..2000 {
        senders[0].send(()).await.unwrap();
    }
    assert!(neighbour.is_finished());

    let neighbour = fusee::spawn(async {});
    for _ in 0..1000 {
        receiver.recv().await.unwrap();
    }
    assert!(neighbour.is_finished());

    let neighbour = fusee::spawn(async {});
    for _ in 0..1000 {
        receiver.recv_many(&mut Vec::new(), 1).await;
    }
    assert!(neighbour.is_finished());
}

#[test]
fn random_calls_match_a_queue_for_each_lane() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (lanes, capacity) = (random.usize(1..6), random.usize(1..9));
        let (senders, mut receiver) = fan_in(lanes, capacity);
        let mut senders: Vec<_> = senders.into_iter().map(Some).collect();
        let mut model = vec![VecDeque::new(); lanes];
        for step in 0..500 {
            let lane = random.usize(..lanes);
            match (random.u8(..100), &mut senders[lane]) {
                (0, sender) => *sender = None,
                (1..60, Some(sender)) => {
                    let has_room = model[lane].len() < capacity;
                    assert_eq!(
                        sender.try_send((lane, step)).is_ok(),
                        has_room,
                        "seed {seed}"
                    );
                    model[lane].extend(has_room.then_some(step));
                }
                _ => match receiver.try_recv() {
                    Ok((lane, step)) => assert_eq!(model[lane].pop_front(), Some(step)),
                    Err(error) => {
                        assert!(model.iter().all(VecDeque::is_empty), "seed {seed}");
                        let all_gone = senders.iter().all(Option::is_none);
                        assert_eq!(error == TryRecvError::Disconnected, all_gone, "seed {seed}");
                    }
                },
            }
        }
    }
}

#[test]
fn across_workers_order_holds_and_every_value_is_dropped_once() {
    /// Receives until the end or `most` values, and gives their number.
    #[fusee::main(worker_threads = 3)]
    async fn stream(lanes: usize, capacity: usize, most: usize, counted: Arc<()>) -> usize {
        let (senders, mut receiver) = fan_in(lanes, capacity);
        let mut producers = fusee::task::JoinSet::new();
        for (lane, mut sender) in senders.into_iter().enumerate() {
            let counted = counted.clone();
            producers.spawn(async move {
                for number in 0..6400 / lanes {
                    if sender.send((lane, number, counted.clone())).await.is_err() {
                        break;
                    }
                }
            });
        }
        let mut next = vec![0; lanes];
        for _ in 0..most {
            let Some((lane, number, _)) = receiver.recv().await else {
                break;
            };
            assert_eq!(number, next[lane]);
            next[lane] += 1;
        }
        drop(receiver);
        producers.join_all().await;
        next.into_iter().sum()
    }

    for (lanes, capacity) in [(1, 1), (1, 200), (8, 3), (64, 1)] {
        for most in [1000, usize::MAX] {
            let counted = Arc::new(());
            let run = || stream(lanes, capacity, most, counted.clone());
            assert_eq!(within(HANG, run), most.min(6400));
            assert_eq!(Arc::strong_count(&counted), 1);
        }
    }
}

#[fusee::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_repartition_example_agrees_both_ways() {
    for transport in [Transport::SharedChannel, Transport::FanIn] {
        assert!(
            repartition(transport, 3000).await == expected(3000),
            "{transport:?}"
        );
    }
}

#[test]
fn senseless_sizes_are_refused() {
    assert_panics_here("no lanes", || fan_in::<u8>(0, 1));
    assert_panics_here("capacity is zero", || fan_in::<u8>(1, 0));
    assert_panics_here("cannot allocate", || fan_in::<()>(1, usize::MAX));
    assert_panics_here("limit of zero", || {
        drop(fan_in::<u8>(1, 1).1.recv_many(&mut Vec::new(), 0))
    });
}

const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Sender<Cell<u8>>, Receiver<Cell<u8>>)>();
};
