//! `select!`.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::engine::{budget, random, waiting};

/// Waits for the first of several futures, drops them all, and runs that one's handler.
///
/// ```text
/// select! {
///     biased;                                           // optional
///     pattern = future => handler,
///     pattern = future, if condition => { handler }
///     #[cfg(unix)]
///     pattern = future => handler,
///     else => handler,                                  // optional
/// }
/// ```
///
/// 1. The conditions are evaluated, from the top. A false one disables its branch.
/// 2. The futures are evaluated, from the top, those of disabled branches too. Each may be anything
///    that can be awaited.
/// 3. The futures of the enabled branches are polled, all by this task. An output that does not
///    match its pattern is dropped, and disables its branch.
/// 4. At the first match, every future is dropped, which ends its borrows. Then the handler runs,
///    and gives `select!` its value. If every branch is disabled, the `else` handler does.
///
/// There may be up to 64 branches. One whose `cfg` is false does not exist.
///
/// # Fairness
///
/// Each poll starts at a random branch, so one that is always ready does not starve the others.
/// After `biased;`, each poll starts at the top: put what must not be starved first. A task that
/// has spent its [budget](crate::task::coop) yields before it polls any branch.
///
/// # Cancel safety
///
/// A future that loses is dropped part of the way through. In a loop, use only futures that lose
/// nothing by that, such as a channel's `recv`; each method's documentation says whether it does.
/// Create any other future before the loop, [`pin!`](crate::pin) it, and select on `&mut` of it.
///
/// # Panics
///
/// If every branch is disabled and there is no `else`.
///
/// # Examples
///
/// ```
/// use fusee::time::{Duration, sleep};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() {
/// let (sender, mut inbox) = fusee::sync::mpsc::unbounded_channel();
/// sender.send("ping").unwrap();
///
/// let mut batch = Vec::new();
/// let mut window = std::pin::pin!(sleep(Duration::from_millis(5)));
/// loop {
///     fusee::select! {
///         Some(message) = inbox.recv(), if batch.len() < 100 => batch.push(message),
///         () = &mut window => break,
///     }
/// }
/// assert_eq!(batch, ["ping"]);
/// # }
/// ```
#[macro_export]
macro_rules! select {
    ($(biased;)?) => {
        ::core::compile_error!("`select!` needs a branch, such as `value = future => handler`")
    };
    (biased; $($branches:tt)+) => {
        $crate::__select!(@start true $($branches)+)
    };
    ($($branches:tt)+) => {
        $crate::__select!(@start false $($branches)+)
    };
}

