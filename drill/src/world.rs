//! One scenario's world on a loopback port, and the settings that point a server at it.

use std::{
    io,
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, extract::State, http::StatusCode, routing::post};
use handsim_policy::{Caller, CaseId, EligibilityQuery, Period};
use handsim_scenarios::{Scenario, Verb};
use handsim_server::{Backing, Config, EligibilityReply, EligibilityRequest, Example, Identity, Settings};
use handsim_sim::world::{EligibilityDesk, Suppliers};
use serde_json::{Map, json};
use tokio::net::TcpListener;

use crate::{model, suppliers};

/// An answer is good from a little before it is given, since the store's clock may be another machine's.
const CLOCK_ALLOWANCE: Period = Period::seconds(60);
const VALIDITY: Period = Period::seconds(300);

pub struct World {
    pub(crate) scenario: &'static Scenario,
    pub(crate) suppliers: Mutex<Suppliers<'static>>,
    eligibility: Mutex<EligibilityDesk<'static>>,
}

impl World {
    /// Serves the world for as long as the tokio runtime lasts. A supplier that any story takes down stays down.
    pub async fn start(scenario: &'static Scenario) -> io::Result<Settings> {
        let mut suppliers = Suppliers::new(&scenario.suppliers);
        for step in scenario.stories.iter().flat_map(|story| &story.steps) {
            if let Verb::Outage(source) = &step.verb {
                suppliers.set_up(source, false);
            }
        }
        let eligibility = Mutex::new(EligibilityDesk::new(&scenario.users, VALIDITY));
        let world = Arc::new(Self { scenario, suppliers: Mutex::new(suppliers), eligibility });
        let routes =
            Router::new().route("/v1/chat/completions", post(model::complete)).route("/eligibility", post(eligible));
        let sources = || scenario.deployment.config().sources.keys().enumerate();
        let routes = sources().fold(routes, |routes, (index, name)| {
            routes.route_service(&format!("/mcp/{index}"), suppliers::service(world.clone(), name.clone()))
        });
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let base = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, routes.with_state(world)).into_future());

        let servers: Map<_, _> = sources()
            .map(|(index, name)| (name.to_string(), json!({ "url": format!("{base}/mcp/{index}") })))
            .collect();
        let config: Config = serde_json::from_value(json!({
            "model": { "url": format!("{base}/v1"), "name": "scripted" },
            "eligibility": { "url": format!("{base}/eligibility") },
            "sources": servers,
        }))?;
        config.check(&scenario.deployment, Path::new(""), Some(identity(scenario))).map_err(io::Error::other)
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

async fn eligible(
    State(world): State<Arc<World>>,
    Json(EligibilityRequest { user, operator }): Json<EligibilityRequest>,
) -> Result<Json<EligibilityReply>, StatusCode> {
    let (query, from) =
        (EligibilityQuery { user, operator, case: CaseId(Default::default()) }, Backing::now().0 - CLOCK_ALLOWANCE.0);
    let answer = world.eligibility.lock().expect("nothing panics while it holds the desk").answer(
        &query,
        handsim_policy::Time(from),
        None,
    );
    answer.map(|answer| Json(answer.into())).ok_or(StatusCode::SERVICE_UNAVAILABLE)
}
