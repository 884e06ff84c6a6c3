//! Downloads over one QUIC connection.

use std::net::UdpSocket;
use std::sync::Arc;

use adapters::Tokio;
use adapters::runtime::{Runtime, in_tasks_of};
use bytes::Bytes;
use measure::{Sample, Setup};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivateKeyDer;
use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, ServerConfig, TokioRuntime};

/// Four streams at a time, each fetching a reply of `size` bytes.
pub fn downloads(setup: &Setup) -> Sample {
    let size = setup.size;
    let mut runtime = Tokio::start(setup);
    let (client, server) = runtime.block_on(connect());
    runtime.0.spawn(answer(server, vec![7; size].into()));
    in_tasks_of(runtime, setup, 4, |_, mut lane| {
        let client = client.clone();
        async move {
            while lane.begin(1) {
                let (mut request, mut reply) = client.open_bi().await.unwrap();
                request.write_all(b"get").await.unwrap();
                request.finish().unwrap();
                let mut received = 0;
                while let Some(chunk) = reply.read_chunk(usize::MAX, true).await.unwrap() {
                    received += chunk.bytes.len();
                }
                assert_eq!(received, size);
            }
        }
    })
}

async fn answer(connection: Connection, contents: Bytes) {
    while let Ok((mut reply, mut request)) = connection.accept_bi().await {
        let contents = contents.clone();
        tokio::spawn(async move {
            request.read_to_end(16).await.unwrap();
            reply.write_chunk(contents).await.unwrap();
        });
    }
}

/// The client's end and the server's.
async fn connect() -> (Connection, Connection) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let trusting = ClientConfig::with_root_certificates(roots.into()).unwrap();
    let serving = ServerConfig::with_single_cert(vec![made.cert.into()], key).unwrap();

    let [client, server] = [None, Some(serving)].map(|serving| {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        // As quinn advises. The default buffer drops packets even on loopback.
        rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 4 << 20).unwrap();
        let runtime = Arc::new(TokioRuntime);
        Endpoint::new(EndpointConfig::default(), serving, socket, runtime).unwrap()
    });
    let connecting = client.connect_with(trusting, server.local_addr().unwrap(), "localhost");
    let accepting = async { server.accept().await.unwrap().await };
    tokio::try_join!(connecting.unwrap(), accepting).unwrap()
}
