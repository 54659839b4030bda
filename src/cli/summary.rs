//! A report, for a person.

use std::collections::BTreeMap;

use handsim::sim::{Drilled, Handoffs, RecoveryTimes, Report, tell::plural};

use super::Exit;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;

pub fn exit(report: &Report) -> Exit {
    match (report.failures.is_empty(), report.complete) {
        (false, _) => Exit::Failed,
        (true, false) => Exit::CouldNotRun,
        (true, true) => Exit::Held,
    }
}

pub fn of_search(report: &Report) -> String {
    let width = report.scenarios.iter().map(|scenario| scenario.name.chars().count()).max().unwrap_or(0);
    let scenarios = report.scenarios.iter().map(|scenario| format!("{:width$}  {scenario}\n", scenario.name));
    let mut text: String = scenarios.collect();
    text += "\n";
    for (label, counts) in [
        ("cases", &report.outcomes),
        ("reasons", &report.reasons),
        ("faults", &report.faults),
        ("probes", &report.probes),
    ] {
        text += &paragraph(label, listed(counts));
    }
    text += &handoffs(&report.handoffs);
    text += &paragraph("recovery", recovery(&report.recovery).into_iter());
    text += &paragraph("covered", report.bound.iter().flat_map(|bound| bound.split(' ')).map(String::from));
    text += &report.drill.as_ref().map(|drill| drilled(report, drill)).unwrap_or_default();
    text += &failures(report);
    let seeds = report.seeds.as_ref().map(|seeds| format!(" (--seeds {seeds})")).unwrap_or_default();
    let shard = report.shard.map(|shard| format!("shard {shard}, ")).unwrap_or_default();
    let runs = format!("{shard}{}{seeds} and {} scripted", plural(report.runs, "run"), report.scripts);
    let days = report.simulated_seconds / 86_400.0;
    let simulated = if days >= 2.0 { format!("{days:.0} days") } else { format!("{:.0} s", report.simulated_seconds) };
    let (verdict, events, wall) = (verdict(report), report.events, report.wall_seconds);
    if let Some(Drilled { workers, .. }) = report.drill {
        let workers = plural(workers as u64, "worker");
        return text + &format!("\n{verdict}: {runs}, on {workers} and PostgreSQL\n{events} events in {wall:.1} s\n");
    }
    text + &format!(
        "\n{verdict}: {runs}, store {}\n{events} events and {simulated} simulated in {wall:.1} s, digest {}\n",
        report.store, report.digest
    )
}

pub fn failures(report: &Report) -> String {
    report.failures.iter().map(|failure| format!("\n{failure}")).collect()
}

fn drilled(report: &Report, drill: &Drilled) -> String {
    let words = |label, text: &str| paragraph(label, text.split_whitespace().map(String::from));
    let done = [
        plural(drill.cases, "case"),
        plural(drill.kills, "kill"),
        plural(drill.pauses, "pause") + " past the lease",
        plural(drill.cut_commits, "cut commit"),
        format!("{} database crash{}", drill.database_crashes, if drill.database_crashes == 1 { "" } else { "es" }),
        plural(drill.deploys.into(), "redeploy"),
    ];
    words("drilled", &done.join(", "))
        + &paragraph("judged", listed(&report.invariants))
        + &words("not judged", &drill.not_judged.join(", "))
        + &words("notes", &drill.notes.join(" "))
}

/// The mean tokens of a target's first input, hop by hop.
fn handoffs(handoffs: &Handoffs) -> String {
    let Handoffs { hops, repeated_questions, repeated_retrievals } = handoffs;
    if hops.is_empty() {
        return String::new();
    }
    let mean = |sum: u64, count: u64| (sum + count / 2) / count.max(1);
    let figures = (1..).zip(hops).map(|(number, hop)| {
        let (passed, whole) = (mean(hop.tokens, hop.handoffs), mean(hop.transcript_tokens, hop.handoffs));
        format!("hop {number}: {passed} ({whole}){}", if number < hops.len() { "," } else { ";" })
    });
    let repeats =
        [plural(*repeated_questions, "repeated question") + ",", plural(*repeated_retrievals, "repeated retrieval")];
    paragraph(
        "handoffs",
        ["tokens passed (and of the whole transcript) at".into()].into_iter().chain(figures).chain(repeats),
    )
}

fn recovery(times: &RecoveryTimes) -> Option<String> {
    let mean = times.total_micros.checked_div(times.count())? as f64 / 1e6;
    Some(format!("{}, with a mean of {mean:.1} s from one stored step to the next", plural(times.count(), "takeover")))
}

fn verdict(report: &Report) -> String {
    let interrupted = if report.complete { "" } else { "INTERRUPTED, " };
    match report.failures.len() {
        0 if report.complete => "ok".into(),
        0 => format!("{interrupted}no failure so far"),
        count => format!("{interrupted}{}", plural(count as u64, "failure").to_uppercase()),
    }
}

fn listed(counts: &BTreeMap<&str, u64>) -> impl Iterator<Item = String> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let last = counts.len();
    (1..).zip(counts).map(move |(nth, (name, count))| format!("{name} {count}{}", if nth < last { "," } else { "" }))
}

/// The label, then the pieces in lines that are indented past it. No pieces make no paragraph.
fn paragraph(label: &str, pieces: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        match lines.last_mut().filter(|line| line.len() + 1 + piece.len() <= WIDTH) {
            Some(line) => *line += &format!(" {piece}"),
            None => lines.push(format!("{:LABEL_WIDTH$}{piece}", if lines.is_empty() { label } else { "" })),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
