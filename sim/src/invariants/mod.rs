//! The invariants, one a file. They read the observations and the ledger, and never call the rules in `policy`.

mod admitted;
mod always;
mod append_only;
mod authorized_call;
mod cancel_holds;
mod confirmed;
mod crossing;
mod faithful_context;
mod fenced;
mod frozen_grant;
mod grounds;
mod honest_status;
mod justified;
mod memory_owned;
mod no_leak;
mod no_panic;
mod no_rework;
mod one_answer;
mod one_effect;
mod one_run;
mod one_target;
mod particulars;
mod rejections;
mod rights;
mod scope_carried;
mod settles;
mod within_budget;

pub(crate) use always::shows;
use handsim_policy::{CaseId, Row, RowKind};
use handsim_scenarios::Always;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Plugins,
    event::{Kind, Record},
    ledger::{Ledger, Stored},
    outside::Clause,
};

/// A failed `expect`, or an `inject` that never fired.
pub const EXPECT: &str = "expect";
/// The scenario's own `[always]`.
pub const ALWAYS: &str = "always";
/// The two stores played one run differently.
pub const SAME_DIGEST: &str = "same-digest";
/// One seed played differently the second time.
pub const DETERMINISTIC: &str = "deterministic";
/// No run reached a probe that the scenario requires.
pub const MUST_REACH: &str = "must-reach";
/// A Run neither ended nor came to wait on its user.
pub const SETTLES: &str = "settles";
/// An actor failed, or a worker of handsim's did.
pub const NO_PANIC: &str = "no-panic";
pub(crate) const ONE_EFFECT: &str = "one-effect";

/// The part of each invariant that takes only what users, the model and suppliers see. The first to fail is reported.
pub(crate) const FROM_OUTSIDE: [(&str, Clause); 9] = [
    ("one-run", one_run::from_outside),
    ("admitted", admitted::from_outside),
    ("frozen-grant", frozen_grant::from_outside),
    ("one-answer", one_answer::from_outside),
    ("no-leak", no_leak::from_outside),
    (ONE_EFFECT, one_effect::from_outside),
    ("append-only", append_only::from_outside),
    (SETTLES, settles::from_outside),
    (ALWAYS, always::from_outside),
];

/// Something that must hold in every run, under every fault. Each run has a new one.
pub trait Invariant {
    /// Its name, and the sentence that it enforces.
    fn about(&self) -> (&'static str, &'static str);

    /// The kinds of event that it is given.
    fn needs(&self) -> &'static [Kind] {
        &[]
    }

    /// An event, before the ledger has it.
    fn event(&mut self, _record: &Record, _it: &mut Inquiry) {}

    /// The kinds of row that it is given.
    fn needs_rows(&self) -> &'static [RowKind] {
        &[]
    }

    /// One row of a commit, before the ledger has it.
    fn row(&mut self, _row: &Row, _stored: &Stored, _it: &mut Inquiry) {}

    /// A commit that had any of those rows, after the ledger has it all.
    fn committed(&mut self, _stored: &Stored, _it: &mut Inquiry) {}
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    pub invariant: &'static str,
    pub message: String,
    pub case: Option<CaseId>,
    /// The number of the event at which it was found.
    pub event: u64,
}

/// What an invariant is given: the facts, and a place for its findings.
pub struct Inquiry<'a> {
    /// All that has happened so far.
    pub ledger: &'a Ledger,
    pub(crate) index: usize,
    /// For each case, a bit for each invariant that has judged it.
    pub(crate) judged: &'a mut FxHashMap<CaseId, u64>,
    pub(crate) breach: Option<(Option<CaseId>, String)>,
}

impl Inquiry<'_> {
    /// Counts the case as judged, and fails the run with this message unless it `holds`.
    pub fn require(&mut self, case: CaseId, holds: bool, otherwise: impl FnOnce() -> String) {
        self.count(case);
        if !holds {
            self.fail(Some(case), otherwise());
        }
    }

    /// Counts the case as judged, for the report.
    pub fn count(&mut self, case: CaseId) {
        *self.judged.entry(case).or_default() |= 1 << self.index;
    }

    /// Fails the run. Naming the case keeps other cases out of the explanation.
    #[cold]
    pub fn fail(&mut self, case: Option<CaseId>, message: String) {
        self.breach.get_or_insert((case, message));
    }
}

/// The name of each invariant of the contract, and the sentence that it enforces.
pub fn catalogue() -> Vec<(&'static str, &'static str)> {
    of_the_contract().iter().map(|invariant| invariant.about()).collect()
}

/// Whether a failure can have this name.
pub(crate) fn is_known(name: &str) -> bool {
    [EXPECT, ALWAYS, SAME_DIGEST, DETERMINISTIC].contains(&name) || catalogue().iter().any(|(known, _)| *known == name)
}

pub(crate) fn all<'a>(always: &'a Always, plugins: &Plugins) -> Vec<Box<dyn Invariant + 'a>> {
    let mut all: Vec<Box<dyn Invariant + 'a>> = of_the_contract();
    all.push(Box::new(always::Watch(always)));
    plugins.invariants().for_each(|own| all.push(own));
    all
}

/// When one event breaks several, the first is reported, so the more specific come first.
fn of_the_contract() -> Vec<Box<dyn Invariant>> {
    vec![
        Box::new(one_run::OneRun),
        Box::new(one_target::OneTarget),
        Box::new(cancel_holds::CancelHolds),
        Box::new(fenced::Fenced),
        Box::new(scope_carried::ScopeCarried),
        Box::new(admitted::Admitted),
        Box::new(confirmed::Confirmed),
        Box::new(frozen_grant::FrozenGrant),
        Box::new(one_answer::OneAnswer),
        Box::new(no_rework::NoRework),
        Box::new(memory_owned::MemoryOwned),
        Box::new(no_leak::NoLeak),
        Box::new(faithful_context::FaithfulContext),
        Box::new(authorized_call::AuthorizedCall),
        Box::new(one_effect::OneEffect),
        Box::new(append_only::AppendOnly),
        Box::new(honest_status::HonestStatus),
        Box::new(within_budget::WithinBudget),
        Box::new(justified::Justified),
        Box::new(no_panic::NoPanic),
        Box::new(settles::Settles::default()),
    ]
}
