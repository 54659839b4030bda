//! `handsim check` and `handsim schema`.

use serde_json::json;

use super::*;

const MAZE: &str = r#"default_agent = "a"
agents.a = { operator = "x", domain = "d", prompt = "", budget.hops = 2, handoff.b = {}, tools = ["s__get"] }
agents.b = { operator = "x", domain = "d", prompt = "", budget.hops = 0, handoff = { c = {}, far = {} } }
agents.c = { operator = "x", domain = "d", prompt = "", budget.hops = 0, handoff.d = {} }
agents.d = { operator = "x", domain = "d", prompt = "", handoff.a = {}, experts = ["e"] }
agents.far = { operator = "x", domain = "other", prompt = "" }
experts.e = { prompt = "", tools = ["s__get"] }
sources.s = { operator = "x", readers = ["b"], tools.get.effect = "read" }
"#;

#[test]
fn check_explains_who_can_reach_call_and_see_what() {
    let agents = Folder::new().json("check --strict fund-handoff support-desk", 0)["files"].take();
    let (finance, desk) = (&agents[0]["agents"], &agents[1]["agents"]);
    assert_eq!(finance["fund-cn"]["reached"][0], "by any user, directly");
    assert_eq!(
        finance["insurance-cn"]["reached"][0],
        "from fund-cn, if the message names this target and the user confirms"
    );
    assert_eq!(desk["answer"]["hands_to"], json!(["drafting", "escalation"]));
    assert_eq!(
        desk["answer"]["sees"],
        json!(["the documents of kb that the user may read", "from triage: the request, the package"])
    );
    assert_eq!(
        desk["record"]["calls"][0],
        "records__get_account: a read; personal data; is told the user; is told the scope"
    );
}

#[test]
fn check_points_at_what_is_declared_in_vain_and_the_runtime_agrees() {
    let folder = Folder::new();
    let steps = r#"[{ say = "Go.", expect.denied = { s__get = "not-a-reader", far = "no-target", d = "budget" }, model = { a = [
        { call = "s__get" }, { handoff = "b" }], b = [{ handoff = "far" }, { handoff = "c" }], c = [{ handoff = "d" }] } }]"#;
    let top =
        format!("extends = 'base/maze.toml'\nusers.u = {{}}\n[[stories]]\nname = 's'\nuser = 'u'\nsteps = {steps}");
    folder.write("base/maze.toml", MAZE).write("top.toml", top).handsim("run top.toml --seeds 0").with_status(0);

    let mut ended = folder.handsim("check top.toml").with_status(0).saying("1 file, 7 warnings");
    for warning in [
        "2:99: a has s__get, but the `readers` of s leave it out",
        "3:94: the edge from b to far is dead: it needs a target",
        "4:82: the edge from c to d is dead: no case has a hop left at c",
        "5:8: nobody can reach d",
        "5:65: the edge from d to a is dead: nobody can reach d",
        "5:84: e can call nothing for d",
        "6:8: nobody can reach far",
    ] {
        ended = ended.saying(&format!("warning: base/maze.toml:{warning}"));
    }
    assert_eq!(folder.json("check --strict top.toml", 1)["files"][0]["agents"]["a"]["calls"], json!([]));
}

#[test]
#[cfg(feature = "serve")]
fn check_reads_the_serve_table_without_its_secrets() {
    let folder = Folder::new();
    folder.write("it.toml", format!("{SHOP}serve.model = {{ url = 'http://x', name = 'm', key_env = 'UNSET' }}"));
    folder.handsim("check it.toml").with_status(0);
    folder.edit("it.toml", "key_env", "key_en");
    folder.handsim("check it.toml").with_status(2).saying("did you mean `key_env`?");
}

#[test]
fn the_schema_takes_every_file_of_ours_and_finds_typos() {
    let schema: Value = serde_json::from_str(&Folder::new().handsim("schema").with_status(0).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mistake = |text: &str| validator.validate(&toml::from_str(text).unwrap()).err().map(|error| error.to_string());
    for folder in ["scenarios/suite", "scenarios/suite/deployments", "tests/cli/harder", "src/cli/init", "drill"] {
        let files = all_ours(folder, ".toml").into_iter().filter(|path| !path.ends_with("Cargo.toml"));
        files.for_each(|path| assert_eq!(mistake(&ours(&path)), None, "{path}"));
    }
    for wrong in [
        "agnets = {}".into(),
        "agents.a.promt = ''".into(),
        "sources.s.tools.t.effect = 'twice'".into(),
        "limits.lease = 30".into(),
        "suppliers.s.returns.t = [{ txt = '' }]".into(),
        "stories = [{ name = 's' }]".into(),
        story("sya = 'Hello.'"),
        story("model.desk = [[{ cal = 'x' }]]"),
        story("inject = [{ fault = 'late', at = 'store.sael' }]"),
        story("expect.runs = { most = 1 }"),
    ] {
        assert!(mistake(&wrong).is_some(), "{wrong}");
    }
    assert!(!schema.to_string().contains("null"));
}
