//! `handsim replay`.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::{Args, value_parser};
use handsim::{
    scenarios::{Form, Location, Scenario},
    sim::{Bench, Plan, Played, Report, Stores, Timeline, Totals, Verdict, event::Record, page, tell, write_run},
    storage::PrivateServer,
};

use super::{
    Error, Exit,
    options::{self, Options},
    run::SEED_LIMIT,
    summary,
};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim replay my.toml --seed 7 --html run.html   one seed, told and drawn
  handsim replay failure.toml --save test.toml      keep a failure as a regression test")]
pub struct Replay {
    /// A scenario file, a failure file, or the name of a built-in
    #[arg(value_name = "SCENARIO")]
    scenario: PathBuf,
    /// Play this seed. Without it: a failure file's own run, or each story as scripted
    #[arg(long, value_name = "S", value_parser = value_parser!(u64).range(..=SEED_LIMIT))]
    seed: Option<u64>,
    /// Also write every event to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Also write the timeline to this file, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Stop after event N
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    until: Option<u64>,
    /// Play on PostgreSQL, leave it as the run left it, and print how to connect
    #[arg(long)]
    keep: bool,
    /// Write the failure as a regression test that `extends` the original deployment
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Leave out the flaw that a failure file names
    #[arg(long, conflicts_with = "flaw")]
    no_flaw: bool,
    #[command(flatten)]
    options: Options,
}

/// The runs of one replay. Their events are numbered straight through.
#[derive(Default)]
struct Telling {
    totals: Totals,
    text: String,
    trace: String,
    timelines: Vec<Timeline>,
    events: u64,
    stopped_early: bool,
}

impl Replay {
    pub fn execute(mut self) -> Result<Exit, Error> {
        let Ok([scenario]) = <[Scenario; 1]>::try_from(options::load(std::slice::from_ref(&self.scenario))?) else {
            return Err(Error::usage(format!(
                "{} holds several scenarios, and `replay` takes one",
                self.scenario.display()
            )));
        };
        for (option, path) in [("--trace", &self.trace), ("--html", &self.html)] {
            if let Some(path) = path.as_ref().filter(|path| is_a_scenario(path, &scenario)) {
                return Err(Error::usage(format!("{option} would overwrite {}", path.display())));
            }
        }
        if self.keep {
            self.options.default_to_postgres();
        }
        options::stop_on_interrupt()?;
        let (stores, server) = self.options.stores()?;
        let (began, mut bench) = (Instant::now(), Bench::new(&stores)?);
        let telling = self.play(&scenario, &mut bench);
        let kept = if self.keep && telling.is_ok() { keep(&bench, &stores) } else { bench.close().map(|()| None)? };
        let Telling { totals, mut text, trace, timelines, stopped_early, .. } = telling?;
        let (scenarios, out) = ([scenario], self.options.output.out());
        let mut report = Report::new(&scenarios, totals, &stores, began.elapsed(), out)?;
        if stopped_early && report.ok {
            report.scenarios.clear();
        }

        text += &summary::failures(&report);
        let verdict =
            report.scenarios.first().map_or("nothing has failed so far".into(), |it| format!("{} {it}", it.name));
        text += &format!("\n{verdict}: {}, digest {}\n", tell::plural(report.events, "event"), report.digest);
        super::print(&if self.options.output.json { report.json() } else { text })?;
        self.trace.iter().try_for_each(|path| write(path, &trace))?;
        self.html.iter().try_for_each(|path| write(path, &page(&report, &timelines)))?;
        self.options.output.out.iter().try_for_each(|out| report.write(out))?;
        if let Some(path) = &self.save {
            self.save(&scenarios[0], &report, path)?;
        }
        if let Some((psql, drop_schema)) = kept {
            let remove = server.map_or(Ok(drop_schema), PrivateServer::keep)?;
            self.remark(format!(
                "PostgreSQL is left as it was at that event.\n  connect: {psql}\n  remove:  {remove}"
            ))?;
        }
        Ok(summary::exit(&report))
    }

    fn plans(&self, scenario: &Scenario) -> Result<Vec<Plan>, Error> {
        let plans = match (Plan::of_failure_file(scenario).map_err(Error::usage)?, self.seed) {
            (Some(own), seed) => vec![Plan { seed: seed.or(own.seed), expects: own.expects && seed.is_none(), ..own }],
            (None, Some(seed)) => vec![Plan::seeded(seed)],
            (None, None) if scenario.stories.is_empty() => {
                return Err(Error::usage(format!(
                    "{} has only generated stories, so it needs a --seed",
                    scenario.location
                )));
            }
            (None, None) => (0..scenario.stories.len()).map(Plan::scripted).collect(),
        };
        let flawed = |plan: Plan| Plan { flaw: self.options.flaw.or(plan.flaw).filter(|_| !self.no_flaw), ..plan };
        Ok(plans.into_iter().map(flawed).collect())
    }

