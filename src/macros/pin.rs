//! `pin!`.

/// Pins variables where they are, so that `&mut` of each is a future that can be awaited many times.
///
/// It takes the names of variables, as in `pin!(a, b)`, or `let` statements. For an expression,
/// there is [`std::pin::pin!`].
///
/// ```
/// use fusee::time::{Duration, sleep, timeout};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() {
/// fusee::pin! {
///     let job = sleep(Duration::from_secs(3));
/// }
/// while timeout(Duration::from_secs(1), &mut job).await.is_err() {
///     println!("still working");
/// }
/// # }
/// ```
#[macro_export]
macro_rules! pin {
    ($(let $name:ident = $value:expr;)+) => {
        $(
            let $name = $value;
            $crate::pin!($name);
        )+
    };
    ($($name:ident),* $(,)?) => {
        $(
            #[allow(unused_mut)]
            let mut $name = ::core::pin::pin!($name);
        )*
    };
}
