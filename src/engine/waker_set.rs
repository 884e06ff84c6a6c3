//! The few wakers that wait for one rare event.
//!
//! A waiter adds its waker and then looks; whoever causes the event then calls
//! [`WakerSet::wake_all`]. The lock orders the two, so the waiter sees the event or is woken.

use std::task::Waker;

use super::contain::wake_all;
use super::sys::sync::Mutex;

#[derive(Default)]
pub(crate) struct WakerSet(Mutex<Vec<Waker>>);

impl WakerSet {
    pub(crate) fn add(&self, waker: &Waker) {
        if !self.0.lock().iter().any(|known| known.will_wake(waker)) {
            let waker = waker.clone();
            self.0.lock().push(waker);
        }
    }

    pub(crate) fn remove(&self, waker: &Waker) {
        let mut wakers = self.0.lock();
        let position = wakers.iter().position(|known| known.will_wake(waker));
        let _removed = position.map(|position| wakers.swap_remove(position));
        drop(wakers);
    }

    pub(crate) fn wake_all(&self) {
        let mut wakers = std::mem::take(&mut *self.0.lock());
        wake_all(&mut wakers);
    }
}
