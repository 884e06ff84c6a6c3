//! Every row of every table: its workload, its size and its peers.

use measure::Contender::{self, *};
use measure::sample::{BYTES, CPU, ECHO_GAP, LOAD, MEDIAN, P99, TIMER_GAP, TOOK, WALL, WORST};

use crate::row::Row;

const TIMEOUTS: &[Contender] = &[TokioAlt, Smol, Monoio, Pingora];
const TIMERS: &[Contender] = &[TokioAlt, Smol, Monoio];
const RUNTIMES: &[Contender] = &[Smol, Monoio];
const CHANNELS: &[Contender] = &[Kanal, Flume, Tachyonix, AsyncChannel];

/// Eight workers are more than the cores, so that a lock's holder loses its core.
const OVERSUBSCRIBED: &[usize] = &[1, 2, 8];

/// The rows, in the order of the tables.
pub fn rows() -> Vec<Row> {
    let sections = [
        ("services", services()),
        ("timers", timers()),
        ("precision", precision()),
        ("fairness", fairness()),
        ("tasks", tasks()),
        ("channels", channels()),
        ("locks", locks()),
        ("streams", streams()),
        ("os", os()),
        ("compiling", build()),
    ];
    let place = |(section, rows): (_, Vec<_>)| rows.into_iter().map(move |r| Row { section, ..r });
    sections.into_iter().flat_map(place).collect()
}

/// The row called `id`, which must exist.
pub(crate) fn row(id: &str) -> Row {
    let row = rows().into_iter().find(|row| row.id == id);
    row.unwrap_or_else(|| panic!("no row is called `{id}`"))
}

#[rustfmt::skip] // Here and below, to keep a row to a line.
fn services() -> Vec<Row> {
    let cpu = |workload, size, title| Row::new(workload, size, title).reading(CPU).slow(300, 5);
    let plain = cpu("http-plain", 64, "CPU for a plain axum request, # connections");
    let actors = cpu("http-actors", 64, "CPU for a request that asks 16 actors under timeouts");
    vec![
        plain.twin("rate", WALL, "plain axum requests"),
        plain,
        cpu("http-plain", 10_000, "CPU for a plain axum request, # connections").slow(600, 3),
        actors.twin("rate", WALL, "requests that ask 16 actors under timeouts"),
        actors,
        cpu("http-lone-plain", 0, "CPU for a plain axum request, one each millisecond").on(&[2]),
        cpu("http-lone-actors", 0, "CPU for a request that asks 16 actors, one each millisecond").on(&[2]),
        Row::new("http-blocked", 0, "p99 of a quick route beside one that blocks for 30 ms").reading(P99).on(&[2]).slow(1_500, 3),
        Row::new("http-hedged", 0, "median latency of a call that hedges after 300 µs").reading(MEDIAN).on(&[2]).slow(300, 5),
        cpu("tonic", 16, "CPU for a tonic call, both ends").slow(200, 5),
        cpu("quinn", 256_000, "CPU for a quinn download of # bytes, both ends").slow(200, 5),
    ]
}

#[rustfmt::skip]
fn timers() -> Vec<Row> {
    let replace = |live| Row::new("replace", live, "replace the oldest of # live sleeps");
    vec![
        Row::new("timeout-ready", 0, "`timeout` round a ready future").with(TIMEOUTS),
        Row::new("timeout-cancel", 0, "create, arm and cancel a `timeout`").with(TIMEOUTS).with(&[NoRescue]).on(OVERSUBSCRIBED),
        Row::new("timeout-requests", 256, "request and reply under timeouts, # pairs").with(TIMEOUTS).on(OVERSUBSCRIBED),
        replace(1_000).with(TIMERS),
        replace(30_000).with(TIMERS).on(&[1]),
        // These windows are long enough to go round all the sleeps.
        replace(500_000).with(TIMERS).slow(150, 3),
        Row::new("replace-moved", 500_000, "replace the oldest of # sleeps armed in long polls").with(TIMERS).slow(150, 3),
        // smol would spend twenty seconds arming these.
        replace(10_000_000).with(&[TokioAlt, Monoio]).on(&[1]).slow(150, 1),
        Row::new("reset", 0, "`reset` a keep-alive later and poll it").with(TIMERS),
        Row::new("expiry", 50_000, "CPU for an expiry, # sleepers").reading(CPU).with(TIMERS).slow(400, 3),
        Row::new("intervals", 10, "CPU for a tick of # intervals 0.5 ms apart").reading(CPU).slow(100, 3),
        Row::new("arm-outside", 0, "arm and cancel a sleep in `block_on`").on(&[2]),
        Row::new("cancel-elsewhere", 1_000, "cancel a sleep on another worker").on(&[2]),
        Row::new("wall-clock-cancel", 0, "create, arm and cancel a `sleep_until_system`"),
        Row::new("wall-clock-cancel", 100_000, "create, arm and cancel a `sleep_until_system`, beside #"),
    ]
}

