//! The compiler must underline each marked line, with the words after the mark.

use std::future::ready;

pub async fn select() {
    tokio::select! {
        _ = ready(1) => {}
        _ = 5u8 => {} //~ is not a future
    }
    tokio::select! {
        Some(_) = ready(1u8) => 1, //~ expected `u8`
        _ = ready(1), if 3 => 2, //~ expected `bool`
        _ = ready(1) => "three", //~ incompatible types
    };
}

pub async fn join() {
    tokio::join!(
        ready(1),
        5u8, //~ is not a future
    );
    tokio::try_join!(
        ready(Ok::<u8, u8>(1)),
        ready(5u8), //~ expected `Result
    );
}

#[tokio::main(
    flavor = "current_thread",
    worker_threads = 2 //~ remove `worker_threads`
)]
pub async fn options() {}

#[tokio::main]
pub fn plain() {} //~ must be an `async fn`

#[tokio::main]
pub async fn result() -> u8 {
    println!();
    "text" //~ expected `u8`
}
