//! Turns names into socket addresses. Literal addresses never leave the calling task.

use std::net::{
    IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6, ToSocketAddrs as _,
};
use std::{io, iter, option, vec};

use self::sealed::{Query, ToQuery};
use crate::io::at_await::at_await;
use crate::io::blocking::look;

/// Anything that names socket addresses: an address, a slice of them, an `(ip, port)` or
/// `(host, port)` pair, or a `"host:port"` string.
///
/// A host name is looked up by the system's resolver on the blocking pool. An abandoned look-up
/// leaves the pool's queue, and no shutdown waits for it. The trait is sealed.
pub trait ToSocketAddrs: ToQuery {}

mod sealed {
    use std::net::SocketAddr;

    /// Owns its text, so that a lookup can outlive the future that began it.
    #[derive(Debug)]
    pub enum Query {
        One(SocketAddr),
        Several(Vec<SocketAddr>),
        HostAndPort(String, u16),
        Text(String),
    }

    pub trait ToQuery {
        fn to_query(&self) -> Query;
    }
}

/// The addresses that `host` names.
///
/// ```
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// for address in fusee::net::lookup_host("localhost:80").await? {
///     assert!(address.ip().is_loopback());
/// }
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// If the port is missing or malformed, or the resolver does not know the name.
pub fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> impl Future<Output = io::Result<impl Iterator<Item = SocketAddr>>> {
    at_await(resolve(host))
}

/// Holds a lone address without allocating.
type Addresses = iter::Chain<option::IntoIter<SocketAddr>, vec::IntoIter<SocketAddr>>;

pub(super) async fn resolve(names: impl ToSocketAddrs) -> io::Result<Addresses> {
    let query = names.to_query();
    let (lone, list) = match query {
        Query::One(address) => (Some(address), Vec::new().into_iter()),
        Query::Several(list) => (None, list.into_iter()),
        Query::Text(text) => (None, look(move || text.to_socket_addrs()).await?),
        Query::HostAndPort(host, port) => {
            (None, look(move || (host, port).to_socket_addrs()).await?)
        }
    };
    Ok(lone.into_iter().chain(list))
}

/// Tries each address in turn, and returns the first success or the last failure.
pub(super) async fn try_each<T, F: Future<Output = io::Result<T>>>(
    names: impl ToSocketAddrs,
    mut attempt: impl FnMut(SocketAddr) -> F,
) -> io::Result<T> {
    let mut failure = None;
    for address in resolve(names).await? {
        match attempt(address).await {
            Ok(success) => return Ok(success),
            Err(error) => failure = Some(error),
        }
    }
    let why = "could not resolve to any address";
    Err(failure.unwrap_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, why)))
}

/// The system's answer as an IP address, which it is unless the descriptor is of another family.
pub(super) fn ip_address(address: &socket2::SockAddr) -> io::Result<SocketAddr> {
    address.as_socket().ok_or_else(|| {
        let why = "invalid address family (not IPv4 or IPv6)";
        io::Error::new(io::ErrorKind::InvalidInput, why)
    })
}

macro_rules! to_socket_addrs {
    ($($($type:ty),+ => |$value:ident| $query:expr;)+) => {$($(
        impl ToSocketAddrs for $type {}

        impl ToQuery for $type {
            #[inline]
            fn to_query(&self) -> Query {
                let $value = self;
                $query
            }
        }
    )+)+};
}

to_socket_addrs! {
    SocketAddr => |address| Query::One(*address);
    SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |address| Query::One((*address).into());
    &[SocketAddr] => |list| Query::Several(list.to_vec());
    str, String => |text| text.parse().map_or_else(|_| Query::Text(text.to_owned()), Query::One);
    (&str, u16), (String, u16) => |pair| match pair.0.parse() {
        Ok(ip) => Query::One(SocketAddr::new(ip, pair.1)),
        Err(_) => Query::HostAndPort(pair.0.to_owned(), pair.1),
    };
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {}

impl<T: ToSocketAddrs + ?Sized> ToQuery for &T {
    #[inline]
    fn to_query(&self) -> Query {
        T::to_query(self)
    }
}
