//! Admission: a new Run gets today's authority, frozen.

use std::sync::Arc;

use crate::{
    AgentName, Caller, CaseId, Eligibility, EligibilityAnswer, EligibilityQuery, Evidence, Grant, Identity, Reason,
    Refusal, Restrictions, Snapshot,
};

/// A source whose windows never hold the store's clock is as good as down.
const MISSED_WINDOWS: u32 = 3;

/// What has been done for the admission in hand. An answer of the eligibility source serves one commit.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    /// The inner `None` is a question that got no answer.
    answer: Option<Option<EligibilityAnswer>>,
    missed_windows: u32,
    /// The request that had to come first has been served.
    pub prepared: bool,
}

pub(super) enum Admission {
    Ask(EligibilityQuery),
    Granted(Grant),
    Refused(Reason),
}

impl Asked {
    /// Takes the source's answer, or `None` for its silence.
    pub fn heard(&mut self, answer: Option<EligibilityAnswer>) {
        self.answer = Some(answer);
    }

    /// The commit that used the answer was refused, so the next one needs a fresh answer.
    pub fn refused(&mut self, refusal: Refusal) {
        self.answer = None;
        self.missed_windows += u32::from(refusal == Refusal::OutsideWindow);
    }
}

pub(super) fn admit(
    snapshot: &Snapshot,
    case: CaseId,
    caller: &Caller,
    agent: &AgentName,
    restrictions: Restrictions,
    asked: &Asked,
) -> Admission {
    let Some(manifest) = snapshot.deployment.manifest(agent) else { return Admission::Refused(Reason::NotDeclared) };
    let identity = Identity {
        user: caller.user.clone(),
        operator: manifest.operator.clone(),
        domain: manifest.domain.clone(),
        agent: agent.clone(),
    };
    let evidence = match &asked.answer {
        _ if !manifest.gated => None,
        None if asked.missed_windows >= MISSED_WINDOWS => return Admission::Refused(Reason::EligibilityUnavailable),
        None => return Admission::Ask(EligibilityQuery { user: identity.user, operator: identity.operator, case }),
        Some(answer) => match evidence(answer.as_ref(), &identity, snapshot) {
            Ok(evidence) => Some(evidence),
            Err(reason) => return Admission::Refused(reason),
        },
    };
    Admission::Granted(Grant {
        identity,
        scope: caller.scope.clone(),
        restrictions,
        sources: None,
        revision: snapshot.revision,
        manifest: Arc::clone(manifest),
        evidence,
    })
}

fn evidence(answer: Option<&EligibilityAnswer>, identity: &Identity, snapshot: &Snapshot) -> Result<Evidence, Reason> {
    let about_us = |answer: &&EligibilityAnswer| answer.user == identity.user && answer.operator == identity.operator;
    let answer = answer.filter(about_us).ok_or(Reason::EligibilityUnavailable)?;
    match answer.state {
        Eligibility::Eligible if snapshot.now < answer.evidence.window.until => Ok(answer.evidence.clone()),
        Eligibility::Eligible | Eligibility::Expired => Err(Reason::EligibilityExpired),
        Eligibility::Ineligible => Err(Reason::EligibilityIneligible),
        Eligibility::Pending => Err(Reason::EligibilityPending),
        Eligibility::Unavailable => Err(Reason::EligibilityUnavailable),
    }
}
