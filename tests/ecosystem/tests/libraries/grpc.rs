//! tonic's own `Server` and `Channel`.

use std::net::SocketAddr;

use axum::Router;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request};
use tonic_health::ServingStatus;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus::{NotServing, Serving};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::server::health_reporter;

use crate::harness::*;

async fn connect(address: SocketAddr) -> HealthClient<Channel> {
    let endpoint = Channel::from_shared(format!("http://{address}")).unwrap();
    HealthClient::new(endpoint.connect().await.unwrap())
}

fn about(service: &str) -> HealthCheckRequest {
    let service = service.into();
    HealthCheckRequest { service }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn unary_and_streaming_calls_work_and_the_server_stops() {
    let (reporter, health) = health_reporter();
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = incoming.local_addr().unwrap();
    let (stop, stopped) = oneshot::channel();
    let stopped = async { stopped.await.unwrap() };
    let server = Server::builder().serve_with_incoming_shutdown(health, incoming, stopped);
    let server = tokio::spawn(server);
    let mut client = connect(address).await;

    assert_eq!(
        client.check(about("")).await.unwrap().get_ref().status(),
        Serving
    );
    assert_eq!(
        client.check(about("unknown")).await.unwrap_err().code(),
        Code::NotFound
    );

    let mut updates = client.watch(about("")).await.unwrap().into_inner();
    assert_eq!(updates.message().await.unwrap().unwrap().status(), Serving);
    reporter
        .set_service_status("", ServingStatus::NotServing)
        .await;
    assert_eq!(
        updates.message().await.unwrap().unwrap().status(),
        NotServing
    );

    drop(updates);
    stop.send(()).unwrap();
    server.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_deadline_cancels_the_call_at_both_ends_on_the_paused_clock() {
    let (handler, mut requests) = held();
    let app = Router::new().route("/grpc.health.v1.Health/Check", handler);
    let mut client = connect(start(app).await).await;

    let (mut request, begun) = (Request::new(about("")), Instant::now());
    request.set_timeout(HOUR);
    let status = client.check(request).await.unwrap_err();
    assert!(status.message().contains("Timeout expired"), "{status:?}");
    requests.recv().await.unwrap().closed().await;
    assert_eq!(begun.elapsed(), HOUR);
}
