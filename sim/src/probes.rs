//! Counts rare situations, so that a green search can show where it has been.

use handsim_policy::{
    Commit, CommitId, Eligibility, Lease, Omission, Operator, Outcome, Period, Reason, Refusal, Request, Row, RunState,
    UserName, Window,
};
use handsim_scenarios::{Fault, Probe};
use rustc_hash::{FxHashMap, FxHashSet};
use strum::EnumCount;

use crate::{
    event::{ClientRequest, Event, Impact, Life, Record, Served},
    ledger::{Author, Ledger, RunFacts, Stored},
};

#[derive(Default)]
pub struct Probes {
    pub reached: [u64; Probe::COUNT],
    crashed: FxHashSet<Life>,
    /// These end because they were asked to.
    stopped: FxHashSet<Life>,
    was_frozen: FxHashSet<Life>,
    expiries: Vec<(UserName, Window)>,
    expired: FxHashSet<(UserName, Operator)>,
    /// Claims that have stored no step yet, and whether the owner before had crashed.
    resuming: FxHashMap<Lease, bool>,
    late: FxHashSet<CommitId>,
}

impl Probes {
    pub fn event(&mut self, record: &Record, ledger: &Ledger) {
        match &record.event {
            Event::Crashed(_) => self.crashed.extend(record.by.filter(|by| !self.stopped.contains(by))),
            Event::Fault { injection, .. } if injection.fault == Fault::Stop => self.stopped.extend(record.by),
            Event::Frozen(_) => self.was_frozen.extend(record.by),
            Event::Fault { injection, user, .. } if injection.fault == Fault::EligibilityExpiry => {
                let from = record.at + injection.after;
                self.expiries
                    .push((user.clone(), Window { from, until: from + injection.lasts.unwrap_or(Period::LIMIT) }));
            }
            Event::EligibilitySet { user, operator, state: Eligibility::Expired } => {
                self.expired.insert((user.clone(), operator.clone()));
            }
            Event::EligibilitySet { user, operator, .. } => _ = self.expired.remove(&(user.clone(), operator.clone())),
            Event::ModelAsked { input, .. } => {
                let target = ledger.runs.get(&input.lease.run).filter(|run| run.shown.is_none());
                let unnoted = target.filter(|run| run.package().is_some_and(|package| package.note.is_none()));
                let handoff = unnoted.and_then(|run| ledger.runs.get(&run.record.source?)?.handed_off());
                self.reach(Probe::NoteDropped, handoff.is_some_and(|(_, handoff)| handoff.note.is_some()));
                let left_out = |why| input.receipt.left_out.iter().any(|(_, omission)| *omission == why);
                self.reach(Probe::DeletedItemDropped, left_out(Omission::Deleted));
                self.reach(Probe::UnreadableItemDropped, left_out(Omission::Unreadable));
                self.reach(Probe::InputOverBudget, left_out(Omission::Budget) || left_out(Omission::TooLarge));
            }
            Event::ToolReceived { effect, .. } => self.reach(Probe::WriteDeduplicated, *effect == Impact::Repeated),
            Event::Replied { visit, reply } => {
                let ClientRequest::Change(Request::Cancel { run }) = visit.request else { return };
                let followed = matches!(reply, Ok(Served::Status(status)) if status.latest().id != run);
                self.reach(Probe::CancelFollowedHandoff, followed);
                self.reach(Probe::CancelCameTooLate, matches!(reply, Err(Reason::AlreadyFinished)));
            }
            Event::Store { passage, .. } => {
                let Some((commit, receipt)) = record.event.commit() else { return };
                let repeated = ledger.commits.contains_key(&commit.id);
                self.late.extend(passage.late.then_some(commit.id));
                self.reach(Probe::LateCommitMetRetry, repeated && self.late.contains(&commit.id));
                self.reach(Probe::CommitsOverlapped, passage.overlaps == Some(commit.change.case));
                match receipt.refusal {
                    None => {
                        let hands_off = |row: &Row| matches!(row, Row::Run(record) if record.source.is_some());
                        self.reach(Probe::HandoffReceiptRepeated, repeated && commit.change.rows.iter().any(hands_off));
                    }
                    Some(refusal) if !repeated => self.refused(commit, refusal, record.by, ledger),
                    Some(_) => {}
                }
            }
            _ => {}
        }
    }

