use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};

use fusee::net::{ToSocketAddrs, lookup_host};
use futures_util::FutureExt;

use crate::*;

fn without_a_runtime(literal: impl ToSocketAddrs) -> Vec<SocketAddr> {
    let addresses = lookup_host(literal).now_or_never().expect("no lookup");
    addresses.unwrap().collect()
}

#[test]
fn literal_addresses_need_no_lookup() {
    let ip = Ipv4Addr::LOCALHOST;
    let v4 = SocketAddr::from((ip, 80));
    let v6 = SocketAddr::from((Ipv6Addr::LOCALHOST, 80));

    assert_eq!(without_a_runtime(v4), [v4]);
    assert_eq!(without_a_runtime(SocketAddrV4::new(ip, 80)), [v4]);
    assert_eq!(without_a_runtime((ip, 80)), [v4]);
    assert_eq!(without_a_runtime((IpAddr::from(ip), 80)), [v4]);
    assert_eq!(without_a_runtime("127.0.0.1:80"), [v4]);
    assert_eq!(without_a_runtime(String::from("[::1]:80")), [v6]);
    assert_eq!(without_a_runtime(("::1", 80)), [v6]);
    assert_eq!(without_a_runtime((ip.to_string(), 80)), [v4]);
    assert_eq!(without_a_runtime(&[v6, v4][..]), [v6, v4]);
}

#[test]
fn a_name_is_looked_up() {
    run(async {
        let from_text: Vec<_> = lookup_host("localhost:80").await?.collect();
        let from_pair: Vec<_> = lookup_host(("localhost", 80)).await?.collect();
        assert!(from_text[0].ip().is_loopback());
        assert_eq!(from_text[0].port(), 80);
        assert_eq!(from_text, from_pair);
        Ok(())
    });
}

#[test]
fn no_port_or_no_address_is_invalid_input() {
    run(async {
        let none: &[SocketAddr] = &[];
        let udp = UdpSocket::bind(ANY_PORT).await?;
        for kind in [
            kind_of(TcpListener::bind("localhost").await),
            kind_of(TcpListener::bind(none).await),
            kind_of(TcpStream::connect(none).await),
            kind_of(udp.send_to(b"", none).await),
        ] {
            assert_eq!(kind, ErrorKind::InvalidInput);
        }
        Ok(())
    });
}
