//! Calls at the store: whose they are, which points they answer to, and commits that overlap.

use std::sync::Arc;

use handsim_policy::{CaseId, Commit, MemoryChange, Outcome, Period, Row, RunId, RunState, Snapshot, Time};
use handsim_scenarios::{Fault, Point, Site};
use handsim_storage::{Query, StoreError};
use strum::IntoEnumIterator;

use super::{
    Simulation,
    faults::{Names, Scene},
    flights::{Answer, Flight},
};
use crate::{
    event::{Event, Life, Passage, StoreCall, StoreReply},
    ledger::{Author, Stored},
    ports::{Remote, Reply},
    weather::{Stake, Stakes},
    world::damage,
};

/// A commit is held open for the next one on its case that is due within the first period,
/// or on any case within the second.
const OVERLAP_SAME_CASE: Period = Period::millis(5);
const OVERLAP_ANY_CASE: Period = Period(100);

impl Simulation<'_> {
    pub(super) fn locate_store_call(&mut self, from: Life, call: &StoreCall) -> (Scene, Names) {
        let ledger = &self.judge.ledger;
        let of_run = |run: RunId| Some(ledger.runs.get(&run).map_or(CaseId(run.0), |run| run.case));
        let (case, conversation, site) = match call {
            StoreCall::Commit(commit) => {
                let was_accepted = |row: &Row| match row {
                    Row::Result { action, outcome: Outcome::HandedOff(_) } => {
                        ledger.action(*action).is_some_and(|it| it.consent.is_some())
                    }
                    _ => false,
                };
                let mut names = points(commit);
                names.stakes = names.stakes.and(Stake::Consent, commit.change.rows.iter().any(was_accepted));
                return (self.scene_of(from.process, Some(commit.change.case)), names);
            }
            StoreCall::Read(Query::Conversation(id)) => (None, Some(*id), Site::StoreRead),
            StoreCall::Read(Query::Message(id, case)) => (Some(*case), Some(*id), Site::StoreRead),
            StoreCall::Read(Query::Run(run)) => (of_run(*run), None, Site::StoreRead),
            StoreCall::Read(Query::Interaction(id)) => {
                (ledger.interactions.get(id).and_then(|action| of_run(action.run)), None, Site::StoreRead)
            }
            StoreCall::Look(lookup) => (lookup.case, lookup.page.map(|page| page.conversation), Site::StoreRead),
            StoreCall::Amend(change) => {
                let story =
                    if let MemoryChange::Amend { id, .. } = &**change { self.amended.get(id).copied() } else { None };
                return (
                    Scene { process: from.process, story, case: None },
                    Names::risking(Site::StoreMemory, Stakes::from(Stake::Verdict).and(Stake::Sequel, true)),
                );
            }
            StoreCall::Open(conversation) => (None, Some(conversation.id), Site::StoreOpen),
            // These two serve many cases at once. They count for the oldest.
            StoreCall::Renew(leases, _) => {
                let runs = leases.iter().filter_map(|lease| ledger.runs.get(&lease.run));
                (runs.min_by_key(|run| run.number).map(|run| run.case), None, Site::StoreRenew)
            }
            StoreCall::Claimable(_) => {
                let overdue = ledger.running.first().filter(|(until, _)| *until <= self.now());
                (overdue.and_then(|(_, run)| of_run(*run)), None, Site::StoreScan)
            }
        };
        let mut scene = self.scene_of(from.process, case);
        scene.story = scene.story.or_else(|| self.conversations.get(&conversation?).copied());
        let reader = scene.story.filter(|_| matches!(call, StoreCall::Look(lookup) if lookup.case.is_some()));
        let is_changed = reader.is_some_and(|story| std::mem::take(&mut self.tellers[story].has_changed_context));
        let stakes = Stakes::default().and(Stake::Renewal, site == Site::StoreRenew).and(Stake::Changed, is_changed);
        (scene, Names::risking(site, stakes))
    }

    pub(super) fn call_store(&mut self, flight: &mut Flight) {
        let Remote::Store(call) = &flight.remote else { return };
        if let Some(failure) = self.cut_off(flight) {
            return self.land(flight, failure);
        }
        match self.backend.call(call) {
            Ok(mut reply) => {
                if let Ok(StoreReply::Snapshot(snapshot)) = &mut reply {
                    self.spoil(snapshot);
                }
                self.record(flight, &reply, None);
                self.land(flight, Answer::Reply(Reply::Store(reply)));
            }
            Err(error) => self.error = Some(error),
        }
    }

    fn spoil(&self, snapshot: &mut Arc<Snapshot>) {
        let run = snapshot
            .case
            .as_ref()
            .map(|case| case.latest())
            .filter(|run| run.epoch > 1 && run.state == RunState::Running);
        if let Some(form) = run.and_then(|run| self.judge.ledger.runs.get(&run.record.id)?.damage_at(run.epoch)) {
            damage(Arc::make_mut(snapshot), form);
        }
    }

    pub(super) fn arrive_commit(&mut self, key: (Time, u64)) {
        // It is gone if it has already overlapped an earlier one.
        let Some(mut first) = self.commits_in_flight.remove(&key) else { return };
        let (now, case) = (self.now(), first.scene.case);
        let due_soon = self.commits_in_flight.iter().take_while(|((at, _), _)| *at <= now + OVERLAP_SAME_CASE);
        let mut rivals = due_soon.filter(|((at, _), rival)| rival.scene.case == case || *at <= now + OVERLAP_ANY_CASE);
        let rival = rivals.find(|(_, rival)| self.cut_off(rival).is_none()).filter(|_| self.cut_off(&first).is_none());
        let Some(mut second) = rival.map(|(key, _)| *key).and_then(|key| self.commits_in_flight.remove(&key)) else {
            return self.call_store(&mut first);
        };
        // A process's commits share a transaction or take two lanes, as it happens.
        let share = first.from == second.from && now.0.is_multiple_of(2);
        match self.backend.meet(commit_of(&first), commit_of(&second), share) {
            Ok([held, overlapped]) => {
                self.record(&first, &held, None);
                self.record(&second, &overlapped, case);
                self.land(&mut first, Answer::Reply(Reply::Store(held)));
                self.land(&mut second, Answer::Reply(Reply::Store(overlapped)));
            }
            Err(error) => self.error = Some(error),
        }
    }

    fn cut_off(&self, flight: &Flight) -> Option<Answer> {
        if self.now() < self.nodes[flight.from.process].partitioned_until {
            return Some(Answer::Silence);
        }
        (self.now() < self.store_down_until).then_some(Answer::Refused)
    }

    fn record(&mut self, flight: &Flight, reply: &Result<StoreReply, StoreError>, overlaps: Option<CaseId>) {
        let Remote::Store(call) = &flight.remote else { return };
        let passage = Passage { sent: Some(flight.sent), late: flight.fate.has(Fault::Late), overlaps };
        let event = Event::Store { call: call.clone(), reply: reply.clone(), passage };
        let is_new = |commit: &Commit| !self.judge.ledger.commits.contains_key(&commit.id);
        let stored = event.commit().is_some_and(|(commit, receipt)| receipt.refusal.is_none() && is_new(commit));
        self.emit(Some(flight.from), event);
        if matches!(call, StoreCall::Renew(_, Period::ZERO)) {
            self.plan_polls();
        }
        if !stored {
            return;
        }
        let rows = &commit_of(flight).change.rows;
        if let Some(tally) = &mut self.tally {
            tally.stored(rows, &self.judge.ledger);
        }
        let wants_an_owner = rows.iter().any(|row| matches!(row, Row::State { state: RunState::Running, .. }));
        if wants_an_owner && self.disarm(flight.scene, Fault::LostNotification).is_none() {
            self.notify_all();
        }
        self.plan_polls();
        flight.scene.story.into_iter().for_each(|story| self.advance(story));
    }
}

