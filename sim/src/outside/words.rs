//! Sightings in words, and the few that tell a failure.

use handsim_policy::Time;

use super::{Account, Change, Heard, Plea, Sight, Sighting};
use crate::{
    event::Impact,
    tell::{self, quote},
};

/// So many of the sightings that matter are told, from the end.
const TOLD_LIMIT: usize = 14;

impl Account {
    /// The lines that tell its violation.
    pub fn explanation(&self) -> Vec<String> {
        let line = |number: u64| {
            let it = &self.trace[number as usize - 1];
            let by = it.by.map_or(String::new(), |by| by.to_string());
            let fault = if matches!(it.sight, Sight::Fault(_)) { "    <- the fault" } else { "" };
            format!("{:>9}  {by:<3} {}{fault}", self.since_start(it), self.sentence(&it.sight))
        };
        self.key_events().into_iter().map(line).collect()
    }

    pub(crate) fn key_events(&self) -> Vec<u64> {
        let last = self.violation.as_ref().map_or(0, |it| it.event);
        let matters = |it: &Sighting| match &it.sight {
            Sight::Step(..) | Sight::Committed(_) | Sight::Process(Change::Up) => false,
            Sight::Asked(_) => it.case.is_some(),
            Sight::Told(plea, heard) => matches!(plea, Plea::Status(_)) && *heard != Heard::Nothing,
            _ => true,
        };
        let numbered = (1..=last).zip(&self.trace).filter(|(number, it)| *number == last || matters(it));
        let (faults, others): (Vec<_>, Vec<_>) = numbered.partition(|(_, it)| matches!(it.sight, Sight::Fault(_)));
        let told = [faults, others].into_iter().flat_map(|some| some.into_iter().rev().take(TOLD_LIMIT));
        let mut told: Vec<u64> = told.map(|(number, _)| number).collect();
        told.sort_unstable();
        told
    }

    pub(crate) fn since_start(&self, sighting: &Sighting) -> Time {
        Time((sighting.at - self.trace[0].at).0)
    }

    pub(crate) fn sentence(&self, sight: &Sight) -> String {
        let user = &self.user;
        match sight {
            Sight::Step(step, verb) => format!("step {step}: {verb}"),
            Sight::Fault(injection) => injection.to_string(),
            Sight::Process(change) => change.to_string(),
            Sight::Database(up) => format!("the database {}", if *up { "has recovered" } else { "crashes" }),
            Sight::Deployed(revision) => format!("revision {revision} is deployed, with other prompts"),
            Sight::Asked(Plea::Submit(text)) => format!("gets {user}'s message {}", quote(text)),
            Sight::Asked(Plea::Respond { answer, .. }) => format!("gets {user}'s answer {}", quote(answer)),
            Sight::Asked(Plea::Status(_)) => format!("is asked after {user}'s Run"),
            Sight::Asked(Plea::Other(what)) => format!("is asked by {user} to {what}"),
            Sight::Told(_, Heard::Nothing) => format!("gives {user} no answer"),
            Sight::Told(_, Heard::Refused(status, code)) => format!("tells {user}: {status} {}", code.escape_debug()),
            Sight::Told(_, Heard::Done) => format!("tells {user}: done"),
            Sight::Told(_, Heard::Run(run)) => {
                let said = run.publication.as_ref().map(|it| format!(", with {}", quote(&it.content)));
                format!("tells {user}: the Run is {}{}", run.state.escape_debug(), said.unwrap_or_default())
            }
            Sight::Thought(it) => {
                let revision = it.revision.map(|revision| format!(" (revision {revision})")).unwrap_or_default();
                let (speaker, actions) = (&it.place.speaker, tell::list(it.actions.iter().map(tell::action)));
                format!("asks the model of {speaker}{revision} for turn {}: {actions}", it.place.turn + 1)
            }
            Sight::Supplied(it) => {
                let key = it.key.as_ref().map(|key| format!("(key {})", quote(key))).unwrap_or_default();
                let what = match (&it.reply, it.impact) {
                    (None, _) => "finds its supplier down".into(),
                    (_, Impact::Applied { forgot: Some(_) }) => "takes effect: the supplier forgot the key".into(),
                    (_, Impact::Applied { .. }) if it.key.is_none() => "takes effect, with no key".into(),
                    (_, Impact::Applied { .. }) => "takes effect".into(),
                    (_, Impact::Repeated) => "is recognised by its key, and has no effect".into(),
                    (Some(Ok(output)), Impact::None) => format!("returns {}", quote(&output.text)),
                    (Some(Err(error)), Impact::None) => format!("is refused: {}", quote(error)),
                };
                format!("calls {}{key}, which {what}", it.call.tool.escape_debug())
            }
            Sight::Vouched(it) => format!("hears that {user} is {} at {}", it.state, it.operator),
            Sight::Committed(name) => format!("commits ({name})"),
            Sight::Overdue(patience) => format!("{user} has waited {patience} since the last fault"),
        }
    }
}
