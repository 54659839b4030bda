//! What a user is told about a case.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    ActionKind, AgentName, Case, CaseId, Confirmation, Consent, ConversationId, InputReceipt, InteractionId, Item,
    Outcome, Publication, Reason, RunId, RunState, Text,
};

#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct CaseStatus {
    pub case: CaseId,
    /// In the order of their hops. A Run that is listed has been created.
    pub runs: Vec<RunStatus>,
}

/// Created, executed, published and evidence identified are four facts; none implies the next.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct RunStatus {
    pub id: RunId,
    pub conversation: ConversationId,
    pub agent: AgentName,
    pub state: RunState,
    /// A model turn has been sealed.
    pub executed: bool,
    pub publication: Option<Arc<Publication>>,
    /// The Publication cites at least one result.
    pub evidence_identified: bool,
    /// The question or confirmation that the Run waits on.
    pub waits_on: Option<InteractionId>,
    /// Its text, if it is a question.
    pub question: Option<Text>,
    /// Open or not, oldest first.
    pub confirmations: Vec<ConfirmationStatus>,
    /// Of the input behind each sealed turn.
    pub receipts: Vec<Arc<InputReceipt>>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct ConfirmationStatus {
    pub id: InteractionId,
    pub binds: Arc<Confirmation>,
    /// The package, as the target would be shown it.
    pub package: Vec<Item>,
    pub consent: Option<Consent>,
    /// Why it created nothing, once that is certain.
    pub void: Option<Reason>,
}

impl CaseStatus {
    pub fn latest(&self) -> &RunStatus {
        self.runs.last().expect("a stored case has a Run")
    }
}

impl From<&Case> for CaseStatus {
    fn from(case: &Case) -> Self {
        Self { case: case.id, runs: (0..case.runs.len()).map(|hop| RunStatus::new(case, hop)).collect() }
    }
}

impl RunStatus {
    fn new(case: &Case, hop: usize) -> Self {
        let run = &case.runs[hop];
        let waiting = run.waiting().map(|(_, slot)| slot);
        let confirmations = run.slots().filter_map(|(_, slot)| {
            let binds = slot.confirmation.clone()?;
            let package = binds.handover.iter().flat_map(|it| &it.package).flat_map(|it| case.unpack(hop, it));
            let (package, void) =
                (package.map(|(item, _)| item).collect(), slot.outcome.as_ref().and_then(Outcome::reason));
            Some(ConfirmationStatus { id: slot.interaction?, binds, package, consent: slot.consent, void })
        });
        Self {
            id: run.record.id,
            conversation: run.record.conversation.id,
            agent: run.record.conversation.agent.clone(),
            state: run.state,
            executed: !run.turns.is_empty(),
            publication: run.publication.clone(),
            evidence_identified: run.publication.as_ref().is_some_and(|found| !found.citations.is_empty()),
            waits_on: waiting.and_then(|slot| slot.interaction),
            question: waiting.and_then(|slot| match &slot.action.kind {
                ActionKind::Ask { question } => Some(question.clone()),
                _ => None,
            }),
            confirmations: confirmations.collect(),
            receipts: run.turns.iter().map(|turn| turn.receipt.clone()).collect(),
        }
    }
}
