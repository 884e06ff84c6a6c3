//! fusee under real libraries, on loopback.

mod axum_apps;
mod client;
mod compat;
mod compat_libraries;
mod grpc;
mod harness;
mod postgres;
mod quic;
mod server_limits;
mod server_shutdown;
#[path = "../../../support/mod.rs"]
mod support;
mod traits;
