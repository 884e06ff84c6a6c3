//! Every row of every table: its workload, its size, its peers and its target.

use std::time::Duration;

use crate::Contender::{
    self, AsyncChannel, Monoio, Mpsc, NoRescue, Pingora, SelectAll, Smol, Tokio, TokioAlt,
};
use crate::Row;
use crate::Workload::{self, *};
use crate::lateness::{Company, Crowd};
use crate::sample::{BYTES, CPU, LOAD, MEDIAN, P99, P99_9, WORST};

const EVERY_TIMEOUT: &[Contender] = &[Tokio, TokioAlt, Smol, Monoio, Pingora];
const EVERY_RUNTIME: &[Contender] = &[Tokio, TokioAlt, Smol, Monoio];
const BOTH_TOKIO_TIMERS: &[Contender] = &[Tokio, TokioAlt];

/// The rows, in the order of the tables.
pub fn rows() -> Vec<Row> {
    let sections = [
        ("timers", timers()),
        ("scale", scale()),
        ("precision", precision()),
        ("stalls", stalls()),
        ("rescue", rescue()),
        ("crowds", crowds()),
        ("scheduler", scheduler()),
        ("fan-in", fan_in()),
        ("tasks", no_slower_than_tokio(tasks())),
        ("time", no_slower_than_tokio(time())),
        ("io", no_slower_than_tokio(io())),
        ("build", build()),
    ];
    let place =
        |(section, rows): (_, Vec<Row>)| rows.into_iter().map(move |r| Row { section, ..r });
    sections.into_iter().flat_map(place).collect()
}

/// A row whose id ends in its size, and whose title has the size in place of `#`.
fn sized(id: &str, title: &str, size: usize, workload: Workload) -> Row {
    let (short, long) = match size {
        1_000_000.. => {
            let millions = size / 1_000_000;
            (format!("{millions}m"), format!("{millions} million"))
        }
        1_000.. if size % 1_000 == 0 => {
            let thousands = size / 1_000;
            (format!("{thousands}k"), format!("{thousands},000"))
        }
        _ => (size.to_string(), size.to_string()),
    };
    Row::new(format!("{id}-{short}"), title.replace('#', &long), workload)
}

fn arm_and_cancel() -> Row {
    let title = "create, arm and cancel a `timeout`";
    Row::new("timeout-cancel", title, ArmAndCancel)
}

fn replace(live: usize) -> Row {
    let title = "replace the oldest of # live sleeps";
    let row = sized("replace", title, live, ReplaceOldest { live }).against(EVERY_RUNTIME);
    // Long enough to go round the whole ring, up to a million.
    row.windows(if live > 100_000 { 3 } else { 1 })
}

fn requests_under_timeout() -> Row {
    let title = "request and reply under timeouts, 256 pairs";
    Row::new(
        "timeout-requests",
        title,
        RequestsUnderTimeout { pairs: 256 },
    )
}

fn idle(tasks: usize) -> Row {
    let title = "idle CPU, # tasks timing out every 250 ms";
    let row = sized("idle", title, tasks, IdlePolls { tasks });
    row.reading(LOAD).only_on(&[2]).windows(10).most_rounds(3)
}

fn spawn(burst: usize) -> Row {
    let title = "spawn and run, bursts of # from a task";
    sized("spawn", title, burst, SpawnBursts { burst })
}

fn yields(tasks: usize) -> Row {
    sized(
        "yield",
        "`yield_now` among # tasks",
        tasks,
        Yields { tasks },
    )
}

fn requests(pairs: usize) -> Row {
    let title = "request and reply, # at a time";
    sized("requests", title, pairs, Requests { pairs })
}

fn blocking(at_once: usize) -> Row {
    let title = "`spawn_blocking` round trip, # at a time";
    sized("blocking", title, at_once, BlockingCalls { at_once })
}

fn echo(connections: usize) -> Row {
    let title = "TCP echo of 64 bytes under timeouts, # at a time";
    sized("echo", title, connections, Echo { connections })
}