/// Reads one branch at each step, and then writes the code.
///
/// A step has the bias, the branches so far, the variants and positions that no branch has taken
/// yet, and the unread input. The rules for `else` come first, since a failed `pat` is fatal.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@start $biased:tt $($input:tt)+) => {
        $crate::__select!(@read $biased [] [
            (B0 0) (B1 1) (B2 2) (B3 3) (B4 4) (B5 5) (B6 6) (B7 7)
            (B8 8) (B9 9) (B10 10) (B11 11) (B12 12) (B13 13) (B14 14) (B15 15)
            (B16 16) (B17 17) (B18 18) (B19 19) (B20 20) (B21 21) (B22 22) (B23 23)
            (B24 24) (B25 25) (B26 26) (B27 27) (B28 28) (B29 29) (B30 30) (B31 31)
            (B32 32) (B33 33) (B34 34) (B35 35) (B36 36) (B37 37) (B38 38) (B39 39)
            (B40 40) (B41 41) (B42 42) (B43 43) (B44 44) (B45 45) (B46 46) (B47 47)
            (B48 48) (B49 49) (B50 50) (B51 51) (B52 52) (B53 53) (B54 54) (B55 55)
            (B56 56) (B57 57) (B58 58) (B59 59) (B60 60) (B61 61) (B62 62) (B63 63)
        ] $($input)+)
    };

    (@read $biased:tt $read:tt $free:tt else => $otherwise:expr $(,)?) => {
        $crate::__select!(@write $biased $read $otherwise)
    };
    (@read $biased:tt $read:tt $free:tt else $($rest:tt)*) => {
        ::core::compile_error!("write `else => handler`, as the last branch of `select!`")
    };
    (@read $biased:tt $read:tt $free:tt) => {
        $crate::__select!(@write $biased $read ::core::panic!(
            "every branch of `select!` is disabled: add `else => ...` to say what happens then"
        ))
    };
    (@read $biased:tt $read:tt $free:tt #[cfg $predicate:tt] $($rest:tt)+) => {
        match () {
            #[cfg $predicate]
            () => $crate::__select!(@read $biased $read $free $($rest)+),
            #[cfg(not $predicate)]
            () => $crate::__select!(@skip [$biased $read $free] $($rest)+),
        }
    };
    (@read $biased:tt $read:tt [] $($rest:tt)+) => {
        ::core::compile_error!("`select!` takes at most 64 branches: use a `JoinSet` for more")
    };
    (@read $biased:tt [$($read:tt)*] [$place:tt $($free:tt)*]
        $pattern:pat = $future:expr $(, if $condition:expr)? => $handler:block, $($rest:tt)*
    ) => {
        $crate::__select!(@read $biased
            [$($read)* ($place $pattern, $future, $handler $(, $condition)?)] [$($free)*] $($rest)*)
    };
    (@read $biased:tt [$($read:tt)*] [$place:tt $($free:tt)*]
        $pattern:pat = $future:expr $(, if $condition:expr)? => $handler:block $($rest:tt)*
    ) => {
        $crate::__select!(@read $biased
            [$($read)* ($place $pattern, $future, $handler $(, $condition)?)] [$($free)*] $($rest)*)
    };
    (@read $biased:tt [$($read:tt)*] [$place:tt $($free:tt)*]
        $pattern:pat = $future:expr $(, if $condition:expr)? => $handler:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select!(@read $biased
            [$($read)* ($place $pattern, $future, $handler $(, $condition)?)] [$($free)*] $($($rest)*)?)
    };

    (@skip [$($step:tt)*] $p:pat = $f:expr $(, if $c:expr)? => $h:block, $($rest:tt)*) => {
        $crate::__select!(@read $($step)* $($rest)*)
    };
    (@skip [$($step:tt)*] $p:pat = $f:expr $(, if $c:expr)? => $h:block $($rest:tt)*) => {
        $crate::__select!(@read $($step)* $($rest)*)
    };
    (@skip [$($step:tt)*] $p:pat = $f:expr $(, if $c:expr)? => $h:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@read $($step)* $($($rest)*)?)
    };

    (@write $biased:tt [] $otherwise:expr) => {
        { $otherwise }
    };
    (@write $biased:tt
        [$((($variant:ident $index:tt) $pattern:pat, $future:expr, $handler:expr $(, $condition:expr)?))+]
        $otherwise:expr
    ) => {{
        enum __SelectWinner<$($variant),+> {
            $($variant($variant)),+
        }
        let mut winner = {
            let enabled = 0u64 $(| if true $(&& $condition)? { 1u64 << $index } else { 0u64 })+;
            // Literals and no call, so that the temporary of a `&mut future()` stays alive.
            let awaitables = ($($crate::macros::Awaitable { value: $future },)+);
            let futures = ::core::pin::pin!({
                // Moved as a whole, or the caller's future would keep room for it.
                let all = awaitables;
                ($(::core::future::IntoFuture::into_future(all.$index.value),)+)
            });
            // An output may be of a type that has no values.
            #[allow(unreachable_code)]
            let select = $crate::macros::Select::<_, _, { [$($index),+].len() }, $biased>::new(
                futures,
                enabled,
                |futures, branch, cx| match branch {
                    $($index => {
                        // SAFETY: the tuple is pinned, and nothing moves a future out of it.
                        let future = unsafe { futures.map_unchecked_mut(|all| &mut all.$index) };
                        let mut output = ::core::task::ready!(::core::future::Future::poll(future, cx));
                        // A pattern moves nothing until its guard has passed, so this only looks.
                        let mut matches = false;
                        #[allow(unreachable_patterns, unused_mut, unused_variables)]
                        match output {
                            $pattern if { matches = true; false } => ::core::unreachable!(),
                            _ => {}
                        }
                        ::core::task::Poll::Ready(matches.then_some(__SelectWinner::$variant(output)))
                    })+
                    _ => ::core::unreachable!(),
                },
            );
            select.await
        };
        match winner {
            $(::core::option::Option::Some(__SelectWinner::$variant($pattern)) => $handler,)+
            ::core::option::Option::None => $otherwise,
            #[allow(unreachable_patterns)]
            _ => ::core::unreachable!("a pattern of `select!` matched, and then did not"),
        }
    }};
}

/// Has the compiler underline the very expression that cannot be awaited.
#[derive(Debug)]
pub struct Awaitable<T: IntoFuture> {
    pub value: T,
}

/// Polls the enabled branches until one matches. The output is `None` if all are disabled.
#[derive(Debug)]
pub struct Select<'a, Futures, PollBranch, const COUNT: usize, const BIASED: bool> {
    futures: Pin<&'a mut Futures>,
    /// A bit for each branch.
    enabled: u64,
    /// Ready with `None` if the branch's output did not match.
    poll_branch: PollBranch,
}

impl<'a, Futures, PollBranch, const COUNT: usize, const BIASED: bool>
    Select<'a, Futures, PollBranch, COUNT, BIASED>
{
    #[inline]
    pub fn new<Winner>(futures: Pin<&'a mut Futures>, enabled: u64, poll_branch: PollBranch) -> Self
    where
        PollBranch: Fn(Pin<&mut Futures>, usize, &mut Context<'_>) -> Poll<Option<Winner>>,
    {
        Self {
            futures,
            enabled,
            poll_branch,
        }
    }
}

impl<Futures, PollBranch, Winner, const COUNT: usize, const BIASED: bool> Future
    for Select<'_, Futures, PollBranch, COUNT, BIASED>
where
    PollBranch: Fn(Pin<&mut Futures>, usize, &mut Context<'_>) -> Poll<Option<Winner>> + Unpin,
{
    type Output = Option<Winner>;

    #[inline]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Winner>> {
        // With no budget, a ready channel would look empty and lose to a branch that needs none.
        drop(ready!(budget::poll_proceed(cx)));

        let (this, noted_before) = (self.get_mut(), waiting::last());
        let mut branch = if BIASED || COUNT == 1 {
            0
        } else {
            random::below(COUNT as u32) as usize
        };
        for _ in 0..COUNT {
            if this.enabled & (1 << branch) != 0 {
                match (this.poll_branch)(this.futures.as_mut(), branch, cx) {
                    Poll::Ready(None) => this.enabled &= !(1 << branch),
                    Poll::Pending => waiting::pass_through(),
                    winner => {
                        waiting::restore(noted_before);
                        return winner;
                    }
                }
            }
            branch = if branch + 1 == COUNT { 0 } else { branch + 1 };
        }
        if this.enabled == 0 {
            return Poll::Ready(None);
        }
        Poll::Pending
    }
}
