//! Knowledge sources: the tool that each is offered as, finding documents, and who may read one.

use std::{cmp::Reverse, collections::BTreeSet, sync::LazyLock};

use serde_json::json;

use crate::{
    Scope,
    config::{Document, Effect, Knowledge, Receives, Source, Tool},
};

/// The one method of a knowledge source.
pub const SEARCH: &str = "search";
/// The most documents in one result. Those that hold the most of the query's words come first.
pub const SEARCH_LIMIT: usize = 20;
const QUERY_LIMIT_CHARS: usize = 4000;

/// What every knowledge source has in common. Its readers are its own.
pub(crate) static AS_A_SOURCE: LazyLock<Source> = LazyLock::new(|| {
    let query = json!({ "type": "string", "maxLength": QUERY_LIMIT_CHARS }).into();
    let tool = Tool {
        about: "Finds documents that hold any word of the query.".into(),
        effect: Effect::Read,
        arguments: [("query".into(), query)].into(),
        ..Tool::default()
    };
    Source {
        operator: "".into(),
        readers: Vec::new(),
        takes_text: true,
        accepts: Vec::new(),
        receives: [Receives::Scope].into(),
        tools: [(SEARCH.into(), tool)].into(),
    }
});

impl Knowledge {
    /// Every document that holds a word of the query, whoever may read it. The Host screens them.
    pub fn find(&self, query: &str) -> Vec<&Document> {
        let query = query.to_lowercase();
        let words: BTreeSet<&str> = query.split(|it| !is_in_a_word(it)).filter(|it| !it.is_empty()).collect();
        let scored = self.documents.iter().map(|document| {
            let text = document.text.to_lowercase();
            (words.iter().filter(|word| holds(&text, word)).count(), document)
        });
        let mut found: Vec<_> = scored.filter(|(score, _)| *score > 0).collect();
        found.sort_by_key(|(score, _)| Reverse(*score));
        found.into_iter().map(|(_, document)| document).collect()
    }
}

/// Combining marks too, which many scripts cannot spell a word without.
fn is_in_a_word(letter: char) -> bool {
    letter != '_' && regex_syntax::is_word_character(letter)
}

/// As a whole word, except in the scripts that put no spaces between words.
fn holds(text: &str, word: &str) -> bool {
    let spaced = |letter: Option<char>| {
        // Thai to Myanmar, Khmer, and kana with the ideographs.
        letter.is_some_and(|it| {
            is_in_a_word(it)
                && !matches!(it, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}' | '\u{20000}'..)
        })
    };
    text.match_indices(word).any(|(at, _)| {
        let joins_before = spaced(text[..at].chars().next_back()) && spaced(word.chars().next());
        let joins_after = spaced(text[at + word.len()..].chars().next()) && spaced(word.chars().next_back());
        !joins_before && !joins_after
    })
}

impl Scope {
    /// Whether a document with this label is of this scope's tenant, or of none.
    pub fn shares_tenant(&self, label: &Self) -> bool {
        label.tenant.is_none() || label.tenant == self.tenant
    }

    /// Whether a document with this label is readable. A key that the label leaves out restricts nothing.
    pub fn covers(&self, label: &Self) -> bool {
        self.shares_tenant(label)
            && (label.region.is_none() || label.region == self.region)
            && label.clearance <= self.clearance
            && label.compartments.is_subset(&self.compartments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_whole_in_any_case_and_script() {
        let texts =
            ["Coffee is free.", "A late FEE applies.", "Größe: the fee, late or not.", "逾期费用为4%。", "विलंब शुल्क"];
        let documents = texts.map(|text| Document { id: "".into(), text: text.into(), scope: Scope::default() });
        let knowledge = Knowledge { readers: Vec::new(), documents: documents.into() };
        let found = |query| knowledge.find(query).iter().map(|it| it.text.as_str()).collect::<Vec<_>>();
        assert_eq!(found("Fee? größe"), [texts[2], texts[1]]);
        assert_eq!(found("费用"), [texts[3]]);
        assert_eq!(found("शुल्क"), [texts[4]]);
        assert_eq!(found(" ?! क"), [""; 0]);
    }
}