    fn play(&self, scenario: &Scenario, bench: &mut Bench) -> Result<Telling, Error> {
        let mut telling = Telling::default();
        telling.totals.complete = true;
        let twice = Plan::needs_two_runs(scenario);
        for (rank, plan) in (0..).zip(self.plans(scenario)?) {
            let cut = Plan { until: self.until.map(|until| until - telling.events), ..plan.clone() }.traced();
            let played = if twice { bench.play_twice(scenario, &cut) } else { bench.play(scenario, &cut) }?;
            telling.totals.add(rank, 0, scenario, &plan, &played);
            if self.html.is_some() {
                telling.timelines.push(Timeline::new(scenario, &cut, &played)?.numbered_after(telling.events));
            }
            telling.tell(&played, self.trace.is_some());
            telling.stopped_early = self.until.is_some_and(|until| telling.events >= until);
            // What is kept should be the run that failed.
            if telling.stopped_early || (self.keep && played.violation.is_some()) {
                break;
            }
        }
        Ok(telling)
    }

    fn save(&self, scenario: &Scenario, report: &Report, path: &Path) -> Result<(), Error> {
        // A failure file is saved as it is, so that one can be saved after its bug is fixed too.
        let shrunk = match (&scenario.replay, report.failures.first().and_then(|failure| failure.file.clone())) {
            (Some(_), _) => scenario.clone(),
            (None, Some(file)) => Scenario::load(&Location::File(file))?,
            (None, None) => return Err(Error::usage("nothing failed, so there is nothing to --save")),
        };
        if path.exists() && !Scenario::load(&Location::File(path.into())).is_ok_and(|it| it.replay.is_some()) {
            return Err(Error::usage(format!("--save would overwrite {}, which is no failure file", path.display())));
        }
        let plan = self.plans(&shrunk)?.remove(0);
        let invariant = shrunk.replay.as_ref().and_then(|replay| replay.invariant.as_deref());
        write_run(&shrunk, &plan, invariant, path, Form::Regression)?;
        let stale = report.scenarios.iter().any(|it| it.verdict == Verdict::Stale);
        self.remark(format!("saved {}{}", path.display(), if stale { ", although it is stale" } else { "" }))
    }

    /// Under `--json`, stdout holds the document and nothing else.
    fn remark(&self, line: String) -> Result<(), Error> {
        if self.options.output.json {
            super::note(line);
            return Ok(());
        }
        super::print(&(line + "\n"))
    }
}

impl Telling {
    fn tell(&mut self, played: &Played, with_trace: bool) {
        if self.events > 0 {
            self.text += "\n";
        }
        for (record, _) in &played.trace {
            self.events += 1;
            self.text += &format!("{:>5} {}\n", self.events, tell::line(record, &played.ledger));
            if with_trace {
                self.trace += &format!("{}\n", json(self.events, record, played));
            }
        }
    }
}

fn json(number: u64, record: &Record, played: &Played) -> serde_json::Value {
    serde_json::json!({
        "event": number,
        "seconds": record.at.0 as f64 / 1e6,
        "process": record.by.map(|by| by.to_string()),
        "kind": <&str>::from(&record.event),
        "text": tell::sentence(record, &played.ledger),
        "detail": record.event,
    })
}

/// The commands that connect to the bench's schema, and that remove it.
fn keep(bench: &Bench, stores: &Stores) -> Option<(String, String)> {
    let (Stores::Postgres(database) | Stores::Both(database), Some(schema)) = (stores, bench.schema()) else {
        return None;
    };
    let psql = database.psql(schema);
    Some((psql.clone(), format!("{psql} -c 'drop schema {schema} cascade'")))
}

/// Any TOML file may be one. So is the file in hand, whatever its name, and so is a link to either.
fn is_a_scenario(path: &Path, replayed: &Scenario) -> bool {
    let is_toml = |path: &Path| path.extension().is_some_and(|it| it == "toml");
    fs::canonicalize(path)
        .is_ok_and(|real| is_toml(path) || is_toml(&real) || replayed.location.is_same_file(&Location::File(real)))
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    fs::write(path, text).map_err(|error| Error::usage(format!("cannot write {}: {error}", path.display())))
}
