//! What one story's user knows, and where the story stands.

use std::collections::BTreeMap;

use handsim_policy::{
    AgentName, Caller, CaseId, CaseStatus, ConversationId, InteractionId, Period, Reason, Request, Text,
};
use handsim_scenarios::{Fault, Injection, Scenario, Step, Story, Verb};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Plan,
    faults::{Counts, Names},
};
use crate::hash::digest;

pub struct Teller<'a> {
    pub story: &'a Story,
    pub caller: Caller,
    /// Counted from 1. It passes the last step when the story is over.
    pub step: usize,
    /// Keys this step's draws.
    pub step_key: u64,
    /// The step has begun and is not over.
    pub acting: bool,
    /// The requests and waits that are under way.
    pub errands: u32,
    /// The case that this step is about.
    pub focus: Option<CaseId>,
    pub rejected: Option<Reason>,
    pub peek: Option<Period>,
    /// Its user has deleted, kept or forgotten something, and no input has been read since.
    pub has_changed_context: bool,
    /// Faults that lie in wait, with their variants.
    pub armed: Vec<(Fault, u32)>,
    pub counts: Counts,

    pub conversation: Option<ConversationId>,
    pub conversations: Vec<(ConversationId, AgentName)>,
    pub latest: Option<CaseId>,
    pub named: FxHashMap<Text, CaseId>,
    /// In the order in which the user learned of them.
    pub questions: Vec<(CaseId, InteractionId)>,
    pub confirmations: Vec<(CaseId, InteractionId)>,
    pub known: FxHashSet<InteractionId>,
    pub heard: FxHashMap<CaseId, CaseStatus>,
    pub last_request: Option<(Caller, Request)>,

    story_key: u64,
    next_step_key: u64,
    /// How many steps have read alike so far.
    likenesses: FxHashMap<u64, u32>,
    pins: BTreeMap<usize, Vec<Pin>>,
}

struct Pin {
    injection: Injection,
    /// It is the step's own `inject`, so the step fails if it never fires.
    required: bool,
    fired: bool,
}

impl<'a> Teller<'a> {
    pub fn cast(scenario: &'a Scenario, plan: &Plan) -> Vec<Self> {
        let stories =
            if plan.seed.is_some() { &scenario.stories[..] } else { &scenario.stories[plan.story..=plan.story] };
        let mut tellers: Vec<_> = stories.iter().map(|story| Self::new(scenario, story)).collect();
        let mut planned: FxHashMap<&Text, Vec<Injection>> = FxHashMap::default();
        for (story, fault) in plan.faults.iter().flatten().filter_map(|fault| Some((fault.story.as_ref()?, fault))) {
            planned.entry(story).or_default().push(fault.clone());
        }
        for teller in &mut tellers {
            let own = plan.expects.then(|| teller.story.injections()).into_iter().flatten().map(|it| (it, true));
            let planned = planned.remove(&teller.story.name).into_iter().flatten().map(|it| (it, false));
            for (injection, required) in own.chain(planned) {
                teller.pins.entry(injection.step.unwrap_or(0)).or_default().push(Pin {
                    injection,
                    required,
                    fired: false,
                });
            }
        }
        tellers
    }

    fn new(scenario: &Scenario, story: &'a Story) -> Self {
        Self {
            story,
            caller: Caller { user: story.user.clone(), scope: scenario.users[&story.user].scope.clone() },
            step: 0,
            step_key: 0,
            acting: false,
            errands: 0,
            focus: None,
            rejected: None,
            peek: None,
            has_changed_context: false,
            armed: Vec::new(),
            conversation: None,
            conversations: Vec::new(),
            latest: None,
            named: FxHashMap::default(),
            questions: Vec::new(),
            confirmations: Vec::new(),
            known: FxHashSet::default(),
            heard: FxHashMap::default(),
            last_request: None,
            story_key: digest(0, &story.name.as_str()),
            next_step_key: 0,
            likenesses: FxHashMap::default(),
            counts: Counts::default(),
            pins: BTreeMap::new(),
        }
    }

    pub fn current_step(&self) -> Option<&'a Step> {
        self.story.steps.get(self.step.checked_sub(1)?)
    }

    /// A step's key comes from what it says and not from its number, so it outlives the removal of another step.
    pub fn prepare_next_step(&mut self) -> u64 {
        let reads = self.story.steps.get(self.step).map(|step| match &step.verb {
            Verb::Say(say) => say.text.as_str(),
            Verb::Reply { text, .. } => text.as_str(),
            other => other.name(),
        });
        let likeness = digest(self.story_key, &reads);
        let earlier = self.likenesses.entry(likeness).or_default();
        *earlier += 1;
        self.next_step_key = digest(likeness, earlier);
        self.next_step_key
    }

    pub fn enter_next_step(&mut self) -> Option<&'a Step> {
        (self.step, self.step_key) = (self.step + 1, self.next_step_key);
        (self.focus, self.rejected) = (self.latest, None);
        self.counts = Counts::default();
        self.acting = self.current_step().is_some();
        self.has_changed_context |=
            self.current_step().is_some_and(|it| matches!(it.verb, Verb::Delete(_) | Verb::Keep(_) | Verb::Forget(_)));
        self.current_step()
    }

    /// The pinned faults that strike here, each as the single fault that it is this time.
    pub fn pinned(&mut self, names: &Names, repeatable: bool) -> Vec<Injection> {
        let mut strikes = Vec::new();
        for Pin { injection: it, fired, .. } in self.pins.get_mut(&self.step).into_iter().flatten() {
            let nth = self.counts.of(&it.at);
            if names.include(&it.at)
                && (nth == it.nth || (it.every && nth > it.nth))
                && (repeatable || it.fault != Fault::Duplicate)
            {
                *fired = true;
                strikes.push(Injection { nth, every: false, ..it.clone() });
            }
        }
        strikes
    }

    /// The latest of these questions or confirmations: of the case of the message `to`, or of the whole story.
    pub fn latest_of(&self, asked: &[(CaseId, InteractionId)], to: Option<&Text>) -> Option<(CaseId, InteractionId)> {
        let of_case = to.map(|id| self.named.get(id));
        asked.iter().rfind(|(case, _)| of_case.is_none_or(|named| named == Some(case))).copied()
    }

    /// An `inject` of this step that has not fired.
    pub fn missed(&self) -> Option<&Injection> {
        self.pins.get(&self.step)?.iter().find(|pin| pin.required && !pin.fired).map(|pin| &pin.injection)
    }

    /// The plan's faults that never fired.
    pub fn unfired(self) -> impl Iterator<Item = Injection> {
        self.pins.into_values().flatten().filter(|pin| !pin.required && !pin.fired).map(|pin| pin.injection)
    }

    pub fn place(&self) -> String {
        format!("story {:?}, step {}", self.story.name, self.step)
    }
}
