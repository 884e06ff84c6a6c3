//! The workloads, compiled for fusee.

#[path = "../renamed/mod.rs"]
#[allow(unused_imports)]
mod renamed;

use std::time::Duration;

use fusee as rt;
#[allow(unused_imports)]
use workloads::fan_in::{AsyncChannel, Merge, Message, SelectedMpscs, SharedMpsc};
use workloads::{Contender, Sample, Setup, Workload};

use renamed::Rt as Fusee;

/// Takes a sample of any contender, or gives `None` if it cannot run this workload.
pub fn run(workload: Workload, setup: &Setup) -> Option<Sample> {
    match setup.contender {
        Contender::Fusee | Contender::NoRescue => renamed::run(workload, setup),
        Contender::Mpsc => workload.run_fan_in::<Fusee, SharedMpsc>(setup),
        Contender::SelectAll => workload.run_fan_in::<Fusee, SelectedMpscs>(setup),
        Contender::AsyncChannel => workload.run_fan_in::<Fusee, AsyncChannel>(setup),
        _ => peers::run(workload, setup),
    }
}

fn configure(mut usual: rt::runtime::Builder, setup: &Setup) -> rt::runtime::Builder {
    if setup.contender == Contender::NoRescue {
        usual.rescue_after(Duration::MAX);
    }
    usual
}

#[cfg(feature = "unported")]
struct Lanes(rt::sync::fan_in::Receiver<Message>);

#[cfg(feature = "unported")]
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
