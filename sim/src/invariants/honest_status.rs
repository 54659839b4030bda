//! No reply runs ahead of the store, or behind one that came before its request; citations are real.

use handsim_policy::{
    ActionKind, CaseStatus, Digest, Outcome, Publication, Row, RowKind, RunState, SEARCH_LIMIT, ToolOutput,
};

use super::{Inquiry, Invariant, append_only::is_its_publication, particulars, rights::is_cleared};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served, Visit},
    ledger::{ActionFacts, Ledger, Progress, RunFacts, Stored},
};

pub struct HonestStatus;

impl Invariant for HonestStatus {
    fn about(&self) -> (&'static str, &'static str) {
        (
            "honest-status",
            "no reply runs ahead of the store, or behind what it held when the request was sent; citations are real, \
             and so is all else that is told of a Run at rest",
        )
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Event::Replied { visit, reply: Ok(served) } = &record.event else { return };
        match (served, &visit.request) {
            (Served::Status(status), _) => case_status(status, visit, it),
            (Served::Conversation(opened), _) => {
                let stored = ledger.conversations.get(&opened.id).map(|it| &it.conversation);
                if stored != Some(&**opened) || opened.user != visit.caller.user {
                    it.fail(
                        None,
                        format!("{} was told of a Conversation that is not stored as theirs", visit.caller.user),
                    );
                }
            }
            (Served::History(history), ClientRequest::History(conversation)) => {
                let Some(facts) = ledger.conversations.get(conversation) else { return };
                if facts.conversation.user != visit.caller.user {
                    it.fail(
                        None,
                        format!("{} was shown the History of {}", visit.caller.user, facts.conversation.user),
                    );
                }
                let latest =
                    facts.runs.iter().rev().map(|(_, run)| &ledger.runs[run]).find(|run| run.born < visit.sent);
                if let Some(run) = latest {
                    it.require(run.case, history.iter().any(|exchange| exchange.run == run.id()), || {
                        format!(
                            "History lacks the message of {}, which was stored before it was asked for",
                            ledger.name(run.id())
                        )
                    });
                }
            }
            (Served::History(_) | Served::Memories(_), _) => {}
        }
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Publish, RowKind::Result, RowKind::State]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Some(run) = row.run().and_then(|run| ledger.runs.get(&run)) else { return };
        let name = || ledger.name(run.id());
        match row {
            Row::Publish { publication, .. } => {
                it.require(stored.case, is_real(ledger, publication, run), || {
                    format!(
                        "the Publication of {} has words, citations or gaps that its journal does not bear out",
                        name()
                    )
                });
            }
            Row::Result { action, outcome: Outcome::Returned(output) } => {
                let said = run
                    .action(*action)
                    .is_some_and(|it| it.replies.iter().flatten().any(|reply| is_from(output, reply, run)));
                it.require(stored.case, said, || {
                    format!("{} stored a result that no supplier gave for that call", name())
                });
            }
            Row::Result { action, outcome: Outcome::Reported { text, turn, .. } } => {
                let last =
                    run.turns.last().filter(|it| it.within == Some(*action) && *turn as usize + 1 == run.turns.len());
                let said = last.into_iter().flat_map(|turn| &turn.actions).any(|it| answers_with(it, text));
                it.require(stored.case, said, || format!("{} stored a report that its expert never gave", name()));
            }
            Row::State { state, .. } if state.has_ended() => {
                let whole = run.actions().all(|action| action.outcome.is_some())
                    && (*state == RunState::Published) == run.publication.is_some();
                it.require(stored.case, whole, || {
                    format!("{} ended as {state} with a result or Publication amiss", name())
                });
            }
            _ => {}
        }
    }
}

fn case_status(status: &CaseStatus, visit: &Visit, it: &mut Inquiry) {
    let (ledger, user) = (it.ledger, &visit.caller.user);
    let said = Progress::from(status);
    // Every state that the case was in between the request and the reply.
    let timeline = ledger.cases.get(&status.case).map_or(&[][..], |case| &case.timeline);
    let since_request = &timeline[timeline.partition_point(|(event, _)| *event < visit.sent).saturating_sub(1)..];
    it.require(status.case, since_request.iter().any(|(_, progress)| *progress == said), || {
        let stored =
            since_request.last().map_or("nothing".into(), |(_, it)| format!("{} at hop {}", it.state, it.runs));
        format!("{user} was told that the case is {} at hop {}, while the store has {stored}", said.state, said.runs)
    });
    for (told, run) in status.runs.iter().zip(ledger.runs_of(status.case)) {
        let conversation = &run.record.conversation;
        let publication = run.publication.as_ref().filter(|_| told.state == RunState::Published);
        let agrees = (told.id, told.conversation, &told.agent, user)
            == (run.id(), conversation.id, &conversation.agent, &conversation.user)
            && publication.map_or(told.publication.is_none(), |_| is_its_publication(told.publication.as_deref(), run))
            && told.evidence_identified == publication.is_some_and(|it| !it.citations.is_empty());
        it.require(status.case, agrees, || {
            format!("what {user} was told of {} is not theirs, or not stored", ledger.name(run.id()))
        });
        if let Some(part) = particulars::amiss(ledger, told, run) {
            it.fail(
                Some(status.case),
                format!("{user} was told {part} of {} that its journal does not bear out", ledger.name(run.id())),
            );
        }
    }
}

/// The supplier's reply; or, of a search, all that it found for this user and nothing of other tenants.
fn is_from(stored: &ToolOutput, reply: &ToolOutput, run: &RunFacts) -> bool {
    let Some(scope) = run.record.grant.as_ref().map(|grant| &grant.scope) else { return false };
    let readable = reply.documents.iter().filter(|it| is_cleared(scope, &it.scope)).take(SEARCH_LIMIT);
    let mut restricted = reply.documents.iter().filter(|it| !is_cleared(scope, &it.scope));
    (&stored.text, &stored.data_date, stored.opens) == (&reply.text, &reply.data_date, reply.opens)
        && readable.eq(&stored.documents)
        && stored.access_denied == restricted.any(|it| it.scope.tenant.is_none() || it.scope.tenant == scope.tenant)
}

fn answers_with(action: &ActionFacts, said: &str) -> bool {
    matches!(&action.action.kind, ActionKind::Answer { text, .. } if text == said)
}

fn is_real(ledger: &Ledger, publication: &Publication, run: &RunFacts) -> bool {
    let is_sealed =
        run.own_turn().into_iter().flat_map(|turn| &turn.actions).any(|it| answers_with(it, &publication.text));
    let citations_hold = publication.citations.iter().all(|citation| {
        let is_held = citation.action.run == run.id() || run.packed(citation.action).is_some_and(|it| it.result);
        let Some(cited) = ledger.action(citation.action).filter(|_| is_held) else { return false };
        let Some(Outcome::Returned(output)) = &cited.outcome else { return false };
        cited.action.call().and_then(|call| call.tool.parts()).is_some_and(|(source, _)| source == &*citation.source)
            && (&output.data_date, output.opens) == (&citation.data_date, citation.opens)
    });
    let packed = || run.package().into_iter().flat_map(|it| &it.attempts).filter_map(|it| ledger.action(it.action));
    let gaps = || {
        run.actions()
            .chain(packed())
            .filter(|it| it.outcome == Some(Outcome::Unavailable))
            .filter_map(|it| it.action.call())
    };
    is_sealed
        && publication.digest == Digest::of(publication.text.as_bytes())
        && citations_hold
        && gaps().all(|call| publication.gaps.contains(&call.tool))
        && publication.gaps.iter().all(|gap| gaps().any(|call| call.tool == *gap))
}
