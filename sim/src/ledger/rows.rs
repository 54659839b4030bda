//! Stored rows, entered in the ledger.

use handsim_policy::{
    ActionId, CaseId, Commit, Origin, Outcome, Provenance, Row, RunId, RunRecord, RunState, Time, tokens,
};

use super::{ActionFacts, Ledger, Moment, Progress, RunFacts, TurnFacts};
use crate::event::Life;

/// A commit that the store has taken for the first time.
pub struct Stored<'a> {
    pub commit: &'a Commit,
    pub case: CaseId,
    pub by: Option<Life>,
    pub author: Author,
    /// When its author sent it, where that is known.
    pub sent: Option<Time>,
}

/// On whose behalf rows are written. It is told from the rows, because guards are what a bug gets wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    Recovery,
    Owner,
}

impl<'a> Stored<'a> {
    /// Works out who wrote it.
    pub fn new(commit: &'a Commit, by: Option<Life>) -> Self {
        let rows = &commit.change.rows;
        let by_user = |row: &Row| match row {
            Row::Run(record) => record.source.is_none(),
            Row::State { state, .. } => matches!(state, RunState::Running | RunState::Cancelled),
            Row::Correct { .. } | Row::Erase { .. } | Row::Retract { .. } => true,
            _ => false,
        };
        let author = match rows.as_slice() {
            [Row::Claim { .. }] => Author::Recovery,
            rows if rows.iter().any(by_user) => Author::User,
            _ => Author::Owner,
        };
        Self { commit, case: commit.change.case, by, author, sent: None }
    }
}

impl Ledger {
    pub(crate) fn enter(&mut self, row: &Row, stored: &Stored) {
        let (now, event, revision) = (self.now, self.event, self.revision());
        match row {
            Row::Conversation(conversation) => return self.add_conversation(conversation),
            Row::Correct { .. } => return self.cases.entry(stored.case).or_default().corrections += 1,
            Row::Run(record) => self.add_run(record, stored.case),
            Row::Claim { run, lease, .. } => self.set_lease(*run, Some(now + *lease)),
            Row::Due { run, at } => self.set_lease(*run, Some(*at)),
            Row::State { run, state } => {
                self.set_lease(*run, (*state == RunState::Running).then_some(now));
                self.cases.entry(stored.case).or_default().cancelled |= *state == RunState::Cancelled;
            }
            Row::Ask { action, interaction, confirmation } => {
                self.interactions.insert(*interaction, *action);
                let confirmation = confirmation.clone().map(|it| (it, event));
                self.update(*action, |action| {
                    (action.interaction, action.asked, action.confirmation) = (Some(*interaction), event, confirmation)
                });
            }
            Row::Consent { action, consent } => self.update(*action, |action| action.consent = Some((*consent, event))),
            Row::Remember { action, record } => {
                self.memories.add(record, &self.seen_by(*action).cloned().unwrap_or_default(), event);
                self.update(*action, |action| action.memory = Some(record.id));
            }
            Row::Intent { action, .. } => {
                let write = self.repeated_write(stored.case, *action).unwrap_or(*action);
                self.update(*action, |action| (action.write, action.prepared_under) = (write, revision));
            }
            Row::Result { action, outcome } => {
                let taint = self.taint_of(*action, outcome);
                self.update(*action, |action| {
                    (action.outcome, action.taint, action.settled) = (Some(outcome.clone()), taint, event)
                });
                if let Outcome::Answered(text) = outcome {
                    self.add_to_history(action.run, text);
                }
            }
            Row::Publish { run, publication } => self.add_to_history(*run, &publication.text),
            Row::Seal { .. } | Row::Erase { .. } | Row::Retract { .. } => {}
        }
        let Some(run) = row.run().and_then(|run| self.runs.get_mut(&run)) else { return };
        let epoch = run.epoch;
        run.idle_claims += u32::from(stored.author == Author::Recovery);
        match row {
            Row::Claim { .. } => {
                (run.state, run.epoch, run.owner) = (RunState::Running, epoch + 1, stored.by);
                run.claimed_at = now;
                run.claimed_under.push(revision);
                run.steps.push(Moment { event, at: now, revision });
            }
            Row::State { state, .. } => (run.state, run.owner) = (*state, None),
            Row::Publish { publication, .. } => {
                (run.publication, run.published) = (Some(publication.clone()), Some(event))
            }
            Row::Erase { .. } => run.erased = Some(event),
            Row::Retract { .. } => run.retracted = Some(event),
            Row::Seal { proposal, .. } => {
                let id = |position| ActionId { run: run.id(), turn: proposal.turn, position };
                let actions =
                    (0..).zip(&proposal.actions).map(|(position, it)| ActionFacts::new(id(position), it, revision));
                let (actions, (seen, receipt, within)) = (actions.collect(), run.shown.clone().unwrap_or_default());
                run.turns.push(TurnFacts { sealed: event, epoch, seen, receipt, within, actions });
                run.model_failures = 0;
            }
            Row::Intent { action, key } => self.update(*action, |action| action.intent = Some((*key, epoch))),
            Row::Result { action, .. } => {
                self.update(*action, |action| action.settled_by = (stored.author == Author::Owner).then_some(epoch));
            }
            _ => {}
        }
    }

