//! Programs log errors and match on their text, so each prints as Tokio's does.
//!
//! `.ci/upstream api` runs this file on Tokio too. A line of `errors.txt` is `Display | Debug`.

use std::fmt::{Debug, Display};
use std::future::pending;
use std::io;
use std::time::Duration;

use fusee::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use fusee::net::{TcpListener, TcpStream, UdpSocket};
use fusee::runtime::{Builder, Handle};
use fusee::sync::{Mutex, OnceCell, RwLock, Semaphore, SetOnce};
use fusee::sync::{broadcast, mpsc, oneshot, watch};
use fusee::task::JoinError;
use fusee::time::{self, timeout};

#[derive(Default)]
struct Report(Vec<String>);

impl Report {
    fn add<T>(&mut self, result: Result<T, impl Debug + Display>) {
        let error = result.err().expect("it did not fail");
        self.0.push(format!("{error} | {error:?}"));
    }

    /// An `io::Error`'s `Debug` shows how it is stored, so its kind stands in for that.
    fn add_io<T>(&mut self, result: io::Result<T>) {
        let error = result.err().expect("it did not fail");
        self.0.push(format!("{error} | {:?}", error.kind()));
    }

    fn add_join(&mut self, error: JoinError) {
        let text = format!("{error} | {error:?}");
        self.0.push(text.replace(&error.id().to_string(), "N"));
        self.add_io::<()>(Err(error.into()));
    }
}

async fn tasks_and_time(report: &mut Report) {
    let cancelled = fusee::spawn(pending::<()>());
    cancelled.abort();
    report.add_join(cancelled.await.unwrap_err());
    report.add_join(
        fusee::spawn(async { panic!("a \"word\"") })
            .await
            .unwrap_err(),
    );
    let opaque = fusee::spawn(async { std::panic::panic_any(()) });
    report.add_join(opaque.await.unwrap_err());
    report.add(std::thread::spawn(Handle::try_current).join().unwrap());

    fusee::task_local!(static KEY: u8);
    report.add(KEY.try_get());

    let elapsed = async || timeout(Duration::ZERO, pending::<()>()).await;
    report.add(elapsed().await);
    report.add_io(elapsed().await.map_err(io::Error::from));
    use time::error::Error;
    for error in [Error::shutdown(), Error::at_capacity(), Error::invalid()] {
        report.add::<()>(Err(error));
    }
}

async fn channels(report: &mut Report) {
    let (sender, mut receiver) = mpsc::channel(1);
    report.add(receiver.try_recv());
    sender.send(1).await.unwrap();
    report.add(sender.try_send(2));
    report.add(sender.send_timeout(2, Duration::ZERO).await);
    receiver.close();
    report.add(sender.send(2).await);
    report.add(sender.try_send(2));
    report.add(sender.send_timeout(2, Duration::ZERO).await);
    let (_, mut receiver) = mpsc::channel::<u8>(1);
    report.add(receiver.try_recv());

    let (sender, mut receiver) = oneshot::channel::<u8>();
    report.add(receiver.try_recv());
    drop(sender);
    report.add(receiver.try_recv());
    let (_, receiver) = oneshot::channel::<u8>();
    report.add(receiver.await);

    let sender = broadcast::Sender::new(1);
    report.add(sender.send(1));
    let (mut trying, mut waiting) = (sender.subscribe(), sender.subscribe());
    report.add(trying.try_recv());
    (1..=3).for_each(|number| assert!(sender.send(number).is_ok()));
    drop(sender);
    report.add(trying.try_recv());
    report.add(waiting.recv().await);
    assert_eq!((trying.try_recv(), waiting.recv().await), (Ok(3), Ok(3)));
    report.add(trying.try_recv());
    report.add(waiting.recv().await);

    report.add(watch::Sender::new(1).send(2));
    let (_, mut receiver) = watch::channel(1);
    report.add(receiver.changed().await);
}

async fn locks(report: &mut Report) {
    let (mutex, lock, permits) = (Mutex::new(()), RwLock::new(()), Semaphore::new(0));
    let _held = (mutex.lock().await, lock.write().await);
    report.add(mutex.try_lock());
    report.add(lock.try_read());
    report.add(permits.try_acquire());
    permits.close();
    report.add(permits.try_acquire());
    report.add(permits.acquire().await);

    report.add(OnceCell::from(1).set(2));
    report.add::<()>(Err(fusee::sync::SetError::InitializingError(2)));
    report.add(SetOnce::from(1).set(2));
}

async fn streams(report: &mut Report) {
    let invalid = &b"\xff\n"[..];
    report.add_io({ invalid }.read_exact(&mut [0; 3]).await);
    report.add_io({ invalid }.read_u32().await);
    report.add_io(fusee::io::empty().read_u8().await);
    report.add_io({ invalid }.read_to_string(&mut String::new()).await);
    report.add_io({ invalid }.read_line(&mut String::new()).await);
    report.add_io(invalid.lines().next_line().await);

    let full = || io::Cursor::new(Box::<[u8]>::default());
    report.add_io(full().write_all(b"a").await);
    report.add_io(full().write_all_buf(&mut { invalid }).await);
    report.add_io(full().write_u32(1).await);
    report.add_io(fusee::io::copy(&mut { invalid }, &mut full()).await);
    report.add_io(fusee::io::copy_buf(&mut { invalid }, &mut full()).await);
    let mut buffered = fusee::io::BufWriter::new(full());
    buffered.write_all(b"a").await.unwrap();
    report.add_io(buffered.flush().await);
    let (mut near, _) = fusee::io::duplex(1);
    report.add_io(near.write(b"a").await);
}

async fn sockets(report: &mut Report) -> io::Result<()> {
    let nowhere = &[][..] as &[std::net::SocketAddr];
    let udp = UdpSocket::bind("127.0.0.1:0").await?;
    report.add_io(TcpListener::bind(nowhere).await);
    report.add_io(TcpStream::connect(nowhere).await);
    report.add_io(UdpSocket::bind(nowhere).await);
    report.add_io(udp.connect(nowhere).await);
    report.add_io(udp.send_to(b"a", nowhere).await);
    report.add_io(TcpStream::connect("no port").await);
    report.add_io(udp.try_recv(&mut [0]));

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (reader, _) = TcpStream::connect(listener.local_addr()?)
        .await?
        .into_split();
    let (_, writer) = listener.accept().await?.0.into_split();
    let error = reader.reunite(writer).unwrap_err();
    report.0.push(error.to_string());
    Ok(())
}

#[test]
fn errors_print_as_they_do_on_tokio() {
    let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
    let mut report = Report::default();
    let (first, second) = (runtime(), runtime());
    let orphan = first.block_on(async {
        tasks_and_time(&mut report).await;
        channels(&mut report).await;
        locks(&mut report).await;
        streams(&mut report).await;
        sockets(&mut report).await.unwrap();
        TcpListener::bind("127.0.0.1:0").await.unwrap()
    });
    drop(first);
    report.add_io(second.block_on(orphan.accept()));

    let expected: Vec<_> = include_str!("errors.txt").lines().collect();
    let pairs = report.0.iter().zip(&expected);
    let wrong: Vec<_> = pairs.filter(|(found, wanted)| found != *wanted).collect();
    assert!(wrong.is_empty(), "found, and wanted: {wrong:#?}");
    assert_eq!(report.0.len(), expected.len(), "{}", report.0.join("\n"));
}
