//! `select!` and the I/O helpers, in memory, with a task for each worker.

use std::hint::black_box;
use std::io::Cursor;

use adapters::Tokio;
use adapters::runtime::in_tasks;
use measure::{Sample, Setup};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::mpsc;

/// How many pieces are written or read between two looks at the meter.
const PIECES: usize = 64;

/// Sends on each of `size` channels in turn, and selects over them all. `size` is 2 or 8.
pub fn select(setup: &Setup) -> Sample {
    let branches = setup.size;
    assert!([2, 8].contains(&branches));
    in_tasks::<Tokio, _>(setup, setup.workers, |mut turn, mut lane| async move {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..8).map(|_| mpsc::channel(1)).unzip();
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] =
            receivers.try_into().unwrap();
        while lane.begin(1) {
            turn += 1;
            senders[turn & (branches - 1)].try_send(turn).unwrap();
            let received = match branches {
                2 => tokio::select! { n = a.recv() => n, n = b.recv() => n },
                _ => tokio::select! {
                    n = a.recv() => n, n = b.recv() => n, n = c.recv() => n, n = d.recv() => n,
                    n = e.recv() => n, n = f.recv() => n, n = g.recv() => n, n = h.recv() => n,
                },
            };
            assert_eq!(received, Some(turn));
        }
    })
}

/// Writes `size` bytes through a `BufWriter`, and reads them back through a `BufReader`.
pub fn buffered(setup: &Setup) -> Sample {
    let size = setup.size;
    in_tasks::<Tokio, _>(setup, setup.workers, |_, mut lane| async move {
        let mut piece = vec![7; size];
        let mut writer = BufWriter::new(Vec::new());
        while lane.begin(PIECES) {
            writer.get_mut().clear();
            for _ in 0..PIECES {
                writer.write_all(&piece).await.unwrap();
            }
            writer.flush().await.unwrap();
            let mut reader = BufReader::new(&writer.get_ref()[..]);
            for _ in 0..PIECES {
                reader.read_exact(&mut piece).await.unwrap();
            }
        }
    })
}

/// `io::copy` of `size` bytes.
pub fn copy(setup: &Setup) -> Sample {
    let size = setup.size;
    in_tasks::<Tokio, _>(setup, setup.workers, |_, mut lane| async move {
        let (source, mut target) = (vec![7; size], Vec::new());
        while lane.begin(1) {
            target.clear();
            let copied = io::copy(&mut &source[..], &mut target).await.unwrap();
            assert_eq!(copied as usize, black_box(&target).len());
        }
    })
}

/// Reads a line of `size` bytes.
pub fn lines(setup: &Setup) -> Sample {
    let size = setup.size;
    in_tasks::<Tokio, _>(setup, setup.workers, |_, mut lane| async move {
        let text = ("x".repeat(size) + "\n").repeat(PIECES);
        while lane.begin(PIECES) {
            let mut lines = BufReader::new(Cursor::new(&text)).lines();
            for _ in 0..PIECES {
                assert_eq!(lines.next_line().await.unwrap().unwrap().len(), size);
            }
        }
    })
}

/// Sends `size` bytes over a `duplex` to a task that sends them back.
pub fn duplex(setup: &Setup) -> Sample {
    let size = setup.size;
    in_tasks::<Tokio, _>(setup, setup.workers, |_, mut lane| async move {
        let (mut near, mut far) = io::duplex(64 << 10);
        tokio::spawn(async move {
            let mut message = vec![0; size];
            while far.read_exact(&mut message).await.is_ok() {
                far.write_all(&message).await.unwrap();
            }
        });
        let mut message = vec![7; size];
        while lane.begin(1) {
            near.write_all(&message).await.unwrap();
            near.read_exact(&mut message).await.unwrap();
        }
    })
}
