//! `select!`, `join!`, `try_join!` and `pin!`.

#![deny(warnings)]
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::future::{pending, poll_fn, ready};
use std::rc::Rc;
use std::sync::Mutex;
use std::task::Poll;

use fusee::task::{coop, yield_now};
use fusee::time::{Duration, sleep, timeout};
use fusee::{join, pin, select, try_join};

/// Says in a log when it is dropped.
struct Logged<'a>(&'a RefCell<Vec<&'static str>>, &'static str);

impl Drop for Logged<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[fusee::test]
async fn select_takes_its_steps_in_order() {
    let log = RefCell::new(Vec::new());
    let step = |name| {
        log.borrow_mut().push(name);
        true
    };
    let future = |made, dropped| {
        step(made);
        let logged = Logged(&log, dropped);
        poll_fn(move |_| Poll::Ready(size_of_val(&logged)))
    };
    select! {
        _ = future("make a", "drop a"), if !step("test a") => unreachable!(),
        _ = future("make b", "drop b"), if step("test b") => step("handle b"),
    };
    let steps = "test a, test b, make a, make b, drop a, drop b, handle b";
    assert_eq!(log.borrow().join(", "), steps);
}

#[test]
fn no_temporary_outlives_its_part_of_a_select() {
    fn is_send(_: impl Send) {}
    let lock = Mutex::new(1);
    let future = || async {
        select! {
            n = ready(*lock.try_lock().unwrap()), if *lock.try_lock().unwrap() == 1 => n,
            n = &mut pending(), if *lock.try_lock().unwrap() == 1 => n,
        }
    };
    is_send(future());
    assert_eq!(futures_util::FutureExt::now_or_never(future()), Some(1));
}

#[fusee::test]
async fn a_branch_that_does_not_match_is_not_polled_again() {
    let polls = Cell::new(0);
    let miss = poll_fn(|_| Poll::Ready(Err::<(), _>(polls.replace(polls.get() + 1))));
    let outcome = select! {
        Ok(()) = miss => "first",
        true = async { yield_now().await; false } => "second",
        else => "neither",
    };
    assert_eq!((outcome, polls.get()), ("neither", 1));
}

#[fusee::test]
#[should_panic = "add `else => ...`"]
async fn select_with_nothing_left_names_the_remedy() {
    select! {
        Some(()) = ready(None) => {}
    }
}

#[fusee::test]
async fn any_pattern_binds_as_in_a_match() {
    let text = || ready(Some(String::from("a")));
    let moved = select! { Some(mut s) = text() => { s.push('b'); s } };
    let borrowed = select! { Some(ref mut s) = text() => { s.push('c'); s.clone() } };
    let through_a_reference = select! { Some(&n) = ready(Some(&4)) => n };
    let either = select! { Ok(n @ 1..=3) | Err(n) = ready(Ok::<u8, u8>(2)) => n };
    assert_eq!((&*moved, &*borrowed), ("ab", "ac"));
    assert_eq!((through_a_reference, either), (4, 2));
}

#[fusee::test]
async fn handlers_are_part_of_the_function() -> Result<(), std::num::ParseIntError> {
    let mut total = 0;
    for text in ["1", "skip", "2", "stop", "4"] {
        select! {
            biased;
            "skip" = ready(text) => continue,
            "stop" = ready(text) => break,
            // The future's borrow has ended.
            _ = async { total += 10 } => total += ready(text).await.parse::<u8>()?,
        }
    }
    assert_eq!(total, 23);
    Ok(())
}

#[fusee::test]
async fn a_branch_whose_cfg_is_false_does_not_exist() {
    let chosen = select! {
        #[cfg(any())]
        No::Such(x) = nothing(), if neither => { x }
        #[cfg(all())]
        n = ready(1) => n,
        #[cfg(any())]
        _ = nothing() => 2
    };
    let none_left = select! {
        #[cfg(any())]
        _ = nothing() => 3,
        else => 4,
    };
    assert_eq!((chosen, none_left), (1, 4));
}

