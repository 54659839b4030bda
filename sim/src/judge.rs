//! Takes each event once, and gives it to the digest, the probes and measures, the invariants, the ledger and the trace.

use handsim_policy::{CaseId, RowKind, Time};
use handsim_scenarios::Always;
use rustc_hash::FxHashMap;
use strum::EnumCount;

use crate::{
    Plugins,
    event::{Event, Kind, Life, Record},
    hash::digest,
    invariants::{self, Inquiry, Invariant, Violation},
    ledger::{Ledger, Stored},
    measures::Measures,
    probes::Probes,
};

pub struct Judge<'a> {
    pub ledger: Ledger,
    pub probes: Probes,
    pub measures: Measures,
    pub digest: u64,
    /// The first one. It ends the run.
    pub violation: Option<Violation>,
    /// Every event with the digest so far, when they are kept.
    pub trace: Option<Vec<(Record, u64)>>,
    invariants: Vec<Box<dyn Invariant + 'a>>,
    /// For each kind of event, a bit for each invariant that needs it.
    listeners: [u64; Kind::COUNT],
    row_listeners: [u64; RowKind::COUNT],
    judged: FxHashMap<CaseId, u64>,
}

impl<'a> Judge<'a> {
    pub fn new(always: &'a Always, plugins: &Plugins, keeps_trace: bool) -> Self {
        let (invariants, mut listeners, mut row_listeners) =
            (invariants::all(always, plugins), [0; Kind::COUNT], [0; RowKind::COUNT]);
        for (index, invariant) in invariants.iter().enumerate() {
            invariant.needs().iter().for_each(|kind| listeners[*kind as usize] |= 1 << index);
            invariant.needs_rows().iter().for_each(|kind| row_listeners[*kind as usize] |= 1 << index);
        }
        Self {
            ledger: Ledger::new(),
            probes: Probes::default(),
            measures: Measures::default(),
            digest: 0,
            violation: None,
            trace: keeps_trace.then(Vec::new),
            invariants,
            listeners,
            row_listeners,
            judged: FxHashMap::default(),
        }
    }

    /// From now on only these invariants are asked.
    pub fn only(&mut self, names: &[&str]) {
        let named = (0..).zip(&self.invariants).filter(|(_, invariant)| names.contains(&invariant.about().0));
        let bits = named.fold(0, |bits, (index, _)| bits | 1 << index);
        self.listeners.iter_mut().chain(&mut self.row_listeners).for_each(|listeners| *listeners &= bits);
    }

    #[inline]
    pub fn observe(&mut self, at: Time, by: Option<Life>, event: Event) {
        self.take(&Record { number: self.ledger.event + 1, at, by, event });
    }

    fn take(&mut self, record: &Record) {
        let Record { at, by, .. } = *record;
        (self.ledger.event, self.ledger.now) = (record.number, at);
        self.digest = digest(self.digest, record);
        self.probes.event(record, &self.ledger);
        self.measures.event(record, &self.ledger);
        self.ask(self.listeners[Kind::from(&record.event) as usize], |invariant, it| invariant.event(record, it));
        self.ledger.observe(record);
        if let Some((commit, receipt)) = record.event.commit()
            && *self.ledger.commits.entry(commit.id).or_insert(record.number) == record.number
            && receipt.refusal.is_none()
        {
            let sent = if let Event::Store { passage, .. } = &record.event { passage.sent } else { None };
            let (stored, mut involved) = (Stored { sent, ..Stored::new(commit, by) }, 0);
            self.probes.commit(&stored, &self.ledger);
            self.measures.recovery.commit(&stored, &self.ledger);
            for row in &commit.change.rows {
                let listeners = self.row_listeners[RowKind::from(row) as usize];
                involved |= listeners;
                self.ask(listeners, |invariant, it| invariant.row(row, &stored, it));
                self.measures.row(row, &self.ledger);
                self.ledger.enter(row, &stored);
            }
            self.ledger.close(&stored);
            self.ask(involved, |invariant, it| invariant.committed(&stored, it));
        }
        if let Some(trace) = &mut self.trace {
            trace.push((record.clone(), self.digest));
        }
    }

    pub fn fail(&mut self, invariant: &'static str, case: Option<CaseId>, message: String) {
        self.violation.get_or_insert(Violation { invariant, message, case, event: self.ledger.event });
    }

    /// How many cases each invariant has really judged.
    pub fn judged(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let cases = |index: usize| self.judged.values().filter(|bits| *bits >> index & 1 == 1).count() as u64;
        self.invariants.iter().enumerate().map(move |(index, invariant)| (invariant.about().0, cases(index)))
    }

    fn ask(&mut self, mut whom: u64, mut question: impl FnMut(&mut dyn Invariant, &mut Inquiry)) {
        let mut it = Inquiry { ledger: &self.ledger, index: 0, judged: &mut self.judged, breach: None };
        while whom != 0 {
            it.index = whom.trailing_zeros() as usize;
            whom &= whom - 1;
            let invariant = &mut self.invariants[it.index];
            question(&mut **invariant, &mut it);
            if let Some((case, message)) = it.breach {
                let name = invariant.about().0;
                return self.fail(name, case, message);
            }
        }
    }
}
