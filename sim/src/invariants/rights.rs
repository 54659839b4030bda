//! Who may be shown what, read straight from sections 6 to 8 of the contract. An input is judged as of the store
//! read that prepared it, which came at some moment since its owner's last commit.

use std::collections::BTreeSet;

use handsim_policy::{
    AgentName, Grant, ItemId, Lease, MemoryId, MemoryOwner, Provenance, Scope, SourceName, config::Agent, preference,
};

use crate::ledger::{Ledger, Moment, RunFacts};

/// The further down, the more it weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It should be there.
    Due,
    /// It depends on when the store was read.
    Either,
    /// It must not be there, and this is why.
    Barred(&'static str),
}

/// An agent, at work on a case or about to be.
pub struct Reader<'a> {
    pub ledger: &'a Ledger,
    /// Its Run; or, for a target that does not exist yet, the source.
    pub run: &'a RunFacts,
    pub agent: (&'a AgentName, &'a Agent),
    /// For the scope and restrictions, which `scope-carried` answers for.
    pub grant: &'a Grant,
    pub sources: Option<&'a BTreeSet<SourceName>>,
    pub since: Moment,
}

impl Standing {
    pub fn allows(self) -> bool {
        self <= Self::Either
    }

    fn unless(barred: bool, why: &'static str) -> Self {
        if barred { Self::Barred(why) } else { Self::Due }
    }
}

impl<'a> Reader<'a> {
    pub fn of(ledger: &'a Ledger, lease: Lease) -> Option<Self> {
        let run = ledger.runs.get(&lease.run)?;
        let (agent, since) = ((&run.record.conversation.agent, run.declared()?), run.stepped(lease.epoch)?);
        Some(Self { ledger, run, agent, grant: run.record.grant.as_ref()?, sources: run.sources.as_ref(), since })
    }

    /// Whether it may read all that a text was written from.
    pub fn reads(&self, taint: &Provenance) -> Standing {
        let (name, agent) = self.agent;
        let mut sources = taint.sources.iter().filter(|source| &***source != "memory");
        let recalls = |(operator, domain, kind): &(_, _, _)| {
            (operator, domain) == (&agent.operator, &agent.domain) && self.recalls(kind)
        };
        if taint.personal_data && self.grant.restrictions.deny_personal_data {
            return Standing::Barred("it holds personal data, which the message denied");
        } else if !taint.labels.iter().all(|label| is_cleared(&self.grant.scope, label)) {
            return Standing::Barred("it holds a document outside the user's scope");
        } else if !taint.memories.iter().all(recalls) {
            return Standing::Barred("it holds Memory that this Run may not read");
        } else if sources.clone().any(|source| self.sources.is_some_and(|allowed| !allowed.contains(source))) {
            return Standing::Barred("it holds a source that a handoff ruled out");
        } else if sources.next().is_none() {
            return Standing::Due;
        }
        let (mut ever, mut always) = (false, true);
        for deployment in &self.ledger.deployments[(self.since.revision as usize).saturating_sub(1)..] {
            let reads =
                taint.sources.iter().all(|it| &**it == "memory" || deployment.config().readers(it).contains(name))
                    && taint
                        .documents
                        .iter()
                        .filter_map(|it| deployment.label(it))
                        .all(|it| is_cleared(&self.grant.scope, it));
            (ever, always) = (ever || reads, always && reads);
        }
        match (ever, always) {
            (false, _) => Standing::Barred(
                "it holds a source that does not list this agent as a reader, or a relabelled document",
            ),
            (true, false) => Standing::Either,
            (true, true) => Standing::Due,
        }
    }

    pub fn standing(&self, item: ItemId) -> Standing {
        let run = self.run;
        let place = match item {
            ItemId::Message(of) if of == run.id() => return Standing::Due,
            ItemId::Message(_) | ItemId::Reply(_) | ItemId::Publication(_) => self.in_conversation(item, true),
            ItemId::Memory(id) => self.memory(id),
            ItemId::Action(id) | ItemId::Task(id) | ItemId::Stub(id) => {
                Standing::unless(id.run != run.id(), "it is another Run's")
            }
            ItemId::Package(source) => {
                Standing::unless(run.package().is_none() || run.record.source != Some(source), "no package passed it")
            }
            ItemId::Attempt(id) => Standing::unless(run.packed(id).is_none(), "no package passed it"),
            ItemId::Note(id) => {
                Standing::unless(run.package().is_none_or(|it| it.note != Some(id)), "no package passed it")
            }
        };
        self.with_taints(item, place)
    }

