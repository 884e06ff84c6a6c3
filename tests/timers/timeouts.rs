//! A timeout elapses whatever its future does, and never costs a result.

use std::future::{pending, poll_fn};
use std::io::Write;
use std::pin::pin;
use std::task::Poll;

use fusee::io::AsyncReadExt;
use fusee::sync::mpsc;
use fusee::task::coop;
use fusee::time::{Duration, Instant, sleep, sleep_until, timeout, timeout_at};

use crate::runtimes::*;

#[test]
fn it_elapses_round_a_loop_on_an_always_ready_socket() {
    as_root_and_task(flavours(), || async {
        let (mut near, far) = socket_pair();
        drop(far);
        let endless = async { while near.read(&mut [0]).await.is_ok() {} };
        timeout(millis(5), endless).await.unwrap_err();
    });
}

#[test]
fn nested_timeouts_elapse_round_a_loop_that_spends_the_budget() {
    as_task(flavours(), || async {
        let endless = || async {
            loop {
                coop::consume_budget().await;
            }
        };
        let outer_first = timeout(millis(2), timeout(HOUR, endless()));
        assert!(outer_first.await.is_err());
        let inner_first = timeout(HOUR, timeout(millis(2), endless()));
        assert!(inner_first.await.unwrap().is_err());
    });
}

#[test]
fn a_result_that_arrives_with_the_deadline_wins() {
    as_root_and_task(paused(flavours()), || async {
        let deadline = Instant::now() + millis(5);
        assert_eq!(timeout_at(deadline, sleep_until(deadline)).await, Ok(()));
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
        assert_eq!(timeout_at(deadline - millis(1), async { 7 }).await, Ok(7));
    });
}

#[test]
fn a_reply_that_came_while_the_worker_was_held_beats_its_timeout() {
    as_task(one_worker(), || async {
        let (mut near, mut far) = socket_pair();
        let mut reply = pin!(timeout(millis(200), near.read_u8()));
        assert!(poll_once(reply.as_mut()).await.is_pending());
        far.write_all(&[7]).unwrap();
        std::thread::sleep(millis(210));
        // This polls the overdue timeout before the worker has looked for I/O.
        assert_eq!(reply.await.unwrap().unwrap(), 7);
    });
}

/// Polls `future` again and again, without going back to the scheduler.
async fn spin_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(coop::unconstrained(future));
    loop {
        if let Poll::Ready(output) = poll_once(future.as_mut()).await {
            return output;
        }
    }
}

#[test]
fn a_reply_that_came_in_time_wins_however_often_the_overdue_timeout_is_polled() {
    as_root_and_task(flavours(), || async {
        let (mut near, mut far) = socket_pair();
        let mut reply = pin!(timeout(millis(100), near.read_u8()));
        assert!(poll_once(reply.as_mut()).await.is_pending());
        far.write_all(&[7]).unwrap();
        std::thread::sleep(millis(110));
        assert_eq!(spin_on(reply).await.unwrap().unwrap(), 7);
    });
}

#[test]
fn a_reply_that_came_in_time_beats_a_sleep_that_a_library_polls_after_it() {
    as_task(one_worker(), || async {
        let (mut near, mut far) = socket_pair();
        let (mut reply, mut limit) = (pin!(near.read_u8()), pin!(sleep(millis(100))));
        let mut race = pin!(poll_fn(|cx| match reply.as_mut().poll(cx) {
            Poll::Ready(byte) => Poll::Ready(byte.ok()),
            Poll::Pending => limit.as_mut().poll(cx).map(|()| None),
        }));
        assert!(poll_once(race.as_mut()).await.is_pending());
        far.write_all(&[7]).unwrap();
        std::thread::sleep(millis(110));
        assert_eq!(spin_on(race).await, Some(7));
    });
}

#[test]
fn a_reply_that_came_in_time_wins_if_the_timeout_is_overdue_at_its_first_poll() {
    as_root_and_task(flavours(), || async {
        let (mut near, mut far) = socket_pair();
        assert!(poll_once(pin!(near.read_u8())).await.is_pending());
        let slow_request = async {
            far.write_all(&[7]).unwrap();
            std::thread::sleep(millis(110));
            near.read_u8().await
        };
        let reply = timeout(millis(100), slow_request).await;
        assert_eq!(reply.unwrap().unwrap(), 7);
    });
}

#[test]
fn with_no_reply_it_elapses_in_a_loop_that_never_yields() {
    as_root_and_task(flavours(), || async {
        let (mut near, _far) = socket_pair();
        for length in [Duration::ZERO, millis(2)] {
            spin_on(timeout(length, near.read_u8())).await.unwrap_err();
        }
    });
}

#[test]
fn a_ready_result_wins_even_if_the_budget_was_spent_before_it() {
    as_task(one_worker(), || async {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        (0..1000).for_each(|number| sender.send(number).unwrap());
        for number in 0..1000 {
            let received = timeout(Duration::ZERO, receiver.recv()).await;
            assert_eq!(received, Ok(Some(number)));
        }
    });
}

#[test]
fn no_message_is_lost_to_a_timeout_that_races_it() {
    as_task(flavours(), || async {
        let (sender, mut receiver) = mpsc::channel(1);
        fusee::spawn(async move {
            for number in 0..300 {
                sleep(micros(50)).await;
                sender.send(number).await.unwrap();
            }
        });
        let mut received = Vec::new();
        while received.len() < 300 {
            received.extend(timeout(micros(50), receiver.recv()).await.ok().flatten());
        }
        assert!(received.into_iter().eq(0..300));
    });
}

#[test]
fn a_loop_of_timeouts_that_have_elapsed_yields() {
    as_task(one_worker(), || async {
        let neighbour = fusee::spawn(async {});
        while !neighbour.is_finished() {
            timeout(Duration::ZERO, pending::<()>()).await.unwrap_err();
        }
    });
}

#[test]
fn a_reply_that_came_between_a_busy_workers_looks_for_io_beats_its_timeout() {
    as_task(one_worker(), || async {
        for _ in 0..20 {
            let (mut near, mut far) = socket_pair();
            let deadline = Instant::now() + millis(5);
            let reply = fusee::spawn(async move { timeout_at(deadline, near.read_u8()).await });
            let replier = fusee::spawn(async move {
                // Each yield has the worker look.
                while Instant::now() + Duration::from_micros(120) < deadline {
                    fusee::task::yield_now().await;
                }
                far.write_all(&[7]).unwrap();
                let was_in_time = Instant::now() + Duration::from_micros(50) < deadline;
                compute_for(deadline - Instant::now());
                (far, was_in_time)
            });
            let (_far, was_in_time) = replier.await.unwrap();
            assert!(reply.await.unwrap().is_ok() || !was_in_time);
        }
    });
}
