//! A scenario in a form that can travel to a machine which has none of its files.

use serde::{Deserialize, Serialize};

use crate::{LoadError, Location, Scenario};

/// A scenario as it was loaded: without `serve`, and without what a seed generated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    location: Location,
    deployment_file: Location,
    /// All of it in one file. Comments, layout and the order of keys make no difference to it.
    pub text: String,
}

impl Packed {
    /// Packs it.
    pub fn new(scenario: &Scenario) -> Self {
        let (location, deployment_file) = (scenario.location.clone(), scenario.deployment_file.clone());
        Self { location, deployment_file, text: scenario.source.to_string() }
    }

    /// Loads it again, and reads no file.
    pub fn unpack(self) -> Result<Scenario, LoadError> {
        Ok(Scenario { deployment_file: self.deployment_file, ..Scenario::from_text(self.location, self.text)? })
    }
}
