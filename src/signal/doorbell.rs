//! Carries a Unix signal from its handler, which may do almost nothing, to its listeners.
//!
//! The handler raises the signal's flag and *then* writes a byte to a socket. Whoever finds the
//! socket readable drains it and *then* lowers the flags and tells the listeners. So a flag raised
//! too late to be seen has its byte still to come, and that byte starts another round.
//!
//! `models` races two signals against two runtimes that answer.

use std::ffi::c_int;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;

use super::broadcast::{Broadcast, Listener};
use crate::engine::contain::wake_all;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicBool, Ordering};

pub(super) struct Doorbell<Socket> {
    ring: Socket,
    pub(super) hear: Socket,
    /// Never removed: a signal whose handler went away would kill the process.
    handled: Mutex<Vec<Arc<Handled>>>,
}

pub(super) struct Handled {
    signal: c_int,
    raised: AtomicBool,
    listeners: Arc<Broadcast>,
}

impl<Socket> Doorbell<Socket>
where
    for<'a> &'a Socket: Read + Write,
{
    /// Takes the two ends of a non-blocking socket.
    pub(super) fn new((ring, hear): (Socket, Socket)) -> Self {
        let handled = Mutex::new(Vec::new());
        Self {
            ring,
            hear,
            handled,
        }
    }

    /// Listens for `signal`. The first time, `install` must have its handler call [`Self::ring`].
    pub(super) fn listen(
        &self,
        signal: c_int,
        install: impl FnOnce(Arc<Handled>) -> io::Result<()>,
    ) -> io::Result<Listener> {
        let mut handled = self.handled.lock();
        if let Some(known) = handled.iter().find(|known| known.signal == signal) {
            return Ok(known.listeners.listen());
        }
        let new = Arc::new(Handled {
            signal,
            raised: AtomicBool::new(false),
            listeners: Arc::default(),
        });
        install(new.clone())?;
        let listener = new.listeners.listen();
        handled.push(new);
        Ok(listener)
    }

    /// Neither allocates, locks nor panics.
    pub(super) fn ring(&self, signal: &Handled) {
        // Release pairs with the swap in `answer`.
        signal.raised.store(true, Ordering::Release);
        // A full socket has a round coming anyway.
        let _ = (&self.ring).write(&[0]);
    }

    pub(super) fn answer(&self) {
        loop {
            match (&self.hear).read(&mut [0; 256]) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        let mut wakers = Vec::new();
        for signal in &*self.handled.lock() {
            // Acquire pairs with the store in `ring`.
            if signal.raised.swap(false, Ordering::Acquire) {
                signal.listeners.send(&mut wakers);
            }
        }
        wake_all(&mut wakers);
    }
}

#[cfg(all(test, fusee_loom))]
mod models {
    use std::task::{Context, Waker};

    use super::*;
    use crate::engine::modelling::{check_closely, spawn};

    /// Either end of a socket, as the number of bytes in it.
    #[derive(Clone, Default)]
    struct Wire(Arc<Mutex<usize>>);

    impl Read for &Wire {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            match std::mem::take(&mut *self.0.lock()) {
                0 => Err(ErrorKind::WouldBlock.into()),
                bytes => Ok(bytes),
            }
        }
    }

    impl Write for &Wire {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            *self.0.lock() += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn each_signal_is_told_or_has_its_byte_waiting() {
        check_closely(2, || {
            let wire = Wire::default();
            let doorbell = Arc::new(Doorbell::new((wire.clone(), wire.clone())));
            let mut signals = Vec::new();
            let listeners = [1, 2].map(|number| {
                let install = |signal| {
                    signals.push(signal);
                    Ok(())
                };
                doorbell.listen(number, install).unwrap()
            });
            let runtimes =
                [doorbell.clone(), doorbell.clone()].map(|it| spawn(move || it.answer()));
            signals.iter().for_each(|signal| doorbell.ring(signal));
            runtimes.into_iter().for_each(|it| it.join().unwrap());
            if *wire.0.lock() > 0 {
                doorbell.answer();
            }
            let cx = &mut Context::from_waker(Waker::noop());
            assert!(
                listeners
                    .into_iter()
                    .all(|mut it| it.poll_recv(cx).is_ready())
            );
        });
    }
}
