//! Creating and opening pipes.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle, RawHandle};
use std::{io, ptr};

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    CreateFileW, FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, OPEN_EXISTING,
    PIPE_ACCESS_DUPLEX, PIPE_ACCESS_INBOUND, PIPE_ACCESS_OUTBOUND, SECURITY_IDENTIFICATION,
    SECURITY_SQOS_PRESENT, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::Pipes::{
    CreateNamedPipeW, PIPE_READMODE_MESSAGE, PIPE_REJECT_REMOTE_CLIENTS, PIPE_TYPE_MESSAGE,
    PIPE_UNLIMITED_INSTANCES, SetNamedPipeHandleState,
};

use super::{NamedPipeClient, NamedPipeServer, PipeMode};

/// From `Win32_System_SystemServices`, which is too large to compile for one constant.
const ACCESS_SYSTEM_SECURITY: u32 = 0x0100_0000;
const DEFAULT_BUFFER_SIZE: u32 = 64 * 1024;

/// Methods that turn one flag of a field on or off.
macro_rules! switches {
    ($($(#[$doc:meta])+ $method:ident($on:ident) => $field:ident: $flag:expr;)+) => {$(
        $(#[$doc])+
        pub fn $method(&mut self, $on: bool) -> &mut Self {
            set(&mut self.$field, $flag, $on);
            self
        }
    )+};
}

fn set(flags: &mut u32, flag: u32, on: bool) {
    *flags = if on { *flags | flag } else { *flags & !flag };
}

/// How to create an instance of a pipe.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    open_flags: u32,
    /// Apart from the other flags, since it shares its bit with one.
    owner_flag: u32,
    pipe_flags: u32,
    instances: u32,
    outgoing: u32,
    incoming: u32,
}

impl ServerOptions {
    /// A stream of bytes in both directions, for local clients, with buffers of 64 KiB.
    pub fn new() -> ServerOptions {
        ServerOptions {
            open_flags: PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED,
            owner_flag: 0,
            pipe_flags: PIPE_REJECT_REMOTE_CLIENTS,
            instances: PIPE_UNLIMITED_INSTANCES,
            outgoing: DEFAULT_BUFFER_SIZE,
            incoming: DEFAULT_BUFFER_SIZE,
        }
    }

    /// Whether the pipe carries bytes or messages. The server reads it likewise.
    pub fn pipe_mode(&mut self, pipe_mode: PipeMode) -> &mut Self {
        let messages = PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE;
        set(
            &mut self.pipe_flags,
            messages,
            pipe_mode == PipeMode::Message,
        );
        self
    }

    switches! {
        /// Whether clients may write. If not, one that asks to gets `PermissionDenied`.
        access_inbound(allowed) => open_flags: PIPE_ACCESS_INBOUND;
        /// Whether clients may read. If not, one that asks to gets `PermissionDenied`.
        access_outbound(allowed) => open_flags: PIPE_ACCESS_OUTBOUND;
        /// Whether to fail with `PermissionDenied` if the name has an instance already. Setting it
        /// on a server's first instance shows that no other process has taken the name.
        first_pipe_instance(first) => open_flags: FILE_FLAG_FIRST_PIPE_INSTANCE;
        /// Whether the handle may change the pipe's access control list (`WRITE_DAC`).
        write_dac(requested) => open_flags: WRITE_DAC;
        /// Whether the handle may change the pipe's audit list (`ACCESS_SYSTEM_SECURITY`).
        access_system_security(requested) => open_flags: ACCESS_SYSTEM_SECURITY;
        /// Whether clients on other machines are turned away, as they are by default.
        reject_remote_clients(reject) => pipe_flags: PIPE_REJECT_REMOTE_CLIENTS;
        /// Whether the handle may change the pipe's owner (`WRITE_OWNER`). To Windows this is the
        /// same flag as [`first_pipe_instance`](Self::first_pipe_instance).
        write_owner(requested) => owner_flag: WRITE_OWNER;
    }

    /// How many instances the name can have, where the default is any number. All of them must
    /// give the same.
    ///
    /// # Panics
    ///
    /// If it is more than 254.
    #[track_caller]
    pub fn max_instances(&mut self, instances: usize) -> &mut Self {
        assert!(
            instances < PIPE_UNLIMITED_INSTANCES as usize,
            "a pipe's limit is at most 254 instances; for no limit, leave `max_instances` out"
        );
        self.instances = instances as u32;
        self
    }

    /// The size of the buffer for bytes to the client.
    pub fn out_buffer_size(&mut self, buffer: u32) -> &mut Self {
        self.outgoing = buffer;
        self
    }

    /// The size of the buffer for bytes from the client.
    pub fn in_buffer_size(&mut self, buffer: u32) -> &mut Self {
        self.incoming = buffer;
        self
    }

    /// Creates an instance of the pipe named `addr`, such as `\\.\pipe\service`.
    #[track_caller]
    pub fn create(&self, addr: impl AsRef<OsStr>) -> io::Result<NamedPipeServer> {
        // SAFETY: the attributes may be null.
        unsafe { self.create_with_security_attributes_raw(addr, ptr::null_mut()) }
    }

    /// Like [`create`](Self::create), with a say in who may open the pipe.
    ///
    /// # Safety
    ///
    /// `attrs` is null, or points to a valid `SECURITY_ATTRIBUTES`.
    #[track_caller]
    pub unsafe fn create_with_security_attributes_raw(
        &self,
        addr: impl AsRef<OsStr>,
        attrs: *mut c_void,
    ) -> io::Result<NamedPipeServer> {
        let name = wide(addr.as_ref())?;
        // SAFETY: the name is terminated, the caller vouches for `attrs`, and the handle is new.
        NamedPipeServer::register(unsafe {
            owned(CreateNamedPipeW(
                name.as_ptr(),
                self.open_flags | self.owner_flag,
                self.pipe_flags,
                self.instances,
                self.outgoing,
                self.incoming,
                0,
                attrs.cast(),
            ))?
        })
    }
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// How to open an instance of a pipe.
#[derive(Clone, Debug)]
pub struct ClientOptions {
    access: u32,
    impersonation: u32,
    mode: PipeMode,
}

impl ClientOptions {
    /// For reading and writing bytes. The server may identify the client, but not act as it.
    pub fn new() -> Self {
        ClientOptions {
            access: GENERIC_READ | GENERIC_WRITE,
            impersonation: SECURITY_IDENTIFICATION,
            mode: PipeMode::Byte,
        }
    }

    switches! {
        /// Whether the client will read.
        read(allowed) => access: GENERIC_READ;
        /// Whether the client will write.
        write(allowed) => access: GENERIC_WRITE;
    }

    /// What the server may do in the client's name: the `SECURITY_*` flags of `CreateFileW`, in
    /// place of `SECURITY_IDENTIFICATION`. `SECURITY_SQOS_PRESENT` is added to them.
    pub fn security_qos_flags(&mut self, flags: u32) -> &mut Self {
        self.impersonation = flags;
        self
    }

    /// Whether to read bytes or messages. Only a pipe that was created for messages has those.
    pub fn pipe_mode(&mut self, pipe_mode: PipeMode) -> &mut Self {
        self.mode = pipe_mode;
        self
    }

    /// Connects to a free instance of the pipe named `addr`.
    ///
    /// # Errors
    ///
    /// `NotFound` if the name has no instance. The system's `ERROR_PIPE_BUSY` if each has a client:
    /// pause, and try again.
    #[track_caller]
    pub fn open(&self, addr: impl AsRef<OsStr>) -> io::Result<NamedPipeClient> {
        // SAFETY: the attributes may be null.
        unsafe { self.open_with_security_attributes_raw(addr, ptr::null_mut()) }
    }

    /// Like [`open`](Self::open), with attributes for the handle.
    ///
    /// # Safety
    ///
    /// `attrs` is null, or points to a valid `SECURITY_ATTRIBUTES`.
    #[track_caller]
    pub unsafe fn open_with_security_attributes_raw(
        &self,
        addr: impl AsRef<OsStr>,
        attrs: *mut c_void,
    ) -> io::Result<NamedPipeClient> {
        let name = wide(addr.as_ref())?;
        let flags = self.impersonation | SECURITY_SQOS_PRESENT | FILE_FLAG_OVERLAPPED;
        // SAFETY: the name is terminated, the caller vouches for `attrs`, and the handle is new.
        let pipe = unsafe {
            owned(CreateFileW(
                name.as_ptr(),
                self.access,
                0,
                attrs.cast(),
                OPEN_EXISTING,
                flags,
                ptr::null_mut(),
            ))?
        };
        if self.mode == PipeMode::Message {
            let (handle, unchanged) = (pipe.as_raw_handle(), ptr::null());
            let mode = PIPE_READMODE_MESSAGE;
            // SAFETY: the handle is open, and the mode outlives the call.
            if unsafe { SetNamedPipeHandleState(handle, &mode, unchanged, unchanged) } == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        NamedPipeClient::register(pipe)
    }
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// A name as Windows takes it. One with a zero inside would name another pipe.
fn wide(name: &OsStr) -> io::Result<Vec<u16>> {
    if name.as_encoded_bytes().contains(&0) {
        let why = "a pipe's name cannot contain a zero character";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    Ok(name.encode_wide().chain([0]).collect())
}

/// # Safety
///
/// `handle` is what the thread's last system call returned: a new handle, or the invalid one.
unsafe fn owned(handle: RawHandle) -> io::Result<OwnedHandle> {
    // SAFETY: passed on to the caller.
    let handle = unsafe { HandleOrInvalid::from_raw_handle(handle) };
    handle.try_into().map_err(|_| io::Error::last_os_error())
}
