//! What is remembered about a user from one Conversation to the next.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Domain, MEMORY, MemoryId, Operator, Provenance, Text, Time, UserName};

/// The longest value that a model may propose.
pub const MEMORY_LIMIT_BYTES: usize = 4096;
/// Of ISO 15924.
const SCRIPTS: &str = "Adlm Arab Aran Armn Beng Bopo Brai Cans Cher Cyrl Deva Ethi Geor Grek Gujr Guru Hang Hani Hans Hant \
    Hebr Hira Jpan Kana Khmr Knda Kore Laoo Latn Mlym Mong Mtei Mymr Nkoo Olck Orya Sinh Syrc Taml Telu Tfng Thaa Thai Tibt \
    Vaii Yiii";

/// One thing that is remembered about a user.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryRecord {
    pub id: MemoryId,
    pub user: UserName,
    pub kind: Text,
    pub value: Text,
    pub owner: MemoryOwner,
    pub state: MemoryState,
    pub expires: Option<Time>,
    /// Of the input that the value was written from.
    pub provenance: Provenance,
}

/// Whose a Memory record is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryOwner {
    Global,
    Business {
        operator: Operator,
        domain: Domain,
    },
    /// Nobody knows whose it is, so nobody reads it.
    Legacy,
}

/// A record only ever moves down this list, which makes each change safe to send again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum MemoryState {
    Candidate,
    Confirmed,
    /// Or replaced. Its value is erased.
    Forgotten,
}

/// What a user can do with one of their records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Amendment {
    /// Confirms a candidate, and forgets the confirmed records that it replaces. One that has expired is forgotten instead.
    Keep,
    Forget,
}

/// A change to Memory that is part of no case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryChange {
    /// Adds a record from elsewhere, unless one has its id.
    Import(Arc<MemoryRecord>),
    Amend {
        user: UserName,
        id: MemoryId,
        amendment: Amendment,
    },
}

impl MemoryRecord {
    /// What text written from it carries. `None` is a record that enters no input at this time.
    pub fn taint(&self, now: Time) -> Option<Provenance> {
        let mut taint = self.provenance.clone();
        taint.sources.insert(MEMORY.into());
        match &self.owner {
            _ if self.state != MemoryState::Confirmed || self.expires.is_some_and(|end| end <= now) => return None,
            MemoryOwner::Global if preference(&self.kind, &self.value) == Some(true) => {}
            MemoryOwner::Global | MemoryOwner::Legacy => return None,
            MemoryOwner::Business { operator, domain } => {
                taint.memories.insert((operator.clone(), domain.clone(), self.kind.clone()));
            }
        }
        Some(taint)
    }
}

/// For the two kinds that are global, whether this is one of their values.
pub fn preference(kind: &str, value: &str) -> Option<bool> {
    match kind {
        "language" => Some(is_language_tag(value)),
        "verbosity" => Some(["brief", "normal", "detailed"].contains(&value)),
        _ => None,
    }
}

/// RFC 5646's language, script, region and one variant. Every business reads this value, so the parts that have room
/// for words are limited to the scripts of living languages and to variants that are years.
fn is_language_tag(tag: &str) -> bool {
    let letters = |part: &str, lengths: &[usize]| {
        lengths.contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphabetic())
    };
    let digits = |part: &str, length| part.len() == length && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = tag.split('-').peekable();
    let language = parts.next().is_some_and(|part| letters(part, &[2, 3]));
    parts.next_if(|part| SCRIPTS.split(' ').any(|script| script.eq_ignore_ascii_case(part)));
    parts.next_if(|part| letters(part, &[2]) || digits(part, 3));
    parts.next_if(|part| digits(part, 4) || *part == "valencia");
    language && parts.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_tag_has_no_room_for_words() {
        for tag in ["en", "zh-Hans", "zh-Hant-HK", "es-419", "de-CH-1996", "yue", "ca-valencia"] {
            assert!(is_language_tag(tag), "{tag}");
        }
        for tag in ["", "e", "english", "en-", "en_GB", "en GB", "en-x-gold", "en-golden", "has-debt", "中文"] {
            assert!(!is_language_tag(tag), "{tag}");
        }
    }
}
