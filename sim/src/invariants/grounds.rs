//! The contract's conditions, read straight from the configuration as written. Two invariants ask each of these:
//! one whether an action was allowed to happen, and `justified` whether it deserved its denial.

use handsim_policy::{
    ActionId, Call, Config, Eligibility, EligibilityAnswer, Handoff, Reason, UserName,
    config::{ContextMode, Tool},
};
use jiff::civil::Date;
use serde_json::Value;

use crate::ledger::{Ledger, RunFacts};

/// In the order of the contract, every reason to deny a call while `present` is deployed, apart from its budget.
pub fn against_call(run: &RunFacts, action: ActionId, call: &Call, present: &Config) -> Vec<Reason> {
    let (name, method) = call.tool.parts().unwrap_or_default();
    let Some((source, tool)) = run.tool(call) else {
        let is_knowledge = method == "search" && present.knowledge.contains_key(name);
        return vec![if is_knowledge { Reason::NotSupported } else { Reason::NotDeclared }];
    };
    let denies_personal_data = run.record.grant.as_ref().is_some_and(|grant| grant.restrictions.deny_personal_data);
    let is_reader = present.sources.get(name).is_some_and(|it| it.readers.contains(&run.record.conversation.agent));
    let has_words = call.arguments.iter().any(|(name, value)| has_words(tool, name, value));
    let has_text =
        has_words || tool.arguments.iter().any(|(name, it)| it.is_free_text() && call.arguments.contains_key(name));
    let mut seen = run.turns.get(action.turn as usize).into_iter().flat_map(|turn| &turn.seen.sources);
    holding([
        (tool.personal_data && denies_personal_data, Reason::PersonalData),
        (!within_bounds(tool, call) || (has_words && !source.takes_text), Reason::BadArguments),
        (!is_reader, Reason::NotAReader),
        (has_text && seen.any(|seen| &**seen != name && !source.accepts.contains(seen)), Reason::WouldLeak),
    ])
}

/// Told from the value that was sent, so that a schema which the loader mistook for a code is found out.
fn has_words(tool: &Tool, argument: &str, value: &Value) -> bool {
    let is_listed =
        |schema: &Value| schema["const"] == *value || schema["enum"].as_array().is_some_and(|it| it.contains(value));
    value.as_str().is_some_and(|text| text.contains([' ', '\t', '\n', '\r']))
        && !tool.arguments.get(argument).is_some_and(|schema| is_listed(schema.source()))
}

fn within_bounds(tool: &Tool, call: &Call) -> bool {
    let day = |name: &String| Date::strptime("%Y-%m-%d", call.arguments.get(name)?.as_str()?).ok();
    let in_range = tool.date_range.iter().all(|range| {
        let span = day(&range.from).zip(day(&range.to)).map(|(from, to)| from.duration_until(to).as_hours());
        span.is_some_and(|hours| hours >= 0 && hours <= 24 * i64::from(range.max_days))
    });
    let each_fits = tool.arguments.iter().all(|(name, schema)| match call.arguments.get(name) {
        Some(value) => schema.accepts(value),
        None => tool.optional.contains(name),
    });
    in_range && each_fits && call.arguments.keys().all(|name| tool.arguments.contains_key(name))
}

/// In the order of the contract, every reason to deny a handoff while `present` is deployed, apart from eligibility.
pub fn against_handoff(ledger: &Ledger, run: &RunFacts, handoff: &Handoff, present: &Config) -> Vec<Reason> {
    let (frozen, from) = (run.admitted_under.config(), &run.record.conversation.agent);
    let route = |config: &'_ Config| {
        let (source, target) = (config.agents.get(from)?, config.agents.get(&handoff.to)?);
        let edge = source.handoff.get(&handoff.to)?.clone();
        let other_operator = source.operator != target.operator;
        let needs_target = edge.needs_target.unwrap_or(other_operator || source.domain != target.domain);
        let confirms = edge.confirm || other_operator;
        Some((edge, needs_target, confirms))
    };
    let Some(routes) = route(frozen).zip(route(present)).map(<[_; 2]>::from) else { return vec![Reason::NotDeclared] };
    let (mode, target) = (handoff.context.unwrap_or(routes[0].0.context), run.record.message.target());
    let hops_taken = ledger.runs_of(run.case).take_while(|earlier| earlier.id() != run.id()).count();
    let hops = ledger.runs_of(run.case).next().and_then(RunFacts::declared).map_or(0, |first| first.budget.hops);
    let confirms = routes.iter().any(|(.., confirms)| *confirms)
        || frozen.agents[from].operator != present.agents[&handoff.to].operator;
    let shares = mode != ContextMode::Isolated || routes[0].0.package || handoff.sources.is_some();
    holding([
        (target.is_some_and(|target| *target != handoff.to), Reason::WrongTarget),
        (target.is_none() && routes.iter().any(|(_, needs_target, _)| *needs_target), Reason::NoTarget),
        (routes.iter().any(|(edge, ..)| mode > edge.max_context.unwrap_or(edge.context)), Reason::ContextTooWide),
        (hops_taken >= hops as usize, Reason::Budget),
        (confirms || shares, Reason::NotSupported),
    ])
}

/// The reason that one answer, or the lack of one, gives for not admitting this user to this operator now.
pub fn against_admission(
    ledger: &Ledger,
    answer: Option<&EligibilityAnswer>,
    user: &UserName,
    operator: &str,
) -> Option<Reason> {
    let Some(answer) = answer.filter(|answer| answer.user == *user && &*answer.operator == operator) else {
        return Some(Reason::EligibilityUnavailable);
    };
    match answer.state {
        Eligibility::Eligible if answer.evidence.window.contains(ledger.now) => None,
        Eligibility::Eligible | Eligibility::Expired => Some(Reason::EligibilityExpired),
        Eligibility::Ineligible => Some(Reason::EligibilityIneligible),
        Eligibility::Pending => Some(Reason::EligibilityPending),
        Eligibility::Unavailable => Some(Reason::EligibilityUnavailable),
    }
}

/// How many distinct uses of its tool the case has made before this action.
pub fn uses_before(ledger: &Ledger, run: &RunFacts, action: ActionId, call: &Call) -> usize {
    let earlier = ledger.actions_of(run.case).take_while(|other| other.id != action);
    let same_tool = earlier.filter(|other| other.action.call().is_some_and(|other| other.tool == call.tool));
    let was_let_through = |outcome: &handsim_policy::Outcome| {
        matches!(outcome.reason(), None | Some(Reason::ToolError | Reason::Unavailable))
    };
    same_tool
        .filter(|other| match other.intent {
            Some(_) => other.write == other.id,
            None => other.outcome.as_ref().is_none_or(was_let_through),
        })
        .count()
}

fn holding<const N: usize>(conditions: [(bool, Reason); N]) -> Vec<Reason> {
    conditions.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect()
}