fn timers() -> Vec<Row> {
    let ready = "`timeout` round a ready future";
    let reset = "`reset` a keep-alive later and poll it";
    let expiry = "CPU for each expiry, 50,000 sleepers";
    vec![
        Row::new("timeout-ready", ready, ReadyTimeout)
            .against(EVERY_TIMEOUT)
            .targets(2.0, 2.0),
        arm_and_cancel().against(EVERY_TIMEOUT).targets(2.3, 4.0),
        replace(1_000).targets(1.8, 4.0),
        replace(500_000).only_on(&[1, 2]).targets(2.0, 4.0),
        Row::new("reset", reset, ResetLater)
            .against(EVERY_RUNTIME)
            .targets(1.3, 2.0),
        Row::new("expiry", expiry, Expiry { tasks: 50_000 })
            .reading(CPU)
            .against(EVERY_RUNTIME)
            .only_on(&[1, 2])
            .windows(8)
            .most_rounds(3)
            .targets(1.5, 2.0),
        requests_under_timeout()
            .against(EVERY_TIMEOUT)
            .targets(1.5, 2.0),
    ]
}

fn scale() -> Vec<Row> {
    let sizes = [(1, 9), (10, 9), (100, 9), (1_000, 3), (10_000, 1)];
    let row = |(thousands, rounds): (usize, _)| {
        let row = replace(thousands * 1_000).only_on(&[1]).most_rounds(rounds);
        let id = row.id.replace("replace", "live");
        Row { id, ..row }
    };
    let mut rows = Vec::from(sizes.map(row));
    // smol, the slowest at a million, would spend twenty seconds arming ten million.
    rows[4].rivals = &[Tokio, TokioAlt, Monoio];
    rows
}

fn precision() -> Vec<Row> {
    let lone = |id, length, micros| {
        let title = format!("median lateness of a lone {length} sleep");
        let row = Row::new(id, title, LoneSleep(Duration::from_micros(micros)));
        row.reading(MEDIAN).only_on(&[2]).windows(5)
    };
    let loaded = |id, reading| {
        let title = format!("{reading} lateness under full load");
        let row = Row::new(id, title, UnderLoad).reading(reading);
        row.windows(8).most_rounds(3).target_everywhere(1.0)
    };
    let bytes = "resident bytes for each of 500,000 sleeping tasks";
    let rows = [
        lone("late-100us", "100 µs", 100).target(2, 25.0),
        lone("late-5ms", "5 ms", 5_000).target(2, 10.0),
        loaded("loaded-p99", P99),
        loaded("loaded-p99.9", P99_9),
        idle(24).target(2, 1.2),
        idle(10_000).target(2, 1.5),
        Row::new("sleeper-bytes", bytes, SleepingTasks { tasks: 500_000 })
            .reading(BYTES)
            .only_on(&[2])
            .most_rounds(1)
            .target(2, 2.0),
    ];
    let mut rows = Vec::from(rows.map(|row| row.against(BOTH_TOKIO_TIMERS).showing(&[Smol])));
    let mut beside_smol = lone("late-100us-smol", "100 µs", 100).against(&[Smol]);
    beside_smol.title = "the same, against smol".into();
    rows.insert(1, beside_smol.target(2, 1.0));
    rows
}

fn stalls() -> Vec<Row> {
    let row = |id, others, company| {
        let title = format!("worst lateness behind a 150 ms block, the other worker {others}");
        let row = Row::new(id, title, BehindBlock(company)).reading(WORST);
        row.only_on(&[2])
            .against(BOTH_TOKIO_TIMERS)
            .showing(&[NoRescue, Smol])
            .most_rounds(3)
    };
    vec![
        row("stall-parked", "parked", Company::Parked).target(2, 50.0),
        row("stall-busy", "busy", Company::Busy),
    ]
}

fn rescue() -> Vec<Row> {
    let rows = [
        arm_and_cancel(),
        requests_under_timeout(),
        spawn(1_000),
        yields(200),
        idle(24),
    ];
    let against_itself = |row: Row| {
        let id = format!("rescue-{}", row.id);
        let row = Row { id, ..row }.only_on(&[2]).against(&[NoRescue]);
        // Idle CPU has targets of its own, against Tokio.
        if row.reading == LOAD {
            row
        } else {
            row.target(2, 0.98)
        }
    };
    rows.map(against_itself).into()
}