#[fusee::test]
async fn ready_branches_share_the_wins_unless_biased() {
    let (mut fair, mut biased) = ([0; 3], [0; 3]);
    for _ in 0..3000 {
        fair[select! { n = ready(0) => n, n = ready(1) => n, n = ready(2) => n }] += 1;
        biased[select! { biased; n = ready(0) => n, n = ready(1) => n, n = ready(2) => n }] += 1;
    }
    // Eleven standard deviations.
    assert!(fair.iter().all(|&wins| wins > 700), "{fair:?}");
    assert_eq!(biased, [3000, 0, 0]);
}

#[fusee::test]
async fn a_spent_budget_does_not_cost_a_branch_its_turn() {
    let busy = async {
        loop {
            select! {
                biased;
                () = coop::consume_budget() => {}
                () = ready(()) => panic!("the first branch was passed over"),
            }
        }
    };
    assert!(timeout(Duration::from_millis(1), busy).await.is_err());
}

#[fusee::test]
async fn select_takes_64_branches() {
    macro_rules! doubled {
        ([] $($n:tt)*) => {
            select! { $(_ = pending::<()>() => $n,)* n = ready(64) => n }
        };
        ([$_:tt $($more:tt)*] $($n:tt)*) => { doubled!([$($more)*] $($n)* $($n)* 0) };
    }
    assert_eq!(doubled!([1 3 7 15 31 63]), 64);
}

#[fusee::test]
async fn each_poll_of_a_join_starts_further_along_unless_biased() {
    let log = &RefCell::new(String::new());
    let thrice = |name| async move {
        for _ in 0..3 {
            log.borrow_mut().push(name);
            yield_now().await;
        }
        Ok::<_, Infallible>(name)
    };
    let names = join!(thrice('a'), thrice('b'), thrice('c'));
    assert_eq!(names, (Ok('a'), Ok('b'), Ok('c')));
    assert_eq!(log.take(), "abcbcacab");
    let names = try_join!(biased; thrice('a'), thrice('b'), thrice('c'),);
    assert_eq!(names, Ok(('a', 'b', 'c')));
    assert_eq!(log.take(), "abcabcabc");
}

#[fusee::test]
async fn a_joined_future_is_dropped_when_it_finishes() {
    let held = Rc::new(());
    let clone = held.clone();
    let first = poll_fn(move |_| Poll::Ready(Rc::strong_count(&clone)));
    assert_eq!(join!(first, async { Rc::strong_count(&held) }), (2, 1));
}

#[fusee::test]
async fn the_first_error_drops_the_rest_of_a_try_join() {
    let log = RefCell::new(Vec::new());
    let unfinished = async {
        let _held = Logged(&log, "future");
        pending::<Result<(), _>>().await
    };
    let value = ready(Ok(Logged(&log, "value")));
    let result = try_join!(value, unfinished, ready(Err::<Infallible, _>("failed")));
    assert_eq!(*log.borrow(), ["value", "future"]);
    assert_eq!(result.err(), Some("failed"));
}

#[test]
fn a_macro_adds_at_most_three_words_to_its_futures() {
    // With a destructor, for which the compiler is readier to keep a moved value's room.
    let big = || ready((String::new(), [0u64; 100]));
    let limit = 2 * size_of_val(&big()) + 3 * size_of::<u64>();
    let selected = async move {
        select! { _ = big() => {}, _ = big() => {} }
    };
    assert!(size_of_val(&selected) <= limit);
    // And a tag for each future.
    let joined = async move { join!(big(), big()) };
    assert!(size_of_val(&joined) <= limit + 2 * size_of::<u64>());
}

#[fusee::test(start_paused = true)]
async fn pinned_futures_can_be_awaited_by_reference() {
    let (short, long) = (sleep(Duration::from_secs(1)), sleep(Duration::from_secs(3)));
    pin!(short, long);
    pin! {
        let middle = sleep(Duration::from_secs(2));
    }
    join!(&mut short, &mut middle);
    assert!(short.is_elapsed() && middle.is_elapsed());
    assert!(timeout(Duration::from_millis(1), &mut long).await.is_err());
    long.await;
}
