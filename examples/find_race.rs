//! Finds a race between a timeout and a reply, and replays it.
//!
//!     cargo run --example find_race
//!
//! In a test suite, one attribute does the same:
//!
//!     cargo test --example find_race -- --ignored

use std::sync::Arc;
use std::time::Duration;

use fusee::runtime::Builder;
use fusee::sync::{Mutex, oneshot};
use fusee::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(1);

/// Books a seat for a client who is still waiting.
async fn serve(reply: oneshot::Sender<()>, seats: Arc<Mutex<u32>>) {
    sleep(PATIENCE).await;
    if reply.is_closed() {
        return;
    }
    // The bug: the client can give up during this wait. A failed `send` should undo the booking.
    let booking = fusee::spawn(async move { *seats.lock().await += 1 });
    booking.await.unwrap();
    let _ = reply.send(());
}

/// Fails if the client and the server disagree about the booking.
async fn book_a_seat() -> Result<(), String> {
    let seats = Arc::new(Mutex::new(0));
    let (reply, answer) = oneshot::channel();
    let client = fusee::spawn(async { timeout(PATIENCE, answer).await.is_ok() });
    let server = fusee::spawn(serve(reply, seats.clone()));

    let has_ticket = client.await.unwrap();
    server.await.unwrap();
    match (has_ticket, *seats.lock().await) {
        (true, 1) | (false, 0) => Ok(()),
        (_, booked) => Err(format!(
            "seats booked: {booked}, client has a ticket: {has_ticket}"
        )),
    }
}

fn run(seed: Option<u64>) -> Result<(), String> {
    let mut builder = Builder::new_current_thread();
    if let Some(seed) = seed {
        builder.shuffle(seed);
    }
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    runtime.block_on(book_a_seat())
}

pub(crate) fn main() {
    assert_eq!(run(None), Ok(()));
    println!("in the usual order, it passes");

    let failure = |seed| Some((seed, run(Some(seed)).err()?));
    let (seed, error) = (0..100).find_map(failure).expect("no seed found the race");
    println!("with seed {seed}, it fails: {error}");

    assert!((0..100).all(|_| run(Some(seed)) == Err(error.clone())));
    println!("and it does so in each of 100 replays");
}

#[fusee::test(seeds = 100, start_paused = true)]
#[ignore = "it fails, to show the report"]
async fn client_and_server_agree() -> Result<(), String> {
    book_a_seat().await
}
