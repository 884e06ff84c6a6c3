//! What the tests and the benchmark share: a certificate, and QUIC endpoints that use it.

use std::net::UdpSocket;
use std::sync::Arc;

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, ServerConfig};

/// A new self-signed certificate for the loopback address.
pub fn certificate() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    (made.cert.der().clone(), key)
}

/// A QUIC server and a client that trusts it, on loopback.
pub struct QuicPair {
    pub server: Endpoint,
    pub client: Endpoint,
}

impl QuicPair {
    pub fn new(runtime: Arc<dyn quinn::Runtime>) -> Self {
        let (certificate, key) = certificate();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let endpoint = |server| {
            let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
            // As quinn advises. The default buffer drops packets even on loopback.
            rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 4 << 20).unwrap();
            Endpoint::new(
                EndpointConfig::default(),
                server,
                socket,
                Arc::clone(&runtime),
            )
            .unwrap()
        };
        let server = endpoint(Some(
            ServerConfig::with_single_cert(vec![certificate], key).unwrap(),
        ));
        let mut client = endpoint(None);
        client
            .set_default_client_config(ClientConfig::with_root_certificates(roots.into()).unwrap());
        Self { server, client }
    }

    /// The client's end and the server's end of a new connection.
    pub async fn connect(&self) -> (Connection, Connection) {
        let connecting = self
            .client
            .connect(self.server.local_addr().unwrap(), "127.0.0.1");
        let accepting = async { self.server.accept().await.unwrap().await };
        tokio::try_join!(connecting.unwrap(), accepting).unwrap()
    }
}
