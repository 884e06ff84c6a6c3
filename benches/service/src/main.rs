//! An ordinary Tokio service. It takes a number of workers, and prints the address that it serves.

use std::sync::Arc;
use std::time::Duration;
use std::{env, io, thread};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

struct App {
    actors: Vec<mpsc::Sender<oneshot::Sender<u64>>>,
    slow: Replica,
    quick: Replica,
}

/// Another service. To be self-contained, this one stands in for it, over a pool of its own.
struct Replica {
    client: reqwest::Client,
    url: String,
}

impl Replica {
    fn new(url: String) -> io::Result<Self> {
        let client = reqwest::Client::builder().no_proxy().build();
        let client = client.map_err(io::Error::other)?;
        Ok(Self { client, url })
    }

    async fn call(&self) -> reqwest::Result<String> {
        self.client.get(&self.url).send().await?.text().await
    }
}

fn main() -> io::Result<()> {
    let workers = env::args().nth(1).map_or(Ok(2), |text| text.parse());
    let workers = workers.map_err(io::Error::other)?;
    let mut runtime = match workers {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    runtime.worker_threads(workers).enable_all();
    runtime.build()?.block_on(serve())
}

async fn serve() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let app = App {
        actors: (0..16).map(|_| start_counter()).collect(),
        slow: Replica::new(format!("http://{address}/replica/slow"))?,
        quick: Replica::new(format!("http://{address}/replica/quick"))?,
    };
    let routes = Router::new()
        .route("/", get(async || "hello"))
        .route("/actors", get(ask_every_actor))
        .route("/blocking", get(block))
        .route("/hedged", get(hedge))
        .route("/replica/slow", get(reply_late))
        .route("/replica/quick", get(async || "quick"))
        .with_state(Arc::new(app));
    println!("{address}");
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes).await
}

/// An actor that says how many times it has been asked.
fn start_counter() -> mpsc::Sender<oneshot::Sender<u64>> {
    let (actor, mut questions) = mpsc::channel::<oneshot::Sender<u64>>(64);
    tokio::spawn(async move {
        let mut count = 0;
        while let Some(reply) = questions.recv().await {
            count += 1;
            let _ = reply.send(count);
        }
    });
    actor
}

/// Asks all the actors at once, each in a task under a timeout, and adds up their answers.
async fn ask_every_actor(State(app): State<Arc<App>>) -> Result<String, StatusCode> {
    let ask = |actor: mpsc::Sender<_>| async move {
        let (reply, answer) = oneshot::channel();
        actor.send(reply).await.ok()?;
        answer.await.ok()
    };
    let start = |actor| tokio::spawn(timeout(Duration::from_secs(5), ask(actor)));
    let tasks: Vec<_> = app.actors.iter().cloned().map(start).collect();
    let mut total: u64 = 0;
    for task in tasks {
        let Ok(Ok(Some(count))) = task.await else {
            return Err(StatusCode::GATEWAY_TIMEOUT);
        };
        total += count;
    }
    Ok(total.to_string())
}

/// The usual mistake: a password hash, or a synchronous client, in a handler.
async fn block() -> &'static str {
    thread::sleep(Duration::from_millis(30));
    "done"
}

/// Calls a replica, and a second one if the first has not answered in 300 µs.
async fn hedge(State(app): State<Arc<App>>) -> Result<String, StatusCode> {
    let second = async {
        sleep(Duration::from_micros(300)).await;
        app.quick.call().await
    };
    let answer = tokio::select! {
        answer = app.slow.call() => answer,
        answer = second => answer,
    };
    answer.map_err(|_| StatusCode::BAD_GATEWAY)
}

async fn reply_late() -> &'static str {
    sleep(Duration::from_millis(50)).await;
    "slow"
}
