//! What may cross `catch_unwind` in Tokio may do so here. The compiler makes these checks.

use std::cell::Cell;
use std::panic::{RefUnwindSafe, UnwindSafe};

fn by_value<T: UnwindSafe>() {}
fn by_value_and_reference<T: UnwindSafe + RefUnwindSafe>() {}

#[test]
fn a_join_set_is_unwind_safe_whatever_its_output() {
    by_value_and_reference::<fusee::task::JoinSet<&Cell<u8>>>();
}

#[test]
fn files_and_standard_streams_are_unwind_safe() {
    by_value::<fusee::fs::File>();
    by_value_and_reference::<fusee::io::Stdin>();
    by_value_and_reference::<fusee::io::Stdout>();
    by_value_and_reference::<fusee::io::Stderr>();
}
