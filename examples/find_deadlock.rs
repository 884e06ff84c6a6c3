//! Two tasks deadlock on two mutexes, among ten thousand idle ones. A signal shows which, and where.
//!
//!     cargo run --example find_deadlock
//!
//! Then press Ctrl-C. A service would listen for `SIGUSR1`, and go on running.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fusee::runtime::Handle;
use fusee::sync::Mutex;
use fusee::task::Builder;
use fusee::time::sleep;

type Account = Arc<Mutex<i64>>;

async fn pay(customer: Account, shop: Account) {
    let mut from = customer.lock().await;
    sleep(Duration::from_millis(10)).await;
    *shop.lock().await += 5;
    *from -= 5;
}

async fn refund(customer: Account, shop: Account) {
    let mut from = shop.lock().await;
    sleep(Duration::from_millis(10)).await;
    *customer.lock().await += 5;
    *from -= 5;
}

#[fusee::main]
async fn main() -> io::Result<()> {
    for _ in 0..10_000 {
        fusee::spawn(async { sleep(Duration::from_secs(3600)).await });
    }
    let (customer, shop) = (Account::default(), Account::default());
    let named = |name| Builder::new().name(name);
    named("pay").spawn(pay(customer.clone(), shop.clone()))?;
    named("refund").spawn(refund(customer, shop))?;

    // This future runs on no worker, so it would answer even if they were all stuck.
    println!("press Ctrl-C to list the tasks");
    fusee::signal::ctrl_c().await?;
    println!("\n{}", Handle::current().tasks());
    Ok(())
}
