//! The built command, end to end. Each test works in a temporary folder of its own.

mod bad_input;
mod check;
mod context;
mod examples;
mod failures;
mod flaws;
mod generated;
mod harder;
mod init;
mod library;
mod loader;
mod manual;
mod page;
mod postgres;
mod replay;
mod run;
mod shards;
mod shell;
mod sweep;

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;

/// A deployment and a user. A test adds stories.
const SHOP: &str = "extends = \"builtin:deployments/shop.toml\"\nusers.erin = {}\n";

struct Folder(TempDir);

struct Ended {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no {old:?} in {text}");
        self.write(name, text.replace(old, new));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_handsim"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    fn handsim(&self, arguments: &str) -> Ended {
        Ended::of(&mut self.command(arguments))
    }

    /// The document that `--json` prints, once the exit status is as expected.
    #[track_caller]
    fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.handsim(&format!("{arguments} --json")).with_status(status).stdout).unwrap()
    }

    fn names(&self, what: &str) -> Vec<String> {
        let listed = self.json(&format!("list {what}"), 0);
        listed.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().into()).collect()
    }
}

impl Ended {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn saying(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// A file of this repository.
fn ours(path: &str) -> String {
    fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The paths of the files in a folder of this repository that end like this.
fn all_ours(folder: &str, ending: &str) -> Vec<String> {
    let entries = fs::read_dir(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    let mut paths: Vec<_> = paths.filter(|path| path.ends_with(ending)).collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths
}

/// The shop, with one story of these steps.
fn story(steps: &str) -> String {
    format!("{SHOP}\n[[stories]]\nname = \"s\"\nuser = \"erin\"\nagent = \"orders\"\n\n[[stories.steps]]\n{steps}\n")
}
