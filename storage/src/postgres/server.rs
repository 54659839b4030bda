//! A private PostgreSQL from the installed binaries: a temporary folder, a socket in it, and no network.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use nix::unistd::{Uid, User};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};

use super::{Database, DatabaseError, database::quote};

/// Where packages put one folder for each major version. `HANDSIM_POSTGRES_BIN` overrides the search.
const VERSIONED_ROOTS: [&str; 4] = ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"];
const PORT: u16 = 5432;

/// The server and its folder are gone once this is dropped, or once this process ends in any way.
pub struct PrivateServer {
    keeper: Child,
    folder: PathBuf,
    binaries: PathBuf,
}

impl PrivateServer {
    pub fn start() -> Result<Self, DatabaseError> {
        let binaries = find_binaries().ok_or(DatabaseError::NotInstalled)?;
        Self::launch(binaries).map_err(|error| DatabaseError::Start(error.to_string()))
    }

    fn launch(binaries: PathBuf) -> std::io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("handsim-postgres-").tempdir()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", include_str!("keeper.sh"), "handsim-postgres"]).arg(&binaries).arg(folder.path());
        // A group of its own, so that Ctrl-C reaches this process and not the server under it.
        command.process_group(0).current_dir(folder.path()).env_clear().env("PATH", "/usr/bin:/bin");
        if Uid::effective().is_root() {
            let user = User::from_name("postgres")?.or(User::from_name("nobody")?);
            let user = user.ok_or_else(|| std::io::Error::other("it refuses root, and there is no user `nobody`"))?;
            chown(folder.path(), Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        let keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let keeper =
            keeper.map_err(|error| std::io::Error::other(format!("in {}: {error}", folder.path().display())))?;
        let mut server = Self { keeper, folder: folder.keep(), binaries };
        let mut said = String::new();
        BufReader::new(server.keeper.stdout.take().expect("it was piped")).read_line(&mut said)?;
        if said != "ready\n" {
            return Err(std::io::Error::other(fs::read_to_string(server.folder.join("log"))?.trim_end()));
        }
        Ok(server)
    }

    pub fn database(&self) -> Database {
        let options = PgConnectOptions::new_without_pgpass().socket(&self.folder).port(PORT);
        let options = options.username("handsim").database("postgres").ssl_mode(PgSslMode::Disable);
        Database { options: options.disable_statement_logging() }
    }

    pub fn url(&self) -> String {
        self.database().options.to_url_lossy().into()
    }

    /// Leaves the server running after this process ends, and says how to remove it.
    pub fn keep(mut self) -> std::io::Result<String> {
        self.keeper.stdin.take().expect("it was piped").write_all(b"keep\n")?;
        let [pg_ctl, folder] = [&self.binaries.join("pg_ctl"), &self.folder].map(|path| quote(&path.to_string_lossy()));
        Ok(format!("{pg_ctl} kill QUIT $(head -n 1 {folder}/data/postmaster.pid) && rm -r {folder}"))
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        // This closes the keeper's input first, which is its signal. There is nobody left to tell of a failure.
        let _ = self.keeper.wait();
    }
}

fn find_binaries() -> Option<PathBuf> {
    let has_server = |folder: &PathBuf| ["initdb", "pg_ctl", "postgres"].iter().all(|name| folder.join(name).is_file());
    if let Some(folder) = env::var_os("HANDSIM_POSTGRES_BIN") {
        return fs::canonicalize(folder).ok().filter(has_server);
    }
    let on_path =
        which::which("initdb").ok().and_then(|initdb| Some(fs::canonicalize(initdb).ok()?.parent()?.to_owned()));
    on_path.filter(has_server).or_else(|| {
        let entries = VERSIONED_ROOTS.iter().filter_map(|root| fs::read_dir(root).ok()).flatten().flatten();
        entries.map(|entry| entry.path().join("bin")).filter(has_server).max()
    })
}
