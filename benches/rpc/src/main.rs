//! A sampler of calls over tonic and quinn, with both ends in one runtime.

mod quic;

use std::process::ExitCode;

use adapters::Tokio;
use adapters::runtime::in_tasks;
use measure::{Sample, Setup};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

fn main() -> ExitCode {
    measure::sampler_main(|setup| match setup.workload.as_str() {
        "tonic" => Some(unary_calls(setup)),
        "quinn" => Some(quic::downloads(setup)),
        _ => None,
    })
}

/// `size` tasks make unary calls with a deadline over one `Channel`.
fn unary_calls(setup: &Setup) -> Sample {
    let mut shared = None;
    in_tasks::<Tokio, _>(setup, setup.size, |_, mut lane| {
        let mut client = HealthClient::new(shared.get_or_insert_with(start_server).clone());
        async move {
            while lane.begin(1) {
                let mut request = tonic::Request::new(HealthCheckRequest::default());
                request.set_timeout(std::time::Duration::from_secs(5));
                let reply = client.check(request).await.unwrap();
                assert_eq!(reply.get_ref().status(), ServingStatus::Serving);
            }
        }
    })
}

fn start_server() -> Channel {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    let (_, health) = tonic_health::server::health_reporter();
    tokio::spawn(Server::builder().serve_with_incoming(health, incoming.with_nodelay(Some(true))));
    Channel::from_shared(url).unwrap().connect_lazy()
}
