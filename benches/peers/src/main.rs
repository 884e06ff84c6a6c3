//! A sampler of the workloads on Tokio, on other runtimes and over other channels.

mod channels;
mod on_monoio;
mod on_smol;

use std::process::ExitCode;
use std::time::Duration;

use adapters::Tokio;
use adapters::runtime::Timeouts;
use measure::Contender;
use workloads::{blocking_calls, echo, run_on, run_on_tokio, run_over, run_timeouts};

use on_monoio::Monoio;
use on_smol::Smol;

fn main() -> ExitCode {
    measure::sampler_main(|setup| match (setup.contender, setup.workload.as_str()) {
        (Contender::Tokio | Contender::TwoTokios, _) => run_on_tokio(setup),
        (Contender::Smol, "blocking") => Some(blocking_calls::<Smol>(setup)),
        (Contender::Smol, "echo") => Some(echo::<Smol, on_smol::Stream>(setup)),
        (Contender::Smol, _) => run_on::<Smol>(setup),
        (Contender::Monoio, "echo") => Some(echo::<Monoio, on_monoio::Stream>(setup)),
        (Contender::Monoio, _) => run_on::<Monoio>(setup),
        (Contender::Pingora, _) => run_timeouts::<Tokio, Pingora>(setup),
        (Contender::Kanal, _) => run_over::<channels::Kanal>(setup),
        (Contender::Flume, _) => run_over::<channels::Flume>(setup),
        (Contender::Tachyonix, _) => run_over::<channels::Tachyonix>(setup),
        (Contender::AsyncChannel, _) => run_over::<channels::AsyncChannel>(setup),
        _ => None,
    })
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
