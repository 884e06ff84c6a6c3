//! The workloads, compiled for the runtimes that fusee is compared with.

mod on_monoio;
mod on_smol;
#[path = "../../renamed/mod.rs"]
mod renamed;

use std::time::Duration;

use tokio as rt;
use workloads::fan_in::SharedMpsc;
use workloads::runtime::Timeouts;
use workloads::{Contender, Sample, Setup, Workload};

use on_monoio::Monoio;
use on_smol::Smol;
use renamed::Rt as Tokio;

/// Takes a sample on a peer, or gives `None` if it cannot run this workload.
pub fn run(workload: Workload, setup: &Setup) -> Option<Sample> {
    match setup.contender {
        Contender::Tokio | Contender::TokioAlt => renamed::run(workload, setup)
            .or_else(|| workload.run_fan_in::<Tokio, SharedMpsc>(setup)),
        Contender::Pingora => workload.run_timeouts::<Tokio, Pingora>(setup),
        Contender::Smol => workload
            .run::<Smol>(setup)
            .or_else(|| workload.run_blocking::<Smol>(setup))
            .or_else(|| workload.run_echo::<Smol, on_smol::Stream>(setup)),
        Contender::Monoio => workload
            .run::<Monoio>(setup)
            .or_else(|| workload.run_echo::<Monoio, on_monoio::Stream>(setup)),
        _ => None,
    }
}

fn configure(usual: rt::runtime::Builder, setup: &Setup) -> rt::runtime::Builder {
    match setup.contender {
        // The alt timer exists only on the multi-thread flavour.
        #[cfg(tokio_unstable)]
        Contender::TokioAlt => {
            let mut builder = rt::runtime::Builder::new_multi_thread();
            builder.worker_threads(setup.workers).enable_alt_timer();
            builder
        }
        _ => usual,
    }
}

struct Pingora;

impl Timeouts for Pingora {
    #[inline]
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send {
        pingora_timeout::timeout(limit, future)
    }
}
