//! The scripted model. Like any model it has only the messages to go by: their markers tell it the case, its prompt tells
//! it the agent, and the results tell it the turn.

use std::collections::BTreeSet;

use handsim_policy::{Action, ActionKind, AgentName, Call, Text};
use handsim_scenarios::Part;
use handsim_server::model::{STUB, function};
use handsim_sim::{
    event::Life,
    hash::digest,
    markers::unmarked,
    outside::{Place, Sight, Thought, carries_out},
    world::{or_answer, sign},
};
use serde_json::{Value, json};

use super::{Book, Telling, Whose};
use crate::{
    protocols::{Chat, Turn, turn_after},
    scale::{self, CASE_ARGUMENT},
};

/// How the ids of its calls begin.
const CALL: &str = "drill";

pub struct Cue {
    pub whose: Whose,
    pub place: Place,
    revision: Option<u32>,
    /// The message that it is to work on.
    request: usize,
}

pub fn unscripted() -> Turn {
    Turn::new(CALL, &[or_answer(None)[0].kind.clone()], std::iter::empty())
}

impl Book {
    /// `None` is a request of no story that is being told.
    pub(super) fn cue(&mut self, chat: &Chat) -> Option<Cue> {
        let said = || chat.messages.iter().enumerate().rev().filter(|(_, message)| message.role == "user");
        let found = said().find_map(|(index, message)| Some((index, self.origins.request(&message.content)?)));
        let (request, (number, case)) = found.or_else(|| {
            self.tally.anonymous += 1;
            let latest = self.tellings.get(&self.sole?)?.messages.len().checked_sub(1)?;
            Some((said().next()?.0, (self.sole?, latest)))
        })?;
        let telling = self.tellings.get_mut(&number)?;
        let prompts = chat.messages.iter().rev().filter(|message| ["system", "developer"].contains(&&*message.role));
        let (speaker, revision) = prompts.into_iter().find_map(|message| scale::label(&message.content)).unzip();
        let speaker = speaker.unwrap_or_else(|| telling.latest_agent(case));
        let first = Place { appearance: telling.appearance(case, &speaker), speaker, turn: 0 };
        let whose = Whose { telling: Some(number), case: Some(case) };

        // A program may show an agent what another did, or leave out the oldest of what it did itself.
        let (own, message) = (call_id(whose, &first), &mut telling.messages[case]);
        let ids = chat.results_after(request).map(|result| result.tool_call_id.clone().unwrap_or_default());
        let ids: Vec<_> = ids.filter(|id| !id.starts_with(CALL) || id.starts_with(&own)).collect();
        let known = message.results.iter().filter(|(place, _)| *place == first).map(|(_, id)| id.clone());
        let known: Vec<_> = known.collect();
        let left_out = ids.first().map_or(0, |oldest| known.iter().take_while(|id| *id != oldest).count());
        message.results.extend(ids.iter().filter(|id| !known.contains(id)).map(|id| (first.clone(), id.clone())));
        let stubs: usize = chat.messages[request..].iter().map(|it| it.content.matches(STUB).count()).sum();
        let turn = turn_after(message.scripts.of(&first.speaker, first.appearance), left_out + ids.len() + stubs);
        Some(Cue { whose, place: Place { turn, ..first }, revision, request })
    }

    pub(super) fn think(&mut self, chat: &Chat, Cue { whose, place, revision, request }: Cue, by: Life) -> Turn {
        self.tally.thoughts += 1;
        let (deployment, nonce) = (self.deployment.clone(), self.tally.thoughts);
        let (Some(telling), Some(case)) = (self.telling_of(whose), whose.case) else { return unscripted() };
        let scripted = or_answer(telling.messages[case].scripts.of(&place.speaker, place.appearance).get(place.turn));
        let (of_case, id) =
            ((whose.telling, case), format!("{}_{}", call_id(whose, &Place { turn: 0, ..place.clone() }), place.turn));
        let signed = (0..).zip(scripted).map(|(position, it): (u32, _)| {
            // No two answers are alike, so a Run that ends twice shows it.
            let (mut kind, nonce) = (it.kind.clone(), matches!(it.kind, ActionKind::Answer { .. }).then_some(nonce));
            sign(&mut kind, &(&id, position, nonce), &of_case, |tool| Some(deployment.config().tool(tool)?.1));
            kind
        });
        let signed: Vec<_> = signed.collect();
        let mut turn = Turn::new(&id, &signed, chat.references_after(request));
        let calls = scripted.iter().filter(|it| function(&it.kind).is_some());
        for (it, (_, call)) in calls.zip(&mut turn.calls) {
            if chat.offers(&call["name"], CASE_ARGUMENT) {
                add_argument(call, CASE_ARGUMENT, format!("{}-{case}", telling.account.telling).into());
            } else if !it.select.is_empty() {
                add_argument(call, "select", it.select.iter().filter_map(|part| telling.nth(part, chat)).collect());
            }
        }
        let actions = signed.into_iter().map(|kind| Action { call_id: Text::default(), kind }).collect();
        self.see(whose, Some(by), Sight::Thought(Thought { place, revision, shown: shown(chat), actions }.into()));
        turn
    }

