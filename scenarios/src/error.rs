//! What is wrong with a file, and where.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// How much of a long line is shown on each side of the mistake.
const CONTEXT_CHARS: usize = 60;

/// Why a file was refused. It prints with the line that is at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct LoadError {
    /// The file, with line and column when they are known.
    pub place: String,
    pub message: String,
    excerpt: Option<String>,
}

impl LoadError {
    /// Without a line to show.
    pub fn new(place: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { place: place.to_string(), message: message.to_string(), excerpt: None }
    }

    pub(crate) fn at(file: impl fmt::Display, text: &str, offset: usize, message: impl fmt::Display) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let left = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let (line, column) = (before.matches('\n').count() + 1, left.chars().count());
        let shown = |letter: char| if letter.is_control() { ' ' } else { letter };
        let left: String = left.chars().skip(column.saturating_sub(CONTEXT_CHARS)).map(shown).collect();
        let right: String = after.lines().next().unwrap_or_default().chars().take(CONTEXT_CHARS).map(shown).collect();
        let excerpt = format!("  | {left}{right}\n  | {:>1$}", "^", left.width() + 1);
        Self { excerpt: Some(excerpt), ..Self::new(format!("{file}:{line}:{}", column + 1), message) }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)?;
        self.excerpt.iter().try_for_each(|excerpt| write!(f, "\n{excerpt}"))
    }
}
