//! A drill's findings and tally as the report that `run` gives too.

use std::time::Duration;

use handsim_scenarios::{Form, Injection, Scenario};
use handsim_sim::{
    Drilled, FailureReport, Plan, Report, ScenarioReport, Stores, Timeline, Totals, Verdict, Violation,
    invariants::{self, ALWAYS, NO_PANIC},
    markers::without_markers,
    tell::{plural, quote},
    write_run,
};

use crate::{
    Drill, DrillError, Mode, Worker, lock,
    schedule::Schedule,
    stage::{Tally, Telling},
};

const TIMING: &str = "The plan is seeded, but the timing is real: the same drill may come out otherwise.";

pub struct Finding {
    pub report: FailureReport,
    /// The story's place in its file, and the faults that struck in it.
    story: Option<(usize, Vec<Injection>)>,
}

impl Finding {
    pub fn new(scenario: &str, telling: &Telling, violation: &Violation) -> Self {
        let title = format!("a drill of the story {}", quote(&telling.story.name));
        let report = FailureReport {
            faults: telling.fired.len(),
            shrunk_from: telling.fired.len(),
            explanation: telling.account.explanation(),
            timeline: Some(Timeline::of_account(scenario, title, &telling.account)),
            ..FailureReport::plain(scenario, violation.invariant, without_markers(&violation.message))
        };
        Self { report, story: Some((telling.story.origin, telling.fired.clone())) }
    }

    /// Writes its failure file. Under load other stories' faults struck too, so there only the whole drill repeats it.
    fn file(self, drill: &Drill, scenario: &Scenario) -> Result<FailureReport, DrillError> {
        let Self { mut report, story } = self;
        let Some((story, faults)) = story else { return Ok(report) };
        let mut words = vec![scenario.location.argument().to_string()];
        if let (Mode::Load { lasts, clients }, None) = (drill.mode, &scenario.replay) {
            words.extend([
                "--for".into(),
                lasts.to_string(),
                "--clients".into(),
                clients.to_string(),
                "--seed".into(),
                drill.seed.to_string(),
            ]);
            report.seed = Some(drill.seed);
        } else if scenario.replay.is_none() {
            let file = drill.out.join(format!("{}-{}.toml", scenario.name, report.invariant));
            let plan = Plan { expects: faults.is_empty(), ..Plan::pinned(None, 0, faults) };
            let alone = scenario.with_stories(vec![scenario.stories[story].clone()]);
            write_run(&alone, &plan, Some(report.invariant), &file, Form::SelfContained)?;
            (words, report.file) = (vec![file.to_string_lossy().into()], Some(file));
        }
        let usual = Drill::new(scenario.clone(), drill.worker.clone());
        let command = if let Worker::Command(line) = &drill.worker { Some(("--command", line.clone())) } else { None };
        let options = [
            command,
            (drill.workers != usual.workers).then(|| ("--workers", drill.workers.to_string())),
            (drill.lease != usual.lease).then(|| ("--lease", drill.lease.to_string())),
            (!drill.skip.is_empty()).then(|| ("--skip", drill.skip.join(","))),
        ];
        words.extend(options.into_iter().flatten().flat_map(|(name, value)| [name.into(), value]));
        let words = shlex::try_join(words.iter().map(String::as_str)).map_err(std::io::Error::other)?;
        Ok(FailureReport { replay: Some(format!("handsim drill {words}")), ..report })
    }
}

pub fn report(
    drill: &Drill,
    scenario: &Scenario,
    schedule: &Schedule,
    complete: bool,
    wall: Duration,
) -> Result<Report, DrillError> {
    let (stage, standing) = (&schedule.stage, std::mem::take(&mut *lock(&schedule.standing)));
    let panic = stage.panic_of_a_worker();
    let mut book = stage.book();
    let (mut tally, mut findings, deploys) =
        (std::mem::take(&mut book.tally), std::mem::take(&mut book.findings), book.revision - 1);
    findings
        .extend(panic.map(|why| Finding { report: FailureReport::plain(&scenario.name, NO_PANIC, why), story: None }));
    let failures = findings.into_iter().map(|finding| finding.file(drill, scenario)).collect::<Result<Vec<_>, _>>()?;

    // An interrupted drill has tellings that were never read back.
    for (name, cases) in book.tellings.values().flat_map(|telling| telling.account.judged()) {
        *tally.judged.entry(name).or_default() += cases;
    }
    if matches!(drill.worker, Worker::Serve(_)) && tally.cases > 0 {
        tally.judged.insert(NO_PANIC, tally.cases);
    }
    let names = invariants::catalogue()
        .into_iter()
        .map(|(name, _)| name)
        .chain((!scenario.always.is_empty()).then_some(ALWAYS));
    let not_judged = names.filter(|name| !tally.judged.contains_key(name)).collect();
    let commits = if matches!(drill.worker, Worker::Serve(_)) { ", and in the commits" } else { "" };
    let notes = [
        format!("An invariant is judged as far as it shows in what users, the model and suppliers see{commits}."),
        stage.launcher.scale.note(),
        TIMING.into(),
        format!("The workers' output is in {}.", stage.launcher.logs.display()),
    ];
    let Tally { cases, kills, pauses, cut_commits, database_crashes, .. } = tally;
    let remarks = [
        (tally.exits > 0).then(|| format!("A worker exited by itself {}.", plural(tally.exits, "time"))),
        (drill.workers == 1).then(|| "With one worker, no answer reached two processes.".into()),
    ];
    let notes = standing.notes.into_iter().chain(remarks.into_iter().flatten()).chain(notes).collect();
    let drilled = Drilled {
        workers: drill.workers,
        cases,
        kills,
        pauses,
        cut_commits,
        database_crashes,
        deploys,
        not_judged,
        notes,
    };

    let failed: Vec<_> = failures.iter().map(|it| it.invariant).collect();
    let verdict = Verdict::of(scenario, &failed, !standing.unfired.is_empty());
    let unfired = standing.unfired.iter().filter(|_| verdict == Verdict::Stale).map(ToString::to_string).collect();
    let runs = tally.tellings - tally.calm_tellings;
    let totals = Totals {
        runs,
        scripts: tally.calm_tellings,
        events: tally.events,
        digest: standing.digest,
        // A case is counted when it is read back.
        outcomes: if complete { tally.outcomes } else { Default::default() },
        faults: tally.faults,
        invariants: tally.judged,
        recovery: tally.recovery,
        complete,
        ..Totals::default()
    };
    let covered = if complete { standing.covered } else { format!("{} before the interruption", plural(runs, "run")) };
    Ok(Report {
        ok: complete && failures.is_empty(),
        store: "postgres",
        bound: Some(covered).filter(|covered| !covered.is_empty()),
        drill: Some(drilled),
        scenarios: vec![ScenarioReport {
            name: scenario.name.clone(),
            verdict,
            runs,
            failed_runs: tally.failed,
            unfired,
        }],
        failures,
        ..Report::new(&[], totals, &Stores::Memory, wall, &drill.out)?
    })
}
