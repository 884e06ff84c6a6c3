//! What the tasks do, and the plain threads that meddle with them.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, thread};

use fastrand::Rng;
use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::{TcpListener, TcpStream};
use fusee::runtime::{Handle, RuntimeFlavor, is_rt_shutdown_err};
use fusee::sync::oneshot;
use fusee::task::{self, JoinError, Priority};
use fusee::time::{Instant, Sleep, sleep, sleep_until, timeout};

use crate::ledger::{Ledger, Token, Tracked, assert_reached, await_once};
use crate::verdict::{self, Deliberate};

/// A timer this long ends only by a reset, a drop or the paused clock.
const HOUR: Duration = Duration::from_secs(3600);
const DEEPEST_CHILD: u8 = 2;

/// `None` tells the thread to stop.
type Errand = Option<Box<dyn FnOnce() + Send>>;

/// Threads that belong to no runtime.
pub struct Outsiders(Vec<(mpsc::Sender<Errand>, thread::JoinHandle<()>)>);

impl Outsiders {
    pub fn start() -> Self {
        let start_one = |_| {
            let (sender, errands) = mpsc::channel::<Errand>();
            let run = move || {
                errands
                    .into_iter()
                    .map_while(|run| run)
                    .for_each(|run| run())
            };
            (sender, thread::spawn(run))
        };
        Self((0..2).map(start_one).collect())
    }

    pub fn errands(&self) -> Vec<mpsc::Sender<Errand>> {
        self.0.iter().map(|(sender, _)| sender.clone()).collect()
    }

    /// Waits for the errands that have been sent. Later ones are dropped.
    pub fn stop(self) {
        for (sender, thread) in self.0 {
            sender.send(None).unwrap();
            thread.join().unwrap();
        }
    }
}

/// What the scripts of one round share.
pub struct Stage {
    pub ledger: Arc<Ledger>,
    pub errands: Vec<mpsc::Sender<Errand>>,
    pub runtime: Handle,
    pub paused: bool,
}

impl Stage {
    /// A task of a few random steps.
    pub fn script(self: &Arc<Self>, rng: Rng, depth: u8) -> Tracked<Token> {
        let stage = self.clone();
        let mut actor = Actor { stage, rng, depth };
        Tracked::new(self.ledger.token(), async move {
            for _ in 0..actor.rng.u8(1..=6) {
                actor.step().await;
            }
            actor.token()
        })
    }
}

struct Actor {
    stage: Arc<Stage>,
    rng: Rng,
    depth: u8,
}

impl Actor {
    async fn step(&mut self) {
        match self.rng.u8(..20) {
            0..=2 => self.sleep().await,
            3 => self.time_out().await,
            4 => self.reset_own_sleep().await,
            5 => self.have_sleep_reset().await,
            6 => self.have_sleep_armed().await,
            7 => self.share_a_deadline().await,
            8 => self.be_woken().await,
            9 => self.block(),
            10 => self.run_blocking_job().await,
            11 => self.panic_in_child().await,
            12 => self.echo().await.unwrap_or_else(|error| {
                assert!(verdict::is_shutting_down(), "{error}");
                assert!(is_rt_shutdown_err(&error) || is_hang_up(&error), "{error}");
            }),
            13..=17 if self.depth < DEEPEST_CHILD => self.spawn_child().await,
            _ => task::yield_now().await,
        }
    }

    fn token(&self) -> Token {
        self.stage.ledger.token()
    }

    /// From 1 ns to 4 ms, and mostly near the time that parking a worker takes.
    fn length(&mut self) -> Duration {
        let bits = self.rng.choice([8, 13, 15, 16, 17, 18, 20, 22]).unwrap();
        Duration::from_nanos(self.rng.u64(1..1 << bits))
    }

    fn outside(&mut self, errand: impl FnOnce() + Send + 'static) {
        let (token, delay) = (self.token(), self.length() / 8);
        let outsider = self.rng.choice(&self.stage.errands).unwrap();
        let _ = outsider.send(Some(Box::new(move || {
            spin(delay);
            errand();
            drop(token);
        })));
    }

    async fn sleep(&mut self) {
        let (start, length) = (Instant::now(), self.length());
        await_once(sleep(length), !self.stage.paused).await;
        assert_reached(start + length);
    }

