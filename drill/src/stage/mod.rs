//! What users, the world, the proxy and the workers' supervisors share.

mod book;
mod faults;
mod model;
mod post;
mod telling;

use std::{
    io,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Duration,
};

pub use book::{Book, Tally, Whose};
pub use faults::Blow;
use handsim_policy::{Deployment, Time};
use handsim_scenarios::Scenario;
use handsim_server::Backing;
use handsim_sim::outside::Sight;
use handsim_storage::{Database, PostgresStore, PrivateServer};
pub use telling::{Message, Telling};
use tokio::{sync::OnceCell, time::sleep};

use self::post::Post;
use crate::{
    Drill, DrillError, lock, protocols,
    rig::{
        Janitor,
        launch::{Launcher, Surroundings},
        proxy,
        workers::State,
    },
    scale::Scale,
};

/// How often whoever waits for a state looks again.
pub const TICK: Duration = Duration::from_millis(20);

pub struct Stage {
    /// With its world scaled, and its deployment as it was written.
    pub scenario: &'static Scenario,
    pub launcher: Launcher,
    pub client: reqwest::Client,
    pub socket: PathBuf,
    pub janitor: Mutex<Janitor>,
    /// Why the drill cannot go on.
    pub trouble: OnceLock<String>,
    /// Those that have been read from the store, each with its time.
    pub stored_deployments: tokio::sync::Mutex<Vec<(Time, Arc<Deployment>)>>,
    book: Mutex<Book>,
    /// It is locked while it recovers from a crash.
    server: Arc<tokio::sync::Mutex<PrivateServer>>,
    database: Database,
    store: OnceCell<PostgresStore>,
}

impl Stage {
    pub fn new(drill: &Drill, scenario: &Scenario) -> Result<Self, DrillError> {
        let scale = Scale::new(scenario, drill.lease);
        // Each telling's suppliers borrow from it, and tasks outlive any scope.
        let scenario: &Scenario = Box::leak(Box::new(scale.world(scenario)));
        let (janitor, server) = (Janitor::start()?, PrivateServer::start_durable()?);
        let launcher = Launcher {
            worker: drill.worker.clone(),
            folder: janitor.folder().into(),
            logs: drill.out.join("workers"),
            scale,
            secret: uuid::Uuid::new_v4().simple().to_string(),
        };
        launcher.prepare(drill.workers)?;
        Ok(Self {
            scenario,
            launcher,
            client: handsim_server::client_builder().no_proxy().build().map_err(io::Error::other)?,
            socket: server.socket(),
            janitor: Mutex::new(janitor),
            trouble: OnceLock::new(),
            stored_deployments: Default::default(),
            book: Mutex::new(Book::new(scenario, scale, drill).map_err(io::Error::other)?),
            database: server.database(),
            server: Arc::new(server.into()),
            store: OnceCell::new(),
        })
    }

    /// The first worker starts alone, since many programs make their tables at their first start.
    pub async fn start(self: &Arc<Self>) -> io::Result<()> {
        let workers = self.book().slots.len();
        for process in 0..workers {
            let world = protocols::serve(Post { stage: self.clone(), process }).await?;
            let database_port = proxy::serve(self.clone(), process).await?;
            tokio::spawn(self.clone().supervise(Surroundings { process, world, database_port }));
            self.until(|book| book.slots[0].state == State::Up).await;
        }
        self.calm().await;
        Ok(())
    }

    pub fn book(&self) -> MutexGuard<'_, Book> {
        lock(&self.book)
    }

    pub fn give_up(&self, why: String) {
        self.trouble.get_or_init(|| why);
    }

    /// The database as handsim's own workers use it, but not through a proxy.
    pub async fn store(&self) -> Result<&PostgresStore, handsim_storage::DatabaseError> {
        self.store.get_or_try_init(|| PostgresStore::for_serving(&self.database)).await
    }

    /// Until every fault is over, and every worker is up with the present deployment.
    pub async fn calm(&self) {
        self.until(|book| {
            let is_ready = book.slots.iter().all(|slot| slot.state == State::Up && slot.revision == book.revision);
            is_ready && book.calm_since <= Backing::now() && !self.is_recovering()
        })
        .await
    }

    async fn until(&self, holds: impl Fn(&Book) -> bool) {
        while !holds(&self.book()) {
            sleep(TICK).await;
        }
    }

    /// Whether something that began then has had all its time. That time begins anew with each fault.
    pub fn is_overdue(&self, began: Time) -> bool {
        let book = self.book();
        let is_whole = book.slots.iter().all(|slot| slot.state != State::Starting) && !self.is_recovering();
        is_whole && Backing::now() > began.max(book.troubled_until) + self.launcher.scale.patience()
    }

    /// Each revision has other prompts. Every worker is stopped, and starts again with it.
    pub fn deploy(self: &Arc<Self>, intended: Arc<Deployment>) {
        let deployed = self.book().deploy(intended);
        match deployed {
            Ok(lives) => lives.into_iter().for_each(|life| self.stop(life)),
            Err(invalid) => self.give_up(format!("a deployment cannot be scaled for a drill: {invalid}")),
        }
    }

    pub fn is_recovering(&self) -> bool {
        self.server.try_lock().is_err()
    }

    /// Until it has recovered.
    async fn crash_database(&self) {
        let mut server = self.server.clone().lock_owned().await;
        self.book().tally.database_crashes += 1;
        self.book().see_everywhere(None, Sight::Database(false));
        match tokio::task::spawn_blocking(move || server.crash_and_restart().map(|()| server)).await {
            Ok(Err(error)) => self.give_up(format!("PostgreSQL did not recover: {error}")),
            _ => self.book().see_everywhere(None, Sight::Database(true)),
        }
    }
}
