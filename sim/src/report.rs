//! The result of a search or a replay, as `--json` prints it and `summary.json`, `junit.xml` and `report.html` keep it.

use std::{
    collections::BTreeMap,
    fmt, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use handsim_scenarios::{Form, Scenario};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use crate::{
    Drilled, Failure, Finding, Handoffs, RecoveryTimes, Shard, SimError, Stores, Timeline, Totals,
    invariants::MUST_REACH, page, tell::plural, write_run,
};

/// The result of a search or a replay. Its fields are the keys of `--json`.
#[derive(Serialize)]
pub struct Report {
    /// All held, and it came to its end.
    pub ok: bool,
    /// Seeded or enumerated runs.
    pub runs: u64,
    /// Scripted runs, and those of failure files.
    pub scripts: u64,
    pub events: u64,
    pub simulated_seconds: f64,
    pub wall_seconds: f64,
    /// The sum over runs of a hash of every event.
    pub digest: String,
    pub store: &'static str,
    /// What to pass to `--seeds` to cover the same again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seeds: Option<String>,
    /// What a sweep covered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<String>,
    /// Which part of a search this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// `false` when it was interrupted.
    pub complete: bool,
    /// Where cases came to rest.
    pub outcomes: BTreeMap<&'static str, u64>,
    /// How often each fired.
    pub faults: BTreeMap<&'static str, u64>,
    /// How many cases each really judged.
    pub invariants: BTreeMap<&'static str, u64>,
    /// How often each rare situation was reached.
    pub probes: BTreeMap<&'static str, u64>,
    /// How often each was given, to a model or to a user.
    pub reasons: BTreeMap<&'static str, u64>,
    pub handoffs: Handoffs,
    pub recovery: RecoveryTimes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drill: Option<Drilled>,
    pub scenarios: Vec<ScenarioReport>,
    /// For each scenario and invariant, the one with the lowest seed.
    pub failures: Vec<FailureReport>,
}

/// How one scenario fared.
#[derive(Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub verdict: Verdict,
    pub runs: u64,
    pub failed_runs: u64,
    /// The faults that make a failure file stale.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfired: Vec<String>,
}

/// What is said of a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Holds,
    Fails,
    /// A failure file fails the invariant that it names.
    Reproduces,
    /// A failure file holds, and every one of its faults fired.
    Passes,
    /// A failure file holds, but some of its faults no longer fire, so it proves nothing.
    Stale,
}

