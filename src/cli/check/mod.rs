//! `handsim check`.

mod explain;

use std::{collections::HashMap, path::PathBuf};

use clap::Args;
use handsim::{
    scenarios::{Review, Scenario, locate},
    sim::tell::plural,
};
use serde_json::{Value, json};

use self::explain::explain;
use super::{Error, Exit, options};

/// Finding a warning's line takes a pass over its file.
const WARNINGS_SHOWN: usize = 100;

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim check deployment.toml                     who can reach, call and see what
  handsim check --strict .                          in CI: a warning fails")]
pub struct Check {
    /// A deployment, a scenario, a folder of *.toml, or the name of a built-in
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Exit with status 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// Print one JSON document, and nothing else, on stdout
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self) -> Result<Exit, Error> {
        let scenarios = options::load(&self.files)?;
        let (mut text, mut files, mut warnings) = (String::new(), Vec::new(), 0);
        let mut explained = HashMap::new();
        for scenario in &scenarios {
            // Only its keys and their types. The secrets that it names need not be set here.
            #[cfg(feature = "serve")]
            handsim::scenarios::load_serve(&scenario.location, |_: handsim::server::Config, _| Ok(()))?;
            let file = scenario.location.to_string();
            text += &format!("{file}: {}\n", contents(scenario));
            let first = explained.entry(scenario.deployment.digest()).or_insert(file.clone());
            if *first != file {
                text += &format!("  Its deployment is that of {first}.\n\n");
                files.push(json!({ "file": file, "same_deployment_as": first }));
                continue;
            }
            let review = Review::new(&scenario.deployment);
            let (agents, found) = (explain(&scenario.deployment, &review), review.warnings());
            let shown = locate(&scenario.location, &found[..found.len().min(WARNINGS_SHOWN)])?;
            text.extend(agents.iter().map(|(name, agent)| format!("\n{name} {agent}")));
            text.extend(shown.iter().map(|warning| format!("\nwarning: {warning}\n")));
            text += "\n";
            warnings += found.len() as u64;
            let agents: Value = agents.iter().map(|(name, agent)| (name.to_string(), agent.json())).collect();
            let shown: Value = shown.iter().map(|it| json!({ "place": it.place, "message": it.message })).collect();
            files.push(json!({ "file": file, "agents": agents, "warnings": shown }));
        }
        let ok = warnings == 0 || !self.strict;
        text += &format!("{}, {}\n", plural(scenarios.len() as u64, "file"), plural(warnings, "warning"));
        super::print(&if self.json {
            format!("{:#}\n", json!({ "ok": ok, "warnings": warnings, "files": files }))
        } else {
            text
        })?;
        Ok(if ok { Exit::Held } else { Exit::Failed })
    }
}

fn contents(scenario: &Scenario) -> String {
    let agents = plural(scenario.deployment.config().agents.len() as u64, "agent");
    match (&scenario.replay, scenario.stories.len(), scenario.stories_to_generate()) {
        (Some(_), ..) => format!("{agents}; a failure file"),
        (None, scripted, generated) => {
            format!("{agents}; stories: {scripted} scripted, {generated} generated for each seed")
        }
    }
}
