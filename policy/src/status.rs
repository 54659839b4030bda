//! What a user is told about a case.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    ActionKind, AgentName, Case, CaseId, ConversationId, InteractionId, Publication, Run, RunId, RunState, Text,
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
    /// The open question.
    pub question: Option<Question>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Question {
    pub id: InteractionId,
    pub text: Text,
}

impl CaseStatus {
    pub fn latest(&self) -> &RunStatus {
        self.runs.last().expect("a stored case has a Run")
    }
}

impl From<&Case> for CaseStatus {
    fn from(case: &Case) -> Self {
        Self { case: case.id, runs: case.runs.iter().map(|run| RunStatus::from(&**run)).collect() }
    }
}

impl From<&Run> for RunStatus {
    fn from(run: &Run) -> Self {
        let question = run.open_slots().find_map(|(_, slot)| match &slot.action.kind {
            ActionKind::Ask { question } => Some(Question { id: slot.interaction?, text: question.clone() }),
            _ => None,
        });
        Self {
            id: run.record.id,
            conversation: run.record.conversation.id,
            agent: run.record.conversation.agent.clone(),
            state: run.state,
            executed: !run.turns.is_empty(),
            publication: run.publication.clone(),
            evidence_identified: run.publication.as_ref().is_some_and(|found| !found.citations.is_empty()),
            question,
        }
    }
}
