//! The cost of timeouts that never elapse. `T` supplies the timeout and `R` runs the tasks.

use std::future::{pending, ready};
use std::hint::black_box;
use std::pin::pin;

use adapters::channel::{Channel, Receiver, Sender, value};
use adapters::runtime::{Runtime, Timeouts, in_tasks};
use measure::{Sample, Setup};

use crate::timers::{Lengths, TASKS_PER_WORKER, arm, repeat};

/// A timeout round a future that is ready at once.
pub fn ready_timeout<R: Runtime, T: Timeouts>(setup: &Setup) -> Sample {
    let lanes = setup.workers * TASKS_PER_WORKER;
    in_tasks::<R, _>(setup, lanes, |index, lane| {
        let mut lengths = Lengths::of_timeouts(index);
        repeat::<R>(lane, move |cx| {
            let timeout = pin!(T::timeout(lengths.take(), ready(1_u64)));
            // Hidden from the optimiser, which could otherwise skip building the timeout.
            assert!(black_box(timeout).poll(cx).is_ready());
        })
    })
}

/// Creates a timeout, polls it once and drops it.
pub fn arm_and_cancel<R: Runtime, T: Timeouts>(setup: &Setup) -> Sample {
    let lanes = setup.workers * TASKS_PER_WORKER;
    in_tasks::<R, _>(setup, lanes, |index, lane| {
        let mut lengths = Lengths::of_timeouts(index);
        repeat::<R>(lane, move |cx| {
            arm(pin!(T::timeout(lengths.take(), pending::<()>())), cx);
        })
    })
}

/// Round trips between pairs of tasks, where both sides wait under a timeout.
pub fn requests_under_timeout<R: Runtime, T: Timeouts>(setup: &Setup) -> Sample {
    let pairs = setup.size;
    in_tasks::<R, _>(setup, pairs, |index, mut lane| {
        let (mut request, mut requests) = R::Channel::bounded(1);
        let (mut reply, mut replies) = R::Channel::bounded(1);
        R::spawn_detached(async move {
            let mut lengths = Lengths::of_timeouts(index + pairs);
            loop {
                let request = in_time(T::timeout(lengths.take(), requests.recv()).await);
                let Some(number) = value(request) else { break };
                assert!(reply.send(number).await.is_ok());
            }
        });
        async move {
            let mut lengths = Lengths::of_timeouts(index);
            while lane.begin(1) {
                assert!(request.send(index).await.is_ok());
                let answer = in_time(T::timeout(lengths.take(), replies.recv()).await);
                assert_eq!(value(answer), Some(index));
            }
        }
    })
}

/// The value inside a timeout's output.
#[inline]
pub fn in_time<T>(output: impl IntoIterator<Item = T>) -> T {
    value(output).expect("a timeout of a second or more elapsed")
}
