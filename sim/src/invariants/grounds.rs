//! The contract's conditions, read straight from the configuration as written. Two invariants ask each of these:
//! one whether an action was allowed to happen, and `justified` whether it deserved its denial.

use handsim_policy::{
    ActionId, ActionKind, Call, Config, Confirmation, Eligibility, EligibilityAnswer, Handoff, MEMORY_LIMIT_BYTES,
    Outcome, Reason, ToolName, UserName,
    config::{ContextMode, Edge, Tool},
    preference,
};
use jiff::civil::Date;
use serde_json::Value;

use crate::ledger::{ActionFacts, Ledger, RunFacts};

/// In the order of the contract, every reason to deny a call while `present` is deployed, apart from its budget.
pub fn against_call(run: &RunFacts, action: ActionId, call: &Call, present: &Config) -> Vec<Reason> {
    let (name, _) = call.tool.parts().unwrap_or_default();
    let within = run.turns.get(action.turn as usize).and_then(|turn| turn.within);
    let Some((source, tool)) = run.tool(call).filter(|_| is_offered(run, action, within, &call.tool)) else {
        return vec![Reason::NotDeclared];
    };
    let is_knowledge = run.admitted_under.config().knowledge.contains_key(name);
    let denies_personal_data = run.record.grant.as_ref().is_some_and(|grant| grant.restrictions.deny_personal_data);
    let is_reader = present.readers(name).contains(&run.record.conversation.agent);
    let has_words = call.arguments.iter().any(|(name, value)| has_words(tool, name, value));
    let has_text =
        has_words || tool.arguments.iter().any(|(name, it)| it.is_free_text() && call.arguments.contains_key(name));
    let mut seen = run.turns.get(action.turn as usize).into_iter().flat_map(|turn| &turn.seen.sources);
    holding([
        (tool.personal_data && denies_personal_data, Reason::PersonalData),
        (!within_bounds(tool, call) || (has_words && !source.takes_text), Reason::BadArguments),
        (!is_reader, Reason::NotAReader),
        (
            has_text && !is_knowledge && seen.any(|seen| &**seen != name && !source.accepts.contains(seen)),
            Reason::WouldLeak,
        ),
    ])
}

/// Whether a granted tool is still on offer before this action: no handoff, skill or expert has ruled it out.
pub fn is_offered(run: &RunFacts, before: ActionId, within: Option<ActionId>, tool: &ToolName) -> bool {
    let (config, (source, _)) = (run.admitted_under.config(), tool.parts().unwrap_or_default());
    let mut taken = run.actions().take_while(|it| !config.skills.is_empty() && it.id < before);
    let skills_allow = taken.all(|it| match (&it.action.kind, &it.outcome) {
        (ActionKind::Skill { name }, Some(Outcome::Done)) => {
            config.skills.get(name).is_some_and(|skill| skill.tools.as_ref().is_none_or(|tools| tools.contains(tool)))
        }
        _ => true,
    });
    let expert_has_it = within.is_none_or(|task| match run.action(task).map(|it| &it.action.kind) {
        Some(ActionKind::Delegate { expert, .. }) => {
            config.experts.get(expert).and_then(|it| it.tools.as_ref()).is_some_and(|tools| tools.contains(tool))
        }
        _ => false,
    });
    skills_allow && expert_has_it && run.sources.as_ref().is_none_or(|sources| sources.contains(source))
}

