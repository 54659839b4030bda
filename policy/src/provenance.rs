//! What a text may have been written from, and who may therefore read it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Deployment, Domain, Grant, Operator, Scope, SourceName, Text};

/// What `accepts` and a provenance call Memory.
pub const MEMORY: &str = "memory";

/// All that a text may have been written from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sources: BTreeSet<SourceName>,
    /// By their knowledge source and id, so that a stricter label takes effect at once.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub documents: BTreeSet<(SourceName, Text)>,
    /// Of those documents, when they were found.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<Scope>,
    /// Of the Memory records that belong to a business.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub memories: BTreeSet<(Operator, Domain, Text)>,
    pub personal_data: bool,
}

impl Provenance {
    /// Of what a user wrote.
    pub const NONE: &Self = &Self {
        sources: BTreeSet::new(),
        documents: BTreeSet::new(),
        labels: BTreeSet::new(),
        memories: BTreeSet::new(),
        personal_data: false,
    };

    /// Adds all that the other has.
    pub fn absorb(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.documents.extend(other.documents.iter().cloned());
        self.labels.extend(other.labels.iter().cloned());
        self.memories.extend(other.memories.iter().cloned());
        self.personal_data |= other.personal_data;
    }
}

impl Grant {
    /// Whether no handoff of the case has ruled this source out.
    pub fn may_use(&self, source: &SourceName) -> bool {
        self.sources.as_ref().is_none_or(|sources| sources.contains(source))
    }

    /// Whether its Run may be shown a text of this provenance, under the present readers and labels.
    pub fn may_read(&self, present: &Deployment, provenance: &Provenance) -> bool {
        let Self { identity, restrictions, .. } = self;
        let reads = |source: &SourceName| {
            &**source == MEMORY || (self.may_use(source) && present.is_reader(&identity.agent, source))
        };
        let recalls = |(operator, domain, kind): &(Operator, Domain, Text)| {
            (operator, domain) == (&identity.operator, &identity.domain) && self.may_recall(kind)
        };
        !(provenance.personal_data && restrictions.deny_personal_data)
            && provenance.sources.iter().all(reads)
            && provenance
                .labels
                .iter()
                .chain(provenance.documents.iter().filter_map(|it| present.label(it)))
                .all(|label| self.scope.covers(label))
            && provenance.memories.iter().all(recalls)
    }

    /// Whether its Run reads Memory of this kind.
    pub fn may_recall(&self, kind: &str) -> bool {
        !self.restrictions.temporary && self.manifest.memory.read.contains(kind)
    }
}
