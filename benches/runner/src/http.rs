//! Load for the `service` program, over loopback. The clients are plain threads with blocking
//! sockets in another process, so they are the same whatever the service runs on.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use measure::sample::{CPU, WALL, percentiles};
use measure::{Sample, Setup};

/// Starts `program`, and takes the sample that `setup` names.
pub fn sample(program: &Path, setup: &Setup) -> io::Result<Sample> {
    let service = Service::start(program, setup.workers)?;
    match setup.workload.as_str() {
        "http-plain" => saturate(service, "/", setup),
        "http-actors" => saturate(service, "/actors", setup),
        "http-lone-plain" => service.latencies("/", PAUSE, setup.window),
        "http-lone-actors" => service.latencies("/actors", PAUSE, setup.window),
        "http-hedged" => service.latencies("/hedged", PAUSE, setup.window),
        "http-blocked" => thread::scope(|scope| {
            let blocker = scope.spawn(|| service.latencies("/blocking", 20 * PAUSE, setup.window));
            let quick = service.latencies("/", PAUSE, setup.window);
            blocker.join().expect("a client does not panic").and(quick)
        }),
        other => Err(io::Error::other(format!("the service has no `{other}`"))),
    }
}

/// What a lone client waits between a response and its next request.
const PAUSE: Duration = Duration::from_millis(1);

/// Asks again on each of `size` connections as soon as it can. CPU is the service's alone.
fn saturate(service: Service, path: &str, setup: &Setup) -> io::Result<Sample> {
    let mut clients = Vec::new();
    for index in 0..setup.size {
        let mut client = Client::connect(service.address, path)?;
        client.ask()?;
        // Waiting for an answer now and then keeps the listener's queue from overflowing.
        if index % 64 == 63 {
            client.await_answer()?;
            client.ask()?;
        }
        clients.push(client);
    }
    let mut run_for = |length| {
        let (start, mut requests) = (Instant::now(), 0);
        while start.elapsed() < length {
            for group in clients.chunks_mut(16) {
                // The newest first, so that the service pays for waking this thread once a group.
                group.iter_mut().rev().try_for_each(Client::await_answer)?;
                group.iter_mut().try_for_each(Client::ask)?;
            }
            requests += clients.len();
        }
        io::Result::Ok((start.elapsed(), requests as f64))
    };
    run_for(setup.window / 5)?;
    let cpu_before = service.cpu_time();
    let (wall, requests) = run_for(setup.window)?;
    let cpu = service.cpu_time() - cpu_before;
    // The end that closes first keeps its port for a minute, and the clients' ports would run out.
    drop(service);
    let each = |total: Duration| total.as_nanos() as f64 / requests;
    Ok([(WALL.into(), each(wall)), (CPU.into(), each(cpu))].into())
}

/// A running service, which is killed when this is dropped.
struct Service {
    process: Child,
    address: SocketAddr,
}

impl Service {
    fn start(program: &Path, workers: usize) -> io::Result<Self> {
        let mut process = Command::new(program)
            .arg(workers.to_string())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.take().expect("it is piped")).read_line(&mut line)?;
        let address = line.trim().parse().map_err(io::Error::other)?;
        Ok(Self { process, address })
    }

    /// One client asks again and again. It sends nothing while it waits, so a stall counts once.
    fn latencies(&self, path: &str, pause: Duration, window: Duration) -> io::Result<Sample> {
        let mut client = Client::connect(self.address, path)?;
        let (start, cpu_before, mut latencies) = (Instant::now(), self.cpu_time(), Vec::new());
        while start.elapsed() < window {
            let asked = Instant::now();
            client.ask()?;
            client.await_answer()?;
            latencies.push(asked.elapsed().as_nanos() as f64);
            thread::sleep(pause);
        }
        let cpu = (self.cpu_time() - cpu_before).as_nanos() as f64 / latencies.len() as f64;
        let mut sample = percentiles(latencies);
        sample.insert(CPU.into(), cpu);
        Ok(sample)
    }

    #[allow(unsafe_code)]
    fn cpu_time(&self) -> Duration {
        let (mut clock, mut time) = (0, libc::timespec::default());
        // SAFETY: each call writes only to the local that it is given.
        let read = unsafe {
            libc::clock_getcpuclockid(self.process.id() as libc::pid_t, &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0
        };
        assert!(read, "a child that has not been waited for has a clock");
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

struct Client {
    socket: TcpStream,
    request: String,
}

impl Client {
    fn connect(address: SocketAddr, path: &str) -> io::Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        let request = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n");
        Ok(Self { socket, request })
    }

    fn ask(&mut self) -> io::Result<()> {
        self.socket.write_all(self.request.as_bytes())
    }

    /// Every good response is short, is written in one piece, and ends with its body.
    fn await_answer(&mut self) -> io::Result<()> {
        let mut buffer = [0; 512];
        let length = self.socket.read(&mut buffer)?;
        let response = &buffer[..length];
        if response.starts_with(b"HTTP/1.1 200") && !response.ends_with(b"\r\n") {
            return Ok(());
        }
        let response = String::from_utf8_lossy(response);
        Err(io::Error::other(format!("the service said {response:?}")))
    }
}
