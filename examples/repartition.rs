//! A query engine's repartition step: rows go from N inputs to M outputs by the hash of their key.
//! It runs with one shared channel for each output and with a fan-in, and checks both results.
//!
//!     cargo run --release --example repartition

use fusee::sync::{fan_in, mpsc};
use fusee::time::Instant;

const INPUTS: usize = 8;
const OUTPUTS: usize = 4;
const ROWS_AN_INPUT: u64 = 500_000;
const KEYS: u64 = 1024;
/// The shared channel gets `INPUTS` times this, so both ways buffer the same number of rows.
const LANE_CAPACITY: usize = 128;
const BATCH: usize = 1024;
const RUNS: usize = 5;

struct Row {
    key: usize,
    value: u64,
}

impl Row {
    fn output(&self) -> usize {
        (hash(self.key as u64) % OUTPUTS as u64) as usize
    }
}

fn hash(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

fn scan(input: usize, rows: u64) -> impl Iterator<Item = Row> {
    let first = input as u64 * rows;
    (first..first + rows).map(|value| Row {
        key: (hash(value) % KEYS) as usize,
        value,
    })
}

/// One output's `COUNT(*), SUM(value) GROUP BY key`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Groups(Vec<(u64, u64)>);

impl Groups {
    fn new() -> Self {
        Self(vec![(0, 0); KEYS as usize])
    }

    fn add(&mut self, row: Row) {
        let (count, sum) = &mut self.0[row.key];
        *count += 1;
        *sum += row.value;
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Transport {
    SharedChannel,
    FanIn,
}

enum Sender {
    Shared(mpsc::Sender<Row>),
    Lane(fan_in::Sender<Row>),
}

enum Receiver {
    Shared(mpsc::Receiver<Row>),
    Lanes(fan_in::Receiver<Row>),
}

impl Transport {
    /// The way into one output: a sender for each input, and the receiver.
    fn connect(self) -> (Vec<Sender>, Receiver) {
        match self {
            Self::SharedChannel => {
                let (sender, receiver) = mpsc::channel(INPUTS * LANE_CAPACITY);
                let senders = (0..INPUTS).map(|_| Sender::Shared(sender.clone()));
                (senders.collect(), Receiver::Shared(receiver))
            }
            Self::FanIn => {
                let (senders, receiver) = fan_in(INPUTS, LANE_CAPACITY);
                let senders = senders.into_iter().map(Sender::Lane);
                (senders.collect(), Receiver::Lanes(receiver))
            }
        }
    }
}

async fn partition(rows: impl Iterator<Item = Row>, mut outputs: Vec<Sender>) {
    for row in rows {
        let sent = match &mut outputs[row.output()] {
            Sender::Shared(sender) => sender.send(row).await,
            Sender::Lane(sender) => sender.send(row).await,
        };
        sent.expect("an output reads until its inputs end");
    }
}

/// Coalesces after the merge, so that batches fill from all inputs at once.
async fn aggregate(mut receiver: Receiver) -> Groups {
    let mut groups = Groups::new();
    let mut batch = Vec::with_capacity(BATCH);
    loop {
        let received = match &mut receiver {
            Receiver::Shared(receiver) => receiver.recv_many(&mut batch, BATCH).await,
            Receiver::Lanes(receiver) => receiver.recv_many(&mut batch, BATCH).await,
        };
        if received == 0 {
            return groups;
        }
        batch.drain(..).for_each(|row| groups.add(row));
    }
}

/// Moves `rows` rows from each input, and gives each output's groups.
pub(crate) async fn repartition(transport: Transport, rows: u64) -> Vec<Groups> {
    let mut senders_by_input: Vec<Vec<Sender>> = (0..INPUTS).map(|_| Vec::new()).collect();
    let mut outputs = Vec::new();
    for _ in 0..OUTPUTS {
        let (senders, receiver) = transport.connect();
        for (own, sender) in senders_by_input.iter_mut().zip(senders) {
            own.push(sender);
        }
        outputs.push(fusee::spawn(aggregate(receiver)));
    }

    for (input, senders) in senders_by_input.into_iter().enumerate() {
        fusee::spawn(partition(scan(input, rows), senders));
    }

    let mut results = Vec::new();
    for output in outputs {
        results.push(output.await.unwrap());
    }
    results
}

/// The same query with no tasks or channels.
pub(crate) fn expected(rows: u64) -> Vec<Groups> {
    let mut results = vec![Groups::new(); OUTPUTS];
    for row in (0..INPUTS).flat_map(|input| scan(input, rows)) {
        results[row.output()].add(row);
    }
    results
}

#[fusee::main]
async fn main() {
    let rows = INPUTS as u64 * ROWS_AN_INPUT;
    println!("{rows} rows from {INPUTS} inputs to {OUTPUTS} outputs, median of {RUNS} runs");
    let expected = expected(ROWS_AN_INPUT);
    let mut ways = [Transport::SharedChannel, Transport::FanIn].map(|way| (way, Vec::new()));
    for _ in 0..RUNS {
        for (transport, times) in &mut ways {
            let start = Instant::now();
            let results = repartition(*transport, ROWS_AN_INPUT).await;
            times.push(start.elapsed());
            assert!(results == expected, "{transport:?} gave wrong groups");
        }
    }
    for (transport, mut times) in ways {
        times.sort();
        let millions = rows as f64 / times[RUNS / 2].as_secs_f64() / 1e6;
        println!("{millions:>7.1} million rows a second through {transport:?}");
    }
    println!("Both ways agree with a sequential run.");
}
