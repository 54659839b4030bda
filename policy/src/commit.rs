//! The one way in which a case changes: rows, stored all together if their guards hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{
    Action, ActionId, CaseId, CommitId, Confirmation, Consent, Conversation, Digest, InteractionId, Lease,
    MemoryRecord, Outcome, OwnerId, Period, Proposal, Publication, RunId, RunRecord, RunState, Time, Window, WriteKey,
};

/// A change with an id, so that sending it again is safe.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Commit {
    pub id: CommitId,
    #[serde(flatten)]
    pub change: Change,
}

/// Rows for one case, and the guards under which they are stored.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Change {
    pub case: CaseId,
    pub guards: Guards,
    pub rows: Vec<Row>,
}

/// What must hold when a commit applies. They are checked in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Guards {
    /// This lease is still held.
    pub held: Option<Lease>,
    /// The Run is still at this epoch, and its lease has run out or was given up, or it is parked and has fallen due.
    pub lapsed: Option<Lease>,
    /// The case is at this version. Zero means that it does not exist.
    pub version: Option<u32>,
    /// This revision of the deployment is the present one.
    pub revision: Option<u32>,
    /// The store's clock is inside this window.
    pub window: Option<Window>,
}

/// The first guard that did not hold. Reload, and decide again.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Refusal {
    Fenced,
    NotClaimable,
    CaseChanged,
    Redeployed,
    OutsideWindow,
}

/// One fact that a commit stores.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, strum::EnumDiscriminants)]
#[strum_discriminants(name(RowKind), derive(strum::EnumCount, strum::VariantArray))]
#[serde(tag = "row", rename_all = "kebab-case")]
pub enum Row {
    Conversation(Conversation),
    /// A new Run with its message and its grant. It is running, and nobody owns it yet.
    Run(Arc<RunRecord>),
    /// The next epoch begins.
    Claim {
        run: RunId,
        owner: OwnerId,
        lease: Period,
    },
    Seal {
        run: RunId,
        proposal: Arc<Proposal>,
    },
    Intent {
        action: ActionId,
        key: WriteKey,
    },
    Ask {
        action: ActionId,
        interaction: InteractionId,
        /// Without one, it is a question.
        confirmation: Option<Arc<Confirmation>>,
    },
    Consent {
        action: ActionId,
        consent: Consent,
    },
    /// A Memory candidate.
    Remember {
        action: ActionId,
        record: Arc<MemoryRecord>,
    },
    Result {
        action: ActionId,
        outcome: Outcome,
    },
    Publish {
        run: RunId,
        publication: Arc<Publication>,
    },
    /// Any change of state ends the present ownership.
    State {
        run: RunId,
        state: RunState,
    },
    /// From then on Recovery may claim this parked Run.
    Due {
        run: RunId,
        at: Time,
    },
    /// The message of that case corrects the message of this one.
    Correct {
        by: CaseId,
    },
    /// The Run's message loses its text.
    Erase {
        run: RunId,
        digest: Digest,
    },
    /// The Run's Publication, and the action that it was made from, are replaced by these.
    Retract {
        action: ActionId,
        blank: Box<Action>,
        tombstone: Arc<Publication>,
    },
}

impl Change {
    /// Claims leave the version alone: the epoch, not the version, is what fences an old owner.
    pub fn raises_version(&self) -> bool {
        self.rows.iter().any(|row| !matches!(row, Row::Claim { .. }))
    }
}

impl Row {
    /// The Run that it is about, if it is about one.
    pub fn run(&self) -> Option<RunId> {
        match self {
            Self::Conversation(_) | Self::Correct { .. } => None,
            Self::Run(record) => Some(record.id),
            Self::Claim { run, .. }
            | Self::Seal { run, .. }
            | Self::Publish { run, .. }
            | Self::State { run, .. }
            | Self::Due { run, .. }
            | Self::Erase { run, .. } => Some(*run),
            Self::Intent { action, .. }
            | Self::Ask { action, .. }
            | Self::Consent { action, .. }
            | Self::Remember { action, .. }
            | Self::Result { action, .. }
            | Self::Retract { action, .. } => Some(action.run),
        }
    }
}
