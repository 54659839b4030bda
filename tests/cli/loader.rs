//! The loader, on the built-in files: as people save them, and damaged at random.

use handsim::scenarios::{Packed, Review, Scenario};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use super::*;

fn suite() -> Vec<(String, String)> {
    let paths = [all_ours("scenarios/suite", ".toml"), all_ours("scenarios/suite/deployments", ".toml")].concat();
    paths.into_iter().map(|path| (path["scenarios/suite/".len()..].into(), ours(&path))).collect()
}

fn with_bare_dates(text: &str) -> String {
    let is_date = |it: &str| it.len() == 10 && it.parse::<toml::value::Datetime>().is_ok();
    let dates = text.split('"').filter(|piece| is_date(piece) && !piece.ends_with("02-30"));
    dates.fold(text.into(), |text: String, date| text.replace(&format!("\"{date}\""), date))
}

#[test]
fn the_built_in_files_give_the_same_results_however_they_are_saved() {
    type Save = fn(&str) -> String;
    let forms: [(&str, Save); 5] = [
        ("crlf", |text| text.replace('\n', "\r\n")),
        ("bom", |text| format!("\u{feff}{text}")),
        ("基金 صندوق Фонд", |text| format!("# 场景 سيناريو 🙂\n{}", text.replace("deployments/", "部署/"))),
        ("My Documents", |text| text.replace("deployments/", "shared files/")),
        ("dates", with_bare_dates),
    ];
    let folder = Folder::new();
    let result = |scenarios: &str| {
        let mut report = folder.json(&format!("run {scenarios} --seeds 1..2 --shard 1/1"), 0);
        report["wall_seconds"].take();
        report
    };
    let (expected, suite) = (result(""), suite());
    for (name, save) in forms {
        assert!(suite.iter().any(|(_, text)| save(text) != *text), "{name} changes nothing");
        let moved = save("deployments/").lines().last().unwrap().trim_start_matches('\u{feff}').to_owned();
        for (path, text) in &suite {
            folder.write(&format!("{name}/{}", path.replace("deployments/", &moved)), save(text));
        }
        assert_eq!(result(&format!("'{name}'")), expected, "{name}");
    }
}

#[test]
fn a_long_circle_a_huge_file_and_endless_nesting_are_refused() {
    let folder = Folder::new();
    for (file, next) in [("a", "sub/b"), ("sub/b", "c"), ("sub/c", "../sub/../a")] {
        folder.write(&format!("{file}.toml"), format!("extends = '{next}.toml'"));
    }
    folder.handsim("check a.toml").with_status(2).saying("sub/c.toml:1:11: `extends` leads in a circle");
    fs::File::create(folder.path("c.toml")).unwrap().set_len(1 << 40).unwrap();
    folder.write("b.toml", "extends = 'c.toml'").handsim("check b.toml").with_status(2).saying("limit of 16 MiB");
    let keys = "a.".repeat(100_000);
    for deep in [format!("{keys}a = 1"), format!("[{keys}a]"), format!("a = {}", "[{a=".repeat(100_000))] {
        folder.write("deep.toml", deep).handsim("check deep.toml").with_status(2).saying("deep.toml:1:");
    }
}

#[test]
fn the_caret_stands_under_the_mistake_in_any_script() {
    let error = Scenario::parse("it", &format!("{SHOP}agents.desk = {{ about = '基金', promt = '' }}")).unwrap_err();
    assert_eq!(error.place, "it.toml:3:31");
    assert!(error.to_string().ends_with(&format!("\n  | {}^", " ".repeat(32))), "{error}");
}

/// Whatever the text, there is a scenario that survives packing, or an error with a line and a column.
fn load(text: &str) -> Result<(), TestCaseError> {
    match Scenario::parse("it", &text.replace("\"deployments/", "\"builtin:deployments/")) {
        Ok(scenario) => {
            Review::new(&scenario.deployment).warnings();
            let again = Packed::new(&scenario).unpack();
            prop_assert_eq!(
                again.map(|it| format!("{:?}", (it.deployment.digest(), it.stories))),
                Ok(format!("{:?}", (scenario.deployment.digest(), scenario.stories)))
            );
        }
        Err(error) => prop_assert!(error.place.rsplit(':').take(2).all(|it| it.parse::<u32>().is_ok()), "{error}"),
    }
    Ok(())
}

fn a_file() -> impl Strategy<Value = String> {
    select(suite().into_iter().map(|(_, text)| text).collect::<Vec<_>>())
}

/// Each is TOML, so that it gets past the parser.
fn an_odd_value() -> impl Strategy<Value = toml::Value> {
    let written = r##"values = [0, -1, 1, 4294967296, 9223372036854775807, 1.5, nan, inf, true, false, "", "#", "a#0", "__", "\u0000",
        "0s", "99999999999y", "基金", "x.answer", "tool.", "model.", "builtin:", "builtin:..", 2026-01-31, 07:32:00,
        [], [[]], [""], [{}], {}, { "" = {} }, { a = 1 }, { "$ref" = "#" }, { type = "string", pattern = "(" }]"##;
    select(written.parse::<toml::Table>().unwrap()["values"].as_array().unwrap().clone())
}

/// Calls `visit` on every value, inside out.
fn walk(value: &mut toml::Value, visit: &mut impl FnMut(&mut toml::Value)) {
    match value {
        toml::Value::Array(items) => items.iter_mut().for_each(|item| walk(item, visit)),
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, item)| walk(item, visit)),
        _ => {}
    }
    visit(value);
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_text_never_panics(mut text in a_file(), at: Index, cut in 0..40usize, put in r#"[\[\]{}"'=.,#\\\r\n\x00\u{feff}基a1 ]{0,3}"#) {
        let start = text.floor_char_boundary(at.index(text.len()));
        text.replace_range(start..text.floor_char_boundary(start + cut), &put);
        load(&text)?;
    }

    #[test]
    fn a_value_in_the_wrong_place_never_panics(text in a_file(), to: Index, from: Option<Index>, odd in an_odd_value()) {
        let (mut file, mut values) = (toml::Value::Table(text.parse().unwrap()), Vec::new());
        walk(&mut file, &mut |value| values.push(value.clone()));
        // The last is the whole file.
        values.pop();
        let (new, mut places) = (from.map_or(odd, |from| from.get(&values).clone()), 0..);
        walk(&mut file, &mut |value| {
            if places.next() == Some(to.index(values.len())) {
                value.clone_from(&new);
            }
        });
        load(&toml::to_string(&file).unwrap())?;
    }
}
