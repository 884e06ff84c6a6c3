//! `join!` and `try_join!`. The first is the second with an error that cannot happen.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::engine::waiting;

/// Waits for all of several futures, and gives a tuple of their outputs.
///
/// They are all polled by this task, with no allocation, so they overlap their waits but never run
/// in parallel: [`spawn`](crate::spawn) them for that. Each is dropped as soon as it finishes. To
/// stop at the first `Err`, use [`try_join!`](crate::try_join).
///
/// # Fairness
///
/// Each poll starts one future further along, so one that spends the task's whole
/// [budget](crate::task::coop) does not starve the others. With `join!(biased; a, b)`, each poll
/// starts at the first.
///
/// # Examples
///
/// ```
/// # #[fusee::main(flavor = "current_thread")]
/// # async fn main() {
/// let (name, age) = fusee::join!(async { "Ada" }, async { 36 });
/// assert_eq!((name, age), ("Ada", 36));
/// # }
/// ```
#[macro_export]
macro_rules! join {
    (biased; $($future:expr),* $(,)?) => {
        $crate::__join!(infallible InOrder 0, [] $($future,)*)
    };
    ($($future:expr),* $(,)?) => {
        $crate::__join!(infallible Rotating 0, [] $($future,)*)
    };
}

/// Waits for several futures that give a `Result`, until all succeed or one fails.
///
/// It gives `Ok` of a tuple of their values, or else the first `Err`, having dropped the other
/// futures and values. The errors must be of one type. In all else, `biased;` included, it is like
/// [`join!`](crate::join).
///
/// ```
/// # #[fusee::main(flavor = "current_thread")]
/// # async fn main() {
/// let never = std::future::pending::<Result<u8, _>>();
/// let refused = async { Err::<u8, _>("refused") };
/// assert_eq!(fusee::try_join!(never, refused), Err("refused"));
/// # }
/// ```
#[macro_export]
macro_rules! try_join {
    (biased; $($future:expr),* $(,)?) => {
        $crate::__join!(fallible InOrder 0, [] $($future,)*)
    };
    ($($future:expr),* $(,)?) => {
        $crate::__join!(fallible Rotating 0, [] $($future,)*)
    };
}

/// Gives one future at each step a position and a variable, which hygiene keeps apart from the
/// others, and then writes the code.
#[doc(hidden)]
#[macro_export]
macro_rules! __join {
    ($kind:ident $order:ident $count:expr, [$($named:tt)*] $future:expr, $($rest:tt)*) => {
        $crate::__join!($kind $order $count + 1, [$($named)* (joined $count, $future)] $($rest)*)
    };
    ($kind:ident $order:ident $count:expr, [$(($joined:ident $index:expr, $future:expr))*]) => {{
        let futures = ($($crate::macros::Joined::$kind($future),)*);
        let futures = ::core::pin::pin!(futures);
        // An output may be of a type that has no values.
        #[allow(unreachable_code)]
        let join = $crate::macros::Join::new(
            futures,
            $crate::macros::$order::<{ $count }>::START,
            |futures, first, cx| {
                // SAFETY: each future is pinned again at once.
                let ($($joined,)*) = unsafe { futures.get_unchecked_mut() };
                // SAFETY: the tuple is pinned, and nothing moves a future out of it.
                $(let mut $joined = unsafe { ::core::pin::Pin::new_unchecked($joined) };)*
                let (mut has_wrapped, mut is_pending) = (false, false);
                loop {
                    $(if has_wrapped && first == $index {
                        break;
                    } else if has_wrapped || first <= $index {
                        match $joined.as_mut().poll($crate::__join!(@check $kind), cx) {
                            ::core::task::Poll::Ready(::core::result::Result::Ok(())) => {}
                            ::core::task::Poll::Ready(::core::result::Result::Err(error)) => {
                                return ::core::task::Poll::Ready(::core::result::Result::Err(error));
                            }
                            ::core::task::Poll::Pending => is_pending = true,
                        }
                    })*
                    if has_wrapped || first == 0 {
                        break;
                    }
                    has_wrapped = true;
                }
                if is_pending {
                    return ::core::task::Poll::Pending;
                }
                ::core::task::Poll::Ready(::core::result::Result::Ok(($($joined.take(),)*)))
            },
        );
        $crate::__join!(@finish $kind join.await)
    }};

    (@check fallible) => { ::core::convert::identity };
    (@check infallible) => { ::core::result::Result::Ok };
    (@finish fallible $result:expr) => { $result };
    (@finish infallible $result:expr) => {
        match $result {
            ::core::result::Result::<_, ::core::convert::Infallible>::Ok(outputs) => outputs,
        }
    };
}