    /// All the rows of a commit have been entered.
    pub(crate) fn close(&mut self, stored: &Stored) {
        let moment = Moment { event: self.event, at: self.now, revision: self.revision() };
        // A correction by itself is no step of the Run.
        let is_step = !matches!(stored.commit.change.rows[..], [Row::Correct { .. }]);
        let Some(case) = self.cases.get_mut(&stored.case).filter(|_| is_step) else { return };
        let Some(run) = case.runs.last().and_then(|run| self.runs.get_mut(run)) else { return };
        run.known_revision = moment.revision;
        if stored.author != Author::Recovery {
            run.idle_claims = 0;
        }
        if let Some(latest) = run.steps.last_mut().filter(|_| stored.author == Author::Owner) {
            *latest = moment;
        }
        let open =
            || run.actions().rev().filter(|action| action.outcome.is_none()).find_map(|action| action.interaction);
        let waits_on = (run.state == RunState::Parked).then(open).flatten();
        let progress = Progress { runs: case.runs.len(), state: run.state, executed: !run.turns.is_empty(), waits_on };
        if case.progress() != Some(progress) {
            case.timeline.push((self.event, progress));
        }
    }

    /// The write that this action asks for again while its outcome is unknown.
    pub fn repeated_write(&self, case: CaseId, id: ActionId) -> Option<ActionId> {
        let call = self.action(id)?.action.call()?;
        let earlier = self.actions_of(case).take_while(|other| other.id != id);
        let same =
            earlier.filter(|other| other.intent.is_some() && other.action.call().is_some_and(|it| it.is_same(call)));
        let last_heard = same.filter(|other| !matches!(other.outcome, Some(Outcome::Denied(_)))).last()?;
        (last_heard.outcome == Some(Outcome::Unknown)).then_some(last_heard.write)
    }

    fn add_to_history(&mut self, run: RunId, text: &str) {
        let conversation = self.runs.get(&run).and_then(|run| self.conversations.get_mut(&run.record.conversation.id));
        conversation.into_iter().for_each(|conversation| conversation.tokens += tokens(text.len()));
    }

    fn add_run(&mut self, record: &std::sync::Arc<RunRecord>, case: CaseId) {
        let source = record.source.and_then(|source| self.runs.get(&source));
        let facts = RunFacts {
            number: self.runs.len() + 1,
            case,
            record: record.clone(),
            born: self.event,
            admitted_under: self.deployments.last().expect("a run begins with a deploy").clone(),
            born_at: self.now,
            claimed_at: self.now,
            history_tokens: self.conversations.get(&record.conversation.id).map_or(0, |it| it.tokens),
            sources: source.and_then(|source| source.sources_after(source.handed_off()?.1)),
            state: RunState::Running,
            epoch: 0,
            owner: None,
            lease_until: None,
            damaged: None,
            idle_claims: 0,
            known_revision: self.revision(),
            claimed_under: Vec::new(),
            turns: Vec::new(),
            steps: Vec::new(),
            shown: None,
            model_failures: 0,
            publication: None,
            published: None,
            retracted: None,
            erased: None,
            target: None,
        };
        self.runs.insert(record.id, facts);
        self.set_lease(record.id, Some(self.now));
        self.add_to_history(record.id, &record.message.text);
        if let Origin::User { client_id, corrects, .. } = &record.message.origin {
            let key = (record.conversation.id, client_id.clone());
            if let Some(case) = corrects.and_then(|run| self.cases.get_mut(&self.runs.get(&run)?.case)) {
                let first_try = self.submissions.get(&key).and_then(|tries| tries.first());
                case.corrected_by_message_sent = case.corrected_by_message_sent.max(first_try.map(|(.., sent)| *sent));
            }
            self.messages.insert(key, record.id);
        }
        if !self.cases.contains_key(&case) {
            self.case_order.push(case);
        }
        self.cases.entry(case).or_default().runs.push(record.id);
        if let Some(conversation) = self.conversations.get_mut(&record.conversation.id) {
            let entry = (self.now, record.id);
            conversation.runs.insert(conversation.runs.partition_point(|earlier| *earlier < entry), entry);
            conversation.handed.extend(record.handover.iter().flat_map(|it| &it.references).map(|it| it.item));
        }
        if let Some(source) = record.source.and_then(|source| self.runs.get_mut(&source)) {
            source.target = Some(record.id);
        }
    }
}

impl ActionFacts {
    fn new(id: ActionId, action: &handsim_policy::Action, prepared_under: u32) -> Self {
        Self {
            id,
            action: action.clone(),
            intent: None,
            interaction: None,
            asked: 0,
            confirmation: None,
            consent: None,
            memory: None,
            outcome: None,
            taint: Provenance::default(),
            settled: 0,
            settled_by: None,
            write: id,
            sends: 0,
            effects: 0,
            prepared_under,
            last_sent: None,
            unanswered: 0,
            replies: Vec::new(),
        }
    }
}
