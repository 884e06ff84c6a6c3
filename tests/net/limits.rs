//! Tests that count or limit the process's descriptors.

use std::fs::File;

use fusee::time::sleep;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::runtimes::count_own;
use crate::support::in_child_process;
use crate::*;

#[test]
fn accept_reports_a_lack_of_descriptors_and_recovers() {
    in_child_process(|| {
        run(async {
            let listener = TcpListener::bind(ANY_PORT).await?;
            let connect = |_| std::net::TcpStream::connect(listener.local_addr()?);
            let clients: Vec<_> = (0..3).map(connect).collect::<Result<_, _>>()?;

            let limit = Rlimit {
                current: Some(64),
                ..getrlimit(Resource::Nofile)
            };
            setrlimit(Resource::Nofile, limit)?;
            let hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();

            // The retries never pause, and share their only worker with the timer.
            let timer = fusee::spawn(sleep(Duration::from_millis(10)));
            loop {
                let error = listener.accept().await.unwrap_err();
                assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
                if timer.is_finished() {
                    break;
                }
            }

            drop(hoard);
            for client in &clients {
                assert_eq!(listener.accept().await?.1, client.local_addr()?);
            }
            Ok(())
        });
    });
}

#[test]
fn a_listener_queues_as_many_clients_as_the_system_allows() {
    in_child_process(|| {
        run(async {
            let most = std::fs::read_to_string("/proc/sys/net/core/somaxconn")?;
            let count = most.trim().parse::<usize>().unwrap().min(600);
            let listener = TcpListener::bind(ANY_PORT).await?;
            let address = listener.local_addr()?;
            // One that finds the queue full is never answered, since nobody accepts.
            let connect = |_| std::net::TcpStream::connect_timeout(&address, HANG / 10);
            let clients: Vec<_> = (0..count).map(connect).collect::<Result<_, _>>()?;
            for _ in &clients {
                listener.accept().await?;
            }
            Ok(())
        });
    });
}

#[test]
fn a_socket_that_outlives_its_runtime_holds_only_its_own_descriptor() {
    in_child_process(|| {
        let before = count_own("fd");
        let runtime = rescuing_workers(2).build().unwrap();
        let socket = runtime.block_on(UdpSocket::bind(ANY_PORT)).unwrap();
        drop(runtime);
        assert_eq!(count_own("fd"), before + 1);
        drop(socket);
        assert_eq!(count_own("fd"), before);
    });
}
