//! The smallest useful program: a task, a sleep and a timeout.

use std::time::Duration;

use fusee::time::{sleep, timeout};

#[fusee::main]
async fn main() {
    let nap = fusee::spawn(sleep(Duration::from_millis(10)));
    match timeout(Duration::from_secs(1), nap).await {
        Ok(_) => println!("hello, after a nap"),
        Err(elapsed) => println!("overslept: {elapsed}"),
    }
}
