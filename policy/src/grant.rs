//! What admission freezes.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentName, Domain, Evidence, Manifest, Operator, SourceName, Text, UserName};

/// The authority of one Run, for its whole life. Only admission makes one.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    pub identity: Identity,
    pub scope: Arc<Scope>,
    pub restrictions: Restrictions,
    /// The only sources that the case may still use, once a handoff has named some.
    pub sources: Option<BTreeSet<SourceName>>,
    /// The revision of the deployment that admitted the Run.
    pub revision: u32,
    pub manifest: Arc<Manifest>,
    pub evidence: Option<Evidence>,
}

/// The four facts that a Run acts under.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub user: UserName,
    pub operator: Operator,
    pub domain: Domain,
    pub agent: AgentName,
}

/// Who sent a request, as authentication established it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Caller {
    pub user: UserName,
    pub scope: Arc<Scope>,
}

/// A user's permission scope, or a document's label.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Text>,
    pub clearance: u32,
    pub compartments: BTreeSet<Text>,
}

/// What a message rules out, for every hop of its case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Restrictions {
    pub deny_personal_data: bool,
    pub temporary: bool,
}
