//! The job queue of the `long_poll` example.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fusee::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use fusee::net::{TcpListener, TcpStream};
use fusee::task::JoinHandle;
use fusee::time::{Duration, Instant, backoff, sleep};

use crate::long_poll::{CAP, FIRST, JobQueue, serve};

const MS: Duration = Duration::from_millis(1);
const HOLD: Duration = Duration::from_secs(5);

fn hold_poll(queue: &Arc<JobQueue>) -> JoinHandle<Option<String>> {
    let queue = queue.clone();
    fusee::spawn(async move { queue.poll(HOLD, backoff(FIRST, CAP)).await })
}

#[fusee::test(start_paused = true)]
async fn an_idle_poll_keeps_looking_and_ends_at_its_deadline_while_the_lock_is_held() {
    let (queue, start) = (Arc::<JobQueue>::default(), Instant::now());
    let _lock = queue.jobs.lock().await;
    assert_eq!(hold_poll(&queue).await.unwrap(), None);
    assert_eq!(start.elapsed(), HOLD);
    // At 0, 50, 150 and 350 ms, and then every 250 ms.
    assert_eq!(queue.looks.load(Relaxed), 22);
}

#[fusee::test(start_paused = true)]
async fn a_poll_that_waits_for_the_lock_ends_at_its_deadline_and_takes_no_job() {
    let (queue, start) = (Arc::<JobQueue>::default(), Instant::now());
    queue.commit("report").await;
    let lock = queue.jobs.lock().await;
    assert_eq!(hold_poll(&queue).await.unwrap(), None);
    assert_eq!(start.elapsed(), HOLD);
    drop(lock);
    assert_eq!(hold_poll(&queue).await.unwrap().unwrap(), "report");
}

#[fusee::test(start_paused = true)]
async fn local_work_is_claimed_at_once() {
    let queue = Arc::default();
    let polls = [hold_poll(&queue), hold_poll(&queue)];
    sleep(MS * 1000).await;
    let committed = Instant::now();
    queue.commit("one").await;
    queue.commit("another").await;
    for poll in polls {
        assert!(poll.await.unwrap().is_some());
    }
    assert_eq!(committed.elapsed(), Duration::ZERO);
}

#[fusee::test(start_paused = true)]
async fn work_that_arrives_with_no_wake_is_seen_within_the_cap() {
    for arrival in (1..2000).step_by(37) {
        let queue = Arc::default();
        let poll = hold_poll(&queue);
        sleep(MS * arrival).await;
        let committed = Instant::now();
        queue.commit_elsewhere("report").await;
        assert_eq!(poll.await.unwrap().unwrap(), "report");
        assert!(committed.elapsed() <= CAP);
    }
}

#[fusee::test(start_paused = true)]
async fn a_wake_restarts_the_back_off() {
    let queue = Arc::default();
    let poll = hold_poll(&queue);
    sleep(MS * 900).await;
    queue.commit("claimed by a rival").await;
    assert!(queue.poll(HOLD, backoff(FIRST, CAP)).await.is_some());

    let woken = Instant::now();
    sleep(MS).await;
    queue.commit_elsewhere("report").await;
    assert_eq!(poll.await.unwrap().unwrap(), "report");
    assert_eq!(woken.elapsed(), FIRST);
}

#[fusee::test]
async fn the_server_answers_over_tcp() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    fusee::spawn(serve(listener, Arc::default(), backoff(FIRST, CAP)));

    let mut client = BufReader::new(TcpStream::connect(address).await.unwrap());
    for (requests, expected) in [
        ("poll 1\n", "none\n"),
        ("poll 60000\nput report\n", "job report\n"),
        // It hangs up.
        ("poll soon\n", ""),
    ] {
        client.write_all(requests.as_bytes()).await.unwrap();
        let mut reply = String::new();
        client.read_line(&mut reply).await.unwrap();
        assert_eq!(reply, expected);
    }
}
