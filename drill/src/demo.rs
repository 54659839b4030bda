//! The world of `handsim serve --demo`. Anyone may say anything to it, so it keeps no place in any story.

use std::{
    io,
    path::Path,
    sync::{Arc, Mutex},
};

use handsim_policy::{
    ActionKind, Caller, CaseId, Deployment, EligibilityAnswer, EligibilityQuery, Period, Time, ToolReply,
};
use handsim_scenarios::{Scenario, ScriptedTurn, Verb};
use handsim_server::{Backing, Config, EligibilityRequest, Example, Identity, Settings};
use handsim_sim::{
    markers::unmarked,
    world::{EligibilityDesk, Suppliers},
};

use crate::{
    lock,
    protocols::{self, Chat, Counterpart, ToolCall, Turn},
};

/// An answer is good from a little before it is given, since the store's clock may be another machine's.
const CLOCK_ALLOWANCE: Period = Period::seconds(60);
const VALIDITY: Period = Period::seconds(300);
const UNSCRIPTED: &str = "I am a script, and know only the messages that begin with `demo:`. The page lists them.";

/// A scenario's model, suppliers and eligibility source, with no faults.
pub struct Demo {
    scenario: &'static Scenario,
    suppliers: Mutex<Suppliers<'static>>,
    eligibility: Mutex<EligibilityDesk<'static>>,
}

/// The finance deployment, with fictional users and a script for each of a few messages.
pub fn demo() -> Scenario {
    Scenario::parse("demo", include_str!("../demo.toml")).expect("a test loads the demo")
}

impl Demo {
    /// Serves the world, for a server that lets anyone be any of the scenario's users.
    pub async fn start(scenario: &'static Scenario) -> io::Result<Settings> {
        let config: Config = serde_json::from_value(Self::serve(scenario).await?)?;
        config.check(&scenario.deployment, Path::new(""), Some(identity(scenario))).map_err(io::Error::other)
    }

    /// Serves the world for as long as the tokio runtime lasts, and returns its `serve` table, which has no `auth`.
    /// A supplier that any story takes down stays down.
    pub async fn serve(scenario: &'static Scenario) -> io::Result<serde_json::Value> {
        let mut suppliers = Suppliers::new(&scenario.suppliers);
        for step in scenario.stories.iter().flat_map(|story| &story.steps) {
            if let Verb::Outage(source) = &step.verb {
                suppliers.set_up(source, false);
            }
        }
        let eligibility = Mutex::new(EligibilityDesk::new(&scenario.users, VALIDITY));
        let world = protocols::serve(Self { scenario, suppliers: Mutex::new(suppliers), eligibility }).await?;
        Ok(world.serve_table(scenario.deployment.config().sources.keys()))
    }

    /// The agent is known by its prompt, and the step by what the user said.
    fn script(&self, system: &str, request: &str) -> Option<&'static [ScriptedTurn]> {
        let mut agents = self.scenario.deployment.config().agents.iter();
        let (agent, _) = agents.find(|(_, agent)| system.starts_with(agent.prompt.as_str()))?;
        self.scenario.stories.iter().flat_map(|story| &story.steps).find_map(|step| match &step.verb {
            Verb::Say(say) if say.text == request.trim() => Some(say.model.of(agent, 1)),
            _ => None,
        })
    }
}

impl Counterpart for Demo {
    fn deployment(&self) -> Arc<Deployment> {
        self.scenario.deployment.clone()
    }

    async fn think(&self, chat: Chat) -> Option<Turn> {
        let asked = chat.messages.iter().rposition(|message| message.role == "user").unwrap_or_default();
        let texts = chat.messages.first().zip(chat.messages.get(asked));
        let script = texts.and_then(|(system, request)| self.script(&system.content, &request.content));
        let script = script.unwrap_or_default();
        let scripted = script.get(protocols::turn_after(script, chat.results_after(asked).count()));
        let unscripted = || vec![ActionKind::Answer { text: UNSCRIPTED.into(), cite: Vec::new() }];
        let actions = scripted.map_or_else(unscripted, |turn| turn.iter().map(|it| it.kind.clone()).collect());
        Some(Turn::new("call", &actions, chat.references_after(asked)))
    }

    async fn supply(&self, call: ToolCall) -> Option<ToolReply> {
        let config = self.scenario.deployment.config();
        let (reply, _) = lock(&self.suppliers).receive(&call.order(config, 0), config, Backing::now());
        let plain = |text: &mut handsim_policy::Text| *text = unmarked(text).into();
        reply.map(|mut reply| {
            plain(reply.as_mut().map_or_else(|error| error, |output| &mut output.text));
            reply
        })
    }

    async fn vouch(&self, EligibilityRequest { user, operator }: EligibilityRequest) -> Option<EligibilityAnswer> {
        let query = EligibilityQuery { user, operator, case: CaseId(Default::default()) };
        lock(&self.eligibility).answer(&query, Time(Backing::now().0 - CLOCK_ALLOWANCE.0), None)
    }
}

fn identity(scenario: &Scenario) -> Identity {
    let users = scenario.users.iter().map(|(name, user)| Caller { user: name.clone(), scope: user.scope.clone() });
    let examples = scenario.stories.iter().filter_map(|story| {
        let say = story.steps.iter().find_map(|step| if let Verb::Say(say) = &step.verb { Some(say) } else { None })?;
        let agent_id = story.agent.as_ref().unwrap_or(&scenario.deployment.config().default_agent).clone();
        Some(Example { about: story.name.clone(), agent_id, content: say.text.clone(), target: say.target.clone() })
    });
    Identity::Demo { users: users.collect(), examples: examples.collect() }
}