    async fn time_out(&mut self) {
        // The longer ones count from an estimate of the present.
        let limit = self.length() + Duration::from_millis(self.rng.choice([0, 0, 5]).unwrap());
        let work = if self.rng.bool() { self.length() } else { HOUR };
        let start = Instant::now();
        match timeout(limit, sleep(work)).await {
            Ok(()) => assert_reached(start + work),
            Err(_) => assert_reached(start + limit),
        }
    }

    async fn reset_own_sleep(&mut self) {
        let mut timer = pin!(sleep(if self.rng.bool() { self.length() } else { HOUR }));
        let mut deadline = timer.deadline();
        for _ in 0..self.rng.u8(1..4) {
            arm(timer.as_mut()).await;
            if self.rng.bool() {
                task::yield_now().await;
            }
            deadline = Instant::now() + self.length();
            timer.as_mut().reset(deadline);
        }
        timer.await;
        assert_reached(deadline);
    }

    /// Another thread moves the deadline, earlier, later or into the past, and never polls.
    async fn have_sleep_reset(&mut self) {
        let first = if self.rng.bool() { self.length() } else { HOUR };
        let timer = Arc::new(Mutex::new(Box::pin(sleep(first))));
        let deadlines = [(); 2].map(|()| Instant::now() + self.length());
        let shared = timer.clone();
        self.outside(move || {
            for deadline in deadlines {
                // A poll that found the runtime gone has poisoned the lock.
                if let Ok(mut timer) = shared.lock() {
                    timer.as_mut().reset(deadline);
                }
            }
        });
        poll_fn(|cx| {
            let mut timer = timer.lock().unwrap();
            let poll = timer.as_mut().poll(cx);
            poll.map(|()| assert_reached(timer.deadline()))
        })
        .await;
    }

    /// Another thread arms a timer, and only its firing wakes this task.
    async fn have_sleep_armed(&mut self) {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let (runtime, length) = (self.stage.runtime.clone(), self.length());
        let place = Arc::new(Mutex::new(None));
        let shared = place.clone();
        self.outside(move || {
            let _entered = runtime.enter();
            let mut place = shared.lock().unwrap();
            let timer = place.insert(Box::pin(sleep(length)));
            let poll = || timer.as_mut().poll(&mut Context::from_waker(&waker));
            if !matches!(catch_unwind(AssertUnwindSafe(poll)), Ok(Poll::Pending)) {
                drop(place);
                waker.wake();
            }
        });
        poll_fn(|cx| match &mut *place.lock().unwrap() {
            Some(timer) => (timer.as_mut().poll(cx)).map(|()| assert_reached(timer.deadline())),
            None => Poll::Pending,
        })
        .await;
    }

    /// Another thread drops and extends timers as their deadline passes, and one survives.
    async fn share_a_deadline(&mut self) {
        let deadline = Instant::now() + self.length();
        let count = self.rng.choice([2, 10, 40, 600]).unwrap();
        let mut crowd: Vec<_> = (0..count)
            .map(|_| Box::pin(sleep_until(deadline)))
            .collect();
        for timer in &mut crowd {
            arm(timer.as_mut()).await;
        }
        let (mut rng, later) = (self.rng.fork(), deadline + self.length());
        let real_deadline = (!self.stage.paused).then(|| deadline.into_std());
        self.outside(move || {
            rng.shuffle(&mut crowd);
            spin(real_deadline.map_or(Duration::ZERO, |at| at - std::time::Instant::now()));
            crowd.retain_mut(|timer| {
                timer.as_mut().reset(later);
                rng.bool()
            });
        });
        await_once(sleep_until(deadline), !self.stage.paused).await;
    }

    async fn be_woken(&mut self) {
        let (sender, receiver) = oneshot::channel();
        let token = self.token();
        self.outside(move || drop(sender.send(token)));
        assert!(receiver.await.is_ok() || verdict::is_shutting_down());
    }

    fn block(&mut self) {
        let length = self.length();
        if self.stage.runtime.runtime_flavor() == RuntimeFlavor::MultiThread && self.rng.bool() {
            task::block_in_place(|| thread::sleep(length));
        } else {
            thread::sleep(length);
        }
    }

