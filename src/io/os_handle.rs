//! Lends a wrapper's descriptor (Unix) or handle (Windows) through std's traits.

/// Implements `AsFd` and `AsRawFd`, or `AsHandle` and `AsRawHandle`, by way of `$inner`.
macro_rules! lend_os_handle {
    ($name:ty, |$this:ident| $inner:expr) => {
        $crate::io::os_handle::lend_os_handle!(
            unix, fd, AsFd::as_fd -> BorrowedFd, AsRawFd::as_raw_fd -> RawFd, $name, $this, $inner
        );
        $crate::io::os_handle::lend_os_handle!(
            windows, windows::io, AsHandle::as_handle -> BorrowedHandle,
            AsRawHandle::as_raw_handle -> RawHandle, $name, $this, $inner
        );
    };
    (
        $os:ident, $($module:ident)::+, $lend:ident::$borrow:ident -> $borrowed:ident,
        $lend_raw:ident::$borrow_raw:ident -> $raw:ident, $name:ty, $this:ident, $inner:expr
    ) => {
        #[cfg($os)]
        impl std::os::$($module)::+::$lend for $name {
            #[track_caller]
            fn $borrow(&self) -> std::os::$($module)::+::$borrowed<'_> {
                let $this = self;
                std::os::$($module)::+::$lend::$borrow($inner)
            }
        }

        #[cfg($os)]
        impl std::os::$($module)::+::$lend_raw for $name {
            #[track_caller]
            fn $borrow_raw(&self) -> std::os::$($module)::+::$raw {
                let $this = self;
                std::os::$($module)::+::$lend_raw::$borrow_raw($inner)
            }
        }
    };
}

pub(crate) use lend_os_handle;

/// Whether a read or a write may wait for a peer, and so for ever.
#[cfg(unix)]
pub(crate) fn is_stream(file: &std::fs::File) -> bool {
    !file.metadata().is_ok_and(|metadata| metadata.is_file())
}

/// Whether a read or a write may wait for a peer. Here a pipe's metadata says that it is a file.
#[cfg(windows)]
#[allow(unsafe_code)]
pub(crate) fn is_stream(file: &impl std::os::windows::io::AsRawHandle) -> bool {
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};

    // SAFETY: the call takes any handle, and touches no memory.
    unsafe { GetFileType(file.as_raw_handle()) != FILE_TYPE_DISK }
}
