//! Describes a process and starts it.

use std::ffi::OsStr;
use std::io;
#[cfg(unix)]
use std::os::unix::process::CommandExt;
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{ExitStatus, Output, Stdio};

use super::Child;
use crate::io::at_await::at_await;

/// A description of a process, which can be started any number of times.
///
/// The settings and their defaults are those of [`std::process::Command`].
///
/// ```
/// # #[cfg(unix)]
/// # fusee::runtime::Runtime::new()?.block_on(async {
/// let output = fusee::process::Command::new("echo").arg("hello").output().await?;
/// assert_eq!(output.stdout, b"hello\n");
/// # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Command {
    std: std::process::Command,
    kill_on_drop: bool,
}

macro_rules! settings {
    ($(
        $(#[$attribute:meta])*
        $name:ident $([$($generics:tt)+])? ($($value:ident: $type:ty),*);
    )+) => {$(
        $(#[$attribute])*
        pub fn $name $(<$($generics)+>)? (&mut self, $($value: $type),*) -> &mut Command {
            self.std.$name($($value),*);
            self
        }
    )+};
}

impl Command {
    /// Describes a run of `program`, which is looked up in `PATH` unless it is a path itself.
    pub fn new<S: AsRef<OsStr>>(program: S) -> Command {
        std::process::Command::new(program).into()
    }

    settings! {
        /// Adds one argument, which no shell splits or expands.
        arg[S: AsRef<OsStr>](arg: S);
        /// Adds several arguments.
        args[I: IntoIterator<Item = S>, S: AsRef<OsStr>](args: I);
        /// Sets an environment variable.
        env[K: AsRef<OsStr>, V: AsRef<OsStr>](key: K, val: V);
        /// Sets several environment variables.
        envs[I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>](vars: I);
        /// Leaves an environment variable out, whether it was set or inherited.
        env_remove[K: AsRef<OsStr>](key: K);
        /// Leaves out every environment variable set or inherited so far.
        env_clear();
        /// Sets the working directory.
        current_dir[P: AsRef<Path>](dir: P);
        /// Sets where the standard input comes from. The default is to inherit it.
        stdin[T: Into<Stdio>](cfg: T);
        /// Sets where the standard output goes. The default is to inherit it.
        stdout[T: Into<Stdio>](cfg: T);
        /// Sets where the standard error stream goes. The default is to inherit it.
        stderr[T: Into<Stdio>](cfg: T);
        /// Sets the user that the process runs as.
        #[cfg(unix)]
        uid(id: u32);
        /// Sets the group that the process runs as.
        #[cfg(unix)]
        gid(id: u32);
        /// Sets the name that the process is told it has, in place of the program's path.
        #[cfg(unix)]
        arg0[S: AsRef<OsStr>](arg: S);
        /// Puts the process in this process group, or for zero in a new one that it leads.
        #[cfg(unix)]
        process_group(pgroup: i32);
        /// Adds text to the command line with no quoting or escaping.
        #[cfg(windows)]
        raw_arg[S: AsRef<OsStr>](text_to_append_as_is: S);
        /// Sets the flags passed to `CreateProcess`.
        #[cfg(windows)]
        creation_flags(flags: u32);
    }

    /// Runs `f` in the new process, just before it becomes the program. An error fails the spawn.
    ///
    /// # Safety
    ///
    /// As for [`CommandExt::pre_exec`]: `f` runs after `fork`, in a copy of a process with other
    /// threads, so it must not allocate, lock or do anything else that a signal handler must not.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub unsafe fn pre_exec<F>(&mut self, f: F) -> &mut Command
    where
        F: FnMut() -> io::Result<()> + Send + Sync + 'static,
    {
        // SAFETY: the caller has made the same promise.
        unsafe { self.std.pre_exec(f) };
        self
    }

    /// Sets whether dropping the [`Child`] kills a process that still runs. The default is no.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Command {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// What [`kill_on_drop`](Self::kill_on_drop) has set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.kill_on_drop
    }

    /// The underlying description, for its getters.
    pub fn as_std(&self) -> &std::process::Command {
        &self.std
    }

    /// The underlying description, for settings that have no method here.
    pub fn as_std_mut(&mut self) -> &mut std::process::Command {
        &mut self.std
    }

    /// The underlying description, which knows nothing of `kill_on_drop`.
    pub fn into_std(self) -> std::process::Command {
        self.std
    }

    /// Starts the process.
    ///
    /// # Errors
    ///
    /// As [`std::process::Command::spawn`], and if a pipe cannot be registered with the runtime.
    ///
    /// # Panics
    ///
    /// On Unix, outside a runtime with I/O enabled. No process is started then.
    #[inline]
    #[track_caller]
    pub fn spawn(&mut self) -> io::Result<Child> {
        // Panics without a reactor, while there is still no process to lose.
        #[cfg(unix)]
        crate::engine::scheduler::context::reactor();
        Child::new(self.std.spawn()?, self.kill_on_drop)
    }

    /// Starts the process now, and returns a future of its exit status.
    ///
    /// Any pipes that were asked for are closed. Errors and panics are those of
    /// [`spawn`](Self::spawn).
    #[inline]
    #[track_caller]
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        at_await(async {
            let mut child = child?;
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        })
    }

    /// Starts the process now, and returns a future of its exit status and all that it prints.
    ///
    /// Unlike std's, this always pipes the standard output and error, whatever was set, and the
    /// standard input is inherited unless set. Errors and panics are those of
    /// [`spawn`](Self::spawn).
    #[inline]
    #[track_caller]
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        at_await(async { child?.wait_with_output().await })
    }
}

impl From<std::process::Command> for Command {
    fn from(std: std::process::Command) -> Command {
        Command {
            std,
            kill_on_drop: false,
        }
    }
}
