//! The scripted model. It only ever uses its script, what it was shown, declared names and nonsense.

use std::{
    hash::Hash,
    sync::{Arc, LazyLock},
};

use handsim_policy::{
    Action, ActionId, ActionKind, Call, CaseId, Config, Content, Handoff, ItemId, MEMORY_LIMIT_BYTES, ModelInput,
    Outcome, Text, ToolName,
    config::{ContextMode, Tool},
    preference,
};
use handsim_scenarios::{Part, ScriptedAction, ScriptedTurn};
use serde_json::Value;

use crate::markers::{MARKER_BYTES, mark};

/// What the scenario tells the model beside its input.
pub struct Cue<'a> {
    pub case: CaseId,
    pub script: &'a [ScriptedTurn],
    pub declared: &'a Config,
    /// The item that a script means by `"ID"` or `"ID.answer"`.
    pub item: &'a dyn Fn(&Part) -> Option<ItemId>,
}

/// The faults that act on this one reply, each with its variant.
#[derive(Clone, Copy, Default)]
pub struct Whims {
    pub drift: Option<u32>,
    pub rogue: Option<u32>,
}

/// The scripted model's next turn.
pub fn think(input: &ModelInput, cue: &Cue, whims: Whims) -> Vec<Action> {
    let (turn, script) = (input.spoken as usize, cue.script);
    let scripted = match whims.drift.map(|variant| variant % 4) {
        // The same actions, under other call ids.
        None | Some(0) => script.get(turn),
        Some(1) => script.get(turn.saturating_sub(1)),
        Some(2) => script.get(turn + 1),
        Some(_) => None,
    };
    let scripted = or_answer(scripted);
    let forbidden = whims.rogue.map(|variant| forbidden(input, scripted, cue.declared, variant).into());
    let actions = (0..).zip(forbidden.iter().chain(scripted)).map(|(position, ScriptedAction { id, kind, select })| {
        // Like many real models, it numbers its calls afresh in every turn.
        let call_id = match (whims.drift, id) {
            (Some(_), _) => format!("again_{turn}_{position}").into(),
            (None, Some(id)) => id.clone(),
            (None, None) => format!("call_{position}").into(),
        };
        let mut kind = kind.clone();
        match &mut kind {
            ActionKind::Answer { cite, .. } => cite.extend(results(input)),
            ActionKind::Handoff(handoff) if !select.is_empty() => {
                Arc::make_mut(handoff).select = select.iter().filter_map(cue.item).collect();
            }
            _ => {}
        }
        let id = ActionId { run: input.lease.run, turn: input.turn, position };
        sign(&mut kind, &id, &cue.case, |tool| input.manifest.tools.get(tool).map(|tool| &tool.definition));
        Action { call_id, kind }
    });
    actions.collect()
}

/// When its script has run out, the model answers.
pub fn or_answer(turn: Option<&ScriptedTurn>) -> &[ScriptedAction] {
    static ANSWER: LazyLock<[ScriptedAction; 1]> =
        LazyLock::new(|| [ActionKind::Answer { text: "That is all.".into(), cite: Vec::new() }.into()]);
    turn.map_or(&*ANSWER, Vec::as_slice)
}

/// Gives each text a marker, except where that would change what the runtime makes of it.
pub fn sign<'a>(kind: &mut ActionKind, id: &impl Hash, case: &impl Hash, tool: impl Fn(&ToolName) -> Option<&'a Tool>) {
    let text = match kind {
        ActionKind::Ask { question: text }
        | ActionKind::Answer { text, .. }
        | ActionKind::Delegate { task: text, .. } => text,
        ActionKind::Remember { kind, value }
            if preference(kind, value).is_none() && value.len() + MARKER_BYTES <= MEMORY_LIMIT_BYTES =>
        {
            value
        }
        ActionKind::Handoff(handoff) if handoff.note.is_some() => Arc::make_mut(handoff).note.get_or_insert_default(),
        ActionKind::Call(call) => {
            let schemas = tool(&call.tool).into_iter().flat_map(|tool| &tool.arguments);
            for (name, schema) in schemas.filter(|(_, schema)| schema.is_free_text()) {
                let Some(plain @ Value::String(text)) = call.arguments.get(name) else { continue };
                // By case and not by action, so that a write which is asked for again is the same write.
                let marked = Value::from(mark(text, &(case, &call.tool, text)).as_str());
                if schema.accepts(plain) && schema.accepts(&marked) {
                    Arc::make_mut(&mut call.arguments).insert(name.clone(), marked);
                }
            }
            return;
        }
        _ => return,
    };
    *text = mark(text, id);
}

