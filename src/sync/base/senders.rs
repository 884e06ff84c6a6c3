//! Counts a channel's senders, strong and weak.

use std::ops::Deref;
use std::sync::Arc;

use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// Neither count can overflow, since each sender also holds an `Arc`, which aborts first.
pub(crate) struct SenderCounts {
    strong: AtomicUsize,
    weak: AtomicUsize,
}

impl SenderCounts {
    /// Counts the sender that [`Strong::first`] will make.
    pub(crate) fn new() -> Self {
        Self {
            strong: AtomicUsize::new(1),
            weak: AtomicUsize::new(0),
        }
    }

    /// Once this is zero it stays so, and everything that was sent can be seen.
    #[inline]
    pub(crate) fn strong(&self) -> usize {
        // Acquire: pairs with the drop of each `Strong`.
        self.strong.load(Acquire)
    }

    pub(crate) fn weak(&self) -> usize {
        self.weak.load(Relaxed)
    }
}

/// What the ends of a channel share.
pub(crate) trait HasSenders {
    fn senders(&self) -> &SenderCounts;

    fn last_sender_left(&self);
}

/// A sender's reference to its channel, which keeps it open.
pub(crate) struct Strong<C: HasSenders>(Arc<C>);

impl<C: HasSenders> Strong<C> {
    pub(crate) fn first(channel: C) -> Self {
        Self(Arc::new(channel))
    }

    /// A reference for a receiver.
    pub(crate) fn share(&self) -> Arc<C> {
        self.0.clone()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn downgrade(&self) -> Weak<C> {
        Weak::new(&self.0)
    }
}

impl<C: HasSenders> Deref for Strong<C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        &self.0
    }
}

impl<C: HasSenders> Clone for Strong<C> {
    #[inline]
    fn clone(&self) -> Self {
        // Relaxed: `self` keeps the count above zero.
        self.senders().strong.fetch_add(1, Relaxed);
        Self(self.0.clone())
    }
}

impl<C: HasSenders> Drop for Strong<C> {
    #[inline]
    fn drop(&mut self) {
        if self.senders().strong.fetch_sub(1, AcqRel) == 1 {
            self.last_sender_left();
        }
    }
}

/// A reference that does not keep the channel open.
pub(crate) struct Weak<C: HasSenders>(Arc<C>);

impl<C: HasSenders> Weak<C> {
    fn new(channel: &Arc<C>) -> Self {
        channel.senders().weak.fetch_add(1, Relaxed);
        Self(channel.clone())
    }

    pub(crate) fn senders(&self) -> &SenderCounts {
        self.0.senders()
    }

    pub(crate) fn upgrade(&self) -> Option<Strong<C>> {
        let add_one = |count| (count > 0).then(|| count + 1);
        let strong = &self.senders().strong;
        strong.fetch_update(Acquire, Acquire, add_one).ok()?;
        Some(Strong(self.0.clone()))
    }
}

impl<C: HasSenders> Clone for Weak<C> {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl<C: HasSenders> Drop for Weak<C> {
    fn drop(&mut self) {
        self.senders().weak.fetch_sub(1, Relaxed);
    }
}

/// Declares `$weak`, and what it has in common with `$sender`, a wrapper of `Strong<$channel<T>>`.
macro_rules! weak_sender {
    ($weak:ident, $sender:ident, $channel:ident) => {
        #[doc = concat!("A [`", stringify!($sender), "`] that does not keep the channel open, and")]
        /// must be upgraded to send.
        pub struct $weak<T>($crate::sync::base::senders::Weak<$channel<T>>);

        impl<T> $weak<T> {
            /// Gives a sender, unless the last one has been dropped.
            pub fn upgrade(&self) -> Option<$sender<T>> {
                self.0.upgrade().map($sender)
            }
        }

        impl<T> $sender<T> {
            /// Makes a handle that does not keep the channel open.
            #[must_use = "this makes a new handle, and leaves the sender as it is"]
            pub fn downgrade(&self) -> $weak<T> {
                $weak(self.0.downgrade())
            }

            /// Whether both senders belong to one channel.
            pub fn same_channel(&self, other: &Self) -> bool {
                self.0.is_same(&other.0)
            }
        }

        $crate::sync::base::senders::weak_sender!(@handle $weak);
        $crate::sync::base::senders::weak_sender!(@handle $sender);
    };
    (@handle $name:ident) => {
        impl<T> $name<T> {
            /// The number of senders that keep the channel open.
            pub fn strong_count(&self) -> usize {
                self.0.senders().strong()
            }

            /// The number of weak senders.
            pub fn weak_count(&self) -> usize {
                self.0.senders().weak()
            }
        }

        impl<T> Clone for $name<T> {
            #[inline]
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use weak_sender;
