//! The JSON Schema of one tool argument.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use jsonschema::{Draft, Validator};
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// The longest string that still counts as a code.
pub const CODE_LIMIT_BYTES: usize = 64;

/// A schema, compiled when it is first used. Clones share that work.
#[derive(Clone)]
pub struct Schema(Arc<Inner>);

struct Inner {
    source: Value,
    compiled: OnceLock<Result<Validator, String>>,
    free_text: OnceLock<bool>,
}

impl Schema {
    /// As it was written.
    pub fn source(&self) -> &Value {
        &self.0.source
    }

    /// A schema that does not compile accepts nothing.
    pub fn accepts(&self, value: &Value) -> bool {
        self.compile().is_ok_and(|validator| validator.is_valid(value))
    }

    /// Whether a model could write words here: anything but an enum, date, number, boolean or short patterned code.
    pub fn is_free_text(&self) -> bool {
        *self.0.free_text.get_or_init(|| !is_closed(self.source()))
    }

    /// A key at any depth that JSON Schema would pass over. A misspelt limit would be no limit.
    pub(crate) fn unknown_keyword(&self) -> Option<&str> {
        const ANNOTATIONS: [&str; 8] =
            ["$comment", "default", "deprecated", "description", "examples", "readOnly", "title", "writeOnly"];
        let (draft, mut ahead) = (Draft::default().detect(self.source()), vec![self.source()]);
        let is_known = |key: &str| draft.is_known_keyword(key) || ANNOTATIONS.contains(&key) || key.starts_with("x-");
        while let Some(schema) = ahead.pop() {
            if let Some(key) = schema.as_object().and_then(|keys| keys.keys().find(|key| !is_known(key))) {
                return Some(key);
            }
            ahead.extend(draft.subresources_of(schema));
        }
        None
    }

    pub(crate) fn compile(&self) -> Result<&Validator, &String> {
        let compile = || jsonschema::options().should_validate_formats(true).build(self.source());
        self.0.compiled.get_or_init(|| compile().map_err(|error| error.to_string())).as_ref()
    }
}

fn is_closed(schema: &Value) -> bool {
    // Older drafts ignore `const`, and every keyword that stands beside a reference.
    if schema.get("$ref").is_some() || schema.get("$schema").is_some() {
        return false;
    }
    if schema.get("enum").is_some() || schema.get("const").is_some() {
        return true;
    }
    match schema["type"].as_str() {
        Some("number" | "integer" | "boolean") => true,
        Some("string") => schema["format"] == "date" || is_code(schema),
        _ => false,
    }
}

/// A pattern that spans the whole string, leaves no room for spaces or for scripts that need none, and is short by itself or by `maxLength`.
fn is_code(schema: &Value) -> bool {
    let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
    let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| parser.parse(pattern).ok()) else { return false };
    let properties = pattern.properties();
    let lengths = [properties.maximum_len(), schema["maxLength"].as_u64().map(|length| length as usize)];
    properties.look_set_prefix().contains(Look::Start)
        && properties.look_set_suffix().contains(Look::End)
        && lengths.into_iter().flatten().any(|length| length <= CODE_LIMIT_BYTES)
        && !admits_words(&pattern)
}

fn admits_words(pattern: &Hir) -> bool {
    let holds =
        |start: u32, end: u32| end > 0x7f || b" \t\n\r".iter().any(|space| (start..=end).contains(&u32::from(*space)));
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).contains(char::is_whitespace),
        HirKind::Class(Class::Bytes(class)) => class.iter().any(|it| holds(it.start().into(), it.end().into())),
        HirKind::Class(Class::Unicode(class)) => class.iter().any(|it| holds(it.start().into(), it.end().into())),
        other => other.subs().iter().any(admits_words),
    }
}

impl From<Value> for Schema {
    fn from(source: Value) -> Self {
        Self(Arc::new(Inner { source, compiled: OnceLock::new(), free_text: OnceLock::new() }))
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.source() == other.source()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.source(), f)
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}
