//! PostgreSQL clients against a real server, which `.ci/ecosystem` starts.

use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::get;
use fusee::net::TcpStream;
use fusee::time::timeout;
use futures_util::future::try_join_all;
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio_postgres::config::Host;
use tokio_postgres::{Client, Config, NoTls};

use crate::harness::*;

fn url() -> String {
    std::env::var("FUSEE_TEST_POSTGRES").expect("FUSEE_TEST_POSTGRES holds a server's URL")
}

async fn check_queries(client: Client) {
    let rows = client
        .query("SELECT generate_series(1, $1::int4)", &[&50_000])
        .await
        .unwrap();
    assert!(rows.iter().map(|row| row.get::<_, i32>(0)).eq(1..=50_000));

    let slow = client.batch_execute("SELECT pg_sleep(0.5)");
    if let Ok(early) = timeout(Duration::from_millis(10), slow).await {
        // Only a badly stalled machine gets here.
        early.unwrap();
    }
    let row = client
        .query_one("SELECT $1::text", &[&"after an abandoned query"])
        .await
        .unwrap();
    assert_eq!(row.get::<_, &str>(0), "after an abandoned query");
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
fn tokio_postgres_runs_on_a_fusee_socket() {
    native(async {
        let config: Config = url().parse().unwrap();
        let Host::Tcp(host) = &config.get_hosts()[0] else {
            panic!("the URL names a TCP host")
        };
        let stream = TcpStream::connect((host.as_str(), config.get_ports()[0]))
            .await
            .unwrap();
        let (client, connection) = config.connect_raw(stream, NoTls).await.unwrap();
        let connection = fusee::spawn(connection);
        check_queries(client).await;
        connection.await.unwrap().unwrap();
    });
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
fn tokio_postgres_connects_by_itself_through_compat() {
    compat(async {
        let (client, connection) = tokio_postgres::connect(&url(), NoTls).await.unwrap();
        fusee::spawn(connection);
        check_queries(client).await;
    });
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
fn an_axum_service_shares_a_sqlx_pool_among_reqwest_clients() {
    async fn double(State(pool): State<PgPool>, Path(n): Path<i32>) -> String {
        let query = sqlx::query_scalar::<_, i32>("SELECT $1 * 2").bind(n);
        query.fetch_one(&pool).await.unwrap().to_string()
    }

    compat(async {
        let pool = PgPoolOptions::new()
            .max_connections(3)
            .connect(&url())
            .await
            .unwrap();
        let app = Router::new()
            .route("/{n}", get(double))
            .with_state(pool.clone());
        let (address, tls) = start_tls(app).await;
        let client = crate::compat_libraries::reqwest_client(tls);

        let requests = (0..50).map(|n| {
            let request = client.get(format!("https://{address}/{n}"));
            fusee::spawn(async move {
                let answer = request.send().await.unwrap().text().await.unwrap();
                assert_eq!(answer, (n * 2).to_string());
            })
        });
        try_join_all(requests).await.unwrap();
        pool.close().await;
    });
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
fn an_aborted_task_rolls_back_and_returns_its_sqlx_connection() {
    compat(async {
        let pool = PgPoolOptions::new()
            .max_connections(1)
            .connect(&url())
            .await
            .unwrap();
        sqlx::query("CREATE TEMPORARY TABLE notes (n int)")
            .execute(&pool)
            .await
            .unwrap();
        let mut transaction = pool.begin().await.unwrap();
        sqlx::query("INSERT INTO notes VALUES (1)")
            .execute(&mut *transaction)
            .await
            .unwrap();

        // The transaction's destructor spawns a Tokio task.
        let holder = fusee::spawn(async move {
            let _held = transaction;
            std::future::pending::<()>().await;
        });
        assert!(pool.try_acquire().is_none());
        holder.abort();

        let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM notes");
        assert_eq!(count.fetch_one(&pool).await.unwrap(), 0);
    });
}
