//! actix-web, which builds a current-thread runtime and a `LocalSet` for each of its workers.

use std::time::Duration;

use actix_web::{App, HttpServer, rt, web};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::harness::*;

#[test]
fn workers_serve_run_blocking_jobs_and_stop_gracefully() {
    async fn double(n: web::Path<u32>) -> String {
        web::block(move || (*n * 2).to_string()).await.unwrap()
    }
    async fn slow(arrived: web::Data<mpsc::UnboundedSender<()>>) -> &'static str {
        arrived.send(()).unwrap();
        rt::time::sleep(Duration::from_millis(200)).await;
        "finished"
    }

    rt::System::new().block_on(async {
        let (arrived, mut arrivals) = mpsc::unbounded_channel::<()>();
        let app = move || {
            App::new()
                .app_data(web::Data::new(arrived.clone()))
                .route("/slow", web::get().to(slow))
                .route("/double/{n}", web::get().to(double))
        };
        let server = HttpServer::new(app).workers(2).disable_signals();
        let server = server.bind("127.0.0.1:0").unwrap();
        let (address, server) = (server.addrs()[0], server.run());
        let handle = server.handle();
        let server = rt::spawn(server);

        let mut clients = JoinSet::new();
        for n in 0..20 {
            clients.spawn(async move {
                let response = fetch(false, address, &format!("/double/{n}")).await;
                assert_eq!(text(response).await, (n * 2).to_string());
            });
        }
        clients.join_all().await;

        let in_flight = rt::spawn(async move { text(fetch(false, address, "/slow").await).await });
        arrivals.recv().await;
        handle.stop(true).await;
        assert_eq!(in_flight.await.unwrap(), "finished");
        server.await.unwrap().unwrap();
    });
}
