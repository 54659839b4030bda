//! The commits of real processes, put in the store's own order and taken to the simulator's judge.

use std::sync::Arc;

use handsim_policy::{
    Caller, Case, CaseId, Commit, Conversation, Deployment, EligibilityAnswer, Lease, Period, Refusal, Row, Time,
};
use handsim_scenarios::Always;
use handsim_storage::Receipt;
use rustc_hash::FxHashSet;

use crate::{
    Plugins, RecoveryTimes, Violation,
    event::{ClientRequest, Event, Life, Passage, StoreCall, StoreReply, Visit},
    judge::Judge,
};

/// The invariants whose rules about rows take no model input, no supplier's reply and no lost call.
const OF_ROWS: [&str; 11] = [
    "one-run",
    "one-target",
    "cancel-holds",
    "fenced",
    "scope-carried",
    "admitted",
    "confirmed",
    "frozen-grant",
    "one-answer",
    "append-only",
    "within-budget",
];

/// What one telling did to the store, and what that was decided from.
#[derive(Clone)]
pub enum Inside {
    Deployed(Arc<Deployment>),
    Requested(Caller, ClientRequest),
    Opened(Conversation),
    /// The source is not told for which case it is asked.
    Vouched(EligibilityAnswer),
    Decided(Life, Arc<Commit>, Option<Refusal>),
    /// As of when it was sent, so the lease lasts at least so long.
    Renewed(Life, Lease, Period),
}

/// What the judge made of one telling.
pub struct Audit {
    pub violation: Option<Violation>,
    pub judged: Vec<(&'static str, u64)>,
    pub recovery: RecoveryTimes,
}

/// `held` is what the store has of each case, after all of the history.
pub fn audit(mut history: Vec<(Time, Inside)>, held: Vec<(CaseId, Option<Arc<Case>>)>) -> Audit {
    history.sort_by_key(|(at, _)| *at);
    let always = Always::default();
    let mut judge = Judge::new(&always, &Plugins::default(), false);
    judge.only(&OF_ROWS);
    let mut handed_back = FxHashSet::default();
    for (at, inside) in history {
        let store = |call, reply| Event::Store { call, reply: Ok(reply), passage: Passage::default() };
        let (by, event) = match inside {
            Inside::Deployed(deployment) => {
                (None, Event::Deployed { revision: judge.ledger.revision() + 1, what: "".into(), deployment })
            }
            Inside::Requested(caller, request) => {
                (None, Event::Requested(Arc::new(Visit { sent: judge.ledger.event + 1, caller, request })))
            }
            Inside::Opened(it) => (None, store(StoreCall::Open(it.clone().into()), StoreReply::Opened(it.into()))),
            Inside::Vouched(answer) => {
                for (case, _) in &held {
                    judge.observe(at, None, Event::EligibilityAnswered { case: *case, answer: answer.clone().into() });
                }
                continue;
            }
            Inside::Decided(by, commit, refusal) => {
                // What the model was shown is known here only from the seal itself.
                for row in commit.change.rows.iter().filter(|_| refusal.is_none()) {
                    if let Row::Seal { run, proposal: it } = row {
                        let shown = (it.provenance.clone(), it.receipt.clone(), it.within);
                        judge.ledger.runs.entry(*run).and_modify(|run| run.shown = Some(shown));
                    }
                }
                let receipt = Receipt { at, refusal, revision: judge.ledger.revision() };
                (Some(by), store(StoreCall::Commit(commit), StoreReply::Receipt(receipt)))
            }
            // A renewal does not lock the case, so its order among commits is not known. It counts only where it fits,
            // and not after its lease was handed back, which it may have overtaken.
            Inside::Renewed(by, lease, period) => {
                let run = judge.ledger.runs.get(&lease.run);
                if run.is_none_or(|run| (run.epoch, run.owner) != (lease.epoch, Some(by)))
                    || handed_back.contains(&lease)
                {
                    continue;
                }
                handed_back.extend((period == Period::ZERO).then_some(lease));
                (Some(by), store(StoreCall::Renew(vec![lease], period), StoreReply::Renewed(vec![lease])))
            }
        };
        judge.observe(at, by, event);
        if judge.violation.is_some() {
            break;
        }
    }
    for (id, case) in held {
        if judge.violation.is_none() && (case.is_some() || judge.ledger.cases.contains_key(&id)) {
            judge.observe(judge.ledger.now, None, Event::Audited { id, case });
        }
    }
    Audit { judged: judge.judged().collect(), recovery: judge.measures.recovery.times, violation: judge.violation }
}
