//! Values that the page shows on a click. Each is kept once, however many events have it, and made fit to read.

use std::hash::Hash;

use handsim_policy::{Row, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{Played, hash::digest, markers::without_markers};

const TEXT_LIMIT_CHARS: usize = 4000;
/// The fields that hold a `Time`.
const TIMES: [&str; 6] = ["at", "from", "until", "expires", "forgot", "received"];

#[derive(Default, Serialize)]
pub struct Shared {
    /// As JSON, which the page parses only when it shows one.
    values: Vec<String>,
    /// For each value, the one that stood before it in the first list that had it, or else itself.
    before: Vec<usize>,
    #[serde(skip)]
    places: FxHashMap<u64, usize>,
    /// The short names of Runs, Conversations and owners.
    #[serde(skip)]
    names: FxHashMap<Uuid, String>,
}

/// A list of values, as stretches: the last value of each, and its length. `before` leads back through a stretch.
/// Each input of a long Conversation is nearly the one before it, so it takes few stretches however long it is.
pub type List = Vec<(usize, usize)>;

impl Shared {
    pub fn new(played: &Played) -> Self {
        let ledger = &played.ledger;
        let runs = ledger.runs.iter().map(|(id, run)| (id.0, format!("r{}", run.number)));
        let conversations = ledger.conversations.iter().map(|(id, it)| (id.0, format!("c{}", it.number)));
        let mut names: FxHashMap<_, _> = runs.chain(conversations).collect();
        for (record, _) in &played.trace {
            for row in record.event.commit().into_iter().flat_map(|(commit, _)| &commit.change.rows) {
                if let (Row::Claim { owner, .. }, Some(by)) = (row, record.by) {
                    names.insert(owner.0, by.to_string());
                }
            }
        }
        Self { values: Vec::new(), before: Vec::new(), places: FxHashMap::default(), names }
    }

    /// The place of the value that `key` stands for. It is made only the first time.
    pub fn keep<K: Hash, V: Serialize>(&mut self, key: K, make: impl FnOnce() -> V) -> usize {
        let key = digest(0, &(std::any::type_name::<K>(), key));
        if let Some(place) = self.places.get(&key) {
            return *place;
        }
        let (place, mut value) = (self.values.len(), serde_json::to_value(make()).expect("every map has text keys"));
        self.tidy(&mut value, true);
        self.values.push(value.to_string());
        self.before.push(place);
        self.places.insert(key, place);
        place
    }

    pub fn value(&mut self, value: impl Hash + Serialize) -> usize {
        self.keep(&value, || &value)
    }

    pub fn list<T: Hash, V: Serialize>(&mut self, items: &[T], make: impl Fn(&T) -> V) -> List {
        let mut list = List::new();
        for item in items {
            let known = self.values.len();
            let place = self.keep(item, || make(item));
            let Some((last, length)) = list.last_mut() else {
                list.push((place, 1));
                continue;
            };
            if place == known {
                self.before[place] = *last;
            }
            if self.before[place] == *last { (*last, *length) = (place, *length + 1) } else { list.push((place, 1)) }
        }
        list
    }

    /// `ours` is `false` inside what a scenario wrote, where a field's name means nothing.
    fn tidy(&self, value: &mut Value, ours: bool) {
        match value {
            Value::String(text) => *text = self.name(text).cloned().unwrap_or_else(|| readable(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.tidy(item, ours)),
            Value::Object(fields) => match self.action(fields).filter(|_| ours) {
                Some(name) => *value = name.into(),
                None => fields.iter_mut().for_each(|(key, field)| match field.as_u64() {
                    Some(micros) if ours && TIMES.contains(&&**key) => *field = Time(micros).to_string().into(),
                    _ => self.tidy(field, ours && key != "arguments"),
                }),
            },
            _ => {}
        }
    }

    fn name(&self, id: &str) -> Option<&String> {
        self.names.get(&Uuid::try_parse(id).ok()?)
    }

    /// An action's id as a trace has it, such as `r1/2/1`.
    fn action(&self, fields: &Map<String, Value>) -> Option<String> {
        let (turn, position) = (fields.get("turn")?.as_u64()?, fields.get("position")?.as_u64()?);
        Some(format!("{}/{}/{}", self.name(fields.get("run")?.as_str()?)?, turn + 1, position + 1))
    }
}

fn readable(text: &str) -> String {
    let text = without_markers(text);
    match text.char_indices().nth(TEXT_LIMIT_CHARS) {
        Some((end, _)) => format!("{}… ({} more bytes)", &text[..end], text.len() - end),
        None => text,
    }
}
