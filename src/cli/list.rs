//! `handsim list`.

use clap::{Args, ValueEnum};
use handsim::{
    policy::Reason,
    scenarios::{Fault, Probe},
    sim::{Flaw, invariants},
};
use strum::{EnumMessage, IntoEnumIterator};

use super::{Error, Exit, options};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim list faults
  handsim list invariants --json")]
pub struct List {
    #[arg(value_enum)]
    what: What,
    /// Print [{ "name", "about" }]
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Scenarios,
    Invariants,
    Faults,
    Flaws,
    Probes,
    Reasons,
}

impl List {
    pub fn execute(self) -> Result<Exit, Error> {
        let entries: Vec<(String, String)> = match self.what {
            What::Scenarios => options::load(&[])?.into_iter().map(|it| (it.name, it.about.into())).collect(),
            What::Invariants => {
                invariants::catalogue().into_iter().map(|(name, about)| (name.into(), about.into())).collect()
            }
            What::Faults => documented::<Fault>(),
            What::Flaws => documented::<Flaw>(),
            What::Probes => documented::<Probe>(),
            What::Reasons => documented::<Reason>(),
        };
        let text = if self.json {
            let entries = entries.iter().map(|(name, about)| serde_json::json!({ "name": name, "about": about }));
            format!("{:#}\n", entries.collect::<serde_json::Value>())
        } else {
            let width = entries.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            entries.iter().map(|(name, about)| format!("{name:width$}  {about}\n")).collect()
        };
        super::print(&text).map(|()| Exit::Held)
    }
}

/// Each variant's name, with its doc comment.
fn documented<T: IntoEnumIterator + EnumMessage + ToString>() -> Vec<(String, String)> {
    T::iter().map(|it| (it.to_string(), it.get_documentation().unwrap_or_default().into())).collect()
}
