//! They work without a runtime, yield within one, and refuse to block it.

use std::future::pending;
use std::sync::Arc;
use std::thread;

use fusee::sync::{
    Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore, SetOnce, broadcast, mpsc, oneshot, watch,
};
use fusee::task::{block_in_place, spawn_blocking};
use fusee::time::timeout;

use crate::at_once;
use crate::runtimes::*;
use crate::support::within;

#[test]
fn statics_work_with_no_runtime() {
    static MUTEX: Mutex<u8> = Mutex::const_new(1);
    static LOCK: RwLock<u8> = RwLock::const_with_max_readers(2, 1);
    static PERMITS: Semaphore = Semaphore::const_new(1);
    static NOTIFY: Notify = Notify::const_new();
    static CELL: OnceCell<u8> = OnceCell::const_new_with(3);
    static FLAG: SetOnce<u8> = SetOnce::const_new();

    // Far more than a task's budget.
    for _ in 0..1_000 {
        assert_eq!(*at_once(MUTEX.lock()), 1);
    }
    let only_reader = at_once(LOCK.read());
    assert!(*only_reader == 2 && LOCK.try_read().is_err());
    assert!(at_once(PERMITS.acquire()).is_ok());
    NOTIFY.notify_one();
    at_once(NOTIFY.notified());
    assert_eq!(at_once(CELL.get_or_init(pending)), &3);
    FLAG.set(4).unwrap();
    assert_eq!(at_once(FLAG.wait()), &4);
}

#[test]
fn plain_threads_block_on_them() {
    within(HANG, || {
        let (requests, mut inbox) = mpsc::channel::<(u32, oneshot::Sender<u32>)>(1);
        let (done, mut log) = broadcast::channel(4);
        let total = Mutex::new(0);
        thread::scope(|scope| {
            for _ in 0..4 {
                let (requests, done, total) = (requests.clone(), done.clone(), &total);
                scope.spawn(move || {
                    for n in 0..100 {
                        let (reply, answer) = oneshot::channel();
                        requests.blocking_send((n, reply)).unwrap();
                        *total.blocking_lock() += answer.blocking_recv().unwrap();
                    }
                    done.send(()).unwrap();
                });
            }
            drop((requests, done));
            while let Some((n, reply)) = inbox.blocking_recv() {
                reply.send(n + 1).unwrap();
            }
            assert_eq!(std::iter::from_fn(|| log.blocking_recv().ok()).count(), 4);
        });
        assert_eq!(total.into_inner(), 4 * 5050);
    });
}

#[test]
fn blocking_in_async_code_is_refused_at_the_callers_line() {
    as_task(flavours(), || async {
        const REMEDY: &str = "spawn_blocking";
        let (sender, mut receiver) = mpsc::channel(1);
        assert_panics_here(REMEDY, || sender.blocking_send(()));
        assert_panics_here(REMEDY, || receiver.blocking_recv());
        assert_panics_here(REMEDY, || receiver.blocking_recv_many(&mut Vec::new(), 1));
        assert_panics_here(REMEDY, || oneshot::channel::<()>().1.blocking_recv());
        assert_panics_here(REMEDY, || broadcast::channel::<()>(1).1.blocking_recv());
        assert_panics_here(REMEDY, || Arc::new(Mutex::new(())).blocking_lock_owned());
        assert_panics_here(REMEDY, || drop(RwLock::new(()).blocking_write()));
        assert_panics_here(REMEDY, || drop(Semaphore::new(1).blocking_acquire()));
        assert_eq!(sender.capacity(), 1);
    });
}

#[test]
fn blocking_is_allowed_where_the_runtime_expects_it() {
    as_task([workers(1)], || async {
        let (sender, mut receiver) = mpsc::channel(1);
        let job = spawn_blocking(move || (0..500).for_each(|n| sender.blocking_send(n).unwrap()));
        let sum: u32 = block_in_place(|| std::iter::from_fn(|| receiver.blocking_recv()).sum());
        assert_eq!(sum, 499 * 250);
        job.await.unwrap();
    });
}

#[test]
fn bad_sizes_are_refused_at_the_callers_line() {
    assert_panics_here("unbounded_channel", || mpsc::channel::<()>(0));
    assert_panics_here("MAX_PERMITS", || mpsc::channel::<()>(usize::MAX));
    assert_panics_here("from 1", || broadcast::channel::<()>(0));
    assert_panics_here("from 1", || RwLock::with_max_readers((), 0));
    assert_panics_here("MAX_PERMITS", || Semaphore::new(usize::MAX));
    let permits = Semaphore::new(1);
    assert_panics_here("MAX_PERMITS", || permits.add_permits(usize::MAX));
    assert_eq!(permits.available_permits(), 1);
}

#[test]
fn a_loop_that_never_waits_still_times_out() {
    macro_rules! assert_times_out {
        ($($round:expr),+ $(,)?) => {$(
            let endless = async {
                loop {
                    let _ = $round;
                }
            };
            assert!(timeout(millis(1), endless).await.is_err());
        )+};
    }
    as_root_and_task(flavours(), || async {
        let (mutex, lock) = (Mutex::new(()), RwLock::new(()));
        let (permits, barrier) = (Semaphore::new(1), Barrier::new(1));
        let (sender, mut receiver) = mpsc::channel(1);
        let (announcer, mut listener) = broadcast::channel(1);
        let (status, mut observer) = watch::channel(());
        assert_times_out!(
            mutex.lock().await,
            lock.read().await,
            permits.acquire().await,
            barrier.wait().await,
            sender.reserve().await,
            (sender.try_send(()), receiver.recv().await),
            (announcer.send(()), listener.recv().await),
            (status.send(()), observer.changed().await),
            observer.wait_for(|()| true).await,
            {
                let (_, abandoned) = oneshot::channel::<()>();
                abandoned.await
            },
            fusee::select! {
                _ = mutex.lock() => {}
                _ = receiver.recv() => {}
                _ = permits.acquire() => {}
            },
        );
    });
}
