use std::collections::HashSet;

use fusee::time::{Backoff, Duration, Instant, backoff, sleep, timeout};

use crate::runtimes::assert_panics_here;

const MS: Duration = Duration::from_millis(1);

async fn next_wait(pause: &mut Backoff) -> Duration {
    let start = Instant::now();
    pause.tick().await;
    start.elapsed()
}

#[fusee::test(start_paused = true)]
async fn waits_double_up_to_the_cap_and_start_again_on_reset() {
    let mut pause = backoff(MS * 50, MS * 250);
    for _ in 0..2 {
        for expected in [50, 100, 200, 250, 250] {
            assert_eq!(next_wait(&mut pause).await, MS * expected);
        }
        pause.reset();
    }
}

#[fusee::test(start_paused = true)]
async fn a_slow_attempt_does_not_shorten_the_wait_after_it() {
    let mut pause = backoff(MS * 50, MS * 250);
    for expected in [50, 100] {
        sleep(MS * 1000).await;
        assert_eq!(next_wait(&mut pause).await, MS * expected);
    }
}

#[fusee::test(start_paused = true)]
async fn a_cancelled_wait_resumes_unless_it_is_reset() {
    let mut pause = backoff(MS * 50, MS * 250);
    for _ in 0..2 {
        assert!(timeout(MS * 20, pause.tick()).await.is_err());
    }
    assert_eq!(next_wait(&mut pause).await, MS * 10);

    assert!(timeout(MS * 90, pause.tick()).await.is_err());
    pause.reset();
    assert_eq!(next_wait(&mut pause).await, MS * 50);
}

#[fusee::test(start_paused = true)]
async fn jitter_spreads_clones_over_its_range() {
    let template = backoff(MS * 100, MS * 200).with_jitter(0.5);
    let mut capped_waits = HashSet::new();
    for _ in 0..200 {
        let mut pause = template.clone();
        assert!((MS * 50..=MS * 100).contains(&next_wait(&mut pause).await));
        capped_waits.insert(next_wait(&mut pause).await);
    }
    assert!(capped_waits.len() > 50);
    assert!((MS * 100..MS * 120).contains(capped_waits.iter().min().unwrap()));
    assert!((MS * 180..=MS * 200).contains(capped_waits.iter().max().unwrap()));
}

#[fusee::test(start_paused = true)]
async fn huge_waits_neither_panic_nor_end() {
    for jitter in [0.0, 0.5] {
        let mut pause = backoff(Duration::MAX, Duration::MAX).with_jitter(jitter);
        assert!(
            timeout(Duration::from_secs(1 << 28), pause.tick())
                .await
                .is_err()
        );
    }
}

#[test]
fn senseless_settings_are_refused() {
    assert_panics_here("first wait is zero", || backoff(Duration::ZERO, MS));
    assert_panics_here("longer than its cap", || backoff(MS * 2, MS));
    for jitter in [-0.1, 1.1, f64::NAN] {
        assert_panics_here("from 0.0 to 1.0", || backoff(MS, MS).with_jitter(jitter));
    }
}
