//! The model, tools and eligibility source of `handoff.toml`, in process.

use std::{
    future::ready,
    sync::{Arc, LazyLock},
};

use futures_util::FutureExt;
use handsim::{
    actors::{EligibilitySource, Model, Reply, Tools},
    policy::*,
    scenarios::{Scenario, Verb},
};

pub const USER: &str = "alice";
pub const QUESTION: &str = "Compare the two funds, then consider private funds.";
pub const TARGET: &str = "private-cn";
pub const ANSWER: &str = "profile of ALPHA; NAV history of ALPHA";

pub static SCENARIO: LazyLock<Scenario> =
    LazyLock::new(|| Scenario::parse("handoff", include_str!("handoff.toml")).expect("the scenario is sound"));

pub struct Script;

impl Model for Script {
    /// It answers with what the tools returned.
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>> {
        let Verb::Say(say) = &SCENARIO.stories[0].steps[0].verb else {
            unreachable!("the story begins with a message")
        };
        let results = input.items.iter().filter_map(|item| match &item.content {
            Content::Action(done) if let Outcome::Returned(output) = &done.1 => Some(&*output.text),
            _ => None,
        });
        let kinds = match input.turn {
            0 => say.model.of(input.speaker(), 1)[0].iter().map(|it| it.kind.clone()).collect(),
            _ => vec![ActionKind::Answer { text: results.collect::<Vec<_>>().join("; ").into(), cite: Vec::new() }],
        };
        ready(Some(kinds.into_iter().map(|kind| Action { call_id: "call".into(), kind }).collect())).boxed()
    }
}

impl Tools for Script {
    fn call(&self, dispatch: Dispatch) -> Reply<'_, ToolReply> {
        let text = if dispatch.call.tool.ends_with("profile") { "profile of ALPHA" } else { "NAV history of ALPHA" };
        ready(Some(Ok(ToolOutput { text: text.into(), ..ToolOutput::default() }))).boxed()
    }
}

impl EligibilitySource for Script {
    fn check(&self, EligibilityQuery { user, operator, .. }: EligibilityQuery) -> Reply<'_, EligibilityAnswer> {
        let evidence = Evidence { revision: "1".into(), window: Window { from: Time(0), until: Time(1 << 52) } };
        ready(Some(EligibilityAnswer { user, operator, state: Eligibility::Eligible, evidence })).boxed()
    }
}
