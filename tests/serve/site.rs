//! A database, a deployment file, and processes that serve it.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Stdio,
};

use handsim::storage::PrivateServer;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::*;

pub const MODEL_KEY: &str = "model-key-7731";
pub const SIGNING_KEY: &[u8] = b"0123456789abcdef0123456789abcdef";
const KEYS: &str = r#"{ "keys": [{ "kty": "oct", "k": "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY" }] }"#;

/// Nothing answers for its sources, unless a test says where they are.
const BASE: &str = r#"
extends = "builtin:deployments/finance.toml"
agents.fund-cn.handoff.private-cn.context = "selective"
agents.fund-cn.memory = { read = ["risk"], write = ["risk"] }

[serve]
model = { url = "WORLD/v1", name = "scripted", key_env = "MODEL_KEY", options.temperature = 0 }
auth = { issuer = "https://issuer.example", audience = "handsim", keys = "keys.json" }
eligibility.url = "WORLD/eligibility"
sources = { public_fund.url = "WORLD/none", private_fund.url = "WORLD/none" }
"#;

pub struct Site {
    pub postgres: PrivateServer,
    pub world: World,
    /// What processes are given. It has a password, which the server does not ask for.
    pub database_url: String,
    folder: TempDir,
}

pub struct Process {
    pub url: String,
    child: Child,
    log: tempfile::NamedTempFile,
}

impl Site {
    /// `deployment` is added to the finance deployment.
    pub async fn new(deployment: &str) -> Self {
        let (postgres, world) = (PrivateServer::start().unwrap(), World::start().await);
        let site = Self {
            database_url: postgres.url() + "&password=db-password-5512",
            postgres,
            world,
            folder: TempDir::new().unwrap(),
        };
        site.write("keys.json", KEYS);
        site.write("base.toml", &BASE.replace("WORLD", &site.world.url));
        site.edit(deployment);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn edit(&self, deployment: &str) {
        self.write("deployment.toml", &format!("extends = \"base.toml\"\n{deployment}"));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = handsim(arguments);
        command.current_dir(self.folder.path()).env("DATABASE_URL", &self.database_url).env("MODEL_KEY", MODEL_KEY);
        command
    }

    pub async fn serve(&self) -> Process {
        Process::start(self.command("serve deployment.toml --listen 127.0.0.1:0")).await
    }

    /// The exit status, and all that it printed.
    pub async fn run(&self, arguments: &str) -> (i32, String) {
        ended(self.command(arguments)).await
    }

    pub async fn count(&self, select: &'static str) -> i64 {
        let mut session = self.postgres.database().connect("handsim").await.unwrap();
        sqlx::query_scalar(select).fetch_one(&mut session).await.unwrap()
    }
}

pub fn handsim(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_handsim"));
    command.args(shlex::split(arguments).unwrap()).env("HANDSIM_LOG", "trace").kill_on_drop(true);
    command
}

pub async fn ended(mut command: Command) -> (i32, String) {
    let output = command.env("HANDSIM_LOG", "off").output().await.unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

impl Process {
    pub async fn start(mut command: Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let url =
            line.unwrap_or_else(|| panic!("{}", fs::read_to_string(log.path()).unwrap())).replace("listening on ", "");
        Self { url, child, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Its exit status, unless the signal ended it.
    pub async fn end(&mut self, signal: Signal) -> Option<i32> {
        kill(Pid::from_raw(self.child.id().unwrap() as i32), signal).unwrap();
        self.child.wait().await.unwrap().code()
    }
}
