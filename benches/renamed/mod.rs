//! Code written against Tokio's API and compiled twice: with `crate::rt` standing for `tokio` in
//! the `peers` crate, and for `fusee` in the top one.

mod adapter;
mod io;
mod tasks;
mod time;

pub use adapter::Rt;
use workloads::{Sample, Setup, Workload};

/// Takes a sample of any workload on this runtime.
pub fn run(workload: Workload, setup: &Setup) -> Option<Sample> {
    Some(match workload {
        Workload::JoinSet { tasks } => tasks::join_set(setup, tasks),
        Workload::Abort { tasks } => tasks::abort(setup, tasks),
        Workload::LocalSet { tasks } => tasks::local_set(setup, tasks),
        Workload::BlockOnReady => tasks::block_on_ready(setup),
        Workload::BlockOnSpawned => tasks::block_on_spawned(setup),
        Workload::BuildAndDrop { sleepers } => tasks::build_and_drop(setup, sleepers),
        Workload::Intervals { tasks, period } => time::intervals(setup, tasks, period),
        Workload::PausedSleeps { tasks } => time::paused_sleeps(setup, tasks),
        Workload::ConnectAndAccept { clients } => io::connect_and_accept(setup, clients),
        Workload::BulkTcp { chunk } => io::bulk_tcp(setup, chunk),
        Workload::UdpRoundTrips { bytes } => io::udp_round_trips(setup, bytes),
        Workload::WholeFiles { bytes } => io::whole_files(setup, bytes),
        Workload::StreamedFile { chunk } => io::streamed_file(setup, chunk),
        Workload::Processes { at_once } => io::processes(setup, at_once),
        Workload::Echo { .. } => return workload.run_echo::<Rt, io::Stream>(setup),
        Workload::BlockingCalls { .. } => return workload.run_blocking::<Rt>(setup),
        _ => return workload.run::<Rt>(setup),
    })
}
