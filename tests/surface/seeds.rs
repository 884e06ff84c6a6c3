//! `seeds` and `FUSEE_SEED`. The ignored tests are subjects, which the others run in a child process.

use std::process::Command;

use fusee::runtime::Builder;
use fusee::task::JoinSet;

#[path = "../../examples/find_race.rs"]
mod find_race;

/// Whether the ignored test passed, and the lines that it printed that have `word` in them.
fn subject(name: &str, seed: Option<&str>, word: &str) -> (bool, Vec<String>) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--exact"])
        .arg(format!("seeds::{name}"))
        .env("FUSEE_SEED", seed.unwrap_or(""))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    let lines = text.lines().filter(|line| line.contains(word));
    (output.status.success(), lines.map(String::from).collect())
}

async fn print_order() {
    let tasks: JoinSet<_> = (0..10).map(|n| async move { n }).collect();
    eprintln!("order {:?}", tasks.join_all().await);
}

const USUAL: &str = "order [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";

#[fusee::test(seeds = 5)]
#[ignore = "a subject"]
async fn five_seeds() {
    print_order().await;
}

#[fusee::test]
#[ignore = "a subject"]
async fn plain() {
    print_order().await;
}

#[fusee::test(flavor = "local")]
#[ignore = "a subject"]
async fn local() {
    print_order().await;
}

#[test]
#[ignore = "a subject"]
fn main_and_by_hand() {
    #[fusee::main(flavor = "current_thread")]
    async fn program() {
        print_order().await;
    }
    program();
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(print_order());
}

#[fusee::test(seeds = 100)]
#[ignore = "a subject"]
async fn panics_in_some_orders() {
    let tasks: JoinSet<_> = (0..2).map(|n| async move { n }).collect();
    assert_eq!(tasks.join_all().await, [0, 1]);
}

#[test]
fn each_seed_is_one_run_that_the_variable_replays_in_any_test() {
    let (passed, orders) = subject("five_seeds", None, "order [");
    assert!(passed && orders.len() == 5, "{orders:?}");
    assert!(orders.windows(2).all(|pair| pair[0] != pair[1]));
    for name in ["five_seeds", "plain", "local"] {
        assert_eq!(subject(name, Some("3"), "order [").1, orders[3..4]);
    }
}

#[test]
fn nothing_else_is_shuffled() {
    assert_eq!(subject("plain", None, "order [").1, [USUAL]);
    let orders = subject("main_and_by_hand", Some("3"), "order [").1;
    assert_eq!(orders, [USUAL, USUAL]);
}

#[test]
fn a_panic_or_an_error_prints_a_seed_that_fails_again() {
    for name in [
        "panics_in_some_orders",
        "find_race::client_and_server_agree",
    ] {
        let (passed, report) = subject(name, None, "FUSEE_SEED=");
        assert!(!passed && report.len() == 1, "{report:?}");
        let seed = report[0].split(['=', ' ']).nth_back(3);
        assert_eq!(subject(name, seed, "FUSEE_SEED="), (false, report.clone()));
    }
}

#[test]
fn a_bad_seed_is_named() {
    let (passed, complaints) = subject("plain", Some("-1"), "FUSEE_SEED is \"-1\"");
    assert!(!passed && complaints.len() == 1);
}

#[test]
fn the_example_finds_its_race_and_replays_it() {
    find_race::main();
}
