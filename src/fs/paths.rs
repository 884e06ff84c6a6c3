//! The calls that take paths: each is its counterpart in std, run on the blocking pool.

use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use crate::io::at_await::at_await;
use crate::io::blocking::{change, look};

/// A running example, in which `dir` holds one `file` that reads "hello".
macro_rules! example {
    ($($line:literal),+) => {
        concat!(
            "```\n",
            "# use fusee::fs;\n",
            "# let temporary = tempfile::tempdir()?;\n",
            "# let (dir, file) = (temporary.path(), temporary.path().join(\"greeting\"));\n",
            "# std::fs::write(&file, \"hello\")?;\n",
            "# fusee::runtime::Runtime::new()?.block_on(async {\n",
            $($line, "\n",)+
            "# std::io::Result::Ok(()) })?; std::io::Result::Ok(())\n",
            "```",
        )
    };
}
pub(super) use example;

macro_rules! path_calls {
    ($($(#[$attribute:meta])* $name:ident($($path:ident),+) -> $output:ty = $effect:ident $std:path;)+) => {$(
        $(#[$attribute])*
        ///
        #[doc = concat!("[`", stringify!($std), "`] has the details and the errors.")]
        pub fn $name($($path: impl AsRef<Path>),+) -> impl Future<Output = io::Result<$output>> {
            at_await(async move {
                $(let $path = $path.as_ref().to_owned();)+
                $effect(move || $std($($path),+)).await
            })
        }
    )+};
}

path_calls! {
    /// Returns the absolute form of `path`, with every symbolic link resolved.
    ///
    #[doc = example!("assert!(fs::canonicalize(&file).await?.is_absolute());")]
    canonicalize(path) -> PathBuf = look std::fs::canonicalize;

    /// Copies a file's contents and permissions over `to`, and returns the number of bytes.
    ///
    #[doc = example!(r#"assert_eq!(fs::copy(&file, dir.join("backup")).await?, 5);"#)]
    copy(from, to) -> u64 = change std::fs::copy;

    /// Creates a directory, whose parent must exist.
    ///
    #[doc = example!(r#"fs::create_dir(dir.join("cache")).await?;"#)]
    create_dir(path) -> () = change std::fs::create_dir;

    /// Creates a directory and any missing parents. It may exist already.
    ///
    #[doc = example!(r#"fs::create_dir_all(dir.join("cache/images")).await?;"#)]
    create_dir_all(path) -> () = change std::fs::create_dir_all;

    /// Makes `link` a second name of the file at `original`.
    ///
    #[doc = example!(r#"fs::hard_link(&file, dir.join("alias")).await?;"#)]
    hard_link(original, link) -> () = change std::fs::hard_link;

    /// Returns the size, type, permissions and times of `path`, following symbolic links.
    ///
    #[doc = example!("assert_eq!(fs::metadata(&file).await?.len(), 5);")]
    metadata(path) -> Metadata = look std::fs::metadata;

    /// Reads a whole file.
    ///
    #[doc = example!(r#"assert_eq!(fs::read(&file).await?, b"hello");"#)]
    read(path) -> Vec<u8> = look std::fs::read;

    /// Returns the path that a symbolic link holds.
    ///
    #[doc = example!(r#"assert!(fs::read_link(&file).await.is_err(), "not a link");"#)]
    read_link(path) -> PathBuf = look std::fs::read_link;

    /// Reads a whole file, which must be UTF-8.
    ///
    #[doc = example!(r#"assert_eq!(fs::read_to_string(&file).await?, "hello");"#)]
    read_to_string(path) -> String = look std::fs::read_to_string;

    /// Removes an empty directory.
    ///
    #[doc = example!(r#"assert!(fs::remove_dir(dir).await.is_err(), "not empty");"#)]
    remove_dir(path) -> () = change std::fs::remove_dir;

    /// Removes a directory with everything in it. Symbolic links are removed, not followed.
    ///
    #[doc = example!("fs::remove_dir_all(dir).await?;")]
    remove_dir_all(path) -> () = change std::fs::remove_dir_all;

    /// Removes a file or a symbolic link.
    ///
    #[doc = example!("fs::remove_file(&file).await?;")]
    remove_file(path) -> () = change std::fs::remove_file;

    /// Moves a file or directory within its file system, replacing a file at `to`.
    ///
    #[doc = example!(r#"fs::rename(&file, dir.join("archived")).await?;"#)]
    rename(from, to) -> () = change std::fs::rename;

    /// Like [`metadata`], but describes a symbolic link itself.
    ///
    #[doc = example!("assert!(!fs::symlink_metadata(&file).await?.is_symlink());")]
    symlink_metadata(path) -> Metadata = look std::fs::symlink_metadata;

    /// Says whether `path` leads to anything. A broken symbolic link does not.
    ///
    #[doc = example!("assert!(fs::try_exists(&file).await?);")]
    try_exists(path) -> bool = look std::fs::exists;

    /// Makes `link` a symbolic link to `original`.
    ///
    #[doc = example!(r#"fs::symlink(&file, dir.join("latest")).await?;"#)]
    #[cfg(unix)]
    symlink(original, link) -> () = change std::os::unix::fs::symlink;

    /// Makes `link` a symbolic link to the directory `original`.
    #[cfg(windows)]
    symlink_dir(original, link) -> () = change std::os::windows::fs::symlink_dir;

    /// Makes `link` a symbolic link to the file `original`.
    #[cfg(windows)]
    symlink_file(original, link) -> () = change std::os::windows::fs::symlink_file;
}

/// Sets the permissions of a file or directory.
///
#[doc = example!(
    "let permissions = fs::metadata(&file).await?.permissions();",
    r#"fs::write(dir.join("sibling"), "").await?;"#,
    r#"fs::set_permissions(dir.join("sibling"), permissions).await?;"#
)]
///
/// [`std::fs::set_permissions`] has the details and the errors.
pub fn set_permissions(
    path: impl AsRef<Path>,
    perm: Permissions,
) -> impl Future<Output = io::Result<()>> {
    at_await(async move {
        let path = path.as_ref().to_owned();
        change(move || std::fs::set_permissions(path, perm)).await
    })
}

/// Makes `contents` the whole of a file, creating it if need be.
///
/// A `Vec<u8>`, `String` or `Bytes` passed by value is not copied.
///
#[doc = example!(r#"fs::write(&file, "goodbye").await?;"#)]
///
/// [`std::fs::write`] has the details and the errors.
pub fn write(
    path: impl AsRef<Path>,
    contents: impl AsRef<[u8]>,
) -> impl Future<Output = io::Result<()>> {
    at_await(async move {
        let path = path.as_ref().to_owned();
        let contents = super::owned::into_bytes(contents);
        change(move || std::fs::write(path, contents)).await
    })
}
