//! Stored rows, entered in the ledger.

use handsim_policy::{ActionId, CaseId, Commit, Origin, Outcome, Row, RunRecord, RunState};

use super::{ActionFacts, Ledger, Progress, RunFacts, TurnFacts};
use crate::event::Life;

/// A commit that the store has taken for the first time.
pub struct Stored<'a> {
    pub commit: &'a Commit,
    pub case: CaseId,
    pub by: Option<Life>,
    pub author: Author,
}

/// On whose behalf rows are written. It is told from the rows, because guards are what a bug gets wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    Recovery,
    Owner,
}

impl<'a> Stored<'a> {
    pub fn new(commit: &'a Commit, by: Option<Life>) -> Self {
        let rows = &commit.change.rows;
        let by_user = |row: &Row| match row {
            Row::Run(record) => record.source.is_none(),
            Row::Result { outcome: Outcome::Answered(_), .. } | Row::State { state: RunState::Cancelled, .. } => true,
            _ => false,
        };
        let author = match rows.as_slice() {
            [Row::Claim { .. }] => Author::Recovery,
            rows if rows.iter().any(by_user) => Author::User,
            _ => Author::Owner,
        };
        Self { commit, case: commit.change.case, by, author }
    }
}

impl Ledger {
    pub(crate) fn enter(&mut self, row: &Row, stored: &Stored) {
        let (now, event, revision) = (self.now, self.event, self.revision());
        match row {
            Row::Conversation(conversation) => return self.add_conversation(conversation),
            Row::Run(record) => self.add_run(record, stored.case),
            Row::Claim { run, lease, .. } => self.set_lease(*run, Some(now + *lease)),
            Row::State { run, state } => {
                self.set_lease(*run, (*state == RunState::Running).then_some(now));
                self.cases.entry(stored.case).or_default().cancelled |= *state == RunState::Cancelled;
            }
            Row::Ask { action, interaction } => drop(self.interactions.insert(*interaction, *action)),
            Row::Intent { action, .. } => {
                let write = self.repeated_write(stored.case, *action).unwrap_or(*action);
                self.update(*action, |action| (action.write, action.prepared_under) = (write, revision));
            }
            Row::Seal { .. } | Row::Result { .. } | Row::Publish { .. } => {}
        }
        let Some(run) = row.run().and_then(|run| self.runs.get_mut(&run)) else { return };
        let epoch = run.epoch;
        run.idle_claims += u32::from(stored.author == Author::Recovery);
        match row {
            Row::Claim { .. } => {
                (run.epoch, run.owner) = (epoch + 1, stored.by);
                run.claimed_under.push(revision);
            }
            Row::State { state, .. } => (run.state, run.owner) = (*state, None),
            Row::Publish { publication, .. } => run.publication = Some(publication.clone()),
            Row::Seal { turn, actions, .. } => {
                let id = |position| ActionId { run: run.id(), turn: *turn, position };
                let actions = (0..)
                    .zip(actions)
                    .map(|(position, action)| ActionFacts::new(id(position), action, revision))
                    .collect();
                run.turns.push(TurnFacts { sealed: event, epoch, seen: run.seen.clone(), actions });
                run.model_failures = 0;
            }
            Row::Intent { action, key } => self.update(*action, |action| action.intent = Some((*key, epoch))),
            Row::Ask { action, interaction } => self.update(*action, |action| action.interaction = Some(*interaction)),
            Row::Result { action, outcome } => self.update(*action, |action| {
                action.outcome = Some(outcome.clone());
                action.settled_by = (stored.author == Author::Owner).then_some(epoch);
            }),
            Row::Conversation(_) | Row::Run(_) => {}
        }
    }

    /// All the rows of a commit have been entered.
    pub(crate) fn close(&mut self, stored: &Stored) {
        let revision = self.revision();
        let Some(case) = self.cases.get_mut(&stored.case) else { return };
        let Some(run) = case.runs.last().and_then(|run| self.runs.get_mut(run)) else { return };
        run.known_revision = revision;
        if stored.author != Author::Recovery {
            run.idle_claims = 0;
        }
        let open =
            run.turns.last().into_iter().flat_map(|turn| &turn.actions).filter(|action| action.outcome.is_none());
        let question = open.filter_map(|action| action.interaction).next();
        let progress = Progress { runs: case.runs.len(), state: run.state, executed: !run.turns.is_empty(), question };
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

    fn add_run(&mut self, record: &std::sync::Arc<RunRecord>, case: CaseId) {
        let facts = RunFacts {
            number: self.runs.len() + 1,
            case,
            record: record.clone(),
            born: self.event,
            admitted_under: self.deployments.last().expect("a run begins with a deploy").clone(),
            state: RunState::Running,
            epoch: 0,
            owner: None,
            lease_until: None,
            idle_claims: 0,
            known_revision: self.revision(),
            claimed_under: Vec::new(),
            turns: Vec::new(),
            seen: Default::default(),
            model_failures: 0,
            publication: None,
            target: None,
        };
        self.runs.insert(record.id, facts);
        self.set_lease(record.id, Some(self.now));
        if let Origin::User { client_id, .. } = &record.message.origin {
            self.messages.insert((record.conversation.id, client_id.clone()), record.id);
        }
        if !self.cases.contains_key(&case) {
            self.case_order.push(case);
        }
        self.cases.entry(case).or_default().runs.push(record.id);
        self.conversations.entry(record.conversation.id).and_modify(|it| it.runs.push(record.id));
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
            outcome: None,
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