#[rustfmt::skip]
fn precision() -> Vec<Row> {
    let others = &[TokioAlt, Smol];
    let lone = |workload, micros, title| Row::new(workload, micros, title).reading(MEDIAN).on(&[2]).slow(200, 3);
    let idle = |tasks| Row::new("idle", tasks, "idle CPU, # tasks timing out every 250 ms").reading(LOAD).on(&[2, 8, 32]).slow(750, 3);
    let stall = |workload, title| Row::new(workload, 0, title).reading(WORST).with(others).with(&[NoRescue]).on(&[2]).slow(0, 3);
    // Tokio's alt timer cannot arm these before they are due.
    let crowd = Row::new("crowd", 10_000_000, "worst lateness of a tick beside # timers").reading(WORST).on(&[1]).slow(3_000, 1);
    vec![
        lone("late", 100, "median lateness of a lone # µs sleep").with(others),
        lone("late", 5_000, "median lateness of a lone 5 ms sleep").with(others),
        lone("wall-clock-late", 5_000, "median lateness of a lone 5 ms `sleep_until_system`"),
        Row::new("loaded", 0, "p99 lateness with every worker busy").reading(P99).with(others).slow(400, 3),
        stall("stall-parked", "worst lateness behind a 150 ms block, the other worker parked"),
        stall("stall-busy", "worst lateness behind a 150 ms block, the other worker busy"),
        crowd.twin("bytes", BYTES, "resident bytes for each of 10 million timers"),
        crowd,
        Row::new("one-deadline", 1_000_000, "worst lateness of a tick beside # timers due together").reading(WORST).on(&[1]).slow(400, 3),
        idle(24),
        idle(10_000),
        Row::new("sleepers", 500_000, "resident bytes for each of # sleeping tasks").reading(BYTES).with(others).on(&[2]).slow(0, 1),
    ]
}

#[rustfmt::skip]
fn fairness() -> Vec<Row> {
    let gaps = |workload, size, load: &str, workers| {
        let timer = Row::new(workload, size, &format!("worst gap of a 1 ms timer beside {load}"));
        let timer = timer.reading(TIMER_GAP).on(workers).slow(600, 3);
        let echo = timer.twin("echo", ECHO_GAP, &timer.title.replace("a 1 ms timer", "an echo"));
        [timer, echo]
    };
    let queue = |jobs| Row::new("queue", jobs, "jobs that block for 2 ms, from a queue of #").on(&[2]).slow(400, 3);
    let urgent = |cause| {
        let title = format!("p99 wait of an urgent task for a {cause}, beside # busy tasks");
        Row::new(&format!("urgent-{cause}"), 1_000, &title).reading(P99).with(&[TwoTokios]).on(&[2]).slow(600, 3)
    };
    [
        &gaps("long-polls", 4, "# tasks with 50 ms polls", &[2])[..],
        &gaps("short-blocks", 16, "# tasks that block for 2 ms", &[8]),
        &gaps("batch", 100_000, "# jobs spawned by a task", &[1, 2]),
        &gaps("batch-outside", 100_000, "# jobs spawned from outside", &[2]),
        &[1_000, 1_000_000].map(queue),
        &["message", "socket", "timer"].map(urgent),
    ]
    .concat()
}

#[rustfmt::skip]
fn tasks() -> Vec<Row> {
    let spawn = |burst| Row::new("spawn", burst, "spawn and run, bursts of # from a task").with(RUNTIMES);
    let join = |burst| Row::new("join", burst, "spawn and join, # at a time").with(RUNTIMES);
    let yields = |tasks| Row::new("yield", tasks, "`yield_now` among # tasks");
    let blocking = |at_once| Row::new("blocking", at_once, "`spawn_blocking` round trip, # at a time").with(&[Smol]).on(&[2]);
    let list = |tasks| Row::new("task-list", tasks, "take and display `Handle::tasks()`, # tasks").reading(TOOK).alone().on(&[2]).slow(0, 3);
    vec![
        spawn(1_000).with(&[NoRescue]).on(OVERSUBSCRIBED),
        spawn(100_000),
        Row::new("spawn-outside", 1_000, "spawn and run, bursts of # from outside").with(&[Smol]).on(&[2, 8]),
        join(1),
        join(1_000),
        Row::new("future-1kib", 0, "spawn and join a 1 KiB future"),
        Row::new("future-32kib", 0, "spawn and join a 32 KiB future"),
        yields(200).with(RUNTIMES).on(OVERSUBSCRIBED),
        yields(10_000),
        Row::new("uneven", 16, "uneven CPU-bound tasks, # at a time").on(&[2, 8]),
        blocking(1),
        blocking(16),
        Row::new("join-set", 1_000, "a task in a `JoinSet` of #"),
        Row::new("abort", 1_000, "spawn, abort and join a task"),
        Row::new("local-set", 1_000, "a task in a `LocalSet` of #").on(&[1]),
        Row::new("block-on", 0, "`block_on` a spawned task"),
        Row::new("limited-spawn", 8, "a 10 µs task spawned from `block_on`, # at a time").on(&[2]),
        Row::new("runtime", 0, "build and drop a runtime"),
        Row::new("runtime", 1_000, "build and drop a runtime with # sleepers"),
        list(100),
        list(1_000_000),
        list(1_000_000).twin("gap", TIMER_GAP, "worst gap of a 1 ms timer meanwhile"),
    ]
}

