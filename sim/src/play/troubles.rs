//! Faults in the world, when their time has come.

use std::sync::Arc;

use handsim_policy::{Amendment, Caller, InteractionId, Period, Request, Submission};
use handsim_scenarios::{Fault, Injection, Point};
use uuid::Uuid;

use super::{
    Simulation, Task,
    clients::Purpose,
    faults::{Scene, lies_in_wait},
};
use crate::event::ClientRequest;

/// No scenario's user can have this name.
const STRANGER: &str = "#stranger";
/// How many quarters of their true length a skewed clock's timers take.
const SKEWS: [u64; 4] = [16, 8, 2, 1];

impl Simulation<'_> {
    pub(super) fn trouble(&mut self, injection: &Injection, scene: Scene) {
        let Some(story) = scene.story else { return };
        let lasts = injection.lasts.unwrap_or_default();
        let (until, node) = (self.now() + lasts, &mut self.nodes[scene.process]);
        match injection.fault {
            Fault::Crash => self.life_of(scene.process).into_iter().for_each(|life| self.crash(life, lasts)),
            Fault::Stop => self.life_of(scene.process).into_iter().for_each(|life| self.stop(life, lasts)),
            // The ledger has taken note, and the store's replies follow it.
            Fault::DamagedRecord => {}
            Fault::Partition => node.partitioned_until = node.partitioned_until.max(until),
            Fault::ClockSkew => node.skew = (SKEWS[injection.variant as usize % SKEWS.len()], until),
            Fault::StoreOutage => self.store_down_until = self.store_down_until.max(until),
            Fault::EligibilityOutage => self.eligibility.outage(until),
            Fault::SupplierOutage => {
                let source =
                    if let Point::Tool(tool) = &injection.at { tool.parts().map(|(it, _)| it.into()) } else { None };
                self.own_suppliers.crash(source.as_ref());
                self.suppliers.outage(source, until);
            }
            Fault::Deploy => {
                let narrowed = self.deployments.narrow(injection.variant);
                self.deploy(narrowed);
                if let Some(lasts) = injection.lasts {
                    self.after(lasts, Task::Restore(self.judge.ledger.revision()));
                }
            }
            Fault::Cancel => {
                let teller = &self.tellers[story];
                let Some(case) = scene.case.or(teller.focus) else { return };
                let cancel = ClientRequest::Change(Request::Cancel { run: case.first_run() });
                self.begin_errand(story, teller.caller.clone(), cancel, Purpose::Aside, Period::ZERO);
            }
            Fault::RogueUser => {
                let (caller, request) = self.mischief(story, injection.variant);
                self.begin_errand(story, caller, request, Purpose::Aside, Period::ZERO);
            }
            fault => {
                debug_assert!(lies_in_wait(fault), "the others act where they strike");
                self.tellers[story].armed.push((fault, injection.variant));
            }
        }
    }

    pub(super) fn restore(&mut self, revision: u32) {
        if self.judge.ledger.revision() == revision {
            self.deploy((self.deployments.intended(), "restored".into()));
        }
    }

    /// A request that must change nothing: it is a replay, a forgery, or someone else's.
    fn mischief(&self, story: usize, variant: u32) -> (Caller, ClientRequest) {
        let (teller, ledger) = (&self.tellers[story], &self.judge.ledger);
        let stranger = || Caller { user: STRANGER.into(), scope: Arc::default() };
        let change = ClientRequest::Change;
        let respond = |interaction| change(Request::Respond { interaction, text: "Something else.".into() });
        let decide = |interaction, accept| change(Request::Decide { interaction, accept });
        let (own, confirmation) = (|| teller.caller.clone(), teller.confirmations.last().map(|(_, id)| *id));
        let (last, run) = (teller.last_request.clone(), teller.focus.map(|case| case.first_run()));
        let chosen = match variant % 14 {
            0 => last.map(|(caller, request)| (caller, change(request))),
            1 => last.map(|(_, request)| (stranger(), change(request))),
            2 => last.and_then(|(caller, request)| match request {
                Request::Submit(sent) if ledger.messages.contains_key(&(sent.conversation, sent.client_id.clone())) => {
                    Some((caller, change(Request::Submit(Submission { text: "Something else.".into(), ..sent }))))
                }
                Request::Respond { interaction, .. } => {
                    ledger.action(*ledger.interactions.get(&interaction)?)?.outcome.as_ref()?;
                    Some((caller, respond(interaction)))
                }
                _ => None,
            }),
            3 => run.map(|run| (stranger(), ClientRequest::Status(run))),
            4 => run.map(|run| (stranger(), change(Request::Cancel { run }))),
            5 => teller.conversation.map(|conversation| (stranger(), ClientRequest::History(conversation))),
            6 => teller.questions.last().map(|(_, interaction)| (stranger(), respond(*interaction))),
            7 => confirmation.map(|id| (stranger(), decide(id, true))),
            8 => confirmation.map(|id| (own(), respond(id))),
            9 => confirmation.and_then(|id| {
                let (first, _) = ledger.action(*ledger.interactions.get(&id)?)?.consent?;
                Some((own(), decide(id, !first.accept)))
            }),
            10 => teller.questions.last().map(|(_, id)| (own(), decide(*id, true))),
            11 => run.map(|run| (stranger(), change(Request::DeleteMessage { run }))),
            12 => (ledger.memories.confirmed_of(&teller.caller.user).last())
                .map(|id| (stranger(), ClientRequest::Amend(*id, Amendment::Forget))),
            _ => None,
        };
        chosen.unwrap_or_else(|| (teller.caller.clone(), respond(InteractionId(Uuid::from_u128(variant.into())))))
    }
}
