//! A runtime's settings.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io, thread};

use super::{LocalOptions, LocalRuntime, Runtime, Stall};
use crate::engine::scheduler::{Config, Hook, StallReporting};
use crate::engine::task::ThreadKey;

/// Configures and builds a [`Runtime`].
///
/// ```
/// let runtime = fusee::runtime::Builder::new_multi_thread()
///     .worker_threads(2)
///     .thread_name("api")
///     .enable_all()
///     .build()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Builder {
    is_multi_thread: bool,
    /// Its worker count is the one asked for, which a current-thread runtime ignores.
    config: Config,
}

impl Builder {
    /// A runtime whose tasks run on the thread that calls [`Runtime::block_on`].
    pub fn new_current_thread() -> Builder {
        Builder {
            is_multi_thread: false,
            config: Config::default(),
        }
    }

    /// A runtime whose tasks run on worker threads.
    pub fn new_multi_thread() -> Builder {
        Builder {
            is_multi_thread: true,
            config: Config::default(),
        }
    }

    fn set(&mut self, change: impl FnOnce(&mut Config)) -> &mut Self {
        change(&mut self.config);
        self
    }

    /// Turns on I/O and timers.
    pub fn enable_all(&mut self) -> &mut Self {
        self.enable_io().enable_time()
    }

    /// Turns on sockets, pipes, processes and signals.
    pub fn enable_io(&mut self) -> &mut Self {
        self.set(|config| config.enable_io = true)
    }

    /// Turns on timers.
    pub fn enable_time(&mut self) -> &mut Self {
        self.set(|config| config.enable_time = true)
    }

    /// Sets the number of workers of a multi-thread runtime.
    ///
    /// The default is the variable `FUSEE_WORKER_THREADS`, else `TOKIO_WORKER_THREADS`, else the
    /// number of CPUs that the process may use.
    ///
    /// # Panics
    ///
    /// If `val` is zero.
    #[track_caller]
    pub fn worker_threads(&mut self, val: usize) -> &mut Self {
        at_least_one(val, "worker_threads");
        self.set(|config| config.worker_threads = Some(val))
    }

    /// Sets how many blocking jobs may run at once. Further ones wait. The default is 512.
    ///
    /// # Panics
    ///
    /// If `val` is zero.
    #[track_caller]
    pub fn max_blocking_threads(&mut self, val: usize) -> &mut Self {
        at_least_one(val, "max_blocking_threads");
        self.set(|config| config.max_blocking_threads = val)
    }

    /// Sets how long an idle blocking thread waits before it ends. The default is 10 s.
    pub fn thread_keep_alive(&mut self, duration: Duration) -> &mut Self {
        self.set(|config| config.thread_keep_alive = duration)
    }

