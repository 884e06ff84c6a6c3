//! sqlx on PostgreSQL and redis on Redis. `.ci/ecosystem` starts both servers.

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::get;
use futures_util::StreamExt;
use redis::{AsyncCommands, AsyncConnectionConfig};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::task::JoinSet;
use tokio::time::{Instant, pause};

use crate::harness::*;

async fn postgres(connections: u32) -> PgPool {
    let url = std::env::var("TEST_POSTGRES_URL").unwrap();
    let options = PgPoolOptions::new().max_connections(connections);
    options.acquire_timeout(HOUR).connect(&url).await.unwrap()
}

fn redis() -> redis::Client {
    redis::Client::open(std::env::var("TEST_REDIS_URL").unwrap()).unwrap()
}

async fn connect(redis: &redis::Client) -> redis::aio::MultiplexedConnection {
    // The defaults are short enough to elapse on a loaded machine.
    let patient = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(HOUR))
        .set_response_timeout(Some(HOUR));
    redis
        .get_multiplexed_async_connection_with_config(&patient)
        .await
        .unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
async fn an_axum_service_shares_a_sqlx_pool_among_reqwest_clients() {
    async fn sum(State(pool): State<PgPool>, Path(n): Path<i32>) -> String {
        let query = sqlx::query_scalar::<_, i32>("SELECT generate_series(1, $1)").bind(n);
        query
            .fetch_all(&pool)
            .await
            .unwrap()
            .iter()
            .sum::<i32>()
            .to_string()
    }
    let pool = postgres(3).await;
    let address = start(
        Router::new()
            .route("/{n}", get(sum))
            .with_state(pool.clone()),
    )
    .await;

    let mut clients = JoinSet::new();
    for n in (0..5_000).step_by(100) {
        clients.spawn(async move {
            let answer = text(fetch(false, address, &format!("/{n}")).await).await;
            assert_eq!(answer, (n * (n + 1) / 2).to_string());
        });
    }
    clients.join_all().await;
    pool.close().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
async fn an_aborted_task_rolls_back_and_returns_its_sqlx_connection() {
    let pool = postgres(1).await;
    let create = sqlx::query("CREATE TEMPORARY TABLE notes (n int)");
    create.execute(&pool).await.unwrap();
    let mut transaction = pool.begin().await.unwrap();
    let insert = sqlx::query("INSERT INTO notes VALUES (1)");
    insert.execute(&mut *transaction).await.unwrap();

    // The transaction's destructor spawns a task.
    let holder = tokio::spawn(async move {
        let _held = transaction;
        std::future::pending::<()>().await;
    });
    assert!(pool.try_acquire().is_none());
    holder.abort();

    let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM notes");
    assert_eq!(count.fetch_one(&pool).await.unwrap(), 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run .ci/ecosystem"]
async fn an_empty_sqlx_pool_times_out_on_the_paused_clock() {
    let pool = postgres(1).await;
    let _only = pool.acquire().await.unwrap();
    pause();
    let begun = Instant::now();
    assert!(matches!(
        pool.acquire().await,
        Err(sqlx::Error::PoolTimedOut)
    ));
    assert_eq!(begun.elapsed().as_secs(), HOUR.as_secs());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Redis: run .ci/ecosystem"]
async fn tasks_share_one_redis_connection_and_each_gets_its_own_replies() {
    let connection = connect(&redis()).await;
    let mut tasks = JoinSet::new();
    for task in 0..50 {
        let mut connection = connection.clone();
        tasks.spawn(async move {
            let (key, sent) = (format!("value-{task}"), pattern(50_000, task));
            let () = connection.set(&key, &sent).await.unwrap();
            let received: Vec<u8> = connection.get(&key).await.unwrap();
            assert!(received == sent);
        });
    }
    tasks.join_all().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Redis: run .ci/ecosystem"]
async fn a_redis_subscriber_hears_every_message_in_order() {
    let redis = redis();
    let mut subscriber = redis.get_async_pubsub().await.unwrap();
    subscriber.subscribe("news").await.unwrap();
    let mut publisher = connect(&redis).await;
    tokio::spawn(async move {
        for n in 0..500 {
            let () = publisher.publish("news", n).await.unwrap();
        }
    });
    let heard = subscriber
        .on_message()
        .map(|m| m.get_payload::<i32>().unwrap());
    assert!(
        heard
            .take(500)
            .collect::<Vec<_>>()
            .await
            .into_iter()
            .eq(0..500)
    );
}

#[tokio::test]
#[ignore = "needs Redis: run .ci/ecosystem"]
async fn a_redis_reply_times_out_on_the_paused_clock() {
    let mut connection = connect(&redis()).await;
    pause();
    let begun = Instant::now();
    let popped: redis::RedisResult<()> = connection.blpop("empty", 0.0).await;
    assert!(popped.unwrap_err().is_timeout());
    assert_eq!(begun.elapsed().as_secs(), HOUR.as_secs());
}
