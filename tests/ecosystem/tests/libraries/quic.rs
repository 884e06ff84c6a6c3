//! quinn, on the runtime that it chooses for itself.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{ClientConfig, Connection, ConnectionError, Endpoint, ServerConfig};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::harness::*;

/// A client's endpoint, and that of a server which it trusts.
fn endpoints() -> (Endpoint, Endpoint) {
    let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
    let (serving, trusting) = tls_configs();
    let serving = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(serving).unwrap()));
    let trusting = ClientConfig::new(Arc::new(QuicClientConfig::try_from(trusting).unwrap()));
    let mut client = Endpoint::client(any_port).unwrap();
    client.set_default_client_config(trusting);
    (client, Endpoint::server(serving, any_port).unwrap())
}

async fn connect((client, server): &(Endpoint, Endpoint)) -> (Connection, Connection) {
    let connecting = client.connect(server.local_addr().unwrap(), "127.0.0.1");
    let accepting = async { server.accept().await.unwrap().await };
    tokio::try_join!(connecting.unwrap(), accepting).unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn connections_that_share_a_socket_transfer_intact() {
    let endpoints = endpoints();
    let mut transfers = JoinSet::new();
    for seed in 0..4 {
        let (client, server) = connect(&endpoints).await;
        transfers.spawn(async move {
            let sent = pattern(2_000_000, seed);
            let upload = async { client.open_uni().await.unwrap().write_all(&sent).await };
            let receive = async {
                server
                    .accept_uni()
                    .await
                    .unwrap()
                    .read_to_end(1 << 30)
                    .await
            };
            let (uploaded, received) = tokio::join!(upload, receive);
            uploaded.unwrap();
            assert!(received.unwrap() == sent);
        });
    }
    transfers.join_all().await;
    endpoints.0.wait_idle().await;
}

#[tokio::test(start_paused = true)]
async fn a_silent_connection_times_out_on_the_paused_clock() {
    let endpoints = endpoints();
    let (client, _server) = connect(&endpoints).await;
    let begun = Instant::now();
    assert_eq!(client.closed().await, ConnectionError::TimedOut);
    assert!(begun.elapsed() >= 29 * SECOND, "{:?}", begun.elapsed());
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_handshake_does_not_end_the_endpoint() {
    let endpoints = endpoints();
    // Connected elsewhere, so the kernel refuses our packets while the port stays ours.
    let refusing = UdpSocket::bind("127.0.0.1:0").unwrap();
    refusing.connect(endpoints.1.local_addr().unwrap()).unwrap();
    let attempt = endpoints
        .0
        .connect(refusing.local_addr().unwrap(), "127.0.0.1");
    assert_eq!(
        attempt.unwrap().await.unwrap_err(),
        ConnectionError::TimedOut
    );

    let (client, server) = connect(&endpoints).await;
    client.send_datagram("still here".into()).unwrap();
    assert_eq!(server.read_datagram().await.unwrap(), "still here");
}
