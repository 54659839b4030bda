//! Kills the workers and removes their folder however the drill ends, by SIGKILL too.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use nix::unistd::Pid;

/// The system closes its input when the drill is gone.
const SCRIPT: &str = r#"
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf "$1"
"#;

pub struct Janitor {
    shell: Child,
    folder: PathBuf,
}

impl Janitor {
    pub fn start() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("handsim-drill-").permissions(private()).tempdir()?;
        // In a process group of its own, so that Ctrl-C does not reach it.
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "handsim-drill"]).arg(folder.path()).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { shell, folder: std::path::absolute(folder.keep())? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// From now on these are the process groups to kill.
    pub fn watch(&mut self, groups: impl Iterator<Item = Pid>) -> io::Result<()> {
        let line = groups.map(|group| group.to_string()).collect::<Vec<_>>().join(" ") + "\n";
        self.shell.stdin.as_mut().expect("it was piped").write_all(line.as_bytes())
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // This closes its input first. There is nobody left to tell of a failure.
        let _ = self.shell.wait();
    }
}

fn private() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}