pin_project! {
    /// One of the joined futures, and then its value.
    #[project = Projected]
    #[project_replace = Replaced]
    #[derive(Debug)]
    // A tag of its own: reading one from a niche in the future would invalidate the future's
    // borrows of itself.
    #[repr(u8)]
    pub enum Joined<F, T> {
        Running { #[pin] future: F },
        Finished { value: T },
        Empty,
    }
}

impl<F, T> Joined<F, T> {
    #[inline]
    pub fn infallible(future: impl IntoFuture<IntoFuture = F, Output = T>) -> Self {
        let future = future.into_future();
        Self::Running { future }
    }

    #[inline]
    pub fn fallible<E>(future: impl IntoFuture<IntoFuture = F, Output = Result<T, E>>) -> Self {
        let future = future.into_future();
        Self::Running { future }
    }

    /// Polls the future if it is still running, and keeps its value if `check` passes its output.
    #[inline]
    #[track_caller]
    pub fn poll<E>(
        mut self: Pin<&mut Self>,
        check: impl FnOnce(F::Output) -> Result<T, E>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), E>>
    where
        F: Future,
    {
        let Projected::Running { future } = self.as_mut().project() else {
            return Poll::Ready(Ok(()));
        };
        Poll::Ready(match check(ready!(future.poll(cx))) {
            Ok(value) => {
                self.set(Self::Finished { value });
                Ok(())
            }
            Err(error) => {
                self.set(Self::Empty);
                Err(error)
            }
        })
    }

    #[inline]
    pub fn take(self: Pin<&mut Self>) -> T {
        match self.project_replace(Self::Empty) {
            Replaced::Finished { value } => value,
            _ => unreachable!("a join takes each value once, when all are there"),
        }
    }
}

/// Says which future each poll of a join starts at.
pub trait Order: Unpin {
    fn next_first(&mut self) -> usize;
}

#[derive(Debug)]
pub struct InOrder<const COUNT: usize>;

impl<const COUNT: usize> InOrder<COUNT> {
    pub const START: Self = Self;
}

impl<const COUNT: usize> Order for InOrder<COUNT> {
    #[inline]
    fn next_first(&mut self) -> usize {
        0
    }
}

#[derive(Debug)]
pub struct Rotating<const COUNT: usize>(usize);

impl<const COUNT: usize> Rotating<COUNT> {
    pub const START: Self = Self(0);
}

impl<const COUNT: usize> Order for Rotating<COUNT> {
    #[inline]
    fn next_first(&mut self) -> usize {
        let first = self.0;
        self.0 = if first + 1 < COUNT { first + 1 } else { 0 };
        first
    }
}

/// Has `poll_all` go once round the futures at each poll.
#[derive(Debug)]
pub struct Join<'a, Futures, O, PollAll> {
    futures: Pin<&'a mut Futures>,
    order: O,
    poll_all: PollAll,
}

impl<'a, Futures, O, PollAll> Join<'a, Futures, O, PollAll> {
    #[inline]
    pub fn new<Output>(futures: Pin<&'a mut Futures>, order: O, poll_all: PollAll) -> Self
    where
        PollAll: Fn(Pin<&mut Futures>, usize, &mut Context<'_>) -> Poll<Output>,
    {
        Self {
            futures,
            order,
            poll_all,
        }
    }
}

impl<Futures, O: Order, PollAll, Output> Future for Join<'_, Futures, O, PollAll>
where
    PollAll: Fn(Pin<&mut Futures>, usize, &mut Context<'_>) -> Poll<Output> + Unpin,
{
    type Output = Output;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Output> {
        let this = self.get_mut();
        let poll = (this.poll_all)(this.futures.as_mut(), this.order.next_first(), cx);
        if poll.is_pending() {
            waiting::pass_through();
        }
        poll
    }
}
