use std::future::pending;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use fusee::runtime::Builder;
use fusee::sync::oneshot;
use fusee::task::{JoinSet, Limiter, yield_now};
use fusee::time::{Duration, Instant, sleep, timeout};

use crate::job_workers::{Strategy, TOKENS, best_efficiency, measure, varied_lengths};
use crate::runtimes::{Probe, assert_panics_here};

const SECOND: Duration = Duration::from_secs(1);

async fn work(seconds: u32) {
    sleep(SECOND * seconds).await;
}

fn has_free_token(limiter: &Limiter) -> bool {
    Probe::default()
        .poll(pin!(limiter.spawn(async {})))
        .is_ready()
}

#[fusee::test(start_paused = true)]
async fn tokens_go_first_come_first_served_and_idle_waits_for_the_queue() {
    let (limiter, start) = (Limiter::new(1), Instant::now());
    let mut callers = JoinSet::new();
    for caller in 0..5 {
        let limiter = limiter.clone();
        callers.spawn(async move {
            limiter.spawn(work(10)).await;
            caller
        });
        work(1).await;
    }
    limiter.idle().await;
    assert_eq!(start.elapsed(), SECOND * 50);
    assert_eq!(callers.join_all().await, [0, 1, 2, 3, 4]);
}

#[fusee::test]
async fn the_token_is_back_when_the_handle_reports_any_outcome() {
    let limiter = Limiter::new(1);
    assert_eq!(limiter.spawn(async { 7 }).await.await.unwrap(), 7);
    assert_eq!(limiter.running(), 0);

    let panics = limiter.spawn(async { panic!("in a job") }).await;
    assert!(panics.await.unwrap_err().is_panic());
    assert_eq!(limiter.running(), 0);

    let panics = limiter.spawn_blocking(|| panic!("in a blocking job")).await;
    assert!(panics.await.unwrap_err().is_panic());
    assert_eq!(limiter.running(), 0);

    for has_started in [false, true] {
        let job = limiter.spawn(pending::<()>()).await;
        if has_started {
            yield_now().await;
        }
        assert!(!has_free_token(&limiter));
        job.abort();
        assert!(job.await.unwrap_err().is_cancelled());
        assert_eq!(limiter.running(), 0);
    }
    assert!(has_free_token(&limiter));
}

#[fusee::test]
async fn what_a_job_owns_is_dropped_before_its_token_is_back() {
    struct ReportsRunning(Limiter, mpsc::Sender<usize>);
    impl Drop for ReportsRunning {
        fn drop(&mut self) {
            self.1.send(self.0.running()).unwrap();
        }
    }
    let (limiter, (report, reports)) = (Limiter::new(1), mpsc::channel());
    let owned = ReportsRunning(limiter.clone(), report);
    limiter.spawn(async move { drop(owned) }).await.abort();
    limiter.idle().await;
    assert_eq!(reports.try_recv(), Ok(1));
}

#[fusee::test]
async fn an_aborted_blocking_job_keeps_its_token_until_it_returns() {
    let limiter = Limiter::new(1);
    let ((started, has_started), (finish, may_finish)) = (oneshot::channel(), mpsc::channel());
    let job = limiter.spawn_blocking(move || {
        started.send(()).unwrap();
        may_finish.recv().unwrap()
    });
    let job = job.await;
    has_started.await.unwrap();
    job.abort();
    yield_now().await;
    assert!(!has_free_token(&limiter));

    finish.send(7).unwrap();
    assert_eq!(job.await.unwrap(), 7);
    assert!(has_free_token(&limiter));
}

#[fusee::test(start_paused = true)]
async fn a_cancelled_wait_runs_nothing_and_loses_no_token() {
    let limiter = Limiter::new(1);
    limiter.spawn(work(5)).await;
    assert!(timeout(SECOND, limiter.spawn(work(100))).await.is_err());

    // This one is cancelled after the token has been put aside for it.
    let mut late = Box::pin(limiter.spawn(work(100)));
    assert!(Probe::default().poll(late.as_mut()).is_pending());
    work(10).await;
    drop(late);

    assert!(Probe::default().poll(pin!(limiter.idle())).is_ready());
    assert!(has_free_token(&limiter));
    assert!(!has_free_token(&limiter));
}

