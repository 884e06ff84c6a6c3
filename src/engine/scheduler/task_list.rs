//! Finds every task of a runtime, without polling one or stopping a worker.
//!
//! A task that has waited is in a list of live tasks. One that has not is in a backlog, or in its
//! first poll, and its queue has a copy of its label. The places are read in the order in which a
//! task passes through them, so only one that is between two of them at that moment is missed.

use std::sync::{Arc, Weak};

use super::handle::Scheduler;
use crate::engine::label::Label;
use crate::engine::local_set::Inbox;
use crate::engine::queue::{Injector, Stealer};
use crate::engine::task::{LiveTasks, Record, Runnable, Schedule, Status};

impl Scheduler {
    /// Has the task list include a local set's tasks.
    pub(crate) fn list_local_set(&self, inbox: Weak<Inbox>) {
        let mut sets = self.local_sets.lock();
        if sets.len() == sets.capacity() {
            // A set that moves between runtimes is listed at each return.
            sets.retain(|set| set.strong_count() > 0 && !set.ptr_eq(&inbox));
            let kept = sets.len();
            sets.reserve(kept);
        }
        sets.push(inbox);
    }

    /// One record for each task, in the order of their ids.
    #[inline]
    pub(crate) fn tasks(&self) -> Vec<Record> {
        let mut records = Vec::new();
        let workers = self
            .peers
            .iter()
            .map(|peer| (&*peer.stealer, &*peer.live_tasks));
        read(&self.injector, workers, &mut records);
        let sets = self.local_sets.lock().clone();
        for set in sets.iter().filter_map(Weak::upgrade) {
            let (injector, stealer, live_tasks) = Arc::as_ref(&set).places();
            read(injector, [(stealer, live_tasks)].into_iter(), &mut records);
        }
        // Of two records of a task, the later knows more.
        records.reverse();
        records.sort_by_key(|record| record.label.identity.id());
        records.dedup_by_key(|record| record.label.identity.id());
        records
    }

    pub(crate) fn alive_tasks(&self) -> usize {
        if self.time.is_shutdown() {
            return 0;
        }
        let stats = || self.peers.iter().map(|peer| &peer.stats);
        let finished = stats().fold(self.outside.finished.get(), |sum, stats| {
            sum + stats.finished.get()
        });
        let spawned = stats().fold(self.outside.spawned.get(), |sum, stats| {
            sum + stats.spawned.get()
        });
        spawned.saturating_sub(finished) as usize
    }
}

fn read<'a, S: Schedule>(
    injector: &Injector<Runnable<S>>,
    owners: impl Iterator<Item = (&'a Stealer<Runnable<S>>, &'a LiveTasks)> + Clone,
    records: &mut Vec<Record>,
) {
    let unnamed = |status| {
        move |label: Label| Record {
            label,
            name: None,
            status,
        }
    };
    let mut queued = Vec::new();
    injector.read_labels(&mut queued);
    let running: Vec<_> = (owners.clone())
        .filter_map(|(stealer, _)| stealer.read_labels(&mut queued))
        .collect();
    records.extend(queued.into_iter().map(unnamed(Status::Queued)));
    records.extend(running.into_iter().map(unnamed(Status::Running)));
    owners.for_each(|(_, live_tasks)| live_tasks.read(records));
}
