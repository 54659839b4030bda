//! A write has at most one effect at its supplier, exactly one if the Run says it succeeded;
//! a `once` write is sent at most once.

use std::collections::BTreeSet;

use handsim_policy::{ActionId, Outcome, Row, RowKind, config::Effect};

use super::{Inquiry, Invariant, ONE_EFFECT};
use crate::{
    event::{Event, Impact, Kind, Record},
    ledger::{ActionFacts, Ledger, RunFacts, Stored},
    outside::{Hearing, Sight, carries_out},
    tell::plural,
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

/// A supplier sees no more effects of a write, and no more tries of a `once` write, than the model asked for.
pub fn from_outside(it: &mut Hearing) {
    let Sight::Supplied(now) = it.sight else { return };
    if now.effect == Effect::Read {
        return;
    }
    let calls = || {
        let actions = it.thoughts().flat_map(|thought| (0_u32..).zip(&thought.actions).map(|it| (&thought.place, it)));
        actions.filter_map(|(place, (position, action))| Some(((place, position), action.call()?)))
    };
    let write = calls().map(|(_, call)| call).find(|asked| carries_out(&now.call, asked)).unwrap_or(&now.call);
    // A model that is asked again for a turn asks for nothing new.
    let places: BTreeSet<_> = calls().filter(|(_, call)| carries_out(call, write)).map(|(place, _)| place).collect();
    let asked = places.len().max(1);
    let tries = || it.supplied().chain([&**now]).filter(|sent| carries_out(&sent.call, write));
    let (sends, effects) = (tries().count(), tries().filter(|it| it.took_effect()).count());
    let (tool, writes) = (&now.call.tool, plural(asked as u64, "write"));
    it.require(effects <= asked, || {
        format!("{tool} took effect {effects} times for {writes} that the model asked for")
    });
    it.require(now.effect != Effect::Once || sends <= asked, || {
        format!("{tool} may be sent only once, and it was sent again")
    });
}
