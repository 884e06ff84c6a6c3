use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::pin::pin;

use fusee::io::unix::{AsyncFd, AsyncFdRegisterError};
use fusee::io::{Interest, Ready};

use crate::*;

fn watch<T: AsFd + std::os::fd::AsRawFd>(owner: T) -> Result<AsyncFd<T>, AsyncFdRegisterError<T>> {
    // SAFETY: each test passes a value that keeps its one descriptor open, and never swaps it.
    unsafe { AsyncFd::register(owner) }
}

fn watched_pair() -> io::Result<(AsyncFd<UnixStream>, UnixStream)> {
    let (near, far) = UnixStream::pair()?;
    near.set_nonblocking(true)?;
    Ok((watch(near)?, far))
}

#[test]
fn readiness_lasts_until_an_operation_blocks() {
    run(async {
        let (mut near, mut far) = watched_pair()?;
        assert!(is_waiting(pin!(near.readable())).await);
        far.write_all(b"x")?;
        near.readable().await?.retain_ready();

        let mut guard = near.readable_mut().await?;
        let read = |near: &mut AsyncFd<UnixStream>| near.get_mut().read(&mut [0; 8]);
        assert_eq!(guard.try_io(read).unwrap()?, 1);
        assert_eq!(guard.ready(), Ready::READABLE);
        assert!(guard.try_io(read).is_err());
        assert_eq!(guard.ready(), Ready::EMPTY);
        assert!(is_waiting(pin!(near.readable())).await);
        Ok(())
    });
}

#[test]
fn clearing_one_direction_keeps_the_other() {
    run(async {
        let (near, mut far) = watched_pair()?;
        far.write_all(b"x")?;
        near.readable().await?.retain_ready();

        let mut guard = near.ready(Interest::READABLE | Interest::WRITABLE).await?;
        assert_eq!(format!("{:?}", guard.ready()), "READABLE | WRITABLE");
        guard.clear_ready_matching(Ready::READABLE);
        assert_eq!(guard.ready(), Ready::WRITABLE);
        assert!(is_waiting(pin!(near.readable())).await);
        assert!(!is_waiting(pin!(near.writable())).await);
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_refused_descriptor_is_given_back_and_a_released_one_is_accepted() {
    run(async {
        let (file, why) = watch(tempfile::tempfile()?).unwrap_err().into_parts();
        assert_eq!(why.kind(), ErrorKind::PermissionDenied);
        assert!(file.metadata()?.is_file());

        let (near, _far) = watched_pair()?;
        let twice = watch(near.as_fd()).map_err(io::Error::from);
        assert_eq!(kind_of(twice), ErrorKind::AlreadyExists);
        near.writable().await?.retain_ready();
        watch(near.into_inner())?.writable().await?.retain_ready();
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_clear_that_comes_65536_events_late_erases_nothing() {
    use rustix::event::{EventfdFlags, eventfd};

    run(async {
        let counter = || eventfd(0, EventfdFlags::NONBLOCK | EventfdFlags::CLOEXEC);
        let (subject, pacer) = (watch(counter()?)?, watch(counter()?)?);
        let add_one = |fd: &AsyncFd<_>| rustix::io::write(fd, &1_u64.to_ne_bytes());
        let mut count = [0; 8];

        add_one(&subject)?;
        subject.readable().await?.retain_ready();
        rustix::io::read(&subject, &mut count)?;
        // That read is an event too, and must not be among those counted.
        take_in_events().await?;
        let mut stale = subject.readable().await?;
        assert!(rustix::io::read(&subject, &mut count).is_err());

        for _ in 0..65_536 {
            add_one(&subject)?;
            // Waiting for the pacer makes the runtime take each event on its own.
            add_one(&pacer)?;
            pacer.readable().await?.clear_ready();
        }
        stale.clear_ready();

        subject.try_io(Interest::READABLE, |fd| {
            Ok(rustix::io::read(fd, &mut count)?)
        })?;
        assert_eq!(u64::from_ne_bytes(count), 65_536);
        Ok(())
    });
}
