//! A UDP socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use super::addr::{self, ToSocketAddrs, ip_address};
use super::shared::conversions::registered_socket;
use super::shared::datagram::{datagram_methods, receive_methods};
use super::shared::ip_options::{routing_options, socket_options, ttl_options};
use super::shared::opening;
use super::shared::receive::{self, Buffer, MioSocket, Mode};
use crate::io::at_await::at_await;
use crate::io::{Direction, Interest, Ready, Registered};

/// A UDP socket.
///
/// Every method takes `&self`, so tasks can share one socket in an `Arc`. When the port of a
/// connected peer is closed, the next send or receive of any kind fails with `ConnectionRefused`,
/// once for each such notice, and the socket stays usable.
///
/// ```
/// use fusee::net::UdpSocket;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let server = UdpSocket::bind("127.0.0.1:0").await?;
/// let client = UdpSocket::bind("127.0.0.1:0").await?;
/// client.send_to(b"ping", server.local_addr()?).await?;
///
/// let mut buf = [0; 1500];
/// let (len, sender) = server.recv_from(&mut buf).await?;
/// assert_eq!((&buf[..len], sender), (&b"ping"[..], client.local_addr()?));
/// # Ok(())
/// # }
/// ```
pub struct UdpSocket {
    io: Registered<mio::net::UdpSocket>,
}

impl UdpSocket {
    /// Binds to the first address that `addr` names and that can be bound. Port 0 asks the system
    /// for a free one.
    ///
    /// # Errors
    ///
    /// The failure of the lookup, or of the last address.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    pub fn bind<A: ToSocketAddrs>(addr: A) -> impl Future<Output = io::Result<UdpSocket>> {
        opening(async move {
            addr::try_each(addr, |address| async move {
                UdpSocket::register(mio::net::UdpSocket::bind(address)?)
            })
            .await
        })
    }

    #[track_caller]
    fn register(socket: mio::net::UdpSocket) -> io::Result<UdpSocket> {
        Registered::assuming(socket, Interest::BOTH_WAYS, Ready::WRITABLE)
            .map(|io| UdpSocket { io })
    }

    /// Makes the first usable address that `addr` names the peer of [`send`](Self::send), and the
    /// only sender that is heard. Nothing is sent.
    pub fn connect<A: ToSocketAddrs>(&self, addr: A) -> impl Future<Output = io::Result<()>> {
        at_await(async move {
            addr::try_each(addr, |address| async move { self.io.connect(address) }).await
        })
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.io.local_addr()
    }

    /// The address that the socket is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.io.peer_addr()
    }

    /// Sends `buf` as one datagram to the first address that `addr` names, and returns its length.
    ///
    /// # Errors
    ///
    /// If the lookup fails, the address is of the wrong IP version, or the datagram is too long.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: a future that has not completed has sent nothing.
    pub fn send_to<A: ToSocketAddrs>(
        &self,
        buf: &[u8],
        addr: A,
    ) -> impl Future<Output = io::Result<usize>> {
        at_await(async move {
            let target = addr::resolve(addr).await?.next();
            let why = "no addresses to send data to";
            let target = target.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, why))?;
            self.io
                .async_io(Interest::WRITABLE, |socket| socket.send_to(buf, target))
                .await
        })
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` instead of waiting.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.io
            .try_io(Interest::WRITABLE, |socket| socket.send_to(buf, target))
    }

    /// The poll form of [`send_to`](Self::send_to). Only the task that polled last for sending is
    /// woken.
    #[track_caller]
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        self.io
            .poll_io(cx, Direction::Write, |socket| socket.send_to(buf, target))
    }

    datagram_methods!(SocketAddr);

    fn receive(&self, buf: &mut (impl Buffer + ?Sized), mode: Mode) -> io::Result<usize> {
        receive::recv(&*self.io, buf, mode)
    }

    fn receive_from(
        &self,
        buf: &mut (impl Buffer + ?Sized),
        mode: Mode,
    ) -> io::Result<(usize, SocketAddr)> {
        let (len, sender) = receive::recv_from(&*self.io, buf, mode)?;
        Ok((len, ip_address(&sender)?))
    }

    receive_methods!(
        Peek, SocketAddr,
        /// Copies the next datagram, leaving it queued, and returns its length.
        peek, try_peek, poll_peek, peek_from, try_peek_from, poll_peek_from
    );

    /// Waits for a datagram and returns its sender, leaving it queued.
    pub fn peek_sender(&self) -> impl Future<Output = io::Result<SocketAddr>> {
        self.io.async_io(Interest::READABLE, next_sender)
    }

    /// Like [`peek_sender`](Self::peek_sender), but fails with `WouldBlock` instead of waiting.
    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        self.io.try_io(Interest::READABLE, next_sender)
    }

    /// The poll form of [`peek_sender`](Self::peek_sender). Only the task that polled last for
    /// receiving is woken.
    #[track_caller]
    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.io.poll_io(cx, Direction::Read, next_sender)
    }

    /// Joins an IPv4 multicast group on the interface that has the address `interface`, or on one
    /// of the system's choice if that is unspecified.
    pub fn join_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.io.join_multicast_v4(&multiaddr, &interface)
    }

    /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
    pub fn leave_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.io.leave_multicast_v4(&multiaddr, &interface)
    }

    /// Joins an IPv6 multicast group on the interface with this index, or on one of the system's
    /// choice for 0.
    pub fn join_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.io.join_multicast_v6(multiaddr, interface)
    }

    /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
    pub fn leave_multicast_v6(&self, multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.io.leave_multicast_v6(multiaddr, interface)
    }

    socket_options! {
        "whether the socket may send to a broadcast address (`SO_BROADCAST`)",
        broadcast [broadcast], set_broadcast [set_broadcast]: bool;

        "whether this host hears its own IPv4 multicasts (`IP_MULTICAST_LOOP`)",
        multicast_loop_v4 [multicast_loop_v4], set_multicast_loop_v4 [set_multicast_loop_v4]: bool;

        "whether this host hears its own IPv6 multicasts (`IPV6_MULTICAST_LOOP`)",
        multicast_loop_v6 [multicast_loop_v6], set_multicast_loop_v6 [set_multicast_loop_v6]: bool;

        "the number of hops that an IPv4 multicast may make (`IP_MULTICAST_TTL`)",
        multicast_ttl_v4 [multicast_ttl_v4], set_multicast_ttl_v4 [set_multicast_ttl_v4]: u32;
    }
    ttl_options!();
    routing_options!();
}

registered_socket!(UdpSocket, std::net::UdpSocket);

fn next_sender(socket: &mio::net::UdpSocket) -> io::Result<SocketAddr> {
    ip_address(&socket.lend(|socket| socket.peek_sender())?)
}
