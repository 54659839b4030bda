//! Bad input gets a message that names the cause and the place.

use super::*;

#[test]
fn a_mistake_in_a_file_is_shown_where_it_is() {
    for (text, place, cause) in [
        ("about = \"unfinished\n".into(), "1:20", "string"),
        ("agnets = {}".into(), "1:1", "unknown key `agnets`; did you mean `agents`?"),
        (
            format!("{SHOP}[sources.mail.tools.send.arguments]\nto.items.maximun = 3"),
            "4:1",
            "`maximun`; did you mean `maximum`?",
        ),
        (story("sya = \"Hello.\""), "10:1", "did you mean `say`?"),
        ("about = \"x\"".into(), "1:1", "missing key `default_agent`"),
        ("extends = \"gone.toml\"".into(), "1:11", "cannot read gone.toml"),
        ("extends = \"bad.toml\"".into(), "1:11", "in a circle"),
        (format!("{SHOP}chaos.generated_stories = 0"), "1:1", "there are no [[stories]]"),
        (format!("{SHOP}experts.desk.prompt = \"x\""), "3:9", "an agent has this name too"),
        (
            format!("{SHOP}users.bo.memories = [{{ kind = \"k\", value = \"v\", owner = \"globl\" }}]"),
            "3:49",
            "`global`?",
        ),
        (
            format!(
                "{SHOP}[sources.catalog.tools.find]\ndate_range = {{ from = \"sku\", to = \"sku\", max_days = 1 }}"
            ),
            "4:16",
            "an end of a date range is a date",
        ),
        (story("keep = \"diet\""), "10:1", "unknown kind of Memory `diet`"),
        (story("say = \"Hello.\"\ncorrects = \"m1\""), "11:1", "unknown earlier message id `m1`"),
        (story("say = \"Hello.\"\nmodel.desk = [{ delegate = \"x\" }]"), "11:15", "`delegate` and `task` go together"),
        (format!("{SHOP}agents.desk.handoff.oders = {{}}"), "3:21", "unknown agent `oders`; did you mean `orders`?"),
        (format!("{SHOP}agents.desk.tools = [\"catalog__fnd\"]"), "3:22", "did you mean `catalog__find`?"),
        (format!("{SHOP}default_agent = \"DESK\""), "3:1", "did you mean `desk`?"),
        (format!("{SHOP}limits.attempts = \"2\""), "3:19", "expected a whole number"),
        (format!("{SHOP}limits.lease = \"soon\""), "3:16", "`soon` is not a duration"),
        (format!("{SHOP}sources.catalog.tools.find.arguments.q.type = \"string\""), "3:38", "can carry free text"),
        (format!("{SHOP}sources.mail.tools.send.arguments.q.type = \"word\""), "3:35", "not a JSON Schema"),
        (story("sya = \"Hello.\""), "10:1", "unknown key `sya`"),
        (story("say = \"Hello.\"\nwait = \"1s\""), "9:1", "exactly one verb"),
        (story("say = \"Hello.\"\nmodel.dsk = []"), "11:7", "unknown agent `dsk`"),
        (story("say = \"Hello.\"\nmodel.desk = [{ cal = \"x\" }]"), "11:17", "did you mean `call`?"),
        (story("say = \"Hello.\"\nexpect.never_sees.dsk = [\"x\"]"), "11:19", "unknown agent `dsk`"),
        (story("say = \"Hello.\"\ninject = [{ fault = \"lost-ak\" }]"), "11:21", "did you mean `lost-ack`?"),
        (story("say = \"Hello.\"\ninject = [{ fault = \"late\", at = \"store.sael\" }]"), "11:34", "`store.seal`"),
        (
            story("say = \"Hello.\"\ninject = [{ fault = \"duplicate\", at = \"tool.ledger__refund\" }]"),
            "11:34",
            "`once`",
        ),
        (story("say = \"Hello.\"\nexpect.runs = { min = 3, max = 1 }"), "11:15", "`max` is less than `min`"),
        (story("cancel = \"m1\""), "10:1", "unknown earlier message id `m1`"),
        (story("deploy.agents.desk.tools = [\"x\"]"), "10:29", "unknown tool `x`"),
        (story("say = \"Hello.\"\n[always]\nnever_published = [\"Helo\"]"), "12:20", "occurs nowhere else"),
        (story("say = \"Hello.\"\n[replay]\nversion = 99\nnovelty = 1"), "12:1", "a newer handsim"),
    ] {
        let folder = Folder::new();
        folder.write("bad.toml", &text);
        let ended =
            folder.handsim("run bad.toml --json").with_status(2).saying(&format!("bad.toml:{place}: ")).saying(cause);
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn a_mistake_in_an_extended_file_is_shown_there() {
    let folder = Folder::new();
    folder
        .write("shared/base.toml", format!("{SHOP}\nagents.desk.promt = \"x\""))
        .write("top.toml", "extends = \"shared/base.toml\"");
    folder
        .handsim("run top.toml")
        .with_status(2)
        .saying("shared/base.toml:4:13: unknown key `promt`; did you mean `prompt`?");
}

#[test]
fn bad_usage_is_status_two() {
    let folder = Folder::new();
    folder
        .write("empty/notes.txt", "")
        .write("latin.toml", b"about = \"caf\xe9\"")
        .write("questions.toml", story("say = \"Hi.\""));
    folder.write("bogus.toml", story("say = \"Hi.\"\n[replay]\ninvariant = \"bogus\""));
    for (arguments, cause) in [
        ("run gone.toml", "gone.toml: no such file"),
        ("run fund-handof", "did you mean `fund-handoff`?"),
        ("run empty", "no *.toml file"),
        ("run latin.toml", "UTF-8"),
        ("run /dev/zero", "larger than the limit"),
        ("run questions questions.toml", "both named questions"),
        ("run --seeds 9..3", "ends before it starts"),
        ("run --seeds 5..", "needs --for"),
        ("run --jobs 0", "--jobs"),
        ("run --flaw no-fence", "did you mean `no-fencing`?"),
        ("run --out latin.toml/x", "cannot create --out"),
        ("run --database-url postgresql://x", "needs --store"),
        ("run --store postgres --database-url mysql://x", "not a PostgreSQL URL"),
        ("replay questions --save x.toml", "nothing to --save"),
        ("replay questions.toml --trace questions.toml", "would overwrite"),
        ("replay bogus.toml", "unknown invariant `bogus`"),
        ("sweep --depth 3", "--depth"),
    ] {
        folder.handsim(arguments).with_status(2).saying(cause);
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let folder = Folder::new();
    let clean = story(
        "say = \"\"\"\nTwo\nlines.\"\"\"\nmodel.orders = [{ call = \"mail__send\", args.body = \"2026-01-31\" }]",
    );
    let digest = |name: &str, text: String| {
        folder.write(name, text).json(&format!("run '{name}' --seeds 5"), 0)["digest"].take()
    };
    let expected = digest("clean.toml", clean.clone());
    assert_eq!(digest("crlf.toml", clean.replace('\n', "\r\n")), expected);
    assert_eq!(digest("a folder/基金 bom.toml", format!("\u{feff}{clean}")), expected);
    assert_eq!(digest("date.toml", clean.replace("\"2026-01-31\"", "2026-01-31")), expected);
}
