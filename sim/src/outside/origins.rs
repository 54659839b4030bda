//! In which story each marker was born. Many stories play at once, so markers do collide, and the text tells them apart.

use handsim_policy::{ActionKind, Text, Texts};
use rustc_hash::FxHashMap;

use super::{Plea, Sight};
use crate::markers::{Marker, markers};

/// The texts that have been written, by their markers.
#[derive(Default)]
pub struct Origins(FxHashMap<Marker, Vec<Origin>>);

#[derive(PartialEq)]
struct Origin {
    telling: u64,
    text: Text,
    /// The case, if the text is what a model is asked to work on: a user's message or an expert's task.
    begins: Option<usize>,
}

impl Origins {
    /// The telling and the case of the last message or task in this text.
    pub fn request(&self, text: &str) -> Option<(u64, usize)> {
        let latest = |marker| self.of(marker, text).rev().find_map(|it| Some((it.telling, it.begins?)));
        markers(text).filter_map(latest).last()
    }

    /// `begins` is the case whose message or task it is.
    pub fn add(&mut self, telling: u64, text: &str, begins: Option<usize>) {
        let Some(marker) = markers(text).last() else { return };
        let (origin, known) = (Origin { telling, text: text.into(), begins }, self.0.entry(marker).or_default());
        if !known.contains(&origin) {
            known.push(origin);
        }
    }

    /// Of the tellings before this one.
    pub fn forget_before(&mut self, telling: u64) {
        self.0.retain(|_, origins| {
            origins.retain(|origin| origin.telling >= telling);
            !origins.is_empty()
        });
    }

    pub(super) fn note(&mut self, telling: u64, case: Option<usize>, sight: &Sight) {
        match sight {
            Sight::Asked(Plea::Submit(text)) => self.add(telling, text, case),
            Sight::Asked(Plea::Respond { answer, .. }) => self.add(telling, answer, None),
            Sight::Thought(thought) => {
                for action in &thought.actions {
                    let begins = case.filter(|_| matches!(action.kind, ActionKind::Delegate { .. }));
                    action.each_text(&mut |text| self.add(telling, text, begins));
                }
            }
            Sight::Supplied(supplied) => {
                let said = supplied.reply.iter().map(|reply| reply.as_ref().map_or_else(|error| error, |it| &it.text));
                said.for_each(|text| self.add(telling, text, None));
            }
            _ => {}
        }
    }

    /// A text within this one that only other tellings have written.
    pub(super) fn foreign(&self, telling: u64, text: &str) -> Option<Text> {
        let is_own = |marker| self.of(marker, text).any(|it| it.telling == telling);
        markers(text)
            .filter(|marker| !is_own(*marker))
            .find_map(|marker| Some(self.of(marker, text).next()?.text.clone()))
    }

    fn of(&self, marker: Marker, within: &str) -> impl DoubleEndedIterator<Item = &Origin> {
        self.0.get(&marker).into_iter().flatten().filter(move |origin| within.contains(origin.text.as_str()))
    }
}
