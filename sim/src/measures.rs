//! What the summary says beside pass or fail: how good the handoffs were, how long recovery took, and which reasons were given.

use std::ops::AddAssign;

use handsim_policy::{ActionKind, Content, Outcome, Reason, Row, Texts, config::Effect};
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use crate::{
    event::{Event, Record},
    ledger::{ActionFacts, Ledger, RunFacts},
    markers::unmarked,
    recovery::Stopwatch,
};

pub struct Measures {
    pub handoffs: Handoffs,
    pub reasons: [u64; Reason::COUNT],
    pub recovery: Stopwatch,
}

/// How much handoffs passed on, and how much had to be done again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handoffs {
    /// From the first hop on.
    pub hops: Vec<Hop>,
    /// Questions that the user had answered at an earlier hop of the case.
    pub repeated_questions: u64,
    /// Reads that had succeeded, with the same arguments, at an earlier hop of the case.
    pub repeated_retrievals: u64,
}

/// Sums over the targets at one hop, of the items in their first input. Prompts and tools would be the same either way.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Hop {
    pub handoffs: u64,
    pub tokens: u64,
    /// With the first Conversation, and every action and result of the case, in place of what was really passed.
    pub transcript_tokens: u64,
}

impl Measures {
    pub fn event(&mut self, record: &Record, ledger: &Ledger) {
        match &record.event {
            Event::Replied { reply: Err(reason), .. } => self.reasons[*reason as usize] += 1,
            Event::ModelAsked { input, .. } => {
                // Only the first time that a Run's model is asked.
                let first = ledger
                    .runs
                    .get(&input.lease.run)
                    .filter(|run| run.shown.is_none() && run.epoch == input.lease.epoch);
                let Some(run) = first.filter(|run| run.record.source.is_some()) else { return };
                let sources = || ledger.runs_of(run.case).take_while(|source| source.id() != run.id());
                let before = sources().next().map_or(0, |first| first.history_tokens);
                let actions = sources()
                    .flat_map(RunFacts::actions)
                    .filter_map(|it| Some((it.action.clone(), it.outcome.clone()?)));
                let transcript = actions.map(|done| Content::Action(done.into()).tokens()).sum::<u64>();
                let transcript_tokens = before + handsim_policy::tokens(run.record.message.text.len()) + transcript;
                let passed = input.items.iter().filter(|item| !matches!(item.content, Content::Memory { .. }));
                let tokens = passed.map(|item| item.content.tokens()).sum();
                self.handoffs.add(sources().count() - 1, Hop { handoffs: 1, tokens, transcript_tokens });
            }
            _ => {}
        }
    }

    pub fn row(&mut self, row: &Row, ledger: &Ledger) {
        let (id, reason) = match row {
            Row::State { state, .. } => (None, state.reason()),
            Row::Result { action, outcome } => {
                (matches!(outcome, Outcome::Returned(_)).then_some(*action), outcome.reason())
            }
            Row::Ask { action, .. } => (Some(*action), None),
            _ => return,
        };
        reason.into_iter().for_each(|reason| self.reasons[reason as usize] += 1);
        let Some((run, action)) = id.and_then(|id| Some((ledger.runs.get(&id.run)?, ledger.action(id)?))) else {
            return;
        };
        let mut earlier = ledger.actions_of(run.case).take_while(|earlier| earlier.id.run != run.id());
        let asks = |it: &ActionFacts, text: &str| matches!(&it.action.kind, ActionKind::Ask { question } if unmarked(question) == text);
        match &action.action.kind {
            ActionKind::Ask { question } => {
                self.handoffs.repeated_questions +=
                    u64::from(earlier.any(|it| it.reply().is_some() && asks(it, unmarked(question))));
            }
            ActionKind::Call(call) if run.tool(call).is_some_and(|(_, tool)| tool.effect == Effect::Read) => {
                let mut succeeded = earlier.filter(|it| matches!(it.outcome, Some(Outcome::Returned(_))));
                self.handoffs.repeated_retrievals +=
                    u64::from(succeeded.any(|it| it.action.call().is_some_and(|it| it.is_same(call))));
            }
            _ => {}
        }
    }
}

impl Default for Measures {
    fn default() -> Self {
        Self { handoffs: Handoffs::default(), reasons: [0; Reason::COUNT], recovery: Stopwatch::default() }
    }
}

impl Handoffs {
    fn add(&mut self, index: usize, more: Hop) {
        self.hops.resize(self.hops.len().max(index + 1), Hop::default());
        let hop = &mut self.hops[index];
        hop.handoffs += more.handoffs;
        hop.tokens += more.tokens;
        hop.transcript_tokens += more.transcript_tokens;
    }
}

impl AddAssign<&Self> for Handoffs {
    fn add_assign(&mut self, other: &Self) {
        other.hops.iter().enumerate().for_each(|(index, hop)| self.add(index, *hop));
        self.repeated_questions += other.repeated_questions;
        self.repeated_retrievals += other.repeated_retrievals;
    }
}
