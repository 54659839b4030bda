//! What lies around a case, read from the tables.

use handsim_policy::{Context, Exchange, Lookup, Outcome, Page, RunId, Time};
use uuid::Uuid;

use super::Tables;

impl Tables {
    pub(super) fn look(&self, lookup: &Lookup, now: Time) -> Context {
        let handed = lookup.handed_to.and_then(|conversation| self.handovers.get(&conversation));
        let referenced = handed.iter().flat_map(|it| &it.references).filter_map(|it| it.item.exchange());
        let named = lookup.named.iter().copied().chain(referenced);
        let mut named: Vec<_> = named.filter_map(|run| Some((self.runs.get(&run)?.created, run))).collect();
        named.sort_unstable();
        named.dedup();
        Context {
            now,
            history: lookup.page.map(|page| self.page(page)).unwrap_or_default(),
            handed: handed.cloned(),
            named: named.into_iter().filter_map(|(_, run)| self.exchange(run)).collect(),
            memories: lookup
                .memories_of
                .as_ref()
                .map(|user| self.memories.of(user, lookup.candidates))
                .unwrap_or_default(),
        }
    }

    fn page(&self, page: Page) -> Vec<Exchange> {
        let end = match page.before.map(|run| (run, self.runs.get(&run))) {
            None => (page.conversation, Time(u64::MAX), RunId(Uuid::max())),
            Some((run, Some(index))) => (page.conversation, index.created, run),
            Some((_, None)) => return Vec::new(),
        };
        let latest = self.history.range((page.conversation, Time(0), RunId(Uuid::nil()))..end).rev();
        let mut exchanges: Vec<_> =
            latest.take(page.limit as usize).filter_map(|(.., run)| self.exchange(*run)).collect();
        exchanges.reverse();
        exchanges
    }

    fn exchange(&self, id: RunId) -> Option<Exchange> {
        let (_, run) = self.run(id)?;
        let replies = run.slots().filter_map(|(question, slot)| match &slot.outcome {
            Some(Outcome::Answered(text)) => Some((question, text.clone())),
            _ => None,
        });
        Some(Exchange {
            run: id,
            conversation: run.record.conversation.id,
            message: run.record.message.clone(),
            replies: replies.collect(),
            state: run.state,
            publication: run.publication.clone(),
        })
    }
}
