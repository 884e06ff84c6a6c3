//! Signals on Unix, and console events on Windows.
//!
//! [`ctrl_c`] works on both. The module named after each system has the rest.

mod broadcast;
#[cfg(unix)]
mod doorbell;
#[cfg(unix)]
mod relay;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

use crate::io::at_await::at_await;

/// Waits for the user to press Ctrl-C, counting from the first poll.
///
/// On Unix that first poll replaces the default action of `SIGINT` for the rest of the process's
/// life: even after the future is dropped, Ctrl-C no longer ends the program.
///
/// ```no_run
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// fusee::signal::ctrl_c().await?;
/// println!("shutting down");
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// If the handler cannot be installed.
///
/// # Panics
///
/// On Unix, if polled outside a runtime with I/O enabled.
///
/// # Cancel safety
///
/// A press that comes while no such future exists may be missed. In a loop, pin one future outside
/// it, or keep a listener from the system's module.
pub fn ctrl_c() -> impl Future<Output = std::io::Result<()>> {
    at_await(async move {
        #[cfg(unix)]
        let mut presses = unix::signal(unix::SignalKind::interrupt())?;
        #[cfg(windows)]
        let mut presses = windows::ctrl_c()?;
        presses.recv().await;
        Ok(())
    })
}
