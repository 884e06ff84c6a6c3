use std::pin::pin;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::net::unix::pipe::{self, OpenOptions, Receiver, Sender};
use rustix::fs::{OFlags, fcntl_getfl};

use crate::*;

#[test]
fn bulk_arrives_and_shutdown_ends_the_stream() {
    run(async {
        let (mut sender, mut receiver) = pipe::pipe()?;
        let writer = fusee::spawn(async move {
            sender.write_all(&pattern(1 << 20)).await?;
            sender.shutdown().await?;
            io::Result::Ok(sender)
        });
        let mut received = Vec::new();
        receiver.read_to_end(&mut received).await?;
        assert!(received == pattern(1 << 20));

        let mut sender = writer.await??;
        assert_eq!(kind_of(sender.write(b"late").await), ErrorKind::BrokenPipe);
        assert_eq!(kind_of(sender.writable().await), ErrorKind::BrokenPipe);
        Ok(())
    });
}

#[test]
fn a_waiting_writer_learns_that_the_reader_left() {
    run(async {
        let (mut sender, receiver) = pipe::pipe()?;
        sender.writable().await?;
        let data = pattern(4 << 20);
        let mut write = pin!(sender.write_all(&data));
        assert!(is_waiting(write.as_mut()).await);
        drop(receiver);
        assert_eq!(kind_of(write.await), ErrorKind::BrokenPipe);
        Ok(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_fifo_waits_for_its_first_writer_and_serves_a_second_without_spinning() {
    run(async {
        let folder = tempfile::tempdir()?;
        let fifo = folder.path().join("fifo");
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU)?;
        let no_reader = OpenOptions::new().open_sender(&fifo).unwrap_err();
        assert_eq!(no_reader.raw_os_error(), Some(libc::ENXIO));

        let mut receiver = OpenOptions::new().open_receiver(&fifo)?;
        assert!(is_waiting(pin!(receiver.read_u8())).await);
        drop(OpenOptions::new().open_sender(&fifo)?);
        assert_eq!(receiver.read(&mut [0]).await?, 0);

        let mut second = OpenOptions::new().open_sender(&fifo)?;
        assert!(is_waiting(pin!(receiver.read_u8())).await);
        assert!(is_waiting(pin!(receiver.readable())).await);
        second.write_u8(2).await?;
        assert_eq!(receiver.read_u8().await?, 2);
        Ok(())
    });
}

#[test]
fn only_the_right_end_of_a_real_pipe_is_adopted() {
    run(async {
        let file = tempfile::NamedTempFile::new()?;
        let (sender, receiver) = pipe::pipe()?;
        let (sender, receiver) = (sender.into_blocking_fd()?, receiver.into_blocking_fd()?);
        for kind in [
            kind_of(OpenOptions::new().open_receiver(&file)),
            kind_of(Sender::from_file(file.reopen()?)),
            kind_of(Sender::from_owned_fd(receiver.try_clone()?)),
            kind_of(Receiver::from_owned_fd(sender)),
        ] {
            assert_eq!(kind, ErrorKind::InvalidInput);
        }

        assert!(!fcntl_getfl(&receiver)?.contains(OFlags::NONBLOCK));
        let receiver = Receiver::from_owned_fd(receiver)?;
        assert!(fcntl_getfl(&receiver)?.contains(OFlags::NONBLOCK));
        Ok(())
    });
}
