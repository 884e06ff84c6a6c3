//! The settings for opening a file, creating a directory and stamping a file with times.

use std::io;
#[cfg(target_vendor = "apple")]
use std::os::darwin::fs::FileTimesExt;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
#[cfg(windows)]
use std::os::windows::fs::{FileTimesExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use super::File;
use super::paths::example;
use crate::engine::blocking::unjoined;
use crate::io::at_await::at_await;
use crate::io::blocking::{change, look};

/// How to open a [`File`]. The options and their rules are those of [`std::fs::OpenOptions`].
///
#[doc = example!(
    "use fusee::io::AsyncWriteExt;",
    "",
    "let mut log = fs::OpenOptions::new().append(true).create(true).open(&file).await?;",
    r#"log.write_all(b" again").await?;"#,
    "log.flush().await?;"
)]
#[derive(Clone, Debug)]
pub struct OpenOptions {
    std: std::fs::OpenOptions,
    /// Whether opening might create or empty the file. It never goes back to false.
    may_change: bool,
}

macro_rules! options {
    ($($(#[$attribute:meta])* $name:ident($value:ident: $type:ty) $(changes if $changes:expr)?;)+) => {$(
        $(#[$attribute])*
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            $(self.may_change |= $changes;)?
            self.std.$name($value);
            self
        }
    )+};
}

impl OpenOptions {
    /// Starts with every option off.
    pub fn new() -> Self {
        Self {
            std: std::fs::OpenOptions::new(),
            may_change: false,
        }
    }

    options! {
        /// Allows reading.
        read(read: bool);
        /// Allows writing, from the start of the file and over what is there.
        write(write: bool);
        /// Allows writing, with every write going to the end of the file.
        append(append: bool);
        /// Empties the file on opening. Needs `write`.
        truncate(truncate: bool) changes if truncate;
        /// Creates the file if it is missing. Needs `write` or `append`.
        create(create: bool) changes if create;
        /// Creates the file, and fails if anything is at its path, in one atomic step.
        create_new(create_new: bool) changes if create_new;
        /// Sets the permission bits of a new file, before the umask. The default is `0o666`.
        #[cfg(unix)]
        mode(mode: u32);
        /// Adds flags to those passed to `open`, replacing any that were added before.
        #[cfg(unix)]
        custom_flags(flags: i32) changes if flags & (libc::O_CREAT | libc::O_TRUNC) != 0;
        /// Sets `CreateFile`'s `dwDesiredAccess`, overriding `read`, `write` and `append`.
        #[cfg(windows)]
        access_mode(access: u32);
        /// Sets `CreateFile`'s `dwShareMode`. The default shares reading, writing and deletion.
        #[cfg(windows)]
        share_mode(share: u32);
        /// Sets the flags in `CreateFile`'s `dwFlagsAndAttributes`.
        #[cfg(windows)]
        custom_flags(flags: u32) changes if flags != 0;
        /// Sets the attributes in `CreateFile`'s `dwFlagsAndAttributes`.
        #[cfg(windows)]
        attributes(attributes: u32);
        /// Sets how far the server of a named pipe may impersonate this process.
        #[cfg(windows)]
        security_qos_flags(flags: u32);
    }

    /// Opens the file at `path`.
    ///
    /// # Errors
    ///
    /// As [`std::fs::OpenOptions::open`], which also refuses options that contradict each other.
    pub fn open(&self, path: impl AsRef<Path>) -> impl Future<Output = io::Result<File>> {
        at_await(async move {
            let (options, path) = (self.std.clone(), path.as_ref().to_owned());
            let open = move || options.open(path);
            let opened = match self.may_change {
                // Opening a FIFO waits for its other end.
                true => change(|| unjoined(open)).await,
                false => look(open).await,
            };
            opened.map(File::from_std)
        })
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<std::fs::OpenOptions> for OpenOptions {
    fn from(options: std::fs::OpenOptions) -> Self {
        Self {
            std: options,
            may_change: true,
        }
    }
}

/// How to create a directory.
///
#[doc = example!(r#"fs::DirBuilder::new().recursive(true).create(dir.join("a/b")).await?;"#)]
#[derive(Debug, Default)]
pub struct DirBuilder {
    recursive: bool,
    #[cfg(unix)]
    mode: Option<u32>,
}

impl DirBuilder {
    /// Starts with the settings of [`create_dir`](super::create_dir).
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates missing parents too, and accepts a directory that exists already.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.recursive = recursive;
        self
    }

    /// Sets the permission bits of new directories, before the umask. The default is `0o777`.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Creates the directory at `path`.
    ///
    /// # Errors
    ///
    /// As [`std::fs::DirBuilder::create`].
    pub fn create(&self, path: impl AsRef<Path>) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            let mut builder = std::fs::DirBuilder::new();
            builder.recursive(self.recursive);
            #[cfg(unix)]
            if let Some(mode) = self.mode {
                builder.mode(mode);
            }
            let path = path.as_ref().to_owned();
            change(move || builder.create(path)).await
        })
    }
}

/// The times for [`File::set_times`] to set. Those not given stay as they are.
///
#[doc = example!(
    "let file = fs::File::create(&file).await?;",
    "file.set_times(fs::FileTimes::new().set_accessed(std::time::SystemTime::now())).await?;"
)]
#[derive(Clone, Debug, Default)]
#[must_use = "pass the times to `File::set_times`"]
pub struct FileTimes(pub(super) std::fs::FileTimes);

impl FileTimes {
    /// Starts with no time given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the time of the last access.
    pub fn set_accessed(self, t: SystemTime) -> Self {
        Self(self.0.set_accessed(t))
    }

    /// Gives the time of the last change.
    pub fn set_modified(self, t: SystemTime) -> Self {
        Self(self.0.set_modified(t))
    }

    /// Gives the time of creation.
    #[cfg(any(windows, target_vendor = "apple"))]
    pub fn set_created(self, t: SystemTime) -> Self {
        Self(self.0.set_created(t))
    }
}
