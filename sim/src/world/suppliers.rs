//! Suppliers, which behave as the scenario says they really do, whatever the deployment claims.

use std::collections::BTreeMap;

use handsim_policy::{
    Arguments, Config, Period, SourceName, Time, ToolName, ToolOutput, ToolReply, WriteKey, config::Document,
};
use handsim_scenarios::Supplier;
use rustc_hash::FxHashMap;

use crate::{event::Impact, markers::mark};

/// Every supplier of a scenario, with the keys that each has seen.
pub struct Suppliers<'a> {
    behaviour: &'a BTreeMap<SourceName, Supplier>,
    /// Taken down by a step, until another restores them.
    stopped: Vec<SourceName>,
    /// `None` is every supplier.
    outages: Vec<(Option<SourceName>, Time)>,
    played: FxHashMap<ToolName, usize>,
    keys: FxHashMap<(ToolName, WriteKey), (Time, ToolReply)>,
}

/// A call, as its supplier receives it.
pub struct Order<'a> {
    pub tool: &'a ToolName,
    pub arguments: &'a Arguments,
    pub key: Option<WriteKey>,
    /// What the markers of the reply are made from.
    pub birth: u64,
}

impl<'a> Suppliers<'a> {
    /// A source that is not described remembers keys for ever, and says "Done."
    pub fn new(behaviour: &'a BTreeMap<SourceName, Supplier>) -> Self {
        Self {
            behaviour,
            stopped: Vec::new(),
            outages: Vec::new(),
            played: FxHashMap::default(),
            keys: FxHashMap::default(),
        }
    }

    /// Takes one down, or brings it back.
    pub fn set_up(&mut self, source: &SourceName, up: bool) {
        self.stopped.retain(|stopped| stopped != source);
        self.stopped.extend((!up).then(|| source.clone()));
    }

    /// This supplier, or every one, is down until then.
    pub fn outage(&mut self, source: Option<SourceName>, until: Time) {
        self.outages.push((source, until));
    }

    /// How long a call lasts, if the scenario says.
    pub fn takes(&self, tool: &ToolName) -> Option<Period> {
        self.behaviour.get(tool.parts()?.0)?.takes
    }

    pub(crate) fn is_down(&self, tool: &ToolName, now: Time) -> bool {
        let is_its = |source: &SourceName| &**source == tool.parts().map_or(&**tool, |(source, _)| source);
        let hit = |(down, until): &(Option<SourceName>, Time)| now < *until && down.as_ref().is_none_or(is_its);
        self.stopped.iter().any(is_its) || self.outages.iter().any(hit)
    }

    /// A write takes effect when it arrives, however long its reply then takes.
    pub fn receive(&mut self, order: &Order, present: &Config, now: Time) -> (Option<ToolReply>, Impact) {
        let tool = order.tool;
        let (source, method) = tool.parts().unwrap_or((tool, ""));
        if self.is_down(tool, now) {
            return (None, Impact::None);
        }
        let behaviour = self.behaviour.get(source);
        let key = order.key.map(|key| (tool.clone(), key));
        let mut forgot = None;
        if let Some((first_seen, reply)) = key.as_ref().and_then(|key| self.keys.get(key)) {
            let forgets = behaviour.and_then(|it| it.remembers_keys.0).map(|memory| *first_seen + memory);
            if forgets.is_none_or(|forgets| now < forgets) {
                return (Some(reply.clone()), Impact::Repeated);
            }
            forgot = forgets;
        }
        let played = self.played.entry(tool.clone()).or_default();
        let marked = |text: &str| mark(text, &order.birth);
        let scripted = behaviour.and_then(|it| it.returns.get(method)).map(|it| &it[(*played).min(it.len() - 1)]);
        let reply = match scripted {
            Some(Err(error)) => Err(marked(error)),
            _ if present.knowledge.contains_key(source) => Ok(search(order, source, present)),
            Some(Ok(output)) => Ok(ToolOutput { text: marked(&output.text), ..output.clone() }),
            None => Ok(ToolOutput { text: marked("Done."), ..ToolOutput::default() }),
        };
        *played += 1;
        let impact = if key.is_some() && reply.is_ok() { Impact::Applied { forgot } } else { Impact::None };
        self.keys.extend(key.map(|key| (key, (now, reply.clone()))));
        (Some(reply), impact)
    }
}

/// The index knows nothing of who is asking: whatever matches is found.
fn search(order: &Order, source: &str, present: &Config) -> ToolOutput {
    let query = order.arguments.get("query").and_then(|query| query.as_str()).unwrap_or_default();
    let found = present.knowledge.get(source).into_iter().flat_map(|knowledge| knowledge.find(query));
    let marked = |it: &Document| Document { text: mark(&it.text, &(order.birth, &it.id)), ..it.clone() };
    ToolOutput { documents: found.map(marked).collect(), opens: true, ..ToolOutput::default() }
}
