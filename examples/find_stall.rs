//! Finds a `std::thread::sleep` in async code.
//!
//!     cargo run --example find_stall
//!
//! The hook prints the line that spawned the culprit, while that is still blocking its worker.
//! Meanwhile the other worker keeps a heartbeat going.

use std::io;
use std::time::Duration;

use fusee::runtime::Builder;
use fusee::time::{interval, sleep};

const BACK_OFF: Duration = Duration::from_millis(150);

async fn retry_properly() {
    sleep(BACK_OFF).await;
}

async fn retry_carelessly() {
    std::thread::sleep(BACK_OFF);
}

/// Beats every 10 ms, and returns how late the worst beat was.
async fn heartbeat() -> Duration {
    let (mut beats, mut worst) = (interval(Duration::from_millis(10)), Duration::ZERO);
    for _ in 0..20 {
        worst = worst.max(beats.tick().await.elapsed());
    }
    worst
}

fn main() -> io::Result<()> {
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .enable_time()
        .on_stall(Duration::from_millis(20), |stall| println!("{stall}"))
        .build()?;

    runtime.block_on(async {
        let heart = fusee::spawn(heartbeat());
        let proper = fusee::spawn(retry_properly());
        let careless = fusee::spawn(retry_carelessly());
        proper.await?;
        careless.await?;
        println!("the heartbeat was at most {:.1?} late", heart.await?);
        Ok(())
    })
}
