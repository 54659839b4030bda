//! Sealed turns, hops and writes stay within budget across restarts.

use handsim_policy::{Row, RowKind};

use super::{Inquiry, Invariant, grounds};
use crate::ledger::{RunFacts, Stored};

pub struct WithinBudget;

impl Invariant for WithinBudget {
    fn about(&self) -> (&'static str, &'static str) {
        ("within-budget", "sealed turns, hops and writes stay within budget across restarts")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Seal, RowKind::Run, RowKind::Intent]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Some(run) = ledger.latest(stored.case) else { return };
        let name = || ledger.name(run.id());
        match row {
            Row::Seal { .. } => {
                let turns = run.declared().map_or(0, |agent| agent.budget.turns);
                it.require(stored.case, run.turns.len() < turns as usize, || {
                    format!("{} sealed turn {} of a budget of {turns}", name(), run.turns.len() + 1)
                });
            }
            Row::Run(_) => {
                let hops = ledger
                    .runs_of(stored.case)
                    .next()
                    .and_then(RunFacts::declared)
                    .map_or(0, |first| first.budget.hops);
                it.require(stored.case, ledger.runs_of(stored.case).count() <= hops as usize, || {
                    format!("{} handed off after its case had used all {hops} hops", name())
                });
            }
            Row::Intent { action, .. } => {
                let Some(call) = run.action(*action).and_then(|it| it.action.call()) else { return };
                let Some(most) = run.tool(call).and_then(|(_, tool)| tool.max_per_case) else { return };
                let repeats = ledger.repeated_write(stored.case, *action).is_some();
                it.require(
                    stored.case,
                    repeats || grounds::uses_before(ledger, run, *action, call) < most as usize,
                    || format!("{} intended more than the {most} writes of {} that a case may make", name(), call.tool),
                );
            }
            _ => {}
        }
    }
}
