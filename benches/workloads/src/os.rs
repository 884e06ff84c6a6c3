//! Sockets, files and processes.

use std::io::{Read, Write};
use std::net::Ipv4Addr;

use adapters::Tokio;
use adapters::runtime::{Connection, in_tasks};
use measure::{Sample, Setup};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use crate::echo::connected_pair;
use crate::tasks::compute;
use crate::waiting::on_thread;

const ANY_LOOPBACK_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

pub fn adopt(stream: std::net::TcpStream) -> TcpStream {
    stream.set_nonblocking(true).unwrap();
    TcpStream::from_std(stream).unwrap()
}

pub struct Stream {
    socket: TcpStream,
    buffer: Vec<u8>,
}

impl Stream {
    /// Both ends of a connection that the runtime makes itself, with Nagle's algorithm off.
    pub async fn pair(buffer: Vec<u8>) -> [Self; 2] {
        let listener = TcpListener::bind(ANY_LOOPBACK_PORT).await.unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let (server, _) = listener.accept().await.unwrap();
        [client, server].map(|socket| {
            socket.set_nodelay(true).unwrap();
            let buffer = buffer.clone();
            Self { socket, buffer }
        })
    }
}

impl Connection for Stream {
    fn adopt(stream: std::net::TcpStream, buffer: Vec<u8>) -> Self {
        let socket = adopt(stream);
        Self { socket, buffer }
    }

    async fn receive(&mut self) -> usize {
        self.socket.read(&mut self.buffer).await.unwrap()
    }

    async fn send(&mut self, bytes: usize) {
        self.socket.write_all(&self.buffer[..bytes]).await.unwrap();
    }
}

/// Clients connect and wait for the server to hang up, which leaves their ports free.
pub fn connect_and_accept(setup: &Setup) -> Sample {
    let clients = setup.size;
    let listener = std::net::TcpListener::bind(ANY_LOOPBACK_PORT).unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let mut unserved = Some(listener);
    in_tasks::<Tokio, _>(setup, clients, |_, mut lane| {
        if let Some(listener) = unserved.take() {
            let listener = TcpListener::from_std(listener).unwrap();
            tokio::spawn(async move { while listener.accept().await.is_ok() {} });
        }
        async move {
            while lane.begin(1) {
                let mut stream = TcpStream::connect(address).await.unwrap();
                assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
            }
        }
    })
}

/// One task writes `chunk` bytes at a time and another reads them.
pub fn bulk_tcp(setup: &Setup) -> Sample {
    let chunk = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        let [mut writer, mut reader] =
            connected_pair().map(|end| Stream::adopt(end, vec![7; chunk]));
        tokio::spawn(async move { while reader.receive().await > 0 {} });
        async move {
            while lane.begin(1) {
                writer.send(chunk).await;
            }
        }
    })
}

/// A plain thread asks on two connections at once, and each reply takes about `size` µs to compute.
pub fn heavy_echo(setup: &Setup) -> Sample {
    let steps = setup.size as u64 * 1_000;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        let mut clients = [(); 2].map(|()| {
            let [client, server] = connected_pair();
            let mut server = adopt(server);
            tokio::spawn(async move {
                while let Ok(byte) = server.read_u8().await {
                    compute(steps);
                    server.write_u8(byte).await.unwrap();
                }
            });
            client
        });
        on_thread(move || {
            while lane.begin(clients.len()) {
                for client in &mut clients {
                    client.write_all(&[7]).unwrap();
                }
                for client in &mut clients {
                    client.read_exact(&mut [0]).unwrap();
                }
            }
        })
    })
}

/// Eight pairs of sockets, each bouncing one datagram.
pub fn udp_round_trips(setup: &Setup) -> Sample {
    let bytes = setup.size;
    in_tasks::<Tokio, _>(setup, 8, |_, mut lane| async move {
        let server = UdpSocket::bind(ANY_LOOPBACK_PORT).await.unwrap();
        let client = UdpSocket::bind(ANY_LOOPBACK_PORT).await.unwrap();
        client.connect(server.local_addr().unwrap()).await.unwrap();
        let serving = tokio::spawn(async move {
            let mut buffer = vec![0; bytes];
            while let Ok((length, from)) = server.recv_from(&mut buffer).await {
                server.send_to(&buffer[..length], from).await.unwrap();
            }
        });
        let mut buffer = vec![7; bytes];
        while lane.begin(1) {
            client.send(&buffer).await.unwrap();
            assert_eq!(client.recv(&mut buffer).await.unwrap(), bytes);
        }
        serving.abort();
    })
}

/// `fs::write`, `fs::read`, then `fs::remove_file`: overwriting instead would wait for the disk.
pub fn whole_files(setup: &Setup) -> Sample {
    let bytes = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| async move {
        let folder = tempfile::tempdir().unwrap();
        let (path, contents) = (folder.path().join("file"), vec![7; bytes]);
        while lane.begin(1) {
            tokio::fs::write(&path, &contents).await.unwrap();
            assert_eq!(tokio::fs::read(&path).await.unwrap().len(), bytes);
            tokio::fs::remove_file(&path).await.unwrap();
        }
    })
}

/// Writes a file in chunks, flushes it, and reads it back in chunks.
pub fn streamed_file(setup: &Setup) -> Sample {
    let chunk = setup.size;
    const CHUNKS: usize = 32;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| async move {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().unwrap());
        let mut buffer = vec![7; chunk];
        while lane.begin(CHUNKS) {
            for _ in 0..CHUNKS {
                file.write_all(&buffer).await.unwrap();
            }
            file.flush().await.unwrap();
            file.rewind().await.unwrap();
            for _ in 0..CHUNKS {
                file.read_exact(&mut buffer).await.unwrap();
            }
            file.rewind().await.unwrap();
        }
    })
}

/// Runs a child and collects its output.
pub fn processes(setup: &Setup) -> Sample {
    let at_once = setup.size;
    in_tasks::<Tokio, _>(setup, at_once, |_, mut lane| async move {
        while lane.begin(1) {
            let output = tokio::process::Command::new("echo")
                .arg("hi")
                .output()
                .await;
            assert_eq!(output.unwrap().stdout, b"hi\n");
        }
    })
}
