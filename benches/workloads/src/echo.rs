//! Small messages echoed over loopback TCP, with clients and servers on the same runtime.

use std::future::ready;
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use adapters::runtime::{Connection, Runtime, in_tasks};
use measure::{Sample, Setup};

use crate::timeouts::in_time;
use crate::timers::Lengths;

const MESSAGE: usize = 64;
/// Roomier than a message, as a server's is, so a runtime may tell that a read drained the socket.
const BUFFER: usize = 1024;

/// Over sockets that the runtime takes over from std.
pub fn echo<R: Runtime, C: Connection>(setup: &Setup) -> Sample {
    let adopt = |buffer: Vec<u8>| ready(connected_pair().map(|end| C::adopt(end, buffer.clone())));
    echo_over::<R, C, _>(setup, adopt)
}

/// One round trip is one operation, and each read is under a timeout.
pub fn echo_over<R: Runtime, C: Connection, F>(setup: &Setup, connect: fn(Vec<u8>) -> F) -> Sample
where
    F: Future<Output = [C; 2]> + Send + 'static,
{
    let connections = setup.size;
    in_tasks::<R, _>(setup, connections, |index, mut lane| async move {
        let [mut client, mut server] = connect(vec![7; BUFFER]).await;
        R::spawn_detached(async move {
            let mut lengths = Lengths::of_keep_alives(index + connections);
            loop {
                let bytes = in_time(R::timeout(lengths.take(), server.receive()).await);
                if bytes == 0 {
                    break;
                }
                server.send(bytes).await;
            }
        });
        let mut lengths = Lengths::of_keep_alives(index);
        while lane.begin(1) {
            client.send(MESSAGE).await;
            let bytes = in_time(R::timeout(lengths.take(), client.receive()).await);
            assert_eq!(bytes, MESSAGE, "loopback keeps a small message whole");
        }
    })
}

/// Both ends of a loopback connection, with Nagle's algorithm off.
pub fn connected_pair() -> [TcpStream; 2] {
    let connect = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let client = TcpStream::connect(listener.local_addr()?)?;
        let (server, _) = listener.accept()?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        std::io::Result::Ok([client, server])
    };
    connect().expect("connect over loopback")
}
