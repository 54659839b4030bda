//! The file format as a JSON Schema, derived from the types that read it.

use handsim_policy::Config;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::transform_subschemas};
use serde_json::{Map, Value};

use crate::scenario::WorldTables;

/// These merge across `extends`, so no one file has to hold all of their keys.
const MERGED: [&str; 4] = ["Agent", "Helper", "Source", "DateRange"];

/// A handsim deployment, scenario or failure file.
#[derive(JsonSchema)]
#[schemars(title = "handsim", deny_unknown_fields)]
#[expect(dead_code, reason = "the loader reads each part on its own, to keep the places of errors")]
struct File {
    /// A file to merge in first, relative to this one. Tables merge; other values replace.
    extends: Option<String>,
    #[serde(flatten)]
    deployment: Config,
    #[serde(flatten)]
    world: WorldTables,
    /// Where the real model, tokens, eligibility source and suppliers are. The simulator ignores it.
    serve: Option<Map<String, Value>>,
}

/// The shape of a file, in draft 7, which editors know best. Whether its names mean anything is for the loader to say.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(without_null);
    let mut schema = settings.into_generator().into_root_schema_for::<File>();
    schema.remove("required");
    let mut schema = schema.to_value();
    for name in MERGED {
        schema["definitions"][name].as_object_mut().expect("a deployment has such a table").remove("required");
    }
    schema
}

/// TOML has no null, so an editor must not offer it.
fn without_null(schema: &mut Schema) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|_, value| !value.is_null());
        for list in ["type", "anyOf"] {
            let list = keywords.get_mut(list).and_then(Value::as_array_mut);
            list.into_iter().for_each(|list| list.retain(|it| it != "null" && it["type"] != "null"));
        }
    }
    transform_subschemas(&mut without_null, schema);
}
