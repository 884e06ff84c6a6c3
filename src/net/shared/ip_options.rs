//! Socket options that several IP sockets have.

/// A getter and a setter for each option, passed on to the `socket2` methods named in brackets.
macro_rules! socket_options {
    ($(
        $(#[cfg($only:meta)])?
        $what:literal, $get:ident [$get_raw:ident], $set:ident [$set_raw:ident]: $type:ty;
    )+) => {$(
        #[doc = concat!("Gets ", $what, ".")]
        $(#[cfg($only)])?
        pub fn $get(&self) -> std::io::Result<$type> {
            self.options().$get_raw()
        }

        #[doc = concat!("Sets ", $what, ".")]
        $(#[cfg($only)])?
        pub fn $set(&self, value: $type) -> std::io::Result<()> {
            self.options().$set_raw(value)
        }
    )+};
}

macro_rules! ttl_options {
    () => {
        $crate::net::shared::ip_options::socket_options! {
            "the number of hops that an outgoing IPv4 packet may make (`IP_TTL`)",
            ttl [ttl_v4], set_ttl [set_ttl_v4]: u32;
        }
    };
}

/// How a TCP connection sends small writes and how it closes.
macro_rules! connection_options {
    () => {
        $crate::net::shared::ip_options::socket_options! {
            "whether small writes are sent at once instead of gathered (`TCP_NODELAY`)",
            nodelay [tcp_nodelay], set_nodelay [set_tcp_nodelay]: bool;
        }

        /// Gets how long closing waits for unsent data (`SO_LINGER`).
        pub fn linger(&self) -> std::io::Result<Option<std::time::Duration>> {
            self.options().linger()
        }

        /// Sets how long closing waits for unsent data (`SO_LINGER`).
        #[deprecated(note = "a linger time makes drop block its worker; see `set_zero_linger`")]
        pub fn set_linger(&self, duration: Option<std::time::Duration>) -> std::io::Result<()> {
            self.options().set_linger(duration)
        }

        /// Makes closing discard unsent data and reset the connection, with no `TIME_WAIT`.
        pub fn set_zero_linger(&self) -> std::io::Result<()> {
            self.options().set_linger(Some(std::time::Duration::ZERO))
        }
    };
}

/// How outgoing packets are marked and which interface they use.
macro_rules! routing_options {
    () => {
        $crate::net::shared::ip_options::socket_options! {
            #[cfg(not(any(
                target_os = "fuchsia", target_os = "haiku", target_os = "illumos",
                target_os = "redox", target_os = "solaris",
            )))]
            "the type-of-service field of outgoing IPv4 packets (`IP_TOS`)",
            tos_v4 [tos_v4], set_tos_v4 [set_tos_v4]: u32;

            #[cfg(any(
                target_os = "android", target_os = "dragonfly", target_os = "freebsd",
                target_os = "fuchsia", target_os = "linux", target_os = "macos",
                target_os = "netbsd", target_os = "openbsd",
            ))]
            "the traffic class of outgoing IPv6 packets (`IPV6_TCLASS`)",
            tclass_v6 [tclass_v6], set_tclass_v6 [set_tclass_v6]: u32;
        }

        #[doc(hidden)]
        #[deprecated(note = "renamed to `tos_v4`")]
        #[cfg(any(
            target_os = "android",
            target_os = "linux",
            target_os = "macos",
            windows
        ))]
        pub fn tos(&self) -> std::io::Result<u32> {
            self.tos_v4()
        }

        #[doc(hidden)]
        #[deprecated(note = "renamed to `set_tos_v4`")]
        #[cfg(any(
            target_os = "android",
            target_os = "linux",
            target_os = "macos",
            windows
        ))]
        pub fn set_tos(&self, value: u32) -> std::io::Result<()> {
            self.set_tos_v4(value)
        }

        /// Gets the name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
        #[cfg(any(target_os = "android", target_os = "fuchsia", target_os = "linux"))]
        pub fn device(&self) -> std::io::Result<Option<Vec<u8>>> {
            self.options().device()
        }

        /// Ties the socket to the named interface, or to none (`SO_BINDTODEVICE`).
        #[cfg(any(target_os = "android", target_os = "fuchsia", target_os = "linux"))]
        pub fn bind_device(&self, interface: Option<&[u8]>) -> std::io::Result<()> {
            self.options().bind_device(interface)
        }
    };
}

pub(crate) use {connection_options, routing_options, socket_options, ttl_options};
