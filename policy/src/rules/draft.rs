//! Rows on their way into one commit, and the case as it will be once they are stored.

use std::{borrow::Cow, sync::Arc};

use crate::{
    ActionId, Case, CaseId, Change, Confirmation, Guards, Lease, Outcome, OwnerId, Reason, Row, Run, RunRecord,
    RunState, Snapshot,
};

pub(super) struct Draft<'a> {
    case: Cow<'a, Case>,
    change: Change,
}

/// Fails a Run whose case cannot even be read, so nothing is said about its actions.
pub fn abandon(case: CaseId, lease: Lease) -> Change {
    let rows = vec![Row::State { run: lease.run, state: RunState::Failed(Reason::Unverifiable) }];
    Change { case, guards: Guards { held: Some(lease), ..Guards::default() }, rows }
}

impl<'a> Draft<'a> {
    pub fn new(case: &'a Case, held: Option<Lease>) -> Self {
        let guards = Guards { held, version: Some(case.version), ..Guards::default() };
        Self { case: Cow::Borrowed(case), change: Change { case: case.id, guards, rows: Vec::new() } }
    }

    pub fn case(&self) -> &Case {
        &self.case
    }

    pub fn run(&self) -> &Run {
        self.case.latest()
    }

    pub fn guards(&mut self) -> &mut Guards {
        &mut self.change.guards
    }

    pub fn push(&mut self, row: Row) {
        self.case.to_mut().store(&row).expect("the rules write only rows that fit the case");
        self.change.rows.push(row);
    }

    pub fn result(&mut self, action: ActionId, outcome: Outcome) {
        self.push(Row::Result { action, outcome });
    }

    pub fn set_state(&mut self, state: RunState) {
        self.push(Row::State { run: self.run().record.id, state });
    }

    /// Waits on the user: for the answer to a question, or until a confirmation expires.
    pub fn park(&mut self, action: ActionId, confirmation: Option<Confirmation>) {
        let due = confirmation.as_ref().map(|it| Row::Due { run: action.run, at: it.expires });
        self.push(Row::Ask { action, interaction: action.interaction(), confirmation: confirmation.map(Arc::new) });
        self.set_state(RunState::Parked);
        due.into_iter().for_each(|due| self.push(due));
    }

    /// Ends the latest Run. Each action that is still open gets its one result first.
    pub fn end(&mut self, state: RunState, open_actions: Reason) {
        let open = self.run().slots().filter(|(_, slot)| slot.outcome.is_none());
        for (action, intended) in open.map(|(id, slot)| (id, slot.intent.is_some())).collect::<Vec<_>>() {
            self.result(action, if intended { Outcome::Unknown } else { Outcome::Denied(open_actions) });
        }
        self.set_state(state);
    }

    pub fn fail(&mut self, reason: Reason) {
        self.end(RunState::Failed(reason), reason);
    }

    /// Adds a Run. One that was admitted is born claimed, and only under the authority that admitted it.
    pub fn add_run(&mut self, snapshot: &Snapshot, record: RunRecord, owner: OwnerId) {
        let (run, admitted) = (record.id, record.grant.is_some());
        self.change.guards.revision = Some(snapshot.revision);
        self.change.guards.window = record.grant.as_ref().and_then(|grant| Some(grant.evidence.as_ref()?.window));
        self.push(Row::Run(Arc::new(record)));
        if admitted {
            self.push(Row::Claim { run, owner, lease: snapshot.deployment.config().limits.lease });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.change.rows.is_empty()
    }

    pub fn finish(self) -> Change {
        self.change
    }
}
