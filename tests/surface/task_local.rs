//! Task-local values.

use std::cell::Cell;
use std::future::pending;
use std::panic::catch_unwind;
use std::pin::pin;
use std::sync::mpsc;

use fusee::task::yield_now;
use futures_util::FutureExt;

fusee::task_local! {
    static NUMBER: u32;
    /// The last one needs no semicolon.
    pub(crate) static NAME: String
}

/// Sends what it sees of `NUMBER` when it is dropped.
struct Witness(mpsc::Sender<Option<u32>>);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.send(NUMBER.try_get().ok()).unwrap();
    }
}

#[fusee::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_task_sees_its_own_value_and_passes_none_on() {
    let task = |number| {
        fusee::spawn(NUMBER.scope(number, async move {
            for _ in 0..100 {
                yield_now().await;
                assert_eq!(NUMBER.get(), number);
            }
            fusee::spawn(async { NUMBER.try_get() }).await.unwrap()
        }))
    };
    for task in Vec::from_iter((0..20).map(task)) {
        let error = task.await.unwrap().unwrap_err();
        assert_eq!(error.to_string(), "task-local value not set");
    }
}

#[test]
fn an_inner_scope_hides_an_outer_one_until_it_ends_or_panics() {
    NUMBER.sync_scope(1, || {
        assert_eq!(NUMBER.sync_scope(2, || NUMBER.get()), 2);
        catch_unwind(|| NUMBER.sync_scope(3, || panic!())).unwrap_err();
        NUMBER.with(|outer| NAME.sync_scope("other".into(), || assert_eq!(*outer, NUMBER.get())));
        assert_eq!(NUMBER.get(), 1);
    });
    assert!(NUMBER.try_get().is_err());
}

#[test]
fn a_future_is_dropped_inside_its_scope() {
    let (sender, seen) = mpsc::channel();
    let witness = Witness(sender);
    drop(NUMBER.scope(1, async move {
        let _witness = witness;
        pending::<()>().await;
    }));
    assert_eq!(seen.try_recv(), Ok(Some(1)));
}

#[test]
fn the_value_can_be_taken_back() {
    let mut scope = pin!(NUMBER.scope(1, async { NUMBER.get() }));
    assert_eq!(scope.as_mut().now_or_never(), Some(1));
    assert_eq!(scope.as_mut().take_value(), Some(1));
    assert_eq!(scope.take_value(), None);
}

#[test]
#[should_panic = "clone the value out"]
fn a_scope_inside_a_read_names_the_remedy() {
    NUMBER.sync_scope(1, || NUMBER.with(|_| NUMBER.sync_scope(2, || {})));
}

#[test]
fn a_scope_works_while_a_thread_ends() {
    struct Late(mpsc::Sender<String>);
    impl Drop for Late {
        fn drop(&mut self) {
            let name = NAME.sync_scope("late".into(), || NAME.get());
            self.0.send(name).unwrap();
        }
    }
    thread_local!(static LATE: Cell<Option<Late>> = const { Cell::new(None) });

    let (sender, names) = mpsc::channel();
    std::thread::spawn(|| {
        LATE.set(Some(Late(sender)));
        NAME.sync_scope("early".into(), || {});
    });
    assert_eq!(names.recv().unwrap(), "late");
}
