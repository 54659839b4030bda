//! The subcommands that work with real processes and databases. A build without the `serve` feature leaves them out.

mod attention;
mod database;
mod deploy;
mod drill;
mod serve;

use clap::Subcommand;

use super::{Error, Exit, print};

#[derive(Subcommand)]
pub enum Command {
    /// Run the real runtime over HTTP
    Serve(serve::Serve),
    /// Make a file the present deployment of a database
    Deploy(deploy::Deploy),
    /// Play a scenario against real processes, and kill them at the worst moments
    Drill(drill::Drill),
    /// List the Runs and writes that need a person, or record what really happened
    Attention(attention::Attention),
}

impl Command {
    pub fn execute(self) -> Result<Exit, Error> {
        match self {
            Self::Serve(serve) => serve.execute(),
            Self::Deploy(deploy) => deploy.execute(),
            Self::Drill(drill) => drill.execute(),
            Self::Attention(attention) => attention.execute(),
        }
    }
}