    /// Of a call with no label: the latest case whose model asked for it, or else the sole telling's latest.
    pub(super) fn caller_of(&mut self, call: &Call) -> Whose {
        self.tally.anonymous += 1;
        let Some(sole) = self.sole else { return Whose::default() };
        let mut cases =
            self.tellings.values().rev().flat_map(|it| (0..it.messages.len()).rev().map(move |case| (it, case)));
        let is_asked_for = |(_, action): (_, &Action)| action.call().is_some_and(|asked| carries_out(call, asked));
        match cases.find(|(telling, case)| telling.actions(*case).any(is_asked_for)) {
            Some((telling, case)) => Whose { telling: Some(telling.account.telling), case: Some(case) },
            None => Whose {
                telling: Some(sole),
                case: self.tellings.get(&sole).and_then(|it| it.messages.len().checked_sub(1)),
            },
        }
    }
}

impl Telling {
    fn actions(&self, case: usize) -> impl DoubleEndedIterator<Item = (&Place, &Action)> {
        self.account.thoughts(case).flat_map(|thought| thought.actions.iter().map(|action| (&thought.place, action)))
    }

    /// For a program that has prompts of its own.
    fn latest_agent(&self, case: usize) -> AgentName {
        let handoff = self.actions(case).rev().find_map(|(_, action)| action.handoff());
        handoff.map_or(&self.messages[case].agent, |handoff| &handoff.to).clone()
    }

    /// Each Run that hands off to an agent brings it in once more, and so does each task for an expert.
    fn appearance(&self, case: usize, speaker: &AgentName) -> usize {
        let calls = self.actions(case).filter_map(|(place, action)| match &action.kind {
            ActionKind::Handoff(handoff) if handoff.to == *speaker => Some(Place { turn: 0, ..place.clone() }),
            ActionKind::Delegate { expert, .. } if expert == speaker => Some(place.clone()),
            _ => None,
        });
        let others = calls.filter(|place| place.speaker != *speaker).collect::<BTreeSet<_>>().len();
        (others + usize::from(self.messages[case].agent == *speaker)).max(1)
    }

    /// The place of a message or a Publication among those that were said, counted from 1.
    fn nth(&self, part: &Part, chat: &Chat) -> Option<usize> {
        let case = self.messages.iter().position(|message| message.id.as_ref() == Some(&part.id))?;
        let is_it = |text: &str| match part.answer {
            false => self.messages[case].text == text,
            true => self
                .actions(case)
                .any(|(_, it)| matches!(&it.kind, ActionKind::Answer { text: said, .. } if said == text)),
        };
        let said = chat.messages.iter().filter(|it| it.role != "tool" && unmarked(&it.content) != it.content);
        Some(1 + said.into_iter().position(|message| is_it(&message.content))?)
    }
}

fn call_id(whose: Whose, first: &Place) -> String {
    format!("{CALL}_{:016x}", digest(0, &(whose.telling, whose.case, first)))
}

fn add_argument(function: &mut Value, name: &str, value: Value) {
    let mut arguments: Value =
        serde_json::from_str(function["arguments"].as_str().unwrap_or_default()).unwrap_or(json!({}));
    arguments[name] = value;
    function["arguments"] = arguments.to_string().into();
}

fn shown(chat: &Chat) -> Vec<(Text, Text)> {
    let messages = chat.messages.iter().flat_map(|message| {
        let calls = message.tool_calls.iter().flatten().map(|call| described(&call["function"], "arguments"));
        let texts = [message.content.clone()].into_iter().chain(calls).filter(|text| !text.is_empty());
        texts.map(|text| (message.role.clone(), unescaped(text)))
    });
    let tools = chat.tools.iter().flatten().map(|tool| described(&tool["function"], "description"));
    messages.chain([("tools".into(), tools.collect::<Vec<_>>().join("\n").into())]).collect()
}

fn described(function: &Value, field: &str) -> String {
    ["name", field].map(|key| function[key].as_str().unwrap_or_default()).join(" ")
}

/// JSON within a message may hide a text behind escapes, so such a message is followed by the strings that it holds.
fn unescaped(mut text: String) -> Text {
    fn strings(value: &Value, text: &mut String) {
        match value {
            Value::String(string) => text.extend(["\n", string]),
            Value::Array(items) => items.iter().for_each(|item| strings(item, text)),
            Value::Object(fields) => fields.values().for_each(|field| strings(field, text)),
            _ => {}
        }
    }
    let json =
        text.find(['{', '[']).filter(|_| text.contains('\\')).and_then(|at| serde_json::from_str(&text[at..]).ok());
    json.iter().for_each(|json| strings(json, &mut text));
    text.into()
}