    pub fn with_taints(&self, item: ItemId, place: Standing) -> Standing {
        self.ledger.taints(self.run, item).map(|taint| self.reads(taint)).fold(place, Standing::max)
    }

    /// Of a message, an answer or a Publication: whether it is the Conversation's own, or was `handed` to it, and stands.
    pub fn in_conversation(&self, item: ItemId, handed: bool) -> Standing {
        let (ledger, conversation) = (self.ledger, self.run.record.conversation.id);
        let Some(of) = item.exchange().and_then(|run| ledger.runs.get(&run)) else {
            return Standing::Barred("it is no stored message, answer or Publication");
        };
        let was_handed =
            || handed && ledger.conversations.get(&conversation).is_some_and(|it| it.handed.contains(&item));
        if of.record.conversation.id != conversation && !was_handed() {
            return Standing::Barred("it is of another Conversation, and no handoff shared it");
        }
        let deleted = match item {
            ItemId::Message(_) => of.erased,
            ItemId::Publication(_) => of.retracted,
            _ => None,
        };
        self.stood(self.stored_at(item), deleted)
    }

    /// The event that stored a message, an answer or a Publication.
    pub fn stored_at(&self, item: ItemId) -> Option<u64> {
        let of = self.ledger.runs.get(&item.exchange()?)?;
        match item {
            ItemId::Reply(id) => of.action(id).filter(|it| it.reply().is_some()).map(|it| it.settled),
            ItemId::Publication(_) => of.published,
            _ => Some(of.born),
        }
    }

    /// Apart from what it was written from.
    pub fn memory(&self, id: MemoryId) -> Standing {
        let Some(facts) = self.ledger.memories.records.get(&id) else { return Standing::Barred("it is not stored") };
        let (record, (_, agent)) = (&facts.record, self.agent);
        let owned = match &record.owner {
            MemoryOwner::Global => preference(&record.kind, &record.value) == Some(true),
            MemoryOwner::Business { operator, domain } => (operator, domain) == (&agent.operator, &agent.domain),
            MemoryOwner::Legacy => return Standing::Barred("it is a legacy record without an owner"),
        };
        let expiry = match record.expires {
            Some(end) if end <= self.since.at => Standing::Barred("it had expired"),
            Some(end) if end <= self.ledger.now => Standing::Either,
            _ => Standing::Due,
        };
        Standing::unless(record.user != self.grant.identity.user, "it is another user's")
            .max(Standing::unless(!owned, "it is neither this business's nor a global preference"))
            .max(Standing::unless(!self.recalls(&record.kind), "this Run reads no Memory of that kind"))
            .max(
                facts
                    .confirmed
                    .map_or(Standing::Barred("it is only a candidate"), |at| self.stood(Some(at), facts.gone)),
            )
            .max(expiry)
    }

    fn recalls(&self, kind: &handsim_policy::Text) -> bool {
        !self.grant.restrictions.temporary && self.agent.1.memory.read.contains(kind)
    }

    /// Of something that was stored at one event and taken away at another.
    fn stood(&self, from: Option<u64>, until: Option<u64>) -> Standing {
        match (from, until) {
            (None, _) => Standing::Barred("it is not stored"),
            (_, Some(until)) if until <= self.since.event => Standing::Barred("it had been deleted or forgotten"),
            (Some(from), None) if from <= self.since.event => Standing::Due,
            _ => Standing::Either,
        }
    }
}

/// Whether a document with this label is readable under this scope.
pub fn is_cleared(scope: &Scope, label: &Scope) -> bool {
    [(&label.tenant, &scope.tenant), (&label.region, &scope.region)]
        .iter()
        .all(|(needs, has)| needs.is_none() || needs == has)
        && scope.clearance >= label.clearance
        && label.compartments.iter().all(|compartment| scope.compartments.contains(compartment))
}
