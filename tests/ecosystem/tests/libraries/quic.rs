//! quinn, with no Tokio runtime.

use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Duration;

use fusee::interop::quinn::Runtime;
use fusee::time::Instant;
use fusee_ecosystem::QuicPair;
use futures_util::future::try_join_all;
use quinn::ConnectionError;

use crate::harness::*;

#[test]
fn connections_that_share_a_socket_transfer_intact() {
    native(async {
        let pair = QuicPair::new(Arc::new(Runtime));
        let mut transfers = Vec::new();
        for seed in 0..4 {
            let (client, server) = pair.connect().await;
            transfers.push(fusee::spawn(async move {
                let sent: Vec<u8> = (0..2_000_000_u32)
                    .map(|i| ((i + seed) % 251) as u8)
                    .collect();
                let upload = async {
                    client
                        .open_uni()
                        .await
                        .unwrap()
                        .write_all(&sent)
                        .await
                        .unwrap()
                };
                let receive = async {
                    server
                        .accept_uni()
                        .await
                        .unwrap()
                        .read_to_end(usize::MAX)
                        .await
                };
                let ((), received) = fusee::join!(upload, receive);
                assert!(received.unwrap() == sent);
            }));
        }
        try_join_all(transfers).await.unwrap();
        pair.client.wait_idle().await;
    });
}

#[test]
fn a_silent_connection_times_out_on_the_paused_clock() {
    paused(async {
        let pair = QuicPair::new(Arc::new(Runtime));
        let (client, _server) = pair.connect().await;
        let start = Instant::now();
        assert_eq!(client.closed().await, ConnectionError::TimedOut);
        assert!(
            start.elapsed() >= Duration::from_secs(29),
            "{:?}",
            start.elapsed()
        );
    });
}

#[test]
fn an_unanswered_handshake_does_not_end_the_endpoint() {
    paused(async {
        let pair = QuicPair::new(Arc::new(Runtime));
        // Connected elsewhere, so the kernel refuses our packets while the port stays ours.
        let refusing = UdpSocket::bind("127.0.0.1:0").unwrap();
        refusing.connect(pair.server.local_addr().unwrap()).unwrap();
        let attempt = pair
            .client
            .connect(refusing.local_addr().unwrap(), "127.0.0.1");
        assert_eq!(
            attempt.unwrap().await.unwrap_err(),
            ConnectionError::TimedOut
        );

        let (client, server) = pair.connect().await;
        client.send_datagram("still here".into()).unwrap();
        assert_eq!(server.read_datagram().await.unwrap(), "still here");
    });
}
