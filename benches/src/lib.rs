//! The workloads, compiled for fusee.

#[path = "../renamed/mod.rs"]
mod renamed;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use fusee as rt;
use workloads::fan_in::{AsyncChannel, Merge, Message, SelectedMpscs, SharedMpsc};
use workloads::lateness::{Crowd, beside_crowd};
use workloads::sample::percentiles;
use workloads::{Contender, Sample, Setup, Workload};

use renamed::Rt as Fusee;

/// Takes a sample of any contender, or gives `None` if it cannot run this workload.
pub fn run(workload: Workload, setup: &Setup) -> Option<Sample> {
    if let Workload::WheelLockWaits(crowd) = workload {
        return Some(wheel_lock_waits(setup, crowd));
    }
    match setup.contender {
        Contender::Fusee | Contender::NoRescue => {
            renamed::run(workload, setup).or_else(|| workload.run_fan_in::<Fusee, Lanes>(setup))
        }
        Contender::Mpsc => workload.run_fan_in::<Fusee, SharedMpsc>(setup),
        Contender::SelectAll => workload.run_fan_in::<Fusee, SelectedMpscs>(setup),
        Contender::AsyncChannel => workload.run_fan_in::<Fusee, AsyncChannel>(setup),
        _ => peers::run(workload, setup),
    }
}

/// How long another thread waits for the wheel's lock while a crowd cascades and fires. It asks
/// without pause, so it sits out every hold. Calls that found the lock free are left out.
fn wheel_lock_waits(setup: &Setup, crowd: Crowd) -> Sample {
    let (report, waits) = mpsc::channel();
    beside_crowd::<Fusee>(setup, crowd, move |end| {
        let metrics = rt::runtime::Handle::current().metrics();
        std::thread::spawn(move || {
            let (mut waits, mut asked) = (Vec::with_capacity(1 << 20), Instant::now());
            while asked < end {
                metrics.worker_timers(0);
                let before = std::mem::replace(&mut asked, Instant::now());
                let nanos = (asked - before).as_nanos() as f64;
                waits.extend((nanos > 1_000.0).then_some(nanos));
            }
            report.send(waits)
        });
    });
    percentiles(waits.recv().expect("the probe reports"))
}

fn configure(mut usual: rt::runtime::Builder, setup: &Setup) -> rt::runtime::Builder {
    if setup.contender == Contender::NoRescue {
        usual.rescue_after(Duration::MAX);
    }
    usual
}

struct Lanes(rt::sync::fan_in::Receiver<Message>);

impl Merge for Lanes {
    type Sender = rt::sync::fan_in::Sender<Message>;

    fn open(producers: usize, capacity_each: usize) -> (Vec<Self::Sender>, Self) {
        let (senders, receiver) = rt::sync::fan_in(producers, capacity_each);
        (senders, Self(receiver))
    }

    fn send(
        sender: &mut Self::Sender,
        message: Message,
    ) -> impl Future<Output = Result<(), impl Sized>> + Send {
        sender.send(message)
    }

    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = Message>> + Send {
        self.0.recv()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use workloads::runtime::{Runtime, Timeouts};
    use workloads::timers::{arm, in_batches};

    use super::*;

    /// A poll that a spent budget turned away would look like a very cheap timer.
    #[test]
    fn every_poll_in_a_batch_arms_a_timer() {
        const COUNT: usize = 1_000;
        let mut runtime = Fusee::start(&Setup {
            contender: Contender::Fusee,
            workers: 1,
            window: Duration::ZERO,
        });
        let task = runtime.0.spawn(in_batches::<Fusee>(COUNT, |_, cx| {
            let never = std::future::pending::<()>();
            arm(pin!(Fusee::timeout(Duration::from_secs(30), never)), cx);
        }));
        runtime.block_on(task).unwrap();
        let timers = runtime.0.metrics().timers();
        assert_eq!([timers.armed(), timers.cancelled()], [COUNT as u64; 2]);
    }
}