    async fn run_blocking_job(&mut self) {
        let (token, length) = (self.token(), self.length() / 4);
        let job = task::spawn_blocking(move || {
            spin(length);
            token
        });
        job.await.err().into_iter().for_each(assert_shut_down);
    }

    async fn spawn_child(&mut self) {
        let script = self.stage.script(self.rng.fork(), self.depth + 1);
        let runtime = self.stage.runtime.clone();
        match self.rng.u8(..8) {
            0 => drop(fusee::spawn(script)),
            1 => self.outside(move || drop(runtime.spawn(script))),
            2 => {
                let child = fusee::spawn(script);
                self.outside(move || drop(child));
            }
            3 => (fusee::spawn(script).await.err().into_iter()).for_each(assert_shut_down),
            4 => {
                let priorities = [Priority::Low, Priority::Normal, Priority::High];
                let mut builder =
                    task::Builder::new().priority(self.rng.choice(priorities).unwrap());
                if self.rng.bool() {
                    builder = builder.name("child");
                }
                drop(builder.spawn(script));
            }
            5 => self.outside(move || drop((runtime.spawn(script), runtime.tasks().to_string()))),
            _ => self.abort(script).await,
        }
    }

    async fn abort(&mut self, script: Tracked<Token>) {
        let never_ends = self.rng.bool();
        let child = fusee::spawn(async move {
            let output = script.await;
            if never_ends {
                pending::<()>().await;
            }
            output
        });
        let abort = child.abort_handle();
        if self.rng.bool() {
            self.outside(move || abort.abort());
        } else {
            // A task of its own, since this one may be aborted first.
            let delay = self.length();
            fusee::spawn(Tracked::new(self.token(), async move {
                sleep(delay).await;
                abort.abort();
            }));
        }
        match child.await {
            Ok(_) => assert!(!never_ends),
            Err(error) if error.is_cancelled() => {}
            Err(error) => assert_shut_down(error),
        }
    }

    async fn panic_in_child(&mut self) {
        let (token, length) = (self.token(), self.length());
        let child = fusee::spawn(Tracked::<()>::new(self.token(), async move {
            let (_token, mut armed) = (token, pin!(sleep(HOUR)));
            arm(armed.as_mut()).await;
            sleep(length).await;
            panic_any(Deliberate);
        }));
        match child.await.unwrap_err().try_into_panic() {
            Ok(payload) => assert!(payload.is::<Deliberate>() || verdict::is_shutting_down()),
            Err(error) => assert_shut_down(error),
        }
    }

    async fn echo(&mut self) -> io::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut client = TcpStream::connect(listener.local_addr()?).await?;
        let mut server = loop {
            // Another process may try a port that it has just given up.
            let (server, peer) = listener.accept().await?;
            if peer == client.local_addr()? {
                break server;
            }
        };
        for end in [&client, &server] {
            end.set_nodelay(true)?;
            // A long run would otherwise use up the machine's ports.
            end.set_zero_linger()?;
        }
        fusee::spawn(Tracked::new(self.token(), async move {
            let mut buffer = [0; 512];
            while let Ok(length @ 1..) = server.read(&mut buffer).await {
                let _ = server.write_all(&buffer[..length]).await;
            }
        }));
        for _ in 0..self.rng.u8(1..4) {
            let mut sent = vec![0; self.rng.usize(1..2000)];
            self.rng.fill(&mut sent);
            client.write_all(&sent).await?;
            let mut received = vec![0; sent.len()];
            client.read_exact(&mut received).await?;
            assert_eq!(sent, received);
        }
        Ok(())
    }
}

async fn arm(mut timer: Pin<&mut Sleep>) {
    let _ = poll_fn(|cx| Poll::Ready(timer.as_mut().poll(cx))).await;
}

/// Waits more exactly than the system's sleep.
pub fn spin(length: Duration) {
    let start = std::time::Instant::now();
    thread::sleep(length.saturating_sub(Duration::from_micros(100)));
    while start.elapsed() < length {
        std::hint::spin_loop();
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
}

#[track_caller]
fn assert_shut_down(error: JoinError) {
    assert!(verdict::is_shutting_down(), "{error}");
}