fn crowds() -> Vec<Row> {
    let crowd = |timers, [first_deadline, spread, watched_until]: [u64; 3]| Crowd {
        timers,
        first_deadline: Duration::from_millis(first_deadline),
        spread: Duration::from_millis(spread),
        watched_until: Duration::from_millis(watched_until),
    };
    let crowds = [
        (
            "10m",
            "10 million due over 10 s",
            crowd(10_000_000, [3_000, 10_000, 4_000]),
            3,
        ),
        (
            "shared",
            "a million on one deadline",
            crowd(1_000_000, [500, 0, 800]),
            3,
        ),
        (
            "unsorted",
            "a million due over 0.5 s",
            crowd(1_000_000, [500, 500, 1_000]),
            3,
        ),
    ];
    let ticks: fn(Crowd) -> Workload = BesideCrowd;
    let readings = [
        ("bytes", "bytes a timer", BYTES, ticks, BOTH_TOKIO_TIMERS),
        (
            "p99",
            "p99 lateness of the tick",
            P99,
            ticks,
            BOTH_TOKIO_TIMERS,
        ),
        (
            "worst",
            "worst lateness of the tick",
            WORST,
            ticks,
            BOTH_TOKIO_TIMERS,
        ),
        (
            "lock-p99",
            "p99 wait for the wheel's lock",
            P99,
            WheelLockWaits,
            &[],
        ),
        (
            "lock-worst",
            "longest wait for the wheel's lock",
            WORST,
            WheelLockWaits,
            &[],
        ),
    ];
    let rows = crowds.into_iter().flat_map(|(id, name, crowd, rounds)| {
        readings.map(|(suffix, what, reading, workload, rivals)| {
            let row = Row::new(
                format!("crowd-{id}-{suffix}"),
                format!("{name}: {what}"),
                workload(crowd),
            );
            // The alt timer cannot arm ten million before they are due.
            let rivals = match rivals {
                [tokio, _] if crowd.timers > 1_000_000 => std::slice::from_ref(tokio),
                all => all,
            };
            row.reading(reading)
                .against(rivals)
                .only_on(&[1])
                .most_rounds(rounds)
        })
    });
    rows.collect()
}

fn scheduler() -> Vec<Row> {
    let outside = "spawn and run, bursts of 1,000 from outside";
    let rows = [
        spawn(1_000).showing(&[Monoio]).targets(2.5, 3.0),
        Row::new("spawn-outside", outside, SpawnFromOutside { burst: 1_000 })
            .only_on(&[2, 8])
            .target(2, 2.0),
        yields(200).showing(&[Monoio]).targets(2.0, 2.0),
        requests(256).showing(&[Monoio]).targets(1.2, 1.1),
        blocking(16).targets(1.0, 1.0),
        echo(64).showing(&[Monoio]).targets(1.0, 1.0),
    ];
    rows.map(|row| row.against(&[Tokio, Smol])).into()
}

fn fan_in() -> Vec<Row> {
    let row = |(producers, target)| {
        sized(
            "fan-in",
            "a message, with # sending",
            producers,
            FanIn { producers },
        )
        .only_on(&[1, 2])
        .against(&[Tokio, Mpsc])
        .showing(&[SelectAll, AsyncChannel])
        .target(2, target)
    };
    [(1, 1.0), (8, 3.0), (256, 1.0)].map(row).into()
}

fn no_slower_than_tokio(rows: Vec<Row>) -> Vec<Row> {
    let set_target = |row: Row| row.against(&[Tokio]).target_everywhere(1.0).most_rounds(4);
    rows.into_iter().map(set_target).collect()
}

/// The same row at a small and a large size.
fn at_sizes(
    id: &str,
    title: &str,
    sizes: [usize; 2],
    at: fn(usize) -> crate::Workload,
) -> [Row; 2] {
    sizes.map(|size| sized(id, title, size, at(size)))
}

