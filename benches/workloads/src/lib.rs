//! What is measured. Each workload is written once against `tokio::`, and is built on Tokio and
//! under the patch. Those that other runtimes or channels can run too are generic over the traits
//! in [`adapters`].

mod echo;
mod fairness;
#[cfg(feature = "fusee")]
mod fusee_only;
mod lateness;
mod locks;
mod memory;
mod messages;
mod os;
mod signals;
mod slots;
mod streams;
mod task_sets;
mod tasks;
mod timeouts;
mod timers;
mod waiting;

use adapters::Tokio;
use adapters::channel::{Channel, Mpsc, Question};
use adapters::runtime::{Runtime, Timeouts};
use measure::{Sample, Setup};

pub use echo::echo;
pub use tasks::blocking_calls;

use waiting::Place::{Task, Thread};

/// Takes a sample of any workload, on Tokio's API.
pub fn run_on_tokio(setup: &Setup) -> Option<Sample> {
    #[cfg(feature = "fusee")]
    if let Some(sample) = fusee_only::run(setup) {
        return Some(sample);
    }
    Some(match setup.workload.as_str() {
        "arm-outside" => timers::arm_from_block_on(setup),
        "cancel-elsewhere" => timers::cancel_elsewhere(setup),
        "intervals" => timers::intervals(setup),
        "wall-clock-cancel" => timers::arm_by_wall_clock(setup),
        "wall-clock-late" => lateness::lone_sleep_by_wall_clock(setup),
        "crowd" => lateness::beside_spread_crowd(setup),
        "one-deadline" => lateness::beside_one_deadline(setup),

        "long-polls" => fairness::beside_long_polls(setup),
        "short-blocks" => fairness::beside_short_blocks(setup),
        "batch" => fairness::beside_batch(setup, Task),
        "batch-outside" => fairness::beside_batch(setup, Thread),
        "queue" => fairness::queue_of_blockers(setup),
        "urgent-message" => fairness::urgent::on_message(setup),
        "urgent-socket" => fairness::urgent::on_socket(setup),
        "urgent-timer" => fairness::urgent::on_timer(setup),

        "join-set" => task_sets::join_set(setup),
        "abort" => task_sets::abort(setup),
        "local-set" => task_sets::local_set(setup),
        "block-on" => task_sets::block_on_spawned(setup),
        "limited-spawn" => task_sets::limited_spawn(setup),
        "runtime" => task_sets::build_and_drop(setup),
        "blocking" => blocking_calls::<Tokio>(setup),

        "stages" => messages::computing_stages(setup),
        "select" => streams::select(setup),
        "buffered" => streams::buffered(setup),
        "copy" => streams::copy(setup),
        "lines" => streams::lines(setup),
        "duplex" => streams::duplex(setup),

        "echo" => echo::echo_over::<Tokio, _, _>(setup, os::Stream::pair),
        "adopted-echo" => echo::<Tokio, os::Stream>(setup),
        "heavy-echo" => os::heavy_echo(setup),
        "connect" => os::connect_and_accept(setup),
        "bulk" => os::bulk_tcp(setup),
        "udp" => os::udp_round_trips(setup),
        "file" => os::whole_files(setup),
        "file-stream" => os::streamed_file(setup),
        "process" => os::processes(setup),
        _ => {
            return run_on::<Tokio>(setup)
                .or_else(|| run_over::<Mpsc>(setup))
                .or_else(|| locks::run(setup))
                .or_else(|| signals::run(setup));
        }
    })
}

/// Takes a sample on `R`, if the workload needs no more than [`Runtime`].
pub fn run_on<R: Runtime>(setup: &Setup) -> Option<Sample> {
    Some(match setup.workload.as_str() {
        "replace" => timers::replace_oldest::<R>(setup, timers::BATCH),
        "replace-moved" => timers::replace_oldest::<R>(setup, usize::MAX),
        "reset" => timers::reset_later::<R>(setup),
        "expiry" => timers::expiry::<R>(setup),
        "idle" => timers::idle_polls::<R>(setup),
        "late" => lateness::lone_sleep::<R>(setup),
        "loaded" => lateness::under_load::<R>(setup),
        "stall-parked" => lateness::behind_block_when_parked::<R>(setup),
        "stall-busy" => lateness::behind_block_when_busy::<R>(setup),
        "sleepers" => memory::sleeping_tasks::<R>(setup),
        "spawn" => tasks::spawn_bursts::<R>(setup),
        "spawn-outside" => tasks::spawn_from_outside::<R>(setup),
        "join" => tasks::spawn_and_join::<R>(setup),
        "future-1kib" => tasks::spawn_large::<R, 1024>(setup),
        "future-32kib" => tasks::spawn_large::<R, 32_768>(setup),
        "yield" => tasks::yields::<R>(setup),
        "uneven" => tasks::uneven_work::<R>(setup),
        "ping-pong" => messages::ping_pong::<R, R::Channel>(setup),
        _ => return run_timeouts::<R, R>(setup),
    })
}

/// Takes a sample of `T`'s timeouts on `R`, if the workload uses no other timer.
pub fn run_timeouts<R: Runtime, T: Timeouts>(setup: &Setup) -> Option<Sample> {
    Some(match setup.workload.as_str() {
        "timeout-ready" => timeouts::ready_timeout::<R, T>(setup),
        "timeout-cancel" => timeouts::arm_and_cancel::<R, T>(setup),
        "timeout-requests" => timeouts::requests_under_timeout::<R, T>(setup),
        _ => return None,
    })
}

/// Takes a sample of channel `C` on Tokio's API, if the workload is about messages.
pub fn run_over<C: Channel<usize> + Channel<Question>>(setup: &Setup) -> Option<Sample> {
    Some(match setup.workload.as_str() {
        "ping-pong" => messages::ping_pong::<Tokio, C>(setup),
        "scattered-ping-pong" => messages::scattered_ping_pong::<C>(setup),
        "pipeline" => messages::pipeline::<C>(setup),
        "senders" => messages::crowded_senders::<C>(setup, Task),
        "senders-threads" => messages::crowded_senders::<C>(setup, Thread),
        "merge" => messages::roomy_senders::<C>(setup),
        "actors" => messages::actors::<C>(setup, Task),
        "actors-threads" => messages::actors::<C>(setup, Thread),
        _ => return None,
    })
}
