//! loom models of [`ShortLock`].

use std::sync::Arc;

use super::ShortLock;
use crate::engine::modelling::{check, spawn};

#[test]
fn each_hold_sees_the_one_before() {
    check(5, || {
        let lock = Arc::new(ShortLock::new(0));
        let add_twice = |lock: &ShortLock<u32>| (0..2).for_each(|_| *lock.lock() += 1);
        let shared = lock.clone();
        let other = spawn(move || add_twice(&shared));
        add_twice(&lock);
        other.join().unwrap();
        assert_eq!(*lock.lock(), 4);
    });
}
