//! What the system says about a pipe.

#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};

use windows_sys::Win32::System::Pipes::{GetNamedPipeInfo, PIPE_SERVER_END, PIPE_TYPE_MESSAGE};

/// Whether a pipe keeps the boundaries between writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PipeMode {
    /// It is one stream of bytes.
    Byte,
    /// Each write is a message, and no read spans two.
    Message,
}

/// One of an instance's two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PipeEnd {
    /// The end that opened it.
    Client,
    /// The end that created it.
    Server,
}

/// The settings of a pipe, from either end's `info`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipeInfo {
    /// How the server created the pipe.
    pub mode: PipeMode,
    /// The end that was asked.
    pub end: PipeEnd,
    /// How many instances the name can have. 255 means any number.
    pub max_instances: u32,
    /// The size of the buffer for outgoing bytes.
    pub out_buffer_size: u32,
    /// The size of the buffer for incoming bytes.
    pub in_buffer_size: u32,
}

impl PipeInfo {
    pub(super) fn of(pipe: BorrowedHandle<'_>) -> io::Result<PipeInfo> {
        let [mut flags, mut outgoing, mut incoming, mut instances] = [0; 4];
        let pipe = pipe.as_raw_handle();
        // SAFETY: the handle is open, and each pointer is to a live `u32`.
        let succeeded = unsafe {
            GetNamedPipeInfo(
                pipe,
                &mut flags,
                &mut outgoing,
                &mut incoming,
                &mut instances,
            )
        };
        if succeeded == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(PipeInfo {
            mode: match flags & PIPE_TYPE_MESSAGE {
                0 => PipeMode::Byte,
                _ => PipeMode::Message,
            },
            end: match flags & PIPE_SERVER_END {
                0 => PipeEnd::Client,
                _ => PipeEnd::Server,
            },
            max_instances: instances,
            out_buffer_size: outgoing,
            in_buffer_size: incoming,
        })
    }
}
