//! Durable handoffs on PostgreSQL, as the peers' scripts make them: accept a message, hand off, read eligibility, call
//! two tools, publish. Each has a Conversation that was opened beforehand, and ends when its caller has the answer.

mod embedded;
mod http;
mod script;

use std::{error::Error, io::Read, sync::Arc, time::Instant};

use clap::{Parser, ValueEnum};
use futures_util::{StreamExt, TryStreamExt, future::BoxFuture, stream};
use handsim::storage::PrivateServer;
use serde_json::json;
use uuid::Uuid;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WARM_UP: usize = 200;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Parser)]
enum Command {
    /// Prints a line of JSON, as the peers' scripts do
    Measure {
        way: Way,
        #[arg(long)]
        database_url: String,
        #[arg(long)]
        handoffs: usize,
        #[arg(long)]
        concurrency: usize,
    },
    /// Prints the URL of a private PostgreSQL, which lasts until the input closes
    Postgres {
        #[arg(long)]
        durable: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Way {
    /// Calls to the runtime, with the model, tools and eligibility in process
    Embedded,
    /// The HTTP API of `serve` in front of the same: one submission that waits
    Http,
    /// The same API: a submission, and the events of each Run
    Events,
    /// As `http`, with the model, tools and eligibility behind HTTP too
    AllHttp,
}

trait Client: Send + Sync {
    fn open(&self, key: String) -> BoxFuture<'_, Fallible<Uuid>>;

    /// The answer to this Conversation's first message.
    fn hand_off(&self, conversation: Uuid) -> BoxFuture<'_, Fallible<String>>;
}

#[tokio::main]
async fn main() -> Fallible<()> {
    match Command::parse() {
        Command::Postgres { durable } => {
            let server = if durable { PrivateServer::start_durable() } else { PrivateServer::start() }?;
            // The form that sqlx, libpq and SQLAlchemy all read.
            let folder = server.socket().with_file_name("");
            println!("postgresql:///postgres?user=handsim&host={}", folder.display());
            std::io::stdin().read_to_end(&mut Vec::new())?;
        }
        Command::Measure { way, database_url, handoffs, concurrency } => {
            let client: Arc<dyn Client> = match way {
                Way::Embedded => Arc::new(embedded::start(&database_url.parse()?).await?),
                _ => Arc::new(http::start(&database_url.parse()?, way).await?),
            };
            let opening = (0..WARM_UP + handoffs).map(|_| client.open(Uuid::new_v4().to_string()));
            let conversations: Vec<_> = stream::iter(opening).buffer_unordered(16).try_collect().await?;
            latencies_ms(&client, &conversations[..WARM_UP], concurrency).await?;
            let began = Instant::now();
            let mut latencies = latencies_ms(&client, &conversations[WARM_UP..], concurrency).await?;
            let rate = handoffs as f64 / began.elapsed().as_secs_f64();
            latencies.sort_by(f64::total_cmp);
            let [p50, p99] = [50, 99].map(|percent| latencies[(handoffs * percent).div_ceil(100) - 1]);
            println!("{}", json!({ "handoffs_per_second": rate, "p50_ms": p50, "p99_ms": p99 }));
        }
    }
    Ok(())
}

async fn latencies_ms(client: &Arc<dyn Client>, conversations: &[Uuid], concurrency: usize) -> Fallible<Vec<f64>> {
    let timed = |client: Arc<dyn Client>, conversation| async move {
        let began = Instant::now();
        assert_eq!(client.hand_off(conversation).await?, script::ANSWER);
        Fallible::Ok(began.elapsed().as_secs_f64() * 1000.0)
    };
    let tasks = stream::iter(conversations).map(async |id| tokio::spawn(timed(client.clone(), *id)).await?);
    tasks.buffer_unordered(concurrency).try_collect().await
}
