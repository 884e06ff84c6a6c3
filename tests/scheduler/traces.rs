//! The `tracing` feature: a span for each task and an event for each stall.

use std::fmt::{Debug, Write};
use std::sync::Mutex;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::runtimes::*;
use crate::support::in_child_process;

/// A line for each call. A span's id is the number of its line, from one.
static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn log(line: String) -> u64 {
    let mut log = LOG.lock().unwrap();
    log.push(line);
    log.len() as u64
}

fn logged(prefix: &str) -> Vec<String> {
    let mut lines = LOG.lock().unwrap().clone();
    lines.retain(|line| line.starts_with(prefix));
    lines
}

fn append_to(line: &mut String) -> impl FnMut(&Field, &dyn Debug) {
    |field, value| write!(line, " {field}={value:?}").unwrap()
}

struct Logger;

impl Subscriber for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut line = span.metadata().target().to_owned();
        span.record(&mut append_to(&mut line));
        Id::from_u64(log(line))
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().target().to_owned();
        event.record(&mut append_to(&mut line));
        log(line);
    }

    fn enter(&self, span: &Id) {
        log(format!("enter {}", span.into_u64()));
    }

    fn exit(&self, span: &Id) {
        log(format!("exit {}", span.into_u64()));
    }

    fn try_close(&self, span: Id) -> bool {
        log(format!("close {}", span.into_u64()));
        true
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

#[test]
fn a_task_runs_inside_a_span_that_names_it_and_closes_with_it() {
    in_child_process(|| {
        tracing::subscriber::set_global_default(Logger).unwrap();
        let runtime = current_thread().build().unwrap();
        let (task, line) = (runtime.spawn(async { log("poll".into()) }), line!());
        let span = format!(
            "fusee::task id={} spawned_at={}:{line}:",
            task.id(),
            file!()
        );
        runtime.block_on(task).unwrap();
        let mut lines = logged("");
        lines.retain(|line| !line.starts_with("fusee::stall"));
        assert!(lines[0].starts_with(&span), "{lines:?}");
        assert_eq!(lines[1..4], ["enter 1", "poll", "exit 1"]);
        assert_eq!(lines.last().unwrap(), "close 1");
    });
}

#[test]
fn a_stall_is_an_event_even_with_no_hook() {
    in_child_process(|| {
        tracing::subscriber::set_global_default(Logger).unwrap();
        with_each(flavours(), |runtime| {
            let stuck = async { eventually(|| !logged("fusee::stall").is_empty()) };
            let (task, line) = (runtime.spawn(stuck), line!());
            let fields = format!("task={} spawned_at={}:{line}:", task.id(), file!());
            runtime.block_on(task).unwrap();
            drop(runtime);
            let events = logged("fusee::stall");
            assert!(
                events.len() == 1 && events[0].contains(&fields),
                "{events:?}"
            );
            LOG.lock().unwrap().clear();
        });
    });
}
