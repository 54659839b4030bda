//! `handsim run`, and nothing else: the only test that `scripts/mutants` gives a mutant.

use std::{fs, path::Path, process::Command};

use handsim::scenarios::Location;

/// One scenario at a time, so that it stops at the first failure.
#[test]
#[ignore = "tests/cli runs the suite too"]
fn the_built_in_suite_holds() {
    let out = tempfile::tempdir().unwrap();
    let names: Vec<_> = Location::built_ins().iter().map(Location::name).collect();
    let each = |seeds| names.iter().map(move |name| format!("{name} --seeds {seeds}"));
    for arguments in each(0).chain(each(200)).chain(["--seeds 0 --store both".into()]) {
        let (ended, said) = run(out.path(), &arguments);
        assert_eq!(ended, Some(0), "{said}");
    }
}

/// Each is one line added to a deployment that holds.
const REFUSED: &[(&str, &str)] = &[
    ("default_agent = 'nobody'", "unknown agent `nobody`"),
    ("agents.desk.operator = ''", "a name has 1 to 128 bytes"),
    ("agents.desk.domain = 'a#b'", "no `#`"),
    ("agents.desk.memory.read = [\"a\\tb\"]", "control character"),
    ("agents.desk.budget.turns = 0", "at least one turn"),
    ("agents.desk.tools = ['catalog__fnd']", "did you mean `catalog__find`?"),
    ("agents.desk.skills = ['zzz']", "unknown skill `zzz`\n"),
    ("agents.desk.handoff.zzz = {}", "unknown agent `zzz`\n"),
    ("agents.desk.handoff.orders = { context = 'full', max_context = 'selective' }", "narrower"),
    ("experts.desk.prompt = 'x'", "an agent has this name too"),
    ("skills.brief = { prompt = 'x', tools = ['x'] }", "unknown tool `x`"),
    ("knowledge.catalog = {}", "a source has this name too"),
    ("knowledge.memory = {}", "names Memory"),
    ("knowledge.a__b = {}", "no `__`"),
    ("knowledge.a_ = {}", "no `_` at its end"),
    ("knowledge.kb.documents = [{ id = 'a', text = '' }, { id = 'a', text = '' }]", "another document has this id"),
    ("sources.mail.accepts = ['ledgr']", "did you mean `ledger`?"),
    ("sources.mail.tools.send.timeout = '0s'", "longer than zero"),
    ("sources.mail.tools.send.optional = ['cc']", "unknown argument `cc`"),
    ("sources.mail.tools.send.arguments.cc.type = 'word'", "not a JSON Schema"),
    ("sources.mail.tools.send.date_range = { from = 'body', to = 'cc', max_days = 1 }", "unknown argument `cc`"),
    ("sources.catalog.tools.find.date_range = { from = 'sku', to = 'sku', max_days = 1 }", "is a date"),
    (
        "sources.mail.tools.x = { arguments.a.enum = ['soon'], date_range = { from = 'a', to = 'a', max_days = 1 } }",
        "is a date",
    ),
    (
        "sources.mail.tools.x = { arguments.a.format = 'date', optional = ['a'], date_range = { from = 'a', to = 'a', max_days = 1 } }",
        "both ends",
    ),
    ("limits.confirmation_expires = '0s'", "longer than zero"),
    ("limits.lease = '999ms'", "at least 1s"),
    ("limits.lease = '11years'", "longer than the limit of 10years"),
    ("limits.attempts = 0", "at least one attempt"),
];

/// Schemas that leave a model room for words, and those that do not.
const FREE_TEXT: &[&str] = &[
    "{}",
    "{ format = 'date' }",
    "{ type = 'array' }",
    "{ type = 'string', maxLength = 12 }",
    "{ const = 'x', '$schema' = 'http://json-schema.org/draft-04/schema#' }",
    "{ const = 'x', '$ref' = '#/$defs/any', '$defs'.any = {} }",
    "{ type = 'string', pattern = '^[A-Z]{3}' }",
    "{ type = 'string', pattern = '[A-Z]{3}$' }",
    "{ type = 'string', pattern = '^[a-z]{65}$' }",
    "{ type = 'string', pattern = '^[a-z ]{1,20}$' }",
    "{ type = 'string', pattern = '^[a-z]{1,9}( [a-z]{1,9}){0,4}$' }",
    "{ type = 'string', pattern = '^\\S{1,20}$' }",
    "{ type = 'string', pattern = '^(?u:[一-龥]){1,9}$' }",
];
const CLOSED: &[&str] = &[
    "{ const = 'a b' }",
    "{ type = 'boolean' }",
    "{ type = 'string', pattern = '^[a-z]{64}$' }",
    "{ type = 'string', pattern = '^[!-\\x7f]+$', maxLength = 12 }",
];

#[test]
fn a_deployment_that_breaks_a_rule_is_refused() {
    let argument = |schema| format!("sources.catalog.tools.find.arguments.q = {schema}");
    let refused = REFUSED.iter().map(|(line, cause)| (line.to_string(), 2, *cause));
    let free = FREE_TEXT.iter().map(|schema| (argument(schema), 2, "can carry free text"));
    let closed = CLOSED.iter().map(|schema| (argument(schema), 0, ""));
    let folder = tempfile::tempdir().unwrap();
    for (line, status, cause) in refused.chain(free).chain(closed) {
        fs::write(folder.path().join("it.toml"), format!("extends = 'builtin:deployments/shop.toml'\n{line}")).unwrap();
        let (ended, said) = run(folder.path(), "it.toml --seeds 1");
        assert!(ended == Some(status) && said.contains(cause), "{line}: {ended:?}, {said}");
    }
}

fn run(folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_handsim"));
    let ended = command.current_dir(folder).arg("run").args(arguments.split(' ')).output().unwrap();
    (ended.status.code(), String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap())
}
