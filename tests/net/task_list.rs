//! Every wait for a socket or a stream shows in `Handle::tasks` as I/O, in the user's file.

use fusee::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use fusee::runtime::{Handle, TaskState, Wait};

use crate::*;

/// For each line, spawns a task that waits on a quiet `$pair` of sockets, and checks its wait.
macro_rules! assert_waits {
    (|$near:pat_param| in $pair:expr; $($wait:expr;)+) => {$(
        let ($near, _far) = $pair?;
        let task = fusee::spawn(async move { _ = $wait });
        assert_waits_here(task.id()).await;
    )+};
}

async fn assert_waits_here(id: fusee::task::Id) {
    let task = loop {
        let mut tasks = Handle::current().tasks().into_iter();
        let task = tasks.find(|task| task.id() == id).expect("it waits");
        if task.state() == TaskState::Waiting {
            break task;
        }
        fusee::task::yield_now().await;
    };
    assert_eq!(task.waits_on(), Some(Wait::Io), "{task}");
    let line = task.awaits_at().expect("it has a line");
    // A wait that lost its line would get one of fusee's.
    assert_eq!(line.file(), file!(), "{task}");
}

#[test]
#[allow(unused_mut)]
fn streams_and_their_helpers() {
    run(async {
        assert_waits! {
            |mut near| in tcp_pair().await;
            near.read(&mut [0]).await;
            near.peek(&mut [0]).await;
            near.readable().await;
            near.ready(Interest::READABLE).await;
            near.split().0.readable().await;
            near.into_split().0.read_to_end(&mut Vec::new()).await;
            poll_fn(|cx| near.poll_read_ready(cx)).await;
            BufReader::new(near).fill_buf().await.map(drop);
            BufReader::new(near).lines().next_line().await;
            fusee::io::copy(&mut near, &mut Vec::new()).await;
            fusee::io::copy_bidirectional(&mut near, &mut fusee::io::empty()).await;
            fusee::time::timeout(HANG, near.read_u8()).await;
        }
        assert_waits! {
            |mut near| in io::Result::Ok(fusee::io::duplex(1));
            near.read_u8().await;
            near.write_u16(0).await;
        }
        Ok(())
    });
}

#[test]
fn datagrams() {
    run(async {
        assert_waits! {
            |near| in udp_pair().await;
            near.recv(&mut [0]).await;
            near.recv_buf_from(&mut Vec::new()).await;
            near.peek_sender().await;
            near.async_io::<()>(Interest::READABLE, || Err(ErrorKind::WouldBlock.into())).await;
            poll_fn(|cx| near.poll_peek_sender(cx)).await;
        }
        Ok(())
    });
}

#[test]
#[cfg(unix)]
#[allow(deprecated, unused_mut)]
fn pipes_and_descriptors() {
    use fusee::io::unix::AsyncFd;

    run(async {
        assert_waits! {
            |mut near| in fusee::net::unix::pipe::pipe();
            near.write_all(&vec![0; 1 << 22]).await;
        }
        assert_waits! {
            |near| in std::os::unix::net::UnixStream::pair();
            AsyncFd::new(near).unwrap().readable().await.map(drop);
            AsyncFd::new(near).unwrap().readable_mut().await.map(drop);
        }
        Ok(())
    });
}
