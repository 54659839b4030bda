//! A telling that was seen from outside, as the page draws it.

use serde_json::{Value, json};

use super::{
    Timeline,
    detail::Details,
    entry::{Entry, Tone},
    route::{Actor, Lane, Route, Shape},
    spells::Spell,
    story,
    timeline::{Breach, Shown},
};
use crate::{
    markers::without_markers,
    outside::{Account, Change, Heard, Plea, Sight, Sighting},
};

impl Timeline {
    pub fn of_account(scenario: &str, title: String, account: &Account) -> Self {
        let mut details = Details::default();
        let last = account.violation.as_ref().map_or(account.trace.len(), |it| it.event as usize);
        let trace = &account.trace[..last];
        let events = (1..).zip(trace).map(|(number, it)| Shown {
            entry: entry(number, it, account),
            detail: details.of_content(content(&it.sight)),
        });
        Self {
            scenario: scenario.into(),
            title,
            offset: 0,
            flaw: None,
            violation: account.violation.as_ref().map(|it| Breach {
                invariant: it.invariant,
                rule: story::rule(it.invariant),
                message: without_markers(&it.message),
                event: it.event,
                case: None,
            }),
            story: account.key_events(),
            baseline: None,
            events: events.collect(),
            spells: (0..last).filter_map(|index| spell(trace, index)).collect(),
            runs: Vec::new(),
            details,
        }
    }
}

fn entry(number: u64, sighting: &Sighting, account: &Account) -> Entry {
    let Sighting { by, sight, .. } = sighting;
    let (here, user) = (by.map(|by| Lane::Process(by, Actor::Process)), Some(Lane::User(account.user.clone())));
    let (tone, shape, from, to) = match sight {
        Sight::Step(..) | Sight::Deployed(_) => (Tone::Plain, Shape::Mark, None, None),
        Sight::Fault(_) => (Tone::Fault, Shape::Mark, here, None),
        Sight::Process(Change::Up | Change::Continued) => (Tone::Plain, Shape::Mark, here, None),
        Sight::Process(_) => (Tone::Trouble, Shape::Mark, here, None),
        Sight::Database(up) => (if *up { Tone::Plain } else { Tone::Trouble }, Shape::Mark, Some(Lane::Store), None),
        Sight::Asked(Plea::Status(_)) => (Tone::Routine, Shape::Call, user, here),
        Sight::Asked(_) => (Tone::Plain, Shape::Call, user, here),
        Sight::Told(_, Heard::Nothing) => (Tone::Trouble, Shape::Lost, here, user),
        Sight::Told(_, Heard::Refused(..)) => (Tone::Trouble, Shape::Reply, here, user),
        Sight::Told(..) => (Tone::Plain, Shape::Reply, here, user),
        Sight::Thought(_) => (Tone::Plain, Shape::Call, here, Some(Lane::Model)),
        Sight::Supplied(it) => (Tone::Plain, Shape::Call, here, Some(Lane::supplier_of(&it.call.tool))),
        Sight::Vouched(_) => (Tone::Plain, Shape::Reply, Some(Lane::Eligibility), here),
        Sight::Committed(_) => (Tone::Stored, Shape::Call, here, Some(Lane::Store)),
        Sight::Overdue(_) => (Tone::Trouble, Shape::Mark, user, None),
    };
    let sentence = account.sentence(sight);
    let (text, gloss) = match (sight, by) {
        (Sight::Fault(injection), _) => (sentence, strum::EnumMessage::get_documentation(&injection.fault)),
        (_, Some(by)) => (format!("{by} {sentence}"), None),
        (_, None) => (sentence, None),
    };
    let (at, gloss) = (account.since_start(sighting), gloss.map(Into::into));
    Entry { number, at, kind: sight.into(), tone, text, gloss, route: Route { shape, from, to } }
}

fn content(sight: &Sight) -> Option<Value> {
    Some(match sight {
        Sight::Told(_, Heard::Run(run)) => json!(run),
        Sight::Thought(it) => {
            let shown: Value = it.shown.iter().map(|(role, text)| json!({ role.as_str(): text })).collect();
            json!({ "input": shown, "reply": it.actions })
        }
        Sight::Supplied(it) => json!({ "call": it.call, "key": it.key, "user": it.user, "reply": it.reply }),
        _ => return None,
    })
}

fn spell(trace: &[Sighting], index: usize) -> Option<Spell> {
    let Sighting { by, sight, .. } = &trace[index];
    let (lanes, what) = match sight {
        Sight::Process(Change::Killed | Change::Exited | Change::Stopped) => ((*by)?.to_string(), "dead"),
        Sight::Process(Change::Paused) => ((*by)?.to_string(), "frozen"),
        Sight::Database(false) => ("store".into(), "down"),
        _ => return None,
    };
    let ends = |later: &Sighting| {
        later.by.map(|it| it.process) == by.map(|it| it.process)
            && matches!(later.sight, Sight::Process(_) | Sight::Database(true))
    };
    let lasts = trace[index + 1..].iter().take_while(|later| !ends(later)).count();
    Some(Spell { lanes, what, from: index as u64 + 1, until: (index + lasts) as u64 + 2 })
}