    /// A commit, before the ledger has its rows.
    pub fn commit(&mut self, stored: &Stored, ledger: &Ledger) {
        let Some(run) = ledger.latest(stored.case) else { return };
        let lease = Lease { run: run.id(), epoch: run.epoch };
        if stored.author == Author::Recovery {
            let crashed = self.resuming.remove(&lease) == Some(true)
                || run.owner.is_some_and(|owner| self.crashed.contains(&owner));
            self.resuming.insert(Lease { epoch: run.epoch + 1, ..lease }, crashed);
            return;
        }
        let mut failed = false;
        for row in &stored.commit.change.rows {
            match row {
                Row::State { state: RunState::Failed(reason), .. } => {
                    self.reach(Probe::RunPoisoned, *reason == Reason::Poisoned);
                    failed = true;
                }
                Row::Result { action, outcome: Outcome::Unknown } => {
                    self.reach(Probe::EffectLeftUnknown, ledger.action(*action).is_some_and(|it| it.effects > 0));
                }
                Row::Result { action, outcome: Outcome::Denied(reason) } => {
                    let accepted = ledger.action(*action).is_some_and(|it| it.consent.is_some());
                    let ineligible = (Reason::EligibilityIneligible..=Reason::EligibilityExpired).contains(reason);
                    self.reach(Probe::SupersededAfterConsent, accepted && *reason == Reason::Superseded);
                    self.reach(Probe::IneligibleAfterConsent, accepted && ineligible);
                }
                Row::Seal { proposal, .. } => {
                    let task = proposal.within.and_then(|task| run.turns.get(task.turn as usize));
                    self.reach(Probe::ExpertResumed, task.is_some_and(|task| task.epoch < run.epoch));
                }
                _ => {}
            }
        }
        if let Some(crashed) = self.resuming.remove(&lease).filter(|_| stored.author == Author::Owner && !failed) {
            self.resumed(run, crashed, ledger);
        }
    }

    fn resumed(&mut self, run: &RunFacts, crashed: bool, ledger: &Ledger) {
        let Some(grant) = &run.record.grant else { return };
        let (user, operator) = (&grant.identity.user, &grant.identity.operator);
        let expired = self.expired.contains(&(user.clone(), operator.clone()))
            || self.expiries.iter().any(|(whose, window)| whose == user && window.contains(ledger.now));
        let present = ledger.deployments.last().and_then(|present| present.manifest(&grant.identity.agent));
        self.reach(Probe::ResumedAfterCrash, crashed);
        self.reach(Probe::ResumedAfterEligibilityExpired, grant.evidence.is_some() && expired);
        self.reach(Probe::ResumedAfterDeploy, present.is_none_or(|present| present.digest != grant.manifest.digest));
    }

    fn refused(&mut self, commit: &Commit, refusal: Refusal, by: Option<Life>, ledger: &Ledger) {
        let Some(run) =
            ledger.latest(commit.change.case).filter(|_| matches!(refusal, Refusal::Fenced | Refusal::NotClaimable))
        else {
            self.reach(Probe::WindowMissed, refusal == Refusal::OutsideWindow);
            return self.reach(Probe::AdmissionOvertaken, refusal == Refusal::Redeployed);
        };
        let guards = &commit.change.guards;
        let passed = |lease: Option<Lease>| {
            lease.is_some_and(|it| ledger.runs.get(&it.run).is_some_and(|run| run.epoch > it.epoch))
        };
        let publishes = commit.change.rows.iter().any(|row| matches!(row, Row::Publish { .. }));
        self.reach(Probe::ClaimRaceLost, passed(guards.lapsed));
        self.reach(Probe::PausedOwnerFenced, passed(guards.held) && by.is_some_and(|by| self.was_frozen.contains(&by)));
        self.reach(Probe::CancelBeatPublish, publishes && run.state == RunState::Cancelled);
    }

    fn reach(&mut self, probe: Probe, reached: bool) {
        self.reached[probe as usize] += u64::from(reached);
    }
}
