//! What a JSON Schema lets through.

use handsim_policy::Schema;
use serde_json::json;

#[test]
fn only_closed_shapes_are_not_free_text() {
    let code = |pattern: &str| json!({ "type": "string", "pattern": pattern });
    for (schema, free_text) in [
        (json!({ "enum": ["a b"] }), false),
        (json!({ "type": "integer" }), false),
        (json!({ "type": "string", "format": "date" }), false),
        (code(r"^[A-Z]{3}-\d{4}$"), false),
        (json!({ "type": "string", "pattern": "^[a-z]+$", "maxLength": 12 }), false),
        (json!({ "format": "date" }), true),
        (json!({ "type": "string", "maxLength": 12 }), true),
        (json!({ "type": "array" }), true),
        (json!({}), true),
        (code("[A-Z]{3}"), true),
        (code("^a|b$"), true),
        (code("^[a-z]{1,9}( [a-z]{1,9}){0,4}$"), true),
        (code("^[^ ]{1,20}$"), true),
        (code(r"^\S{1,20}$"), true),
        (json!({ "$schema": "http://json-schema.org/draft-04/schema#", "const": "x" }), true),
        (code("^[a-z]+$"), true),
        (code("^.{0,20}$"), true),
        (code("^[a-z ]{1,20}$"), true),
    ] {
        assert_eq!(Schema::from(schema.clone()).is_free_text(), free_text, "{schema}");
    }
}

#[test]
fn formats_are_enforced() {
    let date = Schema::from(json!({ "type": "string", "format": "date" }));
    assert!(date.accepts(&json!("2028-02-29")));
    assert!(!date.accepts(&json!("2027-02-29")));
    assert!(!date.accepts(&json!("my account number is 7")));
}
