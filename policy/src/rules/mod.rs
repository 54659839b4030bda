//! Every rule, behind the few entry points that the actors call.

mod admit;
mod authorize;
mod draft;
mod input;
mod offer;
mod request;
mod share;
mod step;
mod verify;
mod writes;

pub use admit::Asked;
pub use authorize::Dispatch;
pub use input::Input;
pub use request::{Decision, Request};
pub use step::{ACTIONS_PER_TURN, MODEL_TRIES, Step, TOOL_TRIES, Work};

use crate::{ActionId, Caller, Case, Context, Lease, Lookup, Outcome, OwnerId, Reason, Snapshot, ToolReply};

/// The provided methods are the contract. The simulator overrides one at a time to plant a bug.
pub trait Rules: Send + Sync {
    /// What a user's request comes to, given what the store holds and what the eligibility source has said.
    fn decide(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        request: &Request,
        asked: &Asked,
        owner: OwnerId,
    ) -> Decision {
        request::decide(snapshot, caller, request, asked, owner)
    }

    /// The next step of a Run. A first attempt and a recovery differ only in that a recovery's `work` is empty.
    fn next(&self, snapshot: &Snapshot, lease: Lease, work: &Work) -> Step {
        step::next(snapshot, lease, work)
    }

    /// What the model is shown for the next turn, given the latest lookup that this asked for.
    fn input(&self, snapshot: &Snapshot, looked: Option<(&Lookup, &Context)>) -> Input {
        input::build(snapshot, looked)
    }

    /// The Host's check of a sealed tool call.
    fn authorize(&self, snapshot: &Snapshot, action: ActionId) -> Result<Dispatch, Reason> {
        authorize::dispatch(snapshot, action)
    }

    /// The result that a supplier's reply amounts to.
    fn screen(&self, dispatch: &Dispatch, reply: ToolReply) -> Outcome {
        authorize::screen(dispatch, reply)
    }

    /// Whether the latest Run, as it came from the store, is what admission once made.
    fn verify(&self, case: &Case) -> bool {
        verify::verify(case)
    }
}

/// The one production implementation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contract;

impl Rules for Contract {}

pub use draft::abandon;

impl Snapshot {
    /// The case of a Run that is being driven, which therefore exists.
    pub fn driven(&self) -> &Case {
        self.case.as_deref().expect("a claimed Run has a case")
    }
}

impl crate::Run {
    /// The grant of a Run that is being driven, which has therefore been admitted or verified.
    fn grant(&self) -> &crate::Grant {
        self.record.grant.as_ref().expect("a running Run has a grant")
    }
}