    /// Names the runtime, for [`Handle::name`](super::Handle::name).
    ///
    /// # Panics
    ///
    /// If the name is empty or all white space.
    #[track_caller]
    pub fn name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        assert!(
            !name.trim().is_empty(),
            "a runtime's name cannot be blank; give one, or leave out `name`"
        );
        self.set(|config| config.name = Some(name.into()))
    }

    /// Names the worker and blocking threads. The default is `fusee-worker`.
    pub fn thread_name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        self.thread_name_fn(move || name.clone())
    }

    /// Names each worker and blocking thread by calling `f`.
    pub fn thread_name_fn<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() -> String + Send + Sync + 'static,
    {
        self.set(|config| config.thread_name = Some(Arc::new(f)))
    }

    /// Sets the stack size, in bytes, of the worker and blocking threads. The default is std's.
    pub fn thread_stack_size(&mut self, val: usize) -> &mut Self {
        self.set(|config| config.thread_stack_size = Some(val))
    }

    /// Calls `f` on each worker and blocking thread as it starts.
    ///
    /// A panic in this hook or any other is reported by the panic hook, and the runtime carries on.
    pub fn on_thread_start<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.set(|config| config.on_thread_start = Hook::new(f))
    }

    /// Calls `f` on each worker and blocking thread as it ends.
    pub fn on_thread_stop<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.set(|config| config.on_thread_stop = Hook::new(f))
    }

    /// Calls `f` when a worker has run out of tasks. If `f` spawns or wakes one, the worker stays up.
    pub fn on_thread_park<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.set(|config| config.on_thread_park = Hook::new(f))
    }

    /// Calls `f` when a worker goes back to work, once for each call of the park hook.
    pub fn on_thread_unpark<F>(&mut self, f: F) -> &mut Self
    where
        F: Fn() + Send + Sync + 'static,
    {
        self.set(|config| config.on_thread_unpark = Hook::new(f))
    }

    /// Calls `hook` once for each poll that holds a worker for longer than `limit`.
    ///
    /// The hook usually runs on the lookout thread while the task is still stuck, so it finds a
    /// deadlock too. Rescue waits for it, so keep it short. Time inside
    /// [`block_in_place`](crate::task::block_in_place) does not count, and the future given to
    /// `block_on` is not a task.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let runtime = fusee::runtime::Builder::new_multi_thread()
    ///     .on_stall(Duration::from_millis(10), |stall| eprintln!("{stall}"))
    ///     .build()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `limit` is zero.
    #[track_caller]
    pub fn on_stall<F>(&mut self, limit: Duration, hook: F) -> &mut Self
    where
        F: Fn(Stall) + Send + Sync + 'static,
    {
        assert!(
            !limit.is_zero(),
            "`on_stall` with a zero limit would report every poll; give a longer one"
        );
        let hook = Arc::new(move |stalled| hook(Stall(stalled)));
        self.set(|config| config.stall_reporting = Some(StallReporting { limit, hook }))
    }

    /// Sets how long a worker may be stuck before others take over its tasks, timers and I/O.
    ///
    /// They do so after one to two times `threshold`. The default is 600 µs, anything under 50 µs
    /// counts as 50 µs, and [`Duration::MAX`] turns rescue off.
    pub fn rescue_after(&mut self, threshold: Duration) -> &mut Self {
        self.set(|config| {
            config.rescue_after = Some(threshold).filter(|&after| after != Duration::MAX)
        })
    }

    /// Sets the most that a timer may wait for others, so that one wake serves them all.
    ///
    /// A timer never waits more than a sixteenth of its length, and a lone timer never waits. The
    /// default is 1 ms. Zero turns it off, which costs more wakes.
    pub fn timer_slack(&mut self, cap: Duration) -> &mut Self {
        self.set(|config| config.timer_slack = cap)
    }

    /// Starts with the clock [paused](crate::time::pause), on either flavour.
    pub fn start_paused(&mut self, start_paused: bool) -> &mut Self {
        self.set(|config| config.start_paused = start_paused)
    }

    /// Leaves the order of a current-thread runtime to chance, to find races and replay them.
    ///
    /// The seed decides which runnable task goes next, the order of timers that are due together,
    /// and each choice of `select!`. With the paused clock, one seed gives one run, in any process
    /// and on any thread. Other threads, blocking jobs, real I/O, task ids and `HashMap`'s order are
    /// outside it. A yield no longer lets every other task go first, but no task starves.
    ///
    /// ```
    /// let run = |seed| {
    ///     let runtime = fusee::runtime::Builder::new_current_thread().shuffle(seed).build().unwrap();
    ///     runtime.block_on(async {
    ///         let tasks: fusee::task::JoinSet<_> = (0..10).map(|n| async move { n }).collect();
    ///         tasks.join_all().await
    ///     })
    /// };
    /// assert_eq!(run(1), run(1));
    /// assert_ne!(run(1), run(2));
    /// ```
    ///
    /// # Panics
    ///
    /// On a builder of a multi-thread runtime.
    #[track_caller]
    pub fn shuffle(&mut self, seed: u64) -> &mut Self {
        assert!(
            !self.is_multi_thread,
            "the system decides the order of several threads, so no seed can; start from `Builder::new_current_thread`"
        );
        self.set(|config| config.shuffle = Some(seed))
    }

    /// Sets what a panic in a spawned task does to the runtime, on either flavour.
    ///
    /// Blocking jobs and the tasks of a `LocalSet` are not affected.
    ///
    /// ```should_panic
    /// use fusee::runtime::{Builder, UnhandledPanic};
    ///
    /// let runtime = Builder::new_multi_thread().unhandled_panic(UnhandledPanic::ShutdownRuntime).build().unwrap();
    /// runtime.spawn(async { panic!("nobody awaits this") });
    /// runtime.block_on(std::future::pending::<()>());
    /// ```
    pub fn unhandled_panic(&mut self, behavior: UnhandledPanic) -> &mut Self {
        self.set(|config| {
            config.shuts_down_on_panic = matches!(behavior, UnhandledPanic::ShutdownRuntime)
        })
    }

    /// Times every poll, for [`RuntimeMetrics::poll_time_histogram_bucket_count`](super::RuntimeMetrics::poll_time_histogram_bucket_count).
    pub fn enable_metrics_poll_time_histogram(&mut self) -> &mut Self {
        self.set(|config| config.records_poll_times = true)
    }

    /// Has a busy worker look for tasks from other threads at least every `val` polls.
    ///
    /// By default it looks about every 40 µs, and at least every 48 polls unless hundreds of its own
    /// tasks are waiting.
    ///
    /// # Panics
    ///
    /// If `val` is zero.
    #[track_caller]
    pub fn global_queue_interval(&mut self, val: u32) -> &mut Self {
        at_least_one(val as usize, "global_queue_interval");
        self.set(|config| config.global_queue_interval = Some(val))
    }

    /// Has a busy worker look at timers and I/O at least every `val` polls.
    ///
    /// By default it looks at timers about every 40 µs, and at I/O every 200 µs. It looks at I/O as often
    /// as at timers while those are firing, or once a task outside a `LocalSet` has had
    /// [high](crate::task::Priority::High) priority.
    ///
    /// # Panics
    ///
    /// If `val` is zero.
    #[track_caller]
    pub fn event_interval(&mut self, val: u32) -> &mut Self {
        at_least_one(val as usize, "event_interval");
        self.set(|config| config.event_interval = Some(val))
    }

    /// Sets the most I/O events that one look takes. The default is 1,024.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn max_io_events_per_tick(&mut self, capacity: usize) -> &mut Self {
        at_least_one(capacity, "max_io_events_per_tick");
        self.set(|config| config.io_events = capacity)
    }

    /// Like [`Self::max_io_events_per_tick`], which is its default, for a look that does not wait.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn max_io_events_per_busy_tick(&mut self, capacity: usize) -> &mut Self {
        at_least_one(capacity, "max_io_events_per_busy_tick");
        self.set(|config| config.busy_io_events = Some(capacity))
    }

    /// Builds the runtime.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, or a worker count in the environment is not
    /// a positive number. Nothing is left behind.
    pub fn build(&mut self) -> io::Result<Runtime> {
        let worker_threads = match self.config.worker_threads {
            _ if !self.is_multi_thread => None,
            None => Some(default_worker_threads()?),
            asked => asked,
        };
        Runtime::start(Config {
            worker_threads,
            ..self.config.clone()
        })
    }

    /// Builds a runtime for this thread alone, whose tasks need not be `Send`.
    ///
    /// # Errors
    ///
    /// If the system refuses a descriptor.
    ///
    /// # Panics
    ///
    /// If the builder is a multi-thread one.
    #[track_caller]
    pub fn build_local(&mut self, _options: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(
            !self.is_multi_thread,
            "a local runtime has one thread; start from `Builder::new_current_thread`"
        );
        let config = Config {
            worker_threads: None,
            local_to: Some(ThreadKey::current()),
            ..self.config.clone()
        };
        Runtime::start(config).map(LocalRuntime::from_runtime)
    }
}

