//! What Memory holds when a run begins.

use handsim_policy::{MemoryId, MemoryOwner, MemoryRecord, MemoryState, Provenance, Time, UserName, preference};
use handsim_scenarios::{Keeper, Scenario};
use uuid::Uuid;

use crate::{hash::digest, markers::mark};

/// The ids of a user's records rise in the order of the file.
pub fn memories<'a>(scenario: &'a Scenario, user: &'a UserName) -> impl Iterator<Item = MemoryRecord> {
    (0..).zip(&scenario.users[user].memories).map(move |(index, it)| {
        let id = MemoryId(Uuid::from_u64_pair(digest(0, user), index));
        let owner = match &it.owner {
            Keeper::Global => MemoryOwner::Global,
            Keeper::Legacy => MemoryOwner::Legacy,
            Keeper::Business(agent) => {
                let agent = &scenario.deployment.config().agents[agent];
                MemoryOwner::Business { operator: agent.operator.clone(), domain: agent.domain.clone() }
            }
        };
        // A language tag has no room for a marker.
        let value = if preference(&it.kind, &it.value) == Some(true) { it.value.clone() } else { mark(&it.value, &id) };
        MemoryRecord {
            id,
            user: user.clone(),
            kind: it.kind.clone(),
            value,
            owner,
            state: if it.confirmed { MemoryState::Confirmed } else { MemoryState::Candidate },
            expires: it.expires_in.map(|lasts| Time(0) + lasts),
            provenance: Provenance::default(),
        }
    })
}
