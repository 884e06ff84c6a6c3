//! The blocking jobs that have not started, oldest first. Any of them can be taken back.

use std::collections::VecDeque;
use std::mem;

/// A queue gives back its memory down to this many places.
const KEPT_PLACES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Counts towards the limit, and is dropped if the limit still holds it back at the close.
    Limited,
    /// Counts towards the limit, and becomes urgent once the pool is closed.
    Owed,
    /// Starts at once, even at the limit or after closing.
    Urgent,
}

/// Names one job of a pool. Later jobs have higher numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(super) u64);

pub(super) struct Queue<J> {
    /// In the order of their tickets. A job that is withdrawn leaves a gap.
    places: VecDeque<(Ticket, Lane, Option<J>)>,
    jobs: usize,
}

impl<J> Queue<J> {
    pub(super) fn new() -> Self {
        Self {
            places: VecDeque::new(),
            jobs: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.jobs
    }

    pub(super) fn push(&mut self, ticket: Ticket, lane: Lane, job: J) {
        self.places.push_back((ticket, lane, Some(job)));
        self.jobs += 1;
    }

    pub(super) fn pop(&mut self) -> Option<J> {
        let job = std::iter::from_fn(|| self.places.pop_front()).find_map(|(_, _, job)| job)?;
        self.count_one_out();
        Some(job)
    }

    pub(super) fn withdraw(&mut self, ticket: Ticket) -> Option<J> {
        let place = self.places.binary_search_by_key(&ticket, |place| place.0);
        let job = self.places[place.ok()?].2.take()?;
        self.count_one_out();
        Some(job)
    }

    /// Moves the owed jobs to `urgent`, keeps the oldest `kept` of the others, and returns the rest.
    pub(super) fn close(&mut self, urgent: &mut Self, kept: usize) -> Vec<J> {
        let mut unstarted = Vec::new();
        for (ticket, lane, job) in mem::replace(self, Self::new()).places {
            match job {
                Some(job) if lane == Lane::Owed => {
                    let older = urgent.places.partition_point(|place| place.0 < ticket);
                    urgent.places.insert(older, (ticket, lane, Some(job)));
                    urgent.jobs += 1;
                }
                Some(job) if self.jobs < kept => self.push(ticket, lane, job),
                job => unstarted.extend(job),
            }
        }
        unstarted
    }

    /// Gaps never outnumber jobs, and closing them takes constant time on average.
    fn count_one_out(&mut self) {
        self.jobs -= 1;
        if self.places.len() > 2 * self.jobs {
            self.places.retain(|place| place.2.is_some());
        }
        let needed = self.places.len().max(KEPT_PLACES);
        if self.places.capacity() > 4 * needed {
            self.places.shrink_to(2 * needed);
        }
    }
}
