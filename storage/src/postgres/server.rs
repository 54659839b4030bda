//! A private PostgreSQL from the installed binaries: a temporary folder, a socket in it, and no network.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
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
/// A socket's whole path has about 100 bytes.
const ROOT_LIMIT_BYTES: usize = 60;
const PORT: u16 = 5432;

/// The server and its folder are gone once this is dropped, or once this process ends in any way.
pub struct PrivateServer {
    keeper: Child,
    sweeper: Child,
    folder: PathBuf,
}

impl PrivateServer {
    /// Nothing waits for the disk.
    pub fn start() -> Result<Self, DatabaseError> {
        Self::with_durability("off")
    }

    /// A commit is on the disk before it is acknowledged.
    pub fn start_durable() -> Result<Self, DatabaseError> {
        Self::with_durability("on")
    }

    fn with_durability(setting: &str) -> Result<Self, DatabaseError> {
        let binaries = find_binaries().ok_or(DatabaseError::NotInstalled)?;
        Self::launch(&binaries, setting).map_err(|error| DatabaseError::Start(error.to_string()))
    }

    fn launch(binaries: &Path, durability: &str) -> io::Result<Self> {
        let is_root = Uid::effective().is_root();
        let folder = tempfile::Builder::new().prefix("handsim-postgres-").tempdir_in(temporary_root(is_root)?)?;
        let mut keeper = shell(include_str!("keeper.sh"));
        keeper.arg(binaries).arg(folder.path()).arg(durability).current_dir(folder.path());
        if is_root {
            let user = User::from_name("postgres")?.or(User::from_name("nobody")?);
            let user = user.ok_or_else(|| io::Error::other("it refuses root, and there is no user `nobody`"))?;
            chown(folder.path(), Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
            keeper.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // The keeper empties the folder, but as another user it may not be allowed to remove it.
        let keeper_ends = keeper.stderr.take().expect("it was piped");
        let sweeper = shell(r#"cat; rmdir "$1""#).arg(folder.path()).stdin(keeper_ends).spawn()?;
        let mut server = Self { keeper, sweeper, folder: folder.keep() };
        server.listen().map(|()| server)
    }

    /// Ends the server at once, with whatever it had not written, and waits until it has recovered.
    pub fn crash_and_restart(&mut self) -> io::Result<()> {
        ["crash\n", "start\n"].into_iter().try_for_each(|command| {
            self.keeper.stdin.as_mut().expect("it was piped").write_all(command.as_bytes())?;
            self.listen()
        })
    }

    fn listen(&mut self) -> io::Result<()> {
        let mut said = String::new();
        BufReader::new(self.keeper.stdout.as_mut().expect("it was piped")).read_line(&mut said)?;
        if said == "ready\n" {
            return Ok(());
        }
        Err(io::Error::other(fs::read_to_string(self.folder.join("log"))?.trim_end()))
    }

    /// Whoever can open it is trusted.
    pub fn socket(&self) -> PathBuf {
        self.folder.join(format!(".s.PGSQL.{PORT}"))
    }

    /// Its one database.
    pub fn database(&self) -> Database {
        let options = PgConnectOptions::new_without_pgpass().socket(&self.folder).port(PORT);
        let options = options.username("handsim").database("postgres").ssl_mode(PgSslMode::Disable);
        Database { options: options.disable_statement_logging() }
    }

    /// Of that database.
    pub fn url(&self) -> String {
        self.database().options.to_url_lossy().into()
    }

    /// Leaves the server running after this process ends, and says how to remove it.
    pub fn keep(mut self) -> io::Result<String> {
        self.keeper.stdin.take().expect("it was piped").write_all(b"keep\n")?;
        let lock = fs::read_to_string(self.folder.join("data/postmaster.pid"))?;
        let (server, folder) = (lock.lines().next().unwrap_or_default(), quote(&self.folder.to_string_lossy()));
        Ok(format!("kill -QUIT {server} && rm -rf {folder}"))
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        // This closes the keeper's input first, which is its signal. There is nobody left to tell of a failure.
        let _ = (self.keeper.wait(), self.sweeper.wait());
    }
}

/// In a process group of its own, so that Ctrl-C reaches this process and not the server under it.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "handsim-postgres"]).process_group(0).env_clear().env("PATH", "/usr/bin:/bin");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// `TMPDIR`, unless a socket's path would not fit in it, or it is closed to the user that root hands the server to.
fn temporary_root(is_root: bool) -> io::Result<PathBuf> {
    let folder = fs::canonicalize(env::temp_dir())?;
    let is_open = |folder: &Path| fs::metadata(folder).is_ok_and(|found| found.mode() & 0o001 != 0);
    let serves = folder.as_os_str().len() <= ROOT_LIMIT_BYTES && (!is_root || folder.ancestors().all(is_open));
    Ok(if serves { folder } else { "/tmp".into() })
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
