//! `handsim serve`.

use std::path::PathBuf;

use clap::Args;
use handsim::{
    drill::{Demo, demo},
    scenarios::{Location, Scenario, load_serve},
    server::{Backing, Config, ServeError, Server, raise_file_limit},
};
use tokio::{
    net::{TcpListener, lookup_host},
    signal::unix::{SignalKind, signal},
};

use super::{Error, Exit, database};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim serve --demo
  DATABASE_URL=postgresql://handsim@db/agents handsim serve deployment.toml --listen 0.0.0.0:8080")]
pub struct Serve {
    /// The deployment, with its [serve] table
    #[arg(value_name = "DEPLOYMENT", required_unless_present = "demo", conflicts_with = "demo")]
    deployment: Option<PathBuf>,
    /// Fictional users, funds and a scripted model, on loopback. It needs nothing else
    #[arg(long)]
    demo: bool,
    /// Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The PostgreSQL that all processes share [default: DATABASE_URL, which the demo ignores]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
}

impl Serve {
    pub fn execute(self) -> Result<Exit, Error> {
        raise_file_limit();
        database::block_on(self.serve())
    }

    async fn serve(self) -> Result<Exit, Error> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let unusable = |error| Error::usage(format!("cannot listen on {}: {error}", self.listen));
        let addresses: Vec<_> = lookup_host(&self.listen).await.map_err(unusable)?.collect();
        if self.demo && !addresses.iter().all(|address| address.ip().is_loopback()) {
            return Err(Error::usage("the demo lets anyone be any user, so it listens on loopback only"));
        }
        let (deployment, settings, database) = match &self.deployment {
            Some(path) => {
                let location = Location::File(path.clone());
                let deployment = Scenario::load(&location)?.deployment;
                let settings = load_serve(&location, |config: Config, folder| config.check(&deployment, folder, None))?;
                (deployment, settings, Some(database::named(self.database_url.as_deref())?))
            }
            None => {
                let scenario: &Scenario = Box::leak(Box::new(demo()));
                let database = self.database_url.as_deref().map(str::parse).transpose()?;
                (scenario.deployment.clone(), Demo::start(scenario).await?, database)
            }
        };
        // All that can fail comes before the deployment is made the present one.
        let listener =
            TcpListener::bind(&addresses[..]).await.map_err(|error| Error(Exit::CouldNotRun, unusable(error).1))?;
        let backing = async {
            match &database {
                Some(database) => Backing::postgres(database, &deployment).await,
                None => Backing::memory(deployment.clone()).await,
            }
        };
        let server = Server::start(settings, backing).await?;
        super::print(&format!("listening on http://{}\n", listener.local_addr()?))?;
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        server.serve(listener, stop).await?;
        Ok(Exit::Held)
    }
}

impl From<ServeError> for Error {
    fn from(error: ServeError) -> Self {
        let exit = if matches!(error, ServeError::Replaced { .. }) { Exit::BadInput } else { Exit::CouldNotRun };
        Self(exit, error.to_string())
    }
}