/// What a panic in a spawned task does to its runtime. See [`Builder::unhandled_panic`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum UnhandledPanic {
    /// Nothing: only the task's `JoinHandle` learns of it. This is the default.
    Ignore,
    /// Every task is cancelled, and each `block_on` panics, now and from then on.
    ShutdownRuntime,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.config.name)
            .field("is_multi_thread", &self.is_multi_thread)
            .field("worker_threads", &self.config.worker_threads)
            .field("max_blocking_threads", &self.config.max_blocking_threads)
            .field("timer_slack", &self.config.timer_slack)
            .finish_non_exhaustive()
    }
}

#[track_caller]
fn at_least_one(value: usize, method: &str) {
    assert!(
        value > 0,
        "`{method}` cannot be zero; give at least 1, or leave it out for the default"
    );
}

fn default_worker_threads() -> io::Result<usize> {
    let variables = ["FUSEE_WORKER_THREADS", "TOKIO_WORKER_THREADS"];
    let Some((name, value)) = variables
        .into_iter()
        .find_map(|name| Some((name, env::var_os(name)?)))
    else {
        return Ok(thread::available_parallelism().map_or(1, NonZeroUsize::get));
    };
    value
        .to_str()
        .and_then(|text| text.parse().ok())
        .map(NonZeroUsize::get)
        .ok_or_else(|| {
            let message =
                format!("{name} is {value:?}; set it to a number above zero, or unset it");
            io::Error::new(io::ErrorKind::InvalidInput, message)
        })
}