/// The first failure of one invariant in one scenario. It prints as `handsim run` tells it.
#[derive(Serialize)]
pub struct FailureReport {
    pub scenario: String,
    /// A scripted run and a sweep have none.
    pub seed: Option<u64>,
    pub invariant: &'static str,
    pub message: String,
    /// How many it takes.
    pub faults: usize,
    /// How many the run had when it was found.
    pub shrunk_from: usize,
    /// A probe that was never reached has no run to write down.
    pub file: Option<PathBuf>,
    /// How to play it again.
    pub replay: Option<String>,
    /// The few events that led to it, one a line.
    pub explanation: Vec<String>,
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

impl Verdict {
    /// From the invariants that failed, and whether a fault of its failure file did not fire.
    pub fn of(scenario: &Scenario, failed: &[&str], has_unfired: bool) -> Self {
        match &scenario.replay {
            Some(replay) if replay.invariant.as_deref().is_some_and(|it| failed.contains(&it)) => Self::Reproduces,
            _ if !failed.is_empty() => Self::Fails,
            Some(_) if has_unfired => Self::Stale,
            Some(_) => Self::Passes,
            None => Self::Holds,
        }
    }
}

impl Report {
    /// Shrinks each finding, and writes its failure file into `out`.
    pub fn new(
        scenarios: &[Scenario],
        totals: Totals,
        stores: &Stores,
        wall: Duration,
        out: &Path,
    ) -> Result<Self, SimError> {
        let mut findings: Vec<&Finding> = totals.findings.values().collect();
        findings.sort_by_key(|finding| (finding.scenario, finding.rank));
        let failures =
            findings.iter().map(|finding| FailureReport::new(&scenarios[finding.scenario], finding, stores, out));
        let mut failures: Vec<_> = failures.collect::<Result<_, _>>()?;
        let mut reports = Vec::new();
        for (index, own) in &totals.scenarios {
            let scenario = &scenarios[*index];
            let mut failed: Vec<_> =
                findings.iter().filter(|it| it.scenario == *index).map(|it| it.violation.invariant).collect();
            let searched = failed.is_empty()
                && !own.flawed
                && totals.complete
                && totals.shard.is_none()
                && !totals.seeds.is_empty()
                && scenario.replay.is_none();
            let missed = scenario
                .chaos
                .must_reach
                .iter()
                .map(<&str>::from)
                .filter(|it| searched && !own.probes.contains_key(it));
            let missed: Vec<_> = missed.collect();
            failed.extend((!missed.is_empty()).then_some(MUST_REACH));
            failures.extend((!missed.is_empty()).then(|| FailureReport::missed(scenario, &missed, own.runs)));
            let verdict = Verdict::of(scenario, &failed, !own.unfired.is_empty());
            let unfired = own.unfired.iter().filter(|_| verdict == Verdict::Stale).map(ToString::to_string).collect();
            reports.push(ScenarioReport {
                name: scenario.name.clone(),
                verdict,
                runs: own.runs,
                failed_runs: own.failed,
                unfired,
            });
        }
        Ok(Self {
            ok: failures.is_empty() && totals.complete,
            runs: totals.runs,
            scripts: totals.scripts,
            events: totals.events,
            simulated_seconds: totals.simulated_micros as f64 / 1e6,
            wall_seconds: wall.as_secs_f64(),
            digest: format!("{:016x}", totals.digest),
            store: stores.name(),
            seeds: (!totals.seeds.is_empty()).then(|| format!("{:?}", totals.seeds)),
            bound: (totals.points > 0).then(|| bound(&totals)),
            shard: totals.shard,
            complete: totals.complete,
            probes: totals.probes(),
            outcomes: totals.outcomes,
            faults: totals.faults,
            invariants: totals.invariants,
            reasons: totals.reasons,
            handoffs: totals.handoffs,
            recovery: totals.recovery,
            drill: None,
            scenarios: reports,
            failures,
        })
    }

    /// As `--json` prints it.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every map has text keys") + "\n"
    }

    /// Writes `summary.json`, `junit.xml` and `report.html`.
    pub fn write(&self, out: &Path) -> io::Result<()> {
        let junit = self.junit().to_string().map_err(io::Error::other)?;
        let timelines = self.failures.iter().filter_map(|failure| failure.timeline.as_ref());
        let written = fs::create_dir_all(out)
            .and_then(|()| fs::write(out.join("summary.json"), self.json()))
            .and_then(|()| fs::write(out.join("junit.xml"), junit))
            .and_then(|()| fs::write(out.join("report.html"), page(self, timelines)));
        written.map_err(|error| io::Error::other(format!("cannot write into {}: {error}", out.display())))
    }

    fn junit(&self) -> quick_junit::Report {
        let mut suite = TestSuite::new("handsim");
        let mut add = |scenario: &str, name: String, status| {
            let mut case = TestCase::new(name, status);
            case.set_classname(scenario);
            suite.add_test_case(case);
        };
        for scenario in self.scenarios.iter().filter(|it| !matches!(it.verdict, Verdict::Fails | Verdict::Reproduces)) {
            let mut status = TestCaseStatus::success();
            if scenario.verdict == Verdict::Stale || !self.complete {
                status = TestCaseStatus::skipped();
                status.set_message(if self.complete { scenario.to_string() } else { "interrupted".into() });
            }
            add(&scenario.name, scenario.name.clone(), status);
        }
        for failure in &self.failures {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(failure.invariant).set_message(&*failure.message).set_description(failure.to_string());
            add(&failure.scenario, format!("{}: {}", failure.scenario, failure.invariant), status);
        }
        for invariant in self.drill.iter().flat_map(|drill| &drill.not_judged) {
            let (scenario, mut status) = (&self.scenarios[0].name, TestCaseStatus::skipped());
            status.set_message("not judged");
            add(scenario, format!("{scenario}: {invariant}"), status);
        }
        let mut report = quick_junit::Report::new("handsim");
        report.set_time(Duration::from_secs_f64(self.wall_seconds)).add_test_suite(suite);
        report
    }
}

