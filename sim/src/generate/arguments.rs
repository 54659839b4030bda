//! Arguments that fit a tool's schemas, as far as those are of the usual kinds. Others come out as `bad-arguments`.

use handsim_policy::{ToolName, config::Tool};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value};

use super::Source;

const DEPTH_LIMIT: u32 = 4;
/// Of a string, an array or a repetition that a schema asks for.
const LENGTH_LIMIT: u64 = 256;

impl Source<'_> {
    pub(super) fn arguments(&mut self, name: &ToolName, tool: &Tool) -> Map<String, Value> {
        let mut arguments = Map::new();
        for (name, schema) in &tool.arguments {
            if !tool.optional.contains(name) || self.dice.one_in(2) {
                arguments.insert(name.clone(), self.value(schema.source(), 0));
            }
        }
        let config = self.config;
        let knowledge = name.parts().and_then(|(source, _)| config.knowledge.get(source));
        if let Some(document) = knowledge.and_then(|it| self.any(it.documents.iter())) {
            let words: Vec<_> = document.text.split_whitespace().take(16).collect();
            arguments.insert("query".into(), self.any(words.into_iter()).unwrap_or_default().into());
        }
        if let Some(range) = tool.date_range.as_ref().filter(|_| !self.dice.one_in(4)) {
            arguments.insert(range.to.clone(), arguments[&range.from].clone());
        }
        arguments
    }

    /// Drawn from few, so that the same write is often asked for again.
    fn value(&mut self, schema: &Value, depth: u32) -> Value {
        let listed =
            [&schema["enum"], &schema["examples"]].into_iter().find_map(|list| self.any(list.as_array()?.iter()));
        if let Some(value) = listed.or(schema.get("const")) {
            return value.clone();
        }
        let at_least = |key: &str| schema[key].as_u64().unwrap_or(0).min(LENGTH_LIMIT) as usize;
        match schema["type"].as_str().or(schema["type"][0].as_str()).filter(|_| depth < DEPTH_LIMIT) {
            Some("boolean") => self.dice.one_in(2).into(),
            Some("integer" | "number") => {
                let bound = |key: &str, step: f64| schema[key].as_f64().map(|bound| bound + step);
                let least = bound("minimum", 0.0).or(bound("exclusiveMinimum", 1.0)).map(f64::ceil);
                let most = bound("maximum", 0.0).or(bound("exclusiveMaximum", -1.0)).map(f64::floor);
                (self.dice.pick(&[least.or(most), most.or(least)]).unwrap_or(1.0) as i64).into()
            }
            Some("array") => {
                (0..at_least("minItems").clamp(1, 8)).map(|_| self.value(&schema["items"], depth + 1)).collect()
            }
            Some("object") => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                Value::Object(properties.map(|(name, schema)| (name.clone(), self.value(schema, depth + 1))).collect())
            }
            _ if schema["format"] == "date" => self.dice.pick(&["2026-01-01", "2026-03-01", "2031-01-01"]).into(),
            _ => {
                let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
                let Some(pattern) = schema["pattern"].as_str().and_then(|pattern| parser.parse(pattern).ok()) else {
                    let text =
                        format!("{:-<1$}", self.dice.pick(&["As it was said.", "See above."]), at_least("minLength"));
                    return text
                        .chars()
                        .take(schema["maxLength"].as_u64().unwrap_or(u64::MAX) as usize)
                        .collect::<String>()
                        .into();
                };
                self.matching(&pattern).into()
            }
        }
    }

    fn matching(&mut self, pattern: &Hir) -> String {
        match pattern.kind() {
            HirKind::Empty | HirKind::Look(_) => String::new(),
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
            HirKind::Class(Class::Bytes(class)) => class.iter().take(1).map(|it| char::from(it.start())).collect(),
            HirKind::Class(Class::Unicode(class)) => class.iter().take(1).map(|it| it.start()).collect(),
            HirKind::Repetition(it) => self
                .matching(&it.sub)
                .repeat(it.min.max(1).min(it.max.unwrap_or(u32::MAX)).min(LENGTH_LIMIT as u32) as usize),
            HirKind::Capture(it) => self.matching(&it.sub),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part)).collect(),
            HirKind::Alternation(ways) => self.any(ways.iter()).map(|way| self.matching(way)).unwrap_or_default(),
        }
    }
}
