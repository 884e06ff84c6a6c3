//! What fusee shows of the work inside unchanged libraries.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use axum::extract::ws::WebSocketUpgrade;
use axum::http::StatusCode;
use axum::routing::any;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio::task;
use tokio::time::sleep;
use tower_http::timeout::TimeoutLayer;

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn the_timers_of_libraries_are_counted() {
    let timers = || fusee::runtime::Handle::current().metrics().timers();
    let (handler, mut requests) = held();
    let deadline = TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, HOUR);
    let address = start(hello().route("/held", handler).layer(deadline)).await;
    let client = client_builder(tls_configs().1)
        .pool_idle_timeout(None)
        .timeout(2 * HOUR);
    let request = client
        .build()
        .unwrap()
        .get(format!("http://{address}/held"));
    assert_eq!(timers().armed(), 0);

    let response = tokio::spawn(request.send());
    let _request = requests.recv().await.unwrap();
    sleep(SECOND).await;
    assert_eq!(timers().live(), 2, "tower-http's and reqwest's");

    let before = timers();
    let status = response.await.unwrap().unwrap().status();
    assert_eq!(status, StatusCode::GATEWAY_TIMEOUT);
    sleep(SECOND).await;
    assert_eq!(
        timers().fired() - before.fired(),
        2,
        "tower-http's, and the sleep above"
    );
    assert_eq!(timers().cancelled() - before.cancelled(), 1, "reqwest's");
    assert_eq!(timers().live(), 0);
}

/// Each handler stays blocked until the other requests have been answered and it has been named.
#[test]
fn a_blocked_handler_delays_no_other_request_and_is_named() {
    let (report, mut stalls) = mpsc::unbounded_channel();
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .on_stall(Duration::from_millis(20), move |stall| {
            let _ = report.send((stall.task_id(), stall.spawned_at().file()));
        })
        .build();
    runtime.unwrap().block_on(async {
        let (entered, mut blocked) = mpsc::unbounded_channel();
        let release = Arc::new(Barrier::new(2));
        let block = {
            let release = release.clone();
            move || {
                entered.send(task::id()).unwrap();
                release.wait();
            }
        };
        let in_handler = block.clone();
        let app = hello()
            .route("/handler", any(move || async move { in_handler() }))
            .route(
                "/socket",
                any(move |request: WebSocketUpgrade| async move {
                    request.on_upgrade(move |_| async move { block() })
                }),
            );
        let address = start(app).await;

        for (path, spawner) in [("handler", "src/serve"), ("socket", "src/extract/ws.rs")] {
            let stream = send(address, "").await;
            tokio::spawn(tokio_tungstenite::client_async(
                format!("ws://test/{path}"),
                stream,
            ));
            let culprit = blocked.recv().await.unwrap();
            for round in 0..20 {
                assert_eq!(
                    text(fetch(round % 2 == 0, address, "/").await).await,
                    "hello"
                );
            }
            // A loaded machine may have stalled other tasks too.
            let file = loop {
                match stalls.recv().await.unwrap() {
                    (id, file) if id == culprit => break file,
                    _ => {}
                }
            };
            release.wait();
            assert!(file.contains("axum") && file.contains(spawner), "{file}");
        }
    });
}

#[tokio::test(start_paused = true)]
async fn the_task_list_shows_what_a_handler_waits_for_and_where() {
    let wait = async || sleep(HOUR).await;
    let line = line!() - 1;
    let address = start(hello().route("/wait", any(wait))).await;
    tokio::spawn(fetch(false, address, "/wait"));
    sleep(SECOND).await;

    let list = Handle::current().tasks().to_string();
    assert!(list.contains(&format!("observing.rs:{line}")), "{list}");
    assert!(list.contains("axum"), "{list}");
}
