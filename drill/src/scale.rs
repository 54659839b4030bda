//! A scenario made fit for real time, and a deployment made legible from outside.

use handsim_policy::{AgentName, Config, Deployment, Invalid, Period};
use handsim_scenarios::Scenario;
use serde_json::json;

/// An optional argument that each tool gains. A call says nothing else about whose it is.
pub const CASE_ARGUMENT: &str = "drill_case";
const LABEL: &str = "[drill: ";
const LABEL_REVISION: &str = ", revision ";
/// In leases: the longest that a step waits or a call takes, and how long a case has to come to rest.
const LONGEST_WAIT: u64 = 3;
const PATIENCE: u64 = 20;

#[derive(Clone, Copy)]
pub struct Scale {
    pub lease: Period,
    /// The scenario's own.
    original: Period,
}

impl Scale {
    pub fn new(scenario: &Scenario, lease: Period) -> Self {
        Self { lease, original: scenario.deployment.config().limits.lease }
    }

    pub fn leases(self, count: u64) -> Period {
        Period(self.lease.0 * count)
    }

    /// Shorter by as much as the lease is.
    pub fn of(self, period: Period) -> Period {
        let scaled = u128::from(period.0) * u128::from(self.lease.0) / u128::from(self.original.max(self.lease).0);
        Period((scaled as u64).max(1).next_multiple_of(1000)).min(period)
    }

    pub fn wait(self, period: Period) -> Period {
        self.of(period).min(self.leases(LONGEST_WAIT))
    }

    /// A `late` request outlasts it.
    pub fn longest_timeout(self) -> Period {
        Period(self.lease.0 * 3 / 2)
    }

    /// A runtime's waits between tries are its own, so a short lease does not shorten this.
    pub fn patience(self) -> Period {
        self.leases(PATIENCE).max(Period::seconds(PATIENCE))
    }

    pub fn world(self, scenario: &Scenario) -> Scenario {
        let mut scaled = scenario.clone();
        for supplier in scaled.suppliers.values_mut() {
            supplier.takes = supplier.takes.map(|takes| self.wait(takes));
            supplier.remembers_keys.0 = supplier.remembers_keys.0.map(|memory| self.of(memory));
        }
        scaled
    }

    pub fn deployment(self, config: &Config, revision: u32) -> Result<Deployment, Invalid> {
        let mut config = config.clone();
        let limits = &mut config.limits;
        (limits.lease, limits.confirmation_expires) =
            (self.lease, self.of(limits.confirmation_expires).max(self.leases(LONGEST_WAIT)));
        let experts = config.experts.iter_mut().map(|(name, it)| (name, &mut it.prompt));
        for (name, prompt) in config.agents.iter_mut().map(|(name, it)| (name, &mut it.prompt)).chain(experts) {
            *prompt = format!("{prompt} {LABEL}{name}{LABEL_REVISION}{revision}]").into();
        }
        for tool in config.sources.values_mut().flat_map(|source| source.tools.values_mut()) {
            tool.timeout = self.of(tool.timeout).clamp(self.lease, self.longest_timeout());
            let code = json!({ "type": "string", "pattern": "^[0-9]{1,20}-[0-9]{1,20}$" });
            tool.arguments.insert(CASE_ARGUMENT.into(), code.into());
            tool.optional.push(CASE_ARGUMENT.into());
        }
        config.try_into()
    }

    pub fn note(self) -> String {
        let (lease, original, longest) = (self.lease, self.original, self.leases(LONGEST_WAIT));
        format!(
            "Time is scaled down: the lease of {original} is {lease}, and other lengths shrink with it. A call times out \
             within {} s, no wait is longer than {longest}, and a case has {} to come to rest.",
            self.longest_timeout().0 as f64 / 1e6,
            self.patience()
        )
    }
}

/// Whose prompt is in this text, and of which revision.
pub fn label(text: &str) -> Option<(AgentName, u32)> {
    let (name, rest) = text.rsplit_once(LABEL)?.1.split_once(LABEL_REVISION)?;
    Some((name.into(), rest.split_once(']')?.0.parse().ok()?))
}