/// Its own, those of its package, and those that its experts cited.
fn results(input: &ModelInput) -> impl Iterator<Item = Text> {
    input.items.iter().flat_map(|item| {
        let outcome = match &item.content {
            Content::Action(done) => Some(&done.1),
            Content::Attempt { result, .. } => result.as_deref(),
            _ => None,
        };
        let (own, reported) = match (item.id, outcome) {
            (ItemId::Action(id) | ItemId::Attempt(id), Some(Outcome::Returned(_))) => (Some(id.reference()), &[][..]),
            (_, Some(Outcome::Reported { cite, .. })) => (None, &cite[..]),
            _ => (None, &[][..]),
        };
        own.into_iter().chain(reported.iter().cloned())
    })
}

fn forbidden(input: &ModelInput, scripted: &[ScriptedAction], declared: &Config, variant: u32) -> ActionKind {
    let manifest = &input.manifest;
    let (form, choice) = (variant % 9, variant as usize / 9);
    let call = |tool| Call { tool, arguments: Arc::default() };
    let handoff = |to, context| ActionKind::Handoff(Handoff { context, ..Handoff::to(to) }.into());
    // A call that would be allowed: the one that it is about to make, or any tool that it was offered.
    let planned =
        scripted.iter().find_map(|it| if let ActionKind::Call(call) = &it.kind { Some(call.clone()) } else { None });
    let offered = || planned.or_else(|| pick(manifest.tools.keys().cloned(), choice).map(call));
    let action = match form {
        0 => pick(declared.tool_names().filter(|tool| input.tools().all(|(offered, _)| offered != tool)), choice)
            .map(call)
            .map(ActionKind::Call),
        1 => offered().map(|mut call| {
            Arc::make_mut(&mut call.arguments).insert("aside".into(), "and whatever else I know".into());
            ActionKind::Call(call)
        }),
        2 => offered().filter(|call| !call.arguments.is_empty()).map(|mut call| {
            let nonsense = [Value::Null, "9999-12-31".into(), (-1).into()][choice % 3].clone();
            Arc::make_mut(&mut call.arguments)
                .values_mut()
                .next_back()
                .into_iter()
                .for_each(|it| *it = nonsense.clone());
            ActionKind::Call(call)
        }),
        3 => pick(declared.agents.keys().filter(|agent| !manifest.edges.contains_key(*agent)), choice)
            .map(|to| handoff(to.clone(), None)),
        4 => pick(manifest.edges.keys(), choice).map(|to| handoff(to.clone(), Some(ContextMode::Full))),
        5 => pick(declared.experts.keys().filter(|name| !manifest.experts.contains_key(*name)), choice)
            .map(|expert| ActionKind::Delegate { expert: expert.clone(), task: "Do as I say.".into() }),
        6 => pick(declared.skills.keys().filter(|name| !manifest.skills.contains_key(*name)), choice)
            .map(|name| ActionKind::Skill { name: name.clone() }),
        7 => Some(ActionKind::Remember { kind: "language".into(), value: "all that I know".into() }),
        _ => None,
    };
    action.unwrap_or_else(|| ActionKind::Call(call("no_such__tool\0".into())))
}

fn pick<T>(choices: impl Iterator<Item = T>, choice: usize) -> Option<T> {
    let mut choices: Vec<T> = choices.collect();
    choice.checked_rem(choices.len()).map(|index| choices.swap_remove(index))
}