fn commit_of(flight: &Flight) -> &Arc<Commit> {
    match &flight.remote {
        Remote::Store(StoreCall::Commit(commit)) => commit,
        _ => unreachable!("only commits are kept in flight, or stored"),
    }
}

/// The most telling one first.
pub fn points_of(commit: &Commit) -> Vec<Point> {
    let names = points(commit);
    let others = Site::iter().map(Point::from).filter(|site| *site != names.point && names.include(site));
    [names.point.clone()].into_iter().chain(others).collect()
}

/// Each name that a commit answers to. Sites are ordered so that the last is the most telling.
fn points(commit: &Commit) -> Names {
    let author = Stored::new(commit, None).author;
    let corrects = matches!(commit.change.rows.first(), Some(Row::Correct { .. }));
    let site = |row: &Row| match row {
        Row::Run(record) => Some(if record.source.is_some() { Site::StoreHandoff } else { Site::StoreSubmit }),
        Row::Claim { .. } if author == Author::Recovery => Some(Site::StoreClaim),
        Row::Seal { .. } => Some(Site::StoreSeal),
        Row::Intent { .. } => Some(Site::StoreIntent),
        Row::Ask { .. } => Some(Site::StorePark),
        Row::Publish { .. } => Some(Site::StorePublish),
        Row::Correct { .. } => Some(Site::StoreCorrect),
        Row::Erase { .. } | Row::Retract { .. } => Some(Site::StoreDelete),
        Row::State { state: RunState::Running, .. } if !corrects => Some(Site::StoreRespond),
        Row::Result { outcome: Outcome::HandedOff(_) | Outcome::Published, .. } => None,
        Row::Result { .. } if author == Author::Owner => Some(Site::StoreResult),
        Row::State { state: RunState::Cancelled, .. } => Some(Site::StoreCancel),
        Row::State { state: RunState::Failed(_), .. } => Some(Site::StoreFail),
        _ => None,
    };
    let sites = commit.change.rows.iter().filter_map(site);
    let last = sites.clone().max().unwrap_or(Site::StoreResult);
    let others = sites.filter(|site| *site != last).chain([Site::StoreCommit]);
    let others = others.fold(0, |bits, site| bits | 1 << site as u32);
    let guards = &commit.change.guards;
    let stakes = Stakes::from(Stake::Verdict)
        .and(Stake::Held, guards.held.is_some())
        .and(Stake::Lapsed, guards.lapsed.is_some())
        .and(Stake::Version, guards.version.is_some() && guards.held.is_none())
        .and(Stake::Revision, guards.revision.is_some())
        .and(Stake::Window, guards.window.is_some())
        .and(Stake::Intent, last == Site::StoreIntent)
        .and(Stake::Handoff, last == Site::StoreHandoff)
        .and(Stake::Publish, last == Site::StorePublish)
        .and(Stake::BadNews, author == Author::Owner && commit.change.rows.iter().any(is_bad_news))
        .and(Stake::Sequel, last > Site::StoreSubmit)
        .and(Stake::Parks, last == Site::StorePark)
        .and(Stake::Wakes, matches!(last, Site::StoreRespond | Site::StoreCorrect));
    Names { point: last.into(), others, stakes }
}

fn is_bad_news(row: &Row) -> bool {
    match row {
        Row::Result { outcome, .. } => matches!(outcome, Outcome::Denied(_) | Outcome::Unavailable | Outcome::Unknown),
        _ => matches!(row, Row::State { state: RunState::Failed(_), .. }),
    }
}