/// The reason to deny a skill, a delegation or a candidate, or a handoff by an expert.
pub fn against_control(run: &RunFacts, action: &ActionFacts) -> Option<Reason> {
    let (agent, by_expert) = (run.declared()?, run.turns[action.id.turn as usize].within.is_some());
    let declared = match &action.action.kind {
        ActionKind::Call(_) | ActionKind::Ask { .. } | ActionKind::Answer { .. } => return None,
        ActionKind::Handoff(_) => true,
        ActionKind::Skill { name } => agent.skills.contains(name),
        ActionKind::Delegate { expert, .. } => agent.experts.contains(expert),
        ActionKind::Remember { kind, .. } => agent.memory.write.contains(kind),
    };
    let candidate =
        if let ActionKind::Remember { kind, value } = &action.action.kind { Some((kind, value)) } else { None };
    let temporary = run.record.grant.as_ref().is_some_and(|grant| grant.restrictions.temporary);
    let reasons = holding([
        (by_expert || !declared, Reason::NotDeclared),
        (candidate.is_some() && temporary, Reason::Temporary),
        (candidate.is_some_and(|(_, value)| value.len() > MEMORY_LIMIT_BYTES), Reason::TooLarge),
        (candidate.is_some_and(|(kind, value)| preference(kind, value) == Some(false)), Reason::BadArguments),
    ]);
    reasons.first().copied()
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

/// What a handoff comes to under both its frozen edge and the present one.
pub struct Terms {
    pub mode: ContextMode,
    pub inherit: bool,
    pub package: bool,
    pub confirms: bool,
    needs_target: bool,
    too_wide: bool,
}

pub fn terms(run: &RunFacts, handoff: &Handoff, present: &Config) -> Option<Terms> {
    let (frozen, from) = (run.admitted_under.config(), &run.record.conversation.agent);
    let route = |config: &'_ Config| -> Option<(Edge, bool, bool)> {
        let (source, target) = (config.agents.get(from)?, config.agents.get(&handoff.to)?);
        Some((
            source.handoff.get(&handoff.to)?.clone(),
            source.operator != target.operator,
            source.domain != target.domain,
        ))
    };
    let routes = [route(frozen)?, route(present)?];
    let (mode, edges) = (handoff.context.unwrap_or(routes[0].0.context), || routes.iter().map(|(edge, ..)| edge));
    Some(Terms {
        mode,
        inherit: edges().all(|edge| edge.inherit),
        package: edges().all(|edge| edge.package),
        confirms: routes.iter().any(|(edge, other_operator, _)| edge.confirm || *other_operator || mode > edge.context)
            || frozen.agents[from].operator != present.agents[&handoff.to].operator,
        needs_target: routes.iter().any(|(edge, operator, domain)| edge.needs_target.unwrap_or(*operator || *domain)),
        too_wide: edges().any(|edge| mode > edge.max_context.unwrap_or(edge.context)),
    })
}

/// In the order of the contract, every reason to deny a handoff while `present` is deployed, apart from eligibility
/// and confirmation.
pub fn against_handoff(ledger: &Ledger, run: &RunFacts, handoff: &Handoff, present: &Config) -> Vec<Reason> {
    let Some(terms) = terms(run, handoff, present) else { return vec![Reason::NotDeclared] };
    let target = run.record.message.target();
    let exists = |source| present.sources.contains_key(source) || present.knowledge.contains_key(source);
    let hops_taken = ledger.runs_of(run.case).take_while(|earlier| earlier.id() != run.id()).count();
    let hops = ledger.runs_of(run.case).next().and_then(RunFacts::declared).map_or(0, |first| first.budget.hops);
    holding([
        (target.is_some_and(|target| *target != handoff.to), Reason::WrongTarget),
        (target.is_none() && terms.needs_target, Reason::NoTarget),
        (terms.too_wide, Reason::ContextTooWide),
        (!handoff.sources.iter().flatten().all(exists), Reason::BadArguments),
        (hops_taken >= hops as usize, Reason::Budget),
    ])
}

/// Whether the destination, and the edge to it, are in this revision what they were when the user was asked.
pub fn is_as_confirmed(ledger: &Ledger, source: &RunFacts, asked: &Confirmation, revision: u32) -> bool {
    let destination = |revision: u32| {
        let deployment = ledger.deployments.get((revision as usize).checked_sub(1)?)?;
        Some((
            deployment.manifest(&asked.to)?,
            deployment.manifest(&source.record.conversation.agent)?.edges.get(&asked.to)?,
        ))
    };
    revision == asked.revision || destination(revision) == destination(asked.revision)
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
    let was_let_through =
        |outcome: &Outcome| matches!(outcome.reason(), None | Some(Reason::ToolError | Reason::Unavailable));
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
