//! One process: the runtime on its real ports, and HTTP in front of it.

use std::{io, sync::Arc, time::Duration};

use axum::serve::ListenerExt;
use futures_util::future::BoxFuture;
use handsim_actors::{Clock, Ids, Ports, Runtime};
use handsim_policy::{Contract, Period};
use handsim_storage::{DatabaseError, StoreError};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{net::TcpListener, task::JoinSet};
use uuid::Uuid;

use crate::{
    Backing, Identity, Settings,
    api::{self, App, Gate},
    auth::Verifier,
    backing::present,
    bell::{Bell, Ringer},
    eligibility::EligibilityClient,
    http,
    mcp::McpServer,
    metrics::Metrics,
    model::ChatClient,
    tools::Suppliers,
};

/// For the store to hear of the leases, after the grace.
const LAST_WORD: Duration = Duration::from_secs(5);

/// A process that has started, and does not listen yet.
pub struct Server {
    app: Arc<App>,
    /// They end with the server.
    _background: JoinSet<()>,
}

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(
        "this deployment was revision {was}, and revision {present} has replaced it. Start with the newer file, \
         or roll back on purpose with `handsim deploy`"
    )]
    Replaced { was: u32, present: u32 },
    #[error("{0}")]
    Setup(String),
}

struct Machine;

impl Server {
    /// `backing` is awaited once all else is ready, so that a process which cannot start deploys nothing.
    pub async fn start(
        settings: Settings,
        backing: impl Future<Output = Result<Backing, ServeError>>,
    ) -> Result<Self, ServeError> {
        Self::start_with(settings, backing, |_| {}).await
    }

    /// The same, but `adapt` may first wrap or replace any port, such as the model.
    pub async fn start_with(
        settings: Settings,
        backing: impl Future<Output = Result<Backing, ServeError>>,
        adapt: impl FnOnce(&mut Ports),
    ) -> Result<Self, ServeError> {
        let client = http::client().map_err(|error| ServeError::Setup(http::describe(error)))?;
        let (metrics, bell, mut background) = (Arc::new(Metrics::new()), Arc::new(Bell::default()), JoinSet::new());
        let gate = match settings.identity {
            Identity::Demo { users, examples } => Gate::Demo { users, examples },
            Identity::Tokens(tokens) => {
                let verifier = Verifier::start(*tokens, client.clone()).await.map_err(ServeError::Setup)?;
                background.spawn(verifier.clone().keep_fresh());
                Gate::Tokens(verifier)
            }
        };
        let backing = backing.await?;
        backing.shared.map(|shared| background.spawn(bell.clone().relay(shared)));
        let store = backing.store.clone();
        let message_bytes = present(&*store).await?.config().limits.message_bytes;
        let servers =
            settings.sources.into_iter().map(|(name, transport)| (name, McpServer::new(transport, client.clone())));
        let mut ports = Ports {
            rules: Arc::new(Contract),
            tools: Arc::new(Suppliers { servers: servers.collect(), store: store.clone(), metrics: metrics.clone() }),
            store,
            model: Arc::new(ChatClient::new(settings.model, client.clone(), metrics.clone())),
            eligibility: Arc::new(EligibilityClient {
                client,
                endpoint: settings.eligibility,
                metrics: metrics.clone(),
            }),
            clock: Arc::new(Machine),
            ids: Arc::new(Machine),
            wakeups: bell.clone(),
            monitor: Arc::new(Ringer { bell: bell.clone(), metrics: metrics.clone() }),
        };
        adapt(&mut ports);
        let app = App::new(Runtime::start(ports).await, backing.store, gate, bell, metrics, message_bytes);
        Ok(Self { app: Arc::new(app), _background: background })
    }

    /// Serves until `stop`. Then it ends event streams, finishes the requests in hand, and hands its leases back.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        let Self { app, _background } = self;
        if matches!(app.gate, Gate::Demo { .. }) && !listener.local_addr()?.ip().is_loopback() {
            return Err(io::Error::other("the demo lets anyone be any user, so it listens on loopback only"));
        }
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, api::router(app.clone()))
            .with_graceful_shutdown(app.stopping.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        stop.await;
        tracing::info!(runs = app.runtime.runs(), "stopping");
        app.stopping.cancel();
        // Neither a subscriber that does not read nor a store that does not answer keeps the process.
        let requests = tokio::time::timeout(Runtime::GRACE.into(), serving);
        let _ = tokio::time::timeout(Duration::from(Runtime::GRACE) + LAST_WORD, async {
            let _ = tokio::join!(requests, app.runtime.stop(Runtime::GRACE));
            // A request that was still in hand may have started one more.
            app.runtime.stop(Period::ZERO).await;
        })
        .await;
        Ok(())
    }
}

/// Each request and event stream is a socket, and many systems start a process with room for only 1,024.
pub fn raise_file_limit() {
    if let Err(error) =
        getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most))
    {
        tracing::warn!(%error, "the limit on open files stays as it was");
    }
}

impl Clock for Machine {
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(period.into()))
    }

    fn pace(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::ready(()))
    }
}

impl Ids for Machine {
    fn fresh(&self) -> Uuid {
        Uuid::now_v7()
    }
}