fn bound(totals: &Totals) -> String {
    let singles = format!(
        "each story alone, with its scripted timing: every fault in every form, at each of {} where it has something to act on ({})",
        plural(totals.points, "point"),
        plural(totals.runs - totals.pairs, "run"),
    );
    let pairs = format!(
        "; every pair of faults, in one form each and at their default lengths, the second at any point of the run that the first made ({})",
        plural(totals.pairs, "run"),
    );
    let singles = totals.shard.map_or(singles.clone(), |shard| format!("part {shard} of: {singles}"));
    match (totals.complete, totals.pairs) {
        (false, _) => "none: the sweep was interrupted".into(),
        (true, 0) => singles,
        (true, _) => singles + &pairs,
    }
}

impl FailureReport {
    fn new(scenario: &Scenario, finding: &Finding, stores: &Stores, out: &Path) -> Result<Self, SimError> {
        let failure = Failure::study(scenario, finding, stores)?;
        let (seed, invariant) = (finding.plan.seed, failure.violation.invariant);
        let file = match (&scenario.replay, seed) {
            (Some(_), _) => PathBuf::from(scenario.location.argument()),
            (None, Some(seed)) => out.join(format!("{}-{seed}.toml", scenario.name)),
            (None, None) => out.join(format!("{}-{invariant}.toml", scenario.name)),
        };
        let mut options = if failure.needs_postgres { format!(" --store {}", stores.name()) } else { String::new() };
        if let (Some(replay), Some(seed)) = (&scenario.replay, seed)
            && replay.seed != Some(seed)
        {
            options += &format!(" --seed {seed}");
        }
        match (&scenario.replay, finding.plan.flaw) {
            (None, _) => write_run(&failure.scenario, &failure.plan, Some(invariant), &file, Form::SelfContained)?,
            (Some(replay), Some(flaw)) if replay.flaw.as_deref() != Some(flaw.into()) => {
                options += &format!(" --flaw {flaw}")
            }
            _ => {}
        }
        let argument = file.to_string_lossy();
        let argument = shlex::try_quote(&argument).map_err(io::Error::other)?;
        Ok(Self {
            scenario: scenario.name.clone(),
            seed,
            invariant,
            faults: failure.faults(),
            message: failure.violation.message,
            shrunk_from: failure.shrunk_from,
            replay: Some(match finding.plan.plugins.names().join(", ") {
                own if own.is_empty() => format!("handsim replay {argument}{options}"),
                own => format!("Test::load({file:?}), with your {own}"),
            }),
            explanation: failure.explanation,
            timeline: failure.timeline,
            file: Some(file),
        })
    }

    fn missed(scenario: &Scenario, probes: &[&str], runs: u64) -> Self {
        let message = format!("{} never reached {}", plural(runs, "seed"), probes.join(" or "));
        Self::plain(&scenario.name, MUST_REACH, message)
    }

    /// One with no run to tell.
    pub fn plain(scenario: &str, invariant: &'static str, message: String) -> Self {
        Self {
            scenario: scenario.into(),
            seed: None,
            invariant,
            message,
            faults: 0,
            shrunk_from: 0,
            file: None,
            replay: None,
            explanation: Vec::new(),
            timeline: None,
        }
    }
}

impl fmt::Display for FailureReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seed = self.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        writeln!(f, "FAIL {}{seed}: {}", self.scenario, self.invariant)?;
        self.message.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        let Some(replay) = &self.replay else { return Ok(()) };
        let faults = if self.faults == 0 { "no fault".into() } else { plural(self.faults as u64, "fault") };
        let shrunk =
            if self.shrunk_from > self.faults { format!(" (shrunk from {})", self.shrunk_from) } else { String::new() };
        writeln!(f, "  It takes {faults}{shrunk}:")?;
        self.explanation.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        writeln!(f, "  replay: {replay}")
    }
}

impl fmt::Display for ScenarioReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.verdict {
            Verdict::Fails if self.failed_runs > 0 => write!(f, "fails in {}", plural(self.failed_runs, "run")),
            Verdict::Passes => f.write_str("passes, with every fault fired"),
            Verdict::Stale => {
                write!(f, "is stale: nothing failed, but these no longer fire: {}", self.unfired.join("; "))
            }
            verdict => verdict.fmt(f),
        }
    }
}
