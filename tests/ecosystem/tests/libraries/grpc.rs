//! tonic, on `serve` and hyper's client, and with its own transport.

use std::time::Duration;

use axum::Router;
use fusee::interop::hyper::serve;
use fusee::interop::tower::Timeout;
use fusee::time::Instant;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request};
use tonic_health::ServingStatus;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus::{NotServing, Serving};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::server::health_reporter;

use crate::harness::*;

const CHECK: &str = "/grpc.health.v1.Health/Check";

fn with_deadline(deadline: Duration) -> Request<HealthCheckRequest> {
    let mut request = Request::new(HealthCheckRequest::default());
    request.set_timeout(deadline);
    request
}

async fn channel(address: std::net::SocketAddr) -> HealthClient<Channel> {
    let endpoint = Channel::from_shared(format!("http://{address}")).unwrap();
    HealthClient::new(endpoint.connect().await.unwrap())
}

#[test]
fn unary_and_streaming_calls_need_no_tokio() {
    native(async {
        let (reporter, health) = health_reporter();
        let (listener, address) = listen().await;
        fusee::spawn(serve(listener, Routes::new(health)).into_future());
        let origin = format!("http://{address}").parse().unwrap();
        let mut client = HealthClient::with_origin(client(true), origin);

        let reply = client.check(with_deadline(HANG)).await.unwrap();
        assert_eq!(reply.get_ref().status(), Serving);
        let unknown = client
            .check(HealthCheckRequest {
                service: "unknown".into(),
            })
            .await;
        assert_eq!(unknown.unwrap_err().code(), Code::NotFound);

        let mut updates = client
            .watch(HealthCheckRequest::default())
            .await
            .unwrap()
            .into_inner();
        assert_eq!(updates.message().await.unwrap().unwrap().status(), Serving);
        reporter
            .set_service_status("", ServingStatus::NotServing)
            .await;
        assert_eq!(
            updates.message().await.unwrap().unwrap().status(),
            NotServing
        );
    });
}

#[test]
fn a_deadline_on_fusees_timers_cancels_the_call_at_both_ends() {
    paused(async {
        let (handler, mut requests) = held();
        let address = start(Router::new().route(CHECK, handler)).await;
        let origin = format!("http://{address}").parse().unwrap();
        let transport = Timeout::new(client(true), Duration::from_secs(5));
        let mut client = HealthClient::with_origin(transport, origin);

        let start = Instant::now();
        let status = client
            .check(HealthCheckRequest::default())
            .await
            .unwrap_err();
        assert!(status.message().contains("timed out"), "{status:?}");
        requests.recv().await.unwrap().closed().await;
        assert_eq!(start.elapsed().as_secs(), 5);
    });
}

#[test]
fn tonics_channel_enforces_a_deadline_through_compat() {
    compat(async {
        let (handler, mut requests) = held();
        let mut client = channel(start(Router::new().route(CHECK, handler)).await).await;

        let status = client
            .check(with_deadline(Duration::from_millis(200)))
            .await
            .unwrap_err();
        assert!(status.message().contains("Timeout expired"), "{status:?}");
        // On a loaded machine the call may have been cancelled before it reached the handler.
        if let Ok(mut request) = requests.try_recv() {
            request.closed().await;
        }
    });
}

#[test]
fn tonics_own_server_runs_through_compat() {
    compat(async {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = incoming.local_addr().unwrap();
        fusee::spawn(Server::builder().serve_with_incoming(health_reporter().1, incoming));

        let reply = channel(address)
            .await
            .check(with_deadline(HANG))
            .await
            .unwrap();
        assert_eq!(reply.get_ref().status(), Serving);
    });
}