#[rustfmt::skip]
fn channels() -> Vec<Row> {
    let row = |workload, size, title| Row::new(workload, size, title).with(CHANNELS);
    let stages = |micros| Row::new("stages", micros, "a message between two tasks that each compute for # µs").on(&[2]);
    vec![
        row("ping-pong", 200, "ping-pong over bounded channels, # pairs").with(RUNTIMES).on(OVERSUBSCRIBED),
        row("scattered-ping-pong", 200, "ping-pong, # pairs started in a random order").on(&[2]),
        row("pipeline", 8, "a message through a pipeline of # stages").on(OVERSUBSCRIBED),
        stages(2),
        stages(100),
        row("senders", 50, "a message from # senders that wait for room").on(OVERSUBSCRIBED),
        row("senders-threads", 4, "a message from # plain threads that wait for room"),
        row("merge", 8, "a message from # senders with room for 64 each").with(&[FanIn]),
        row("actors", 64, "actors: an `mpsc` request and a `oneshot` reply").on(OVERSUBSCRIBED),
        row("actors-threads", 4, "actors asked by # plain threads").on(&[2]),
    ]
}

fn locks() -> Vec<Row> {
    let rows = |name: &str, what: &str, among: &str, among_threads: &str| {
        let row = |company, size, title| {
            let workload = format!("{}-{company}", name.to_lowercase());
            Row::new(&workload, size, &format!("{what} `{name}`{title}"))
        };
        [
            row("alone", 0, ", uncontended"),
            row("contended", 16, among).on(OVERSUBSCRIBED),
            row("threads", 8, among_threads).on(&[2]),
        ]
    };
    let lock = |name| {
        rows(
            name,
            "take a",
            " among # tasks",
            " among 4 tasks and 4 threads",
        )
    };
    let signal = |name| rows(name, "hear a", " among # listeners", " from a plain thread");
    let locks = ["Mutex", "RwLock", "Semaphore"].map(lock);
    let signals = ["Notify", "watch", "broadcast"].map(signal);
    [locks.concat(), signals.concat()].concat()
}

#[rustfmt::skip]
fn streams() -> Vec<Row> {
    let rows = |workload, sizes: [usize; 2], title| sizes.map(|size| Row::new(workload, size, title).slow(50, 15));
    [
        rows("select", [2, 8], "`select!` over # channels"),
        rows("buffered", [16, 16_000], "# bytes through `BufWriter` and `BufReader`"),
        rows("copy", [100, 1_000_000], "`copy` # bytes"),
        rows("lines", [20, 2_000], "a line of # bytes from `lines`"),
        rows("duplex", [64, 256_000], "# bytes over a `duplex` and back"),
    ]
    .concat()
}

#[rustfmt::skip]
fn os() -> Vec<Row> {
    let echo = |connections| Row::new("echo", connections, "TCP echo of 64 bytes under timeouts, # at a time").with(RUNTIMES);
    let connect = |at_once| Row::new("connect", at_once, "connect and accept, # at a time").on(&[2]);
    let file = |bytes| Row::new("file", bytes, "write and read a file of # bytes").on(&[2]);
    let stream = |bytes| Row::new("file-stream", bytes, "write and read # bytes through a `File`").on(&[2]);
    vec![
        echo(1),
        echo(2).on(&[2]),
        echo(64),
        Row::new("adopted-echo", 64, "TCP echo over sockets from `from_std`, # at a time"),
        Row::new("heavy-echo", 25, "a reply that takes # µs to compute, 2 at a time").on(&[2]),
        connect(2),
        connect(32),
        Row::new("bulk", 1_000_000, "bulk TCP, a write of # bytes").on(&[2]),
        Row::new("udp", 64, "UDP round trip of # bytes").on(&[2]),
        file(1_000),
        file(1_000_000),
        stream(512),
        stream(64_000),
        Row::new("process", 8, "run `echo` for its output, # at a time").on(&[2]),
    ]
}

fn build() -> Vec<Row> {
    let time = Row::new("clean-build", 0, "clean release build of `hello`");
    let time = time.reading(TOOK).on(&[1]).slow(0, 1);
    vec![time.twin("size", BYTES, "stripped binary of `hello`"), time]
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
