//! Every input and call of a Run matches the grant of its admission, and no admitted Run is refused later.

use std::sync::Arc;

use handsim_policy::{ActionId, ActionKind, ModelInput, Outcome, Reason, Row, RowKind, RunState};

use super::{Inquiry, Invariant, grounds};
use crate::{
    event::{Event, Kind, Record},
    ledger::{Author, RunFacts, Stored},
    outside::{Hearing, Sight},
};

pub struct FrozenGrant;

impl Invariant for FrozenGrant {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence = "every input and call of a Run matches the grant of its admission, no Run goes on from a damaged \
             record, and no admitted Run is refused later";
        ("frozen-grant", sentence)
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::State, RowKind::Seal, RowKind::Result, RowKind::Intent]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let damaged = ledger.latest(stored.case).filter(|run| run.damage_at(run.epoch).is_some());
        if let Some(run) = damaged.filter(|_| stored.author == Author::Owner) {
            let gives_up = Row::State { run: run.id(), state: RunState::Failed(Reason::Unverifiable) };
            it.require(stored.case, stored.commit.change.rows.contains(&gives_up), || {
                format!("{} went on from a record that is not what its admission made", ledger.name(run.id()))
            });
        }
        if let Row::State { run, state: RunState::Refused(reason) } = row {
            it.require(stored.case, ledger.runs.get(run).is_none_or(|run| run.record.grant.is_none()), || {
                format!("{} had been admitted, and was refused later as `{reason}`", ledger.name(*run))
            });
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ModelAsked { input, .. } => {
                let Some(run) = ledger.runs.get(&input.lease.run) else { return };
                let frozen = run.record.grant.as_ref().map(|grant| &grant.manifest);
                let same =
                    frozen.is_some_and(|frozen| Arc::ptr_eq(frozen, &input.manifest) || *frozen == input.manifest);
                it.require(run.case, same && is_narrowed(input, run), || {
                    let name = ledger.name(run.id());
                    format!("the model of {name} was given a prompt, tools or edges that its admission did not grant")
                });
            }
            Event::ToolSent { dispatch, .. } => {
                let Some(run) = ledger.runs.get(&dispatch.action.run) else { return };
                let granted = run.record.grant.as_ref().and_then(|grant| grant.manifest.tools.get(&dispatch.call.tool));
                it.require(run.case, granted.is_some_and(|tool| tool.definition.timeout == dispatch.timeout), || {
                    format!(
                        "{} called {} otherwise than its admission granted",
                        ledger.name(run.id()),
                        dispatch.call.tool
                    )
                });
            }
            _ => {}
        }
    }
}

/// Whether the speaker, its skill and its tools are what the journal makes of the grant.
fn is_narrowed(input: &ModelInput, run: &RunFacts) -> bool {
    let (next, within) =
        (ActionId { run: run.id(), turn: input.turn, position: 0 }, input.expert.as_ref().map(|(_, task)| *task));
    let skill = run.actions().rev().filter(|it| within.is_none() && it.id < next).find_map(|it| {
        match (&it.action.kind, &it.outcome) {
            (ActionKind::Skill { name }, Some(Outcome::Done)) => Some(name),
            _ => None,
        }
    });
    let is_its_expert = input.expert.as_ref().is_none_or(|(name, task)| {
        run.action(*task).is_some_and(|it| {
            matches!(&it.action.kind, ActionKind::Delegate { expert, .. } if expert == name)
                && grounds::against_control(run, it).is_none()
        })
    });
    let offered = input.manifest.tools.keys().filter(|tool| grounds::is_offered(run, next, within, tool));
    is_its_expert && input.skill.as_ref() == skill && offered.eq(input.tools().map(|(name, _)| name))
}

/// Every input of a Run has the prompt of one revision. A second Run of an agent cannot be told from a first that was
/// paused and goes on, so only an agent's first is judged.
pub fn from_outside(it: &mut Hearing) {
    let Sight::Thought(now) = it.sight else { return };
    let Some(revision) = now.revision.filter(|_| now.place.appearance == 1) else { return };
    let first = it.thoughts().find(|first| first.place.speaker == now.place.speaker).and_then(|first| first.revision);
    let first = first.unwrap_or(revision);
    it.require(first == revision, || {
        let agent = &now.place.speaker;
        format!(
            "a Run of {agent} began with the prompt of revision {first}, and went on with that of revision {revision}"
        )
    });
}