#[rustfmt::skip] // One line for each row.
fn tasks() -> Vec<Row> {
    let with_monoio = [
        [spawn(10), spawn(100_000)],
        at_sizes("chain", "chain of # spawns, each", [10, 10_000], |length| SpawnChain { length }),
        at_sizes("join", "spawn and join, # at a time", [1, 1_000], |burst| SpawnAndJoin { burst }),
        [
            Row::new("large-1kib", "spawn and join a 1 KiB future", SpawnKilobyte),
            Row::new("large-32kib", "spawn and join a 32 KiB future", SpawnHugeFuture),
        ],
        [yields(2), yields(10_000)],
        [requests(1), requests(5_000).windows(2)],
    ];
    let rest = [
        at_sizes("uneven", "uneven CPU-bound tasks, # at a time", [16, 256], |tasks| UnevenWork { tasks }),
        [blocking(1), blocking(256)],
        at_sizes("join-set", "`JoinSet` of #, each", [10, 10_000], |tasks| JoinSet { tasks }),
        at_sizes("abort", "spawn, abort and join #, each", [10, 10_000], |tasks| Abort { tasks }),
        at_sizes("local-set", "`LocalSet` of #, each", [10, 10_000], |tasks| LocalSet { tasks })
            .map(|row| row.only_on(&[1, 2])),
        [
            Row::new("block-on-ready", "`block_on` a ready future", BlockOnReady).only_on(&[1, 2]),
            Row::new("block-on-spawned", "`block_on` a spawned task", BlockOnSpawned),
        ],
        at_sizes("runtime", "build and drop a runtime with # sleepers", [0, 1_000], |sleepers| BuildAndDrop { sleepers }),
    ];
    let with_monoio = with_monoio.concat().into_iter().map(|row| row.showing(&[Monoio]));
    with_monoio.chain(rest.concat()).collect()
}

#[rustfmt::skip] // One line for each row.
fn time() -> Vec<Row> {
    let intervals = |tasks, millis| {
        let title = format!("CPU for each tick of # intervals of {millis} ms");
        let period = Duration::from_millis(millis);
        sized("intervals", &title, tasks, Intervals { tasks, period }).reading(CPU).windows(2)
    };
    let mut rows = vec![
        intervals(10, 5),
        intervals(10_000, 20),
        Row::new("arm-outside", "arm and cancel a sleep in `block_on`", ArmFromBlockOn),
    ];
    let elsewhere = at_sizes("cancel-elsewhere", "cancel on another worker, # at a time", [10, 1_000], |batch| CancelElsewhere { batch });
    rows.extend(elsewhere.map(|row| row.only_on(&[2, 8])));
    let paused = at_sizes("paused", "sleep on the paused clock, # at a time", [1, 1_000], |tasks| PausedSleeps { tasks });
    rows.extend(paused.map(|row| row.only_on(&[1])));
    rows
}

#[rustfmt::skip] // One line for each row.
fn io() -> Vec<Row> {
    [
        [echo(1), echo(400).windows(2)].map(|row| row.showing(&[Monoio])),
        at_sizes("connect", "connect and accept, # at a time", [1, 32], |clients| ConnectAndAccept { clients }),
        at_sizes("bulk", "bulk TCP, a write of # bytes", [4_000, 1_000_000], |chunk| BulkTcp { chunk }),
        at_sizes("udp", "UDP round trip of # bytes", [64, 8_000], |bytes| UdpRoundTrips { bytes }),
        at_sizes("file", "write and read a file of # bytes", [1_000, 1_000_000], |bytes| WholeFiles { bytes }),
        at_sizes("file-stream", "write and read # bytes through a `File`", [512, 64_000], |chunk| StreamedFile { chunk }),
        at_sizes("process", "run `echo` for its output, # at a time", [1, 8], |at_once| Processes { at_once }),
    ]
    .concat()
}

fn build() -> Vec<Row> {
    let rows = [
        Row::new("build-time", "clean release build of `hello`", CleanBuild),
        Row::new("build-size", "its stripped binary", CleanBuild).reading(BYTES),
    ];
    rows.map(|row| row.only_on(&[1]).against(&[Tokio])).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_unique() {
        let rows = super::rows();
        let ids: std::collections::BTreeSet<_> = rows.iter().map(|row| &row.id).collect();
        assert_eq!(ids.len(), rows.len());
    }
}
