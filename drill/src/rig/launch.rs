//! What a worker is started with: its command, its environment, and the present deployment as a file.

use std::{
    env,
    fs::{self, File},
    io,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::{Path, PathBuf},
    process::Stdio,
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use handsim_policy::{Deployment, Scope, SourceName, UserName};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{Worker, protocols::Addresses, scale::Scale};

const ISSUER: &str = "handsim-drill";
const KEYS: &str = "keys.json";

pub struct Launcher {
    pub worker: Worker,
    pub folder: PathBuf,
    pub logs: PathBuf,
    pub scale: Scale,
    /// It signs the users' tokens, and is the database's password.
    pub secret: String,
}

/// Each worker has addresses of its own, so that a call tells which one made it.
pub struct Surroundings {
    pub process: usize,
    pub world: Addresses,
    pub database_port: u16,
}

impl Launcher {
    pub fn log(&self, process: usize) -> PathBuf {
        self.logs.join(format!("p{}.log", process + 1))
    }

    pub fn prepare(&self, workers: usize) -> io::Result<()> {
        fs::create_dir_all(&self.logs)?;
        (0..workers).try_for_each(|process| File::create(self.log(process)).map(drop))?;
        let key = json!({ "kty": "oct", "k": BASE64_URL_SAFE_NO_PAD.encode(&self.secret) });
        fs::write(self.folder.join(KEYS), json!({ "keys": [key] }).to_string())
    }

    pub fn token(&self, user: &UserName, scope: &Scope) -> String {
        let mut claims = json!(scope);
        (claims["sub"], claims["iss"], claims["aud"], claims["exp"]) =
            (json!(user), ISSUER.into(), ISSUER.into(), u32::MAX.into());
        let key = EncodingKey::from_secret(self.secret.as_bytes()).expect("the secret has 32 bytes");
        jsonwebtoken::encode(&Header::default(), &claims, &key).expect("HMAC takes any key")
    }

    /// With the port that it is to listen on. `sources` has those of earlier revisions too, which a grant may name.
    pub fn command(
        &self,
        it: &Surroundings,
        deployment: &Deployment,
        sources: &[SourceName],
    ) -> io::Result<(Command, u16)> {
        let port = free_port()?;
        let file = self.folder.join(format!("p{}", it.process + 1));
        let mut command = match &self.worker {
            Worker::Serve(handsim) => {
                let file = file.with_extension("toml");
                fs::write(&file, self.with_serve_table(deployment, it.world.serve_table(sources.iter()))?)?;
                let mut command = Command::new(handsim);
                command
                    .arg("serve")
                    .arg(file)
                    .arg("--listen")
                    .arg(format!("127.0.0.1:{port}"))
                    .env_remove("HANDSIM_LOG");
                command
            }
            Worker::Command(line) => {
                let file = file.with_extension("json");
                fs::write(&file, serde_json::to_vec_pretty(deployment.config())?)?;
                let mut command = Command::new("/bin/sh");
                command.args(["-c", line]).env("HANDSIM_DEPLOYMENT", file);
                command
            }
        };
        let direct =
            ["NO_PROXY", "no_proxy"].map(|name| (name, format!("127.0.0.1,{}", env::var(name).unwrap_or_default())));
        let database =
            format!("postgresql://handsim:{}@127.0.0.1:{}/postgres?sslmode=disable", self.secret, it.database_port);
        command.envs(direct).envs([
            ("PORT", port.to_string()),
            ("DATABASE_URL", database),
            ("OPENAI_BASE_URL", it.world.model()),
            ("OPENAI_API_KEY", "scripted".into()),
            ("HANDSIM_MCP_URL", it.world.suppliers()),
            ("HANDSIM_ELIGIBILITY_URL", it.world.eligibility()),
            ("HANDSIM_LEASE_SECONDS", (self.scale.lease.0 as f64 / 1e6).to_string()),
        ]);
        let log = File::options().append(true).open(self.log(it.process))?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(0);
        Ok((command, port))
    }

    fn with_serve_table(&self, deployment: &Deployment, mut serve: Value) -> io::Result<String> {
        let timeout = json!(self.scale.longest_timeout());
        (serve["model"]["timeout"], serve["eligibility"]["timeout"]) = (timeout.clone(), timeout);
        serve["auth"] = json!({ "issuer": ISSUER, "audience": ISSUER, "keys": KEYS });
        let mut file = toml::Table::try_from(deployment.config()).map_err(io::Error::other)?;
        file.insert("serve".into(), toml::Value::try_from(serve).map_err(io::Error::other)?);
        Ok(file.to_string())
    }
}

/// Below the ports that the system hands out, or it could hand this one out before the worker has bound it.
fn free_port() -> io::Result<u16> {
    const PORTS: Range<u16> = 10_000..32_768;
    let from = PORTS.start + (uuid::Uuid::new_v4().as_fields().0 % PORTS.len() as u32) as u16;
    let mut ports = (from..PORTS.end).chain(PORTS.start..from);
    ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).ok_or(io::ErrorKind::AddrInUse.into())
}

/// The end of a worker's output.
pub fn last_words(log: &Path) -> String {
    const LINES: usize = 30;
    let output = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let lines: Vec<_> = output.lines().map(|line| format!("\n  {line}")).collect();
    match lines.len().saturating_sub(LINES) {
        _ if lines.is_empty() => "It wrote nothing.".into(),
        from => format!("Its output, from {}:{}", log.display(), lines[from..].concat()),
    }
}