#[fusee::test(start_paused = true)]
async fn waiting_for_idle_does_not_hold_up_a_job_that_spawns_another() {
    let (limiter, start) = (Limiter::new(2), Instant::now());
    let inner = limiter.clone();
    let parent = limiter.spawn(async move {
        work(1).await;
        inner.spawn(work(1)).await;
    });
    parent.await;
    fusee::join!(limiter.idle(), limiter.idle());
    assert_eq!(start.elapsed(), SECOND * 2);
}

#[fusee::test(start_paused = true)]
async fn efficiency_is_work_over_tokens_times_elapsed_time() {
    let limiter = Limiter::new(4);
    work(100).await;
    assert_eq!(limiter.efficiency(), 0.0);

    limiter.spawn(work(1)).await;
    limiter.spawn(work(4)).await;
    assert_eq!(limiter.running(), 2);
    work(2).await;
    assert_eq!(
        (limiter.running(), limiter.efficiency()),
        (1, 3.0 / (4.0 * 2.0))
    );

    // Time after the last job counts only once another follows it.
    work(8).await;
    assert_eq!(
        (limiter.running(), limiter.efficiency()),
        (0, 5.0 / (4.0 * 4.0))
    );
    limiter.spawn(work(2)).await.await.unwrap();
    assert_eq!(
        (limiter.peak(), limiter.efficiency()),
        (2, 7.0 / (4.0 * 12.0))
    );
}

#[fusee::test(flavor = "multi_thread", worker_threads = 3)]
async fn racing_callers_never_run_more_jobs_than_tokens() {
    let (limiter, running) = (Limiter::new(3), Arc::new(AtomicUsize::new(0)));
    let mut callers = JoinSet::new();
    for _ in 0..6 {
        let (limiter, running) = (limiter.clone(), running.clone());
        callers.spawn(async move {
            let mut jobs = Vec::new();
            for _ in 0..500 {
                let running = running.clone();
                let job = async move {
                    assert!(running.fetch_add(1, SeqCst) < 3);
                    yield_now().await;
                    running.fetch_sub(1, SeqCst);
                };
                jobs.push(limiter.spawn(job).await);
            }
            limiter.idle().await;
            jobs
        });
    }
    for job in callers.join_all().await.into_iter().flatten() {
        job.await.unwrap();
    }
    assert!(limiter.peak() <= 3);
}

#[test]
fn a_runtime_that_shuts_down_returns_its_tokens() {
    let limiter = Limiter::new(2);
    for _ in 0..2 {
        Builder::new_current_thread()
            .build()
            .unwrap()
            .block_on(async {
                limiter.spawn(pending::<()>()).await;
                yield_now().await;
                limiter.spawn(pending::<()>()).await;
            });
        assert_eq!(limiter.running(), 0);
    }
}

#[fusee::test(start_paused = true)]
async fn in_the_example_only_the_limiter_is_both_full_and_bounded() {
    let lengths = varied_lengths();
    let limited = measure(Strategy::Limiter, &lengths).await;
    assert_eq!(limited.peak, TOKENS);
    assert_eq!(limited.efficiency, best_efficiency(&lengths));
    assert!(measure(Strategy::WaitForBatch, &lengths).await.efficiency < 0.75);
    assert!(measure(Strategy::AcknowledgeFirst, &lengths).await.peak > 10 * TOKENS);
}

#[test]
fn zero_tokens_are_refused_and_any_other_number_is_taken() {
    assert_panics_here("no tokens", || Limiter::new(0));
    assert_eq!(Limiter::new(usize::MAX).tokens(), usize::MAX);
}
