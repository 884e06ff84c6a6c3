//! Where the adapter's jobs run: on the blocking pool, or on a thread that nobody joins.

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};
use std::{io, thread};

use crate::sync::oneshot;

use super::slot::Job;
use crate::engine::contain::contain;
use crate::task::{JoinHandle, spawn_blocking};

pub(super) enum Runner {
    Pool,
    /// For calls that may never return, which on the pool would hold up the runtime's shutdown.
    /// The thread starts with the first job, and ends when it is idle and the sender is gone.
    OwnThread(Option<mpsc::Sender<(Job, oneshot::Sender<()>)>>),
}

/// Tells when a job has ended, whether it ran or was discarded.
pub(super) enum Running {
    Pool(JoinHandle<()>),
    OwnThread(oneshot::Receiver<()>),
}

impl Runner {
    pub(super) fn start(&mut self, job: Job) -> io::Result<Running> {
        let jobs = match self {
            Self::Pool => return Ok(Running::Pool(spawn_blocking(|| job.run()))),
            Self::OwnThread(Some(jobs)) => jobs,
            Self::OwnThread(absent) => absent.insert(start_thread()?),
        };
        let (ended, running) = oneshot::channel();
        // A job that cannot be sent is discarded, which `running` then reports.
        let _ = jobs.send((job, ended));
        Ok(Running::OwnThread(running))
    }
}

fn start_thread() -> io::Result<mpsc::Sender<(Job, oneshot::Sender<()>)>> {
    let (sender, jobs) = mpsc::channel::<(Job, oneshot::Sender<()>)>();
    thread::Builder::new()
        .name("fusee-stdio".into())
        .spawn(|| {
            for (job, ended) in jobs {
                job.run();
                contain(|| drop(ended));
            }
        })?;
    Ok(sender)
}

impl Running {
    pub(super) fn poll_ended(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self {
            Self::Pool(job) => Pin::new(job).poll(cx).map(drop),
            Self::OwnThread(ended) => Pin::new(ended).poll(cx).map(drop),
        }
    }
}
