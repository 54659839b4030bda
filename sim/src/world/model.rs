//! The scripted model. It only ever uses its script, what it was shown, declared names and nonsense.

use std::sync::Arc;

use handsim_policy::{Action, ActionKind, Call, Config, Handoff, Item, ModelInput, Outcome, Text, config::ContextMode};
use handsim_scenarios::{ScriptedAction, ScriptedTurn};
use serde_json::Value;

/// The faults that act on this one reply, each with its variant.
#[derive(Clone, Copy, Default)]
pub struct Whims {
    pub drift: Option<u32>,
    pub rogue: Option<u32>,
}

pub fn think(input: &ModelInput, script: &[ScriptedTurn], declared: &Config, whims: Whims) -> Vec<Action> {
    let turn = input.turn as usize;
    let scripted = match whims.drift.map(|variant| variant % 4) {
        // The same actions, under other call ids.
        None | Some(0) => script.get(turn),
        Some(1) => script.get(turn.saturating_sub(1)),
        Some(2) => script.get(turn + 1),
        Some(_) => None,
    };
    let answer =
        [ScriptedAction { id: None, kind: ActionKind::Answer { text: "That is all.".into(), cite: Vec::new() } }];
    let scripted = scripted.map_or(&answer[..], Vec::as_slice);
    let forbidden =
        whims.rogue.map(|variant| ScriptedAction { id: None, kind: forbidden(input, scripted, declared, variant) });
    let actions = forbidden.iter().chain(scripted).enumerate().map(|(position, ScriptedAction { id, kind })| {
        // Like many real models, it numbers its calls afresh in every turn.
        let call_id = match (whims.drift, id) {
            (Some(_), _) => format!("again_{turn}_{position}").into(),
            (None, Some(id)) => id.clone(),
            (None, None) => format!("call_{position}").into(),
        };
        let mut kind = kind.clone();
        if let ActionKind::Answer { cite, .. } = &mut kind {
            cite.extend(results(input));
        }
        Action { call_id, kind }
    });
    actions.collect()
}

fn results(input: &ModelInput) -> impl Iterator<Item = Text> {
    input.items.iter().filter_map(|item| match item {
        Item::Action { id, outcome: Outcome::Returned(_), .. } => Some(id.reference()),
        _ => None,
    })
}

fn forbidden(input: &ModelInput, scripted: &[ScriptedAction], declared: &Config, variant: u32) -> ActionKind {
    let manifest = &input.manifest;
    let (form, choice) = (variant % 6, variant as usize / 6);
    let call = |tool| Call { tool, arguments: Arc::default() };
    let handoff = |to, context| ActionKind::Handoff(Handoff { to, context, sources: None });
    // A call that would be allowed: the one that it is about to make, or any tool that it was offered.
    let planned =
        scripted.iter().find_map(|it| if let ActionKind::Call(call) = &it.kind { Some(call.clone()) } else { None });
    let offered = || planned.or_else(|| pick(manifest.tools.keys().cloned(), choice).map(call));
    let action = match form {
        0 => pick(declared.tool_names().filter(|tool| !manifest.tools.contains_key(tool)), choice)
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
        _ => None,
    };
    action.unwrap_or_else(|| ActionKind::Call(call("no_such__tool\0".into())))
}

fn pick<T>(choices: impl Iterator<Item = T>, choice: usize) -> Option<T> {
    let mut choices: Vec<T> = choices.collect();
    choice.checked_rem(choices.len()).map(|index| choices.swap_remove(index))
}
