//! A report and its timelines as one HTML file. The scripts in `sim/page/` draw it.

mod baseline;
mod detail;
mod entry;
mod owners;
mod route;
mod shared;
mod sighted;
mod spells;
mod story;
mod timeline;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use handsim_scenarios::{Fault, Probe};
use html_escape::encode_text;
use serde::Serialize;
use sha2::{Digest, Sha256};
use strum::{EnumMessage, IntoEnumIterator};
pub use timeline::Timeline;

use crate::{Report, tell::plural};

const STYLES: [&str; 2] = [include_str!("../../page/page.css"), include_str!("../../page/diagram.css")];
/// They become one module, so each import is on one line, and no two declare the same name.
const MODULES: [&str; 13] = [
    include_str!("../../page/dom.js"),
    include_str!("../../page/words.js"),
    include_str!("../../page/glossary.js"),
    include_str!("../../page/charts.js"),
    include_str!("../../page/summary.js"),
    include_str!("../../page/story.js"),
    include_str!("../../page/lanes.js"),
    include_str!("../../page/rows.js"),
    include_str!("../../page/diagram.js"),
    include_str!("../../page/values.js"),
    include_str!("../../page/details.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/main.js"),
];
/// Of ten. Higher levels take much longer, and save little.
const COMPRESSION_LEVEL: u8 = 3;

/// `sim/page/types.js` describes it for the scripts.
#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    timelines: Vec<&'a Timeline>,
    faults: BTreeMap<String, &'static str>,
    probes: BTreeMap<String, &'static str>,
}

/// A page that needs no other file and no network.
pub fn page<'a>(report: &'a Report, timelines: impl IntoIterator<Item = &'a Timeline>) -> String {
    let timelines = timelines.into_iter().collect();
    let data = Data { report, timelines, faults: meanings::<Fault>(), probes: meanings::<Probe>() };
    let json = serde_json::to_vec(&data).expect("every map has text keys");
    // As Base64, nothing that a scenario wrote meets the HTML parser.
    let data = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&json, COMPRESSION_LEVEL));
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    let script = lines.collect::<Vec<_>>().join("\n");
    let style = STYLES.iter().flat_map(|sheet| sheet.lines()).collect::<Vec<_>>().join("\n");
    let [script_hash, style_hash] = [&script, &style].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let verdict = match report.failures.len() {
        0 if report.complete => "all held".into(),
        0 => "interrupted".into(),
        count => plural(count as u64, "failure"),
    };
    // Some CI servers show a page with its scripts turned off.
    let scenarios = report.scenarios.iter().map(|it| format!("{} {it}\n", it.name));
    let plain: String = scenarios.chain(report.failures.iter().map(|it| format!("\n{it}"))).collect();
    format!(
        include_str!("../../page/page.html"),
        verdict = verdict,
        script_hash = script_hash,
        style_hash = style_hash,
        style = style,
        plain = encode_text(&plain),
        data = data,
        script = script
    )
}

fn meanings<T: IntoEnumIterator + EnumMessage + ToString>() -> BTreeMap<String, &'static str> {
    T::iter().map(|it| (it.to_string(), it.get_documentation().unwrap_or_default())).collect()
}
