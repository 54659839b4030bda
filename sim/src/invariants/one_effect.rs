//! A write has at most one effect at its supplier, exactly one if the Run says it succeeded;
//! a `once` write is sent at most once.

use handsim_policy::{ActionId, Outcome, Row, RowKind, config::Effect};

use super::{Inquiry, Invariant, ONE_EFFECT};
use crate::{
    event::{Event, Impact, Kind, Record},
    ledger::{ActionFacts, Ledger, RunFacts, Stored},
};

pub struct OneEffect;

impl Invariant for OneEffect {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence = "a write has at most one effect at its supplier, exactly one if the Run says it succeeded; \
            a `once` write is sent at most once";
        (ONE_EFFECT, sentence)
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ToolReceived, Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ToolSent { dispatch, .. } => {
                let Some((run, Effect::Once, write)) = write(ledger, dispatch.action) else { return };
                it.require(run.case, write.sends == 0, || {
                    format!("{} may be sent only once, and {} sent it again", dispatch.call.tool, whose(ledger, run))
                });
            }
            Event::ToolReceived { dispatch, effect: Impact::Applied { .. }, .. } => {
                let Some((run, _, write)) = write(ledger, dispatch.action) else { return };
                it.require(run.case, write.effects == 0, || {
                    format!("{} took effect twice for one write of {}", dispatch.call.tool, whose(ledger, run))
                });
            }
            _ => {}
        }
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Result]
    }

    fn row(&mut self, row: &Row, _: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Result { action, outcome: outcome @ (Outcome::Returned(_) | Outcome::ToolError(_)) } = row else {
            return;
        };
        let Some((run, _, write)) = write(ledger, *action) else { return };
        let succeeded = matches!(outcome, Outcome::Returned(_));
        it.require(run.case, write.effects == u32::from(succeeded), || {
            let tool = write.action.call().map_or("a write", |call| &call.tool);
            let (said, had) = if succeeded { ("succeeded", "no") } else { ("was refused", "an") };
            format!("{} says that {tool} {said}, but it had {had} effect at its supplier", whose(ledger, run))
        });
    }
}

/// The Run, the declared effect, and the first action of the write that this action is part of.
fn write(ledger: &Ledger, id: ActionId) -> Option<(&RunFacts, Effect, &ActionFacts)> {
    let run = ledger.runs.get(&id.run)?;
    let action = run.action(id)?;
    let effect = Some(run.tool(action.action.call()?)?.1.effect).filter(|effect| *effect != Effect::Read)?;
    Some((run, effect, ledger.action(action.write)?))
}

fn whose(ledger: &Ledger, run: &RunFacts) -> String {
    format!("{}'s Run {}", run.record.conversation.user, ledger.name(run.id()))
}
