//! `handsim init`.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use clap::Args;

use super::{Error, Exit, schema};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim init && handsim run .                     start in this folder
  handsim init agents                               or in a new one")]
pub struct Init {
    /// It is made if it does not exist
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub fn execute(self) -> Result<Exit, Error> {
        let schema = schema::text();
        let files = [
            ("deployment.toml", include_str!("deployment.toml")),
            ("scenario.toml", include_str!("scenario.toml")),
            ("handsim.schema.json", &schema),
            (".github/workflows/handsim.yml", include_str!("workflow.yml")),
        ]
        .map(|(name, text)| (self.folder.join(name), text));
        // Part of a set would not run, so it is all or nothing.
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(Error::usage(format!(
                "{} exists, so nothing was written. Name another folder",
                path.display()
            )));
        }
        let failed = |path: &PathBuf, error| Error::usage(format!("cannot write {}: {error}", path.display()));
        for (path, _) in &files {
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| failed(path, error))?;
        }
        for (path, text) in &files {
            File::create_new(path)
                .and_then(|mut it| it.write_all(text.as_bytes()))
                .map_err(|error| failed(path, error))?;
        }
        let wrote: String = files.iter().map(|(path, _)| format!("wrote {}\n", path.display())).collect();
        super::print(&format!(
            "{wrote}\nIn that folder, `handsim check .` explains them and `handsim run .` tries to break them.\n\
             GitHub reads the workflow only if that folder is the top of a repository.\n"
        ))?;
        Ok(Exit::Held)
    }
}
