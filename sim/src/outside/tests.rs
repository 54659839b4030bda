//! Each clause fails on one sighting, and holds on its harmless twin.

use handsim_policy::{Action, ActionKind, Call, Period, Text, Time, config::Effect};
use handsim_scenarios::Scenario;
use serde_json::{Value, json};

use super::*;
use crate::{
    event::{Impact, Life},
    markers::mark,
};

const SCENARIO: &str = r#"
default_agent = "desk"
limits.lease = "1s"
agents.desk = { operator = "acme", domain = "support", prompt = "Help." }
agents.gated = { operator = "acme", domain = "support", prompt = "A secret.", eligibility = true }
always = { never_published = ["secret"], never_sees.desk = ["secret"] }
"#;

/// Each with its milliseconds and its process.
type Seen = (u64, usize, Sight);

fn judge(seen: Vec<Seen>) -> Option<&'static str> {
    let (scenario, mut origins) = (Scenario::parse("outside", SCENARIO).unwrap(), Origins::default());
    let (config, mut account) = (scenario.deployment.config(), Account::new(1, "erin".into()));
    origins.add(2, &mark("Femi's.", &2), None);
    let around = Circumstances { config, revision: 1, always: &scenario.always, calm_since: Time(0), skipped: &[] };
    for (millis, process, sight) in seen {
        let (at, by) = (Time(1 + millis * 1000), Some(Life { process, life: 1 }));
        account.see(Sighting { at, by, case: Some(0), sight }, &mut origins, around);
    }
    account.violation.map(|it| it.invariant)
}

#[track_caller]
fn check(invariant: &str, before: &[Seen], harmless: Seen, harmful: Seen) {
    assert_eq!(judge([before, &[harmless]].concat()), None);
    assert_eq!(judge([before, &[harmful]].concat()), Some(invariant));
}

fn now(sight: Sight) -> Seen {
    (0, 0, sight)
}

fn run(id: &str, state: &str, content: Option<&str>) -> Heard {
    let publication = content.map_or(Value::Null, |content| json!({ "content": content }));
    Heard::Run(
        serde_json::from_value(json!({ "id": id, "state": state, "waitsOn": "q", "publication": publication }))
            .unwrap(),
    )
}

fn status(heard: Heard) -> Sight {
    Sight::Told(Plea::Status("r".into()), heard)
}

fn ticket() -> Call {
    Call { tool: "tickets__create".into(), arguments: Default::default() }
}

fn thought(speaker: &str, turn: usize, revision: u32, shown: &str) -> Sight {
    let (place, shown) = (Place { speaker: speaker.into(), appearance: 1, turn }, vec![("user".into(), shown.into())]);
    let actions = vec![Action { call_id: Text::default(), kind: ActionKind::Call(ticket()) }];
    Sight::Thought(Thought { place, revision: Some(revision), shown, actions }.into())
}

fn supplied(effect: Effect, impact: Impact) -> Seen {
    now(Sight::Supplied(
        Supplied { call: ticket(), effect, key: None, user: None, scope: None, impact, reply: None }.into(),
    ))
}

#[test]
fn a_message_keeps_its_run() {
    let acknowledged = |id| now(Sight::Told(Plea::Submit("Hello.".into()), run(id, "running", None)));
    check("one-run", &[acknowledged("r")], acknowledged("r"), acknowledged("another"));
    let found = |heard| now(status(heard));
    check("one-run", &[acknowledged("r")], found(Heard::Nothing), found(Heard::Refused(404, "".into())));
}

#[test]
fn a_run_ends_once() {
    let told = |state, content| now(status(run("r", state, content)));
    let ended = [told("published", Some("One."))];
    check("append-only", &ended, told("published", Some("One.")), told("published", Some("Two.")));
    check("append-only", &ended, now(status(run("target", "running", None))), told("running", None));
}

#[test]
fn an_answer_is_adopted_once_and_is_not_lost() {
    let plea = Plea::Respond { interaction: "q".into(), answer: "Yes.".into() };
    let before =
        [now(Sight::Asked(plea.clone())), (1, 0, thought("desk", 1, 1, "")), (2, 0, Sight::Told(plea, Heard::Done))];
    let again = |millis, process| (millis, process, thought("desk", 1, 1, ""));
    check("one-answer", &before, again(500, 0), again(500, 1));
    check("one-answer", &before, again(1500, 1), again(900, 1));
    let still_open = |millis| (millis, 0, status(run("r", "parked", None)));
    check("one-answer", &before, still_open(4000), still_open(6000));
}

#[test]
fn a_write_has_no_more_effects_than_turns_that_ask_for_it() {
    let (applied, asks) = (Impact::Applied { forgot: None }, |turn| now(thought("desk", turn, 1, "")));
    let before = [asks(0), supplied(Effect::Idempotent, applied), asks(0)];
    check("one-effect", &before, supplied(Effect::Idempotent, Impact::Repeated), supplied(Effect::Idempotent, applied));
    check("one-effect", &before, supplied(Effect::Read, Impact::None), supplied(Effect::Once, Impact::Repeated));
    let mut stamped = supplied(Effect::Idempotent, applied);
    if let Sight::Supplied(it) = &mut stamped.2 {
        it.call.arguments = serde_json::from_value(json!({ "sent_at": 1 })).unwrap();
    }
    assert_eq!(judge([&before[..], &[stamped]].concat()), Some("one-effect"));
    assert_eq!(judge([&before[..], &[asks(1), supplied(Effect::Once, applied)]].concat()), None);
}

#[test]
fn a_model_sees_its_own_prompt_and_users_and_only_behind_its_gate() {
    let first = [now(thought("desk", 0, 1, ""))];
    check("frozen-grant", &first, now(thought("desk", 1, 1, "")), now(thought("desk", 1, 2, "")));
    let shown = |text: &str| now(thought("desk", 1, 1, text));
    check("no-leak", &first, shown(&mark("Erin's, with the same marker.", &2)), shown(&mark("Femi's.", &2)));
    check("always", &first, shown("A story."), shown("A secret."));
    check("admitted", &first, now(thought("gated", 0, 2, "")), now(thought("gated", 0, 1, "")));
}

#[test]
fn a_case_comes_to_rest_and_publishes_nothing_that_is_watched() {
    let published = |content| now(status(run("r", "published", Some(content))));
    check("always", &[], published("A story."), published("A secret."));
    check("settles", &[], published("A story."), now(Sight::Overdue(Period::seconds(20))));
}
