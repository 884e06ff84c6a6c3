//! Real libraries on fusee, through the patch, on loopback.
//!
//! These are plain Tokio programs, apart from `observing`, `traits` and the `upgraded` modules.

mod actix;
mod axum_apps;
mod databases;
mod grpc;
mod harness;
#[allow(dead_code, reason = "its `main` is the example's")]
#[path = "../../examples/http_server/main.rs"]
mod http_server;
mod monitors;
mod observing;
mod quic;
mod reqwest_clients;
#[path = "../../../support/mod.rs"]
mod support;
mod traits;
mod upgraded_clients;
mod upgraded_server;
