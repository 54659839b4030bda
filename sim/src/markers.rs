//! Markers. Each text that a user, a model or a supplier writes ends in one of its own, so wherever it turns up,
//! whole or inside another, it can be traced to its birth. A marker is two private-use characters: no search for
//! words finds one, and no word that a scenario watches is part of one.

use std::hash::Hash;

use handsim_policy::Text;

use crate::hash::digest;

/// What a marker adds to its text.
pub const MARKER_BYTES: usize = 8;
/// Where the two characters are taken from, and how many bits each holds.
const PLANES: [u32; 2] = [0x10_0000, 0xf_0000];
const BITS: u32 = 15;
/// How UTF-8 begins any character of the first plane.
const LEAD_BYTE: u8 = 0xf4;

/// The end of a text, by which it is traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Marker(u32);

/// The same `birth` gives the same marker, so that what is sent again is the same text.
pub fn mark(text: &str, birth: &impl Hash) -> Text {
    let bits = digest(0, birth);
    let letter =
        |plane: u32, bits: u64| char::from_u32(plane | (bits as u32 % (1 << BITS))).expect("it is in its plane");
    let mut marked = String::with_capacity(text.len() + MARKER_BYTES);
    marked.push_str(text);
    marked.extend([letter(PLANES[0], bits), letter(PLANES[1], bits >> BITS)]);
    marked.into()
}

/// With its marker, unless that alone would make it too long.
pub fn mark_within(text: &Text, birth: &impl Hash, limit_bytes: usize) -> Text {
    if text.len() + MARKER_BYTES > limit_bytes { text.clone() } else { mark(text, birth) }
}

/// Every marker in this text.
pub fn markers(text: &str) -> impl Iterator<Item = Marker> {
    memchr::memchr_iter(LEAD_BYTE, text.as_bytes()).filter_map(|at| marker(&text[at..]))
}

/// The text as its scenario has it.
pub fn unmarked(text: &str) -> &str {
    let parts = text.len().checked_sub(MARKER_BYTES).and_then(|at| text.split_at_checked(at));
    parts.filter(|(_, end)| marker(end).is_some()).map_or(text, |(text, _)| text)
}

/// The text without any marker, its own or those of the texts that it quotes.
pub fn without_markers(text: &str) -> String {
    let (mut plain, mut from) = (String::with_capacity(text.len()), 0);
    for at in memchr::memchr_iter(LEAD_BYTE, text.as_bytes()).filter(|at| marker(&text[*at..]).is_some()) {
        plain += &text[from..at];
        from = at + MARKER_BYTES;
    }
    plain + &text[from..]
}

fn marker(start: &str) -> Option<Marker> {
    let mut letters = start.chars();
    PLANES.into_iter().try_fold(Marker(0), |so_far, plane| {
        let bits = u32::from(letters.next()?).checked_sub(plane).filter(|bits| bits >> BITS == 0)?;
        Some(Marker(so_far.0 << BITS | bits))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_inside_other_text_and_nowhere_else() {
        let (one, other) = (mark("\u{10ffff} 基金 \u{100000}", &1), mark("", &2));
        let found: Vec<_> = markers(&format!("{one} and {other}, {one}.")).collect();
        assert!(found.len() == 3 && found[0] == found[2] && found[0] != found[1], "{found:?}");
        assert_eq!(without_markers(&format!("{other}{one}!")), "\u{10ffff} 基金 \u{100000}!");
        assert_eq!(
            [unmarked(&one), unmarked(&other), unmarked("基金基金")],
            ["\u{10ffff} 基金 \u{100000}", "", "基金基金"]
        );
    }
}
