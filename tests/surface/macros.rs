//! What the attributes' expansions do. `fusee-macros` tests their compile errors.

#![deny(warnings)]

use std::error::Error;
use std::fmt::Display;
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;

use fusee::runtime::{Handle, RuntimeFlavor};
use fusee::time::{Duration, Instant, sleep};

#[test]
fn main_is_multi_thread_by_default() {
    #[fusee::main]
    async fn flavor() -> RuntimeFlavor {
        Handle::current().runtime_flavor()
    }
    assert_eq!(flavor(), RuntimeFlavor::MultiThread);
}

#[fusee::test]
async fn a_test_is_current_thread_by_default() {
    assert_eq!(
        Handle::current().runtime_flavor(),
        RuntimeFlavor::CurrentThread
    );
}

#[fusee::test(flavor = "multi_thread", worker_threads = 3, name = "ingest")]
async fn options_reach_the_builder() {
    assert_eq!(Handle::current().metrics().num_workers(), 3);
    assert_eq!(Handle::current().name(), Some("ingest"));
}

#[fusee::test(flavor = "local")]
async fn the_local_flavor_spawns_tasks_that_are_not_send() {
    let shared = Rc::new(7);
    assert_eq!(
        fusee::task::spawn_local(async move { *shared })
            .await
            .unwrap(),
        7
    );
}

#[fusee::test(flavor = "multi_thread", worker_threads = 2, start_paused = true)]
async fn several_workers_can_start_paused() {
    let (start, day) = (Instant::now(), Duration::from_secs(86_400));
    fusee::spawn(sleep(day)).await.unwrap();
    assert_eq!(start.elapsed(), day);
}

#[fusee::test(unhandled_panic = "shutdown_runtime")]
#[should_panic = "has shut this runtime down"]
async fn a_task_that_nobody_awaits_can_fail_the_test() {
    fusee::spawn(async { panic!() });
    sleep(Duration::from_secs(10)).await;
}

#[test]
fn the_crate_can_go_by_another_path() {
    mod deps {
        pub mod engine {
            pub use ::fusee::{main, runtime, spawn};
        }
    }
    #[allow(unused_imports)]
    use std as fusee;

    #[deps::engine::main(crate = "deps::engine", flavor = "current_thread")]
    async fn answer() -> u8 {
        deps::engine::spawn(async { 42 }).await.unwrap()
    }
    assert_eq!(answer(), 42);
}

#[test]
fn the_signature_is_kept() {
    struct Greeter(&'static str);
    impl Greeter {
        // The arguments share their names with the expansion's variables.
        #[fusee::main(flavor = "current_thread")]
        async fn greet<T>(&self, runtime: T, mut future: String) -> impl Display
        where
            T: Display,
        {
            future.push('!');
            format!("{} {runtime} {future}", self.0)
        }
    }
    assert_eq!(
        Greeter("hello").greet(1, "all".into()).to_string(),
        "hello 1 all!"
    );
}

#[test]
fn an_error_is_returned() {
    #[fusee::main(flavor = "current_thread")]
    async fn parse(text: &str) -> Result<u8, Box<dyn Error>> {
        #![allow(unused_variables)]
        let needs_the_inner_attribute = ();
        Ok(text.parse()?)
    }
    assert_eq!(parse("4").unwrap(), 4);
    assert!(parse("four").is_err());
}

#[test]
fn the_runtime_is_gone_on_return() {
    #[fusee::main(worker_threads = 1)]
    async fn leave_a_task(held: Arc<()>) {
        fusee::spawn(async move {
            let _held = held;
            pending::<()>().await;
        });
    }
    let held = Arc::new(());
    leave_a_task(held.clone());
    assert_eq!(Arc::strong_count(&held), 1);
}

#[fusee::test]
#[should_panic = "from the body"]
async fn a_panic_fails_the_test() {
    panic!("from the body")
}

#[test]
#[should_panic = "never returns"]
fn a_function_may_diverge() {
    #[fusee::main(flavor = "current_thread")]
    async fn diverge() -> ! {
        panic!("never returns");
    }
    diverge()
}

macro_rules! test_with_workers {
    ($name:ident, $workers:expr, $body:block) => {
        #[fusee::test(flavor = "multi_thread", worker_threads = $workers)]
        async fn $name() $body
    };
}

test_with_workers!(another_macro_can_supply_the_options_and_the_body, 2, {
    assert_eq!(Handle::current().metrics().num_workers(), 2);
});
