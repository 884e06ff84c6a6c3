//! Where the adapter's operations run: on the blocking pool, or on a thread of no runtime's.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{io, thread};

use super::errand::Errand;
use super::slot::{Kind, Slot};
use crate::engine::blocking::{Lane, unjoined};
use crate::engine::contain::contain;
use crate::engine::sys::named;
use crate::sync::{mpsc, oneshot};

/// Each asks for the operation in the slot, and is dropped when that has ended.
type Requests = mpsc::UnboundedSender<oneshot::Sender<()>>;

pub(super) enum Runner {
    Pool,
    /// The thread starts with the first operation, and ends when it is idle and the sender is gone.
    OwnThread(Option<Requests>),
}

/// Tells when an operation has ended, whether it ran or was discarded.
pub(super) enum Running {
    Pool(Errand<()>),
    OwnThread(oneshot::Receiver<()>),
}

impl Runner {
    pub(super) fn start(&mut self, kind: Kind, slot: Arc<Slot>) -> io::Result<Running> {
        let job = move || slot.perform();
        let requests = match self {
            Self::Pool => {
                let lane = if kind == Kind::Write {
                    Lane::Owed
                } else {
                    Lane::Limited
                };
                let job = move || {
                    if kind == Kind::Read {
                        unjoined(job)
                    } else {
                        job()
                    }
                };
                return Errand::start(lane, job).map(Running::Pool);
            }
            Self::OwnThread(Some(requests)) => requests,
            Self::OwnThread(absent) => absent.insert(start_thread(job)?),
        };
        let (ended, running) = oneshot::channel();
        // A request that cannot be sent is discarded, which `running` then reports.
        let _ = requests.send(ended);
        Ok(Running::OwnThread(running))
    }
}

fn start_thread(job: impl Fn() + Send + 'static) -> io::Result<Requests> {
    let (sender, mut requests) = mpsc::unbounded_channel();
    let serve = move || {
        while let Some(ended) = requests.blocking_recv() {
            job();
            contain(|| drop(ended));
        }
    };
    let thread = thread::Builder::new().name("fusee-stdio".into());
    named("thread::spawn", thread.spawn(serve)).map(|_| sender)
}

impl Running {
    pub(super) fn poll_ended(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self {
            Self::Pool(errand) => Pin::new(errand).poll(cx).map(drop),
            Self::OwnThread(ended) => Pin::new(ended).poll(cx).map(drop),
        }
    }
}
