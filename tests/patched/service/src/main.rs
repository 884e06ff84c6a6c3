//! Names Tokio itself, and through a library that sets timers and spawns tasks.

use std::time::Duration;

use tokio_util::{task::TaskTracker, time::DelayQueue};

#[tokio::main]
async fn main() {
    let mut queue = DelayQueue::new();
    queue.insert((), Duration::from_millis(1));
    let expiry = TaskTracker::new().spawn(async move {
        std::future::poll_fn(|cx| queue.poll_expired(cx)).await;
    });
    tokio::select! {
        expired = expiry => expired.unwrap(),
        () = tokio::time::sleep(Duration::from_secs(60)) => panic!("the queue never expired"),
    }
    println!("{}", std::any::type_name::<tokio::runtime::Handle>());
}
