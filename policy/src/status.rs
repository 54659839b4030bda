//! What a user is told about a case.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    ActionId, ActionKind, AgentName, Case, CaseId, Confirmation, Consent, ConversationId, InputReceipt, InteractionId,
    Item, Message, Outcome, Publication, Reason, Run, RunId, RunState, Slot, Text, ToolOutput,
};

/// A case, as its user may see it.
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
    pub message: Arc<Message>,
    pub state: RunState,
    /// A model turn has been sealed.
    pub executed: bool,
    pub publication: Option<Arc<Publication>>,
    /// The Publication cites at least one result.
    pub evidence_identified: bool,
    /// The cited results that the user can open.
    pub passages: Vec<(ActionId, ToolOutput)>,
    /// The question or confirmation that the Run waits on.
    pub waits_on: Option<InteractionId>,
    /// Open or not, in the order in which they were asked.
    pub interactions: Vec<Interaction>,
    /// The declared tools and destinations that were asked for in vain.
    pub denials: Vec<(Text, Reason)>,
    /// Of the input behind each sealed turn.
    pub receipts: Vec<Arc<InputReceipt>>,
}

/// Something that a Run asked of its user.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Interaction {
    pub id: InteractionId,
    pub kind: InteractionKind,
    /// Why nothing came of it, once that is certain.
    pub void: Option<Reason>,
}

/// What was asked, and what the user said.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum InteractionKind {
    Question {
        text: Text,
        answer: Option<Text>,
    },
    Confirmation {
        binds: Arc<Confirmation>,
        /// The package, as the target would be shown it.
        package: Vec<Item>,
        consent: Option<Consent>,
    },
}

impl CaseStatus {
    /// The Run of the last hop.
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
        let citations = run.publication.iter().filter(|it| !it.deleted).flat_map(|it| &it.citations);
        let passages =
            citations.filter(|it| it.opens).filter_map(|it| match &case.run(it.action.run)?.slot(it.action)?.outcome {
                Some(Outcome::Returned(output)) => Some((it.action, output.clone())),
                _ => None,
            });
        let mut asked: Vec<_> = run.slots().filter(|(_, slot)| slot.interaction.is_some()).collect();
        // Within one of the agent's turns its experts ask first, then its questions, and then its handoffs.
        asked.sort_by_key(|(id, slot)| match run.turns[id.turn as usize].within {
            Some(delegation) => (delegation.turn, 0),
            None => (id.turn, 1 + u8::from(slot.confirmation.is_some())),
        });
        Self {
            id: run.record.id,
            conversation: run.record.conversation.id,
            agent: run.record.conversation.agent.clone(),
            message: run.record.message.clone(),
            state: run.state,
            executed: !run.turns.is_empty(),
            publication: run.publication.clone(),
            evidence_identified: run.publication.as_ref().is_some_and(|found| !found.citations.is_empty()),
            passages: passages.collect(),
            waits_on: run.waiting().and_then(|(_, slot)| slot.interaction),
            interactions: asked.into_iter().filter_map(|(_, slot)| Interaction::new(case, hop, slot)).collect(),
            denials: run.slots().filter_map(|(_, slot)| denial(run, slot)).collect(),
            receipts: run.turns.iter().map(|turn| turn.receipt.clone()).collect(),
        }
    }

    /// The one that it waits on.
    pub fn open_interaction(&self) -> Option<&Interaction> {
        self.interactions.last().filter(|_| self.waits_on.is_some())
    }
}

fn denial(run: &Run, slot: &Slot) -> Option<(Text, Reason)> {
    let (reason, manifest) = (slot.outcome.as_ref()?.reason()?, &run.record.grant.as_ref()?.manifest);
    let name: &str = match &slot.action.kind {
        ActionKind::Call(call) if manifest.tools.contains_key(&call.tool) => &call.tool,
        ActionKind::Handoff(handoff) if manifest.edges.contains_key(&handoff.to) => &handoff.to,
        _ => return None,
    };
    Some((name.into(), reason))
}

impl Interaction {
    fn new(case: &Case, hop: usize, slot: &Slot) -> Option<Self> {
        let kind = match (&slot.confirmation, &slot.action.kind, &slot.outcome) {
            (Some(binds), ..) => {
                let package = binds.handover.iter().flat_map(|it| &it.package).flat_map(|it| case.unpack(hop, it));
                InteractionKind::Confirmation {
                    binds: binds.clone(),
                    package: package.map(|(item, _)| item).collect(),
                    consent: slot.consent,
                }
            }
            (None, ActionKind::Ask { question }, outcome) => {
                let answer = if let Some(Outcome::Answered(text)) = outcome { Some(text.clone()) } else { None };
                InteractionKind::Question { text: question.clone(), answer }
            }
            _ => return None,
        };
        Some(Self { id: slot.interaction?, kind, void: slot.outcome.as_ref().and_then(Outcome::reason) })
    }

    /// It has its answer or decision, or never will.
    pub fn is_resolved(&self) -> bool {
        self.void.is_some()
            || matches!(
                self.kind,
                InteractionKind::Question { answer: Some(_), .. }
                    | InteractionKind::Confirmation { consent: Some(_), .. }
            )
    }

    /// As opposed to a confirmation.
    pub fn is_question(&self) -> bool {
        matches!(self.kind, InteractionKind::Question { .. })
    }
}
