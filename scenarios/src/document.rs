//! A file merged with all that it extends. Every key still knows its place: the files' texts are
//! numbered as if they stood one after another, so one offset names a file, a line and a column.

use std::{cell::OnceCell, fmt::Display, ops::Range};

use handsim_policy::{Invalid, suggest};
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use crate::{LoadError, Location};

const EXTENDS_LIMIT: usize = 32;

/// Room for the texts that a document borrows. The file that was asked for comes first.
pub(crate) type Files = [OnceCell<File>; EXTENDS_LIMIT];

pub(crate) struct Document<'a> {
    files: &'a Files,
    root: DeTable<'a>,
}

pub(crate) struct File {
    location: Location,
    text: String,
    start: usize,
}

impl File {
    /// TOML leaves the line ends inside a multi-line string to the parser, and they must not depend on an editor.
    fn new(location: Location, text: &str, start: usize) -> Self {
        Self { location, text: text.replace("\r\n", "\n"), start }
    }
}

impl<'a> Document<'a> {
    pub fn open(files: &'a Files, location: &Location) -> Result<Self, LoadError> {
        Self::new(files, location.clone(), location.read().map_err(|error| LoadError::new(location, error))?)
    }

    pub fn new(files: &'a Files, location: Location, text: String) -> Result<Self, LoadError> {
        let mut document = Self { files, root: DeTable::new() };
        let mut file = files[0].get_or_init(|| File::new(location, &text, 0));
        loop {
            let parsed = DeTable::parse(&file.text).map_err(|error| {
                document.error(file.start + error.span().unwrap_or_default().start, error.message())
            })?;
            let mut table = place_table(parsed.into_inner(), file.start);
            let extends = table.remove("extends");
            // What failed in one file says nothing about another that builds on it.
            if file.start > 0 {
                table.remove("replay");
            }
            merge(&mut table, std::mem::take(&mut document.root));
            document.root = table;
            let Some(extends) = extends else { return Ok(document) };
            let failed = |message: String| document.error(extends.span().start, message);
            let path = extends.get_ref().as_str().ok_or_else(|| failed("`extends` is the path of one file".into()))?;
            let location = file.location.join(path);
            if document.files().any(|file| file.location.is_same_file(&location)) {
                return Err(failed(format!("`extends` leads in a circle, back to {location}")));
            }
            let free = files.get(document.files().count());
            let free = free.ok_or_else(|| failed(format!("`extends` goes past the limit of {EXTENDS_LIMIT} files")))?;
            let text = location.read().map_err(|error| failed(format!("cannot read {location}: {error}")))?;
            file = free.get_or_init(|| File::new(location, &text, file.start + file.text.len() + 1));
        }
    }

    fn files(&self) -> impl Iterator<Item = &'a File> {
        self.files.iter().map_while(OnceCell::get)
    }

    /// Reads the top-level keys that `wanted` picks.
    pub fn read<T: DeserializeOwned>(&self, wanted: impl Fn(&str) -> bool) -> Result<T, LoadError> {
        let picked = self.root.iter().filter(|(key, _)| wanted(key.get_ref()));
        let table: DeTable = picked.map(|(key, value)| (key.clone(), value.clone())).collect();
        T::deserialize(Deserializer::from(Spanned::new(0..0, table)))
            .map_err(|error| self.error(error.span().unwrap_or_default().start, reword(error.message())))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.root.keys().map(|key| key.get_ref().as_ref())
    }

    /// Points at the innermost of the keys that is really written somewhere.
    pub fn locate(&self, invalid: &Invalid) -> LoadError {
        let (mut offset, mut inside) = (0, None::<&DeValue>);
        for key in &invalid.path {
            let found = match inside {
                Some(DeValue::Array(items)) => {
                    key.parse().ok().and_then(|index: usize| items.get(index)).map(|it| (it.span(), it))
                }
                _ => {
                    let table = inside.map_or(Some(&self.root), DeValue::as_table);
                    table.and_then(|table| table.get_key_value(key.as_str())).map(|(key, it)| (key.span(), it))
                }
            };
            let Some((span, value)) = found else { break };
            (offset, inside) = (span.start, Some(value.get_ref()));
        }
        self.error(offset, &invalid.message)
    }

    /// The first file along the chain that has any of these keys.
    pub fn nearest_with(&self, keys: &[&str]) -> &Location {
        let found = self.root.keys().filter(|key| keys.contains(&key.get_ref().as_ref()));
        &self.file_at(found.map(|key| key.span().start).min().unwrap_or(0)).location
    }

    fn file_at(&self, offset: usize) -> &File {
        self.files().take_while(|file| file.start <= offset).last().expect("the first file starts at zero")
    }

    fn error(&self, offset: usize, message: impl Display) -> LoadError {
        let file = self.file_at(offset);
        LoadError::at(&file.location, &file.text, offset - file.start, message)
    }
}

/// serde says "unknown field `a`, expected one of `b`, `c`". A file has keys, and a typo has a near name.
pub(crate) fn reword(message: &str) -> String {
    let Some(rest) = ["unknown field", "unknown variant"].iter().find_map(|start| message.strip_prefix(start)) else {
        let whole =
            message.rsplit_once(", expected ").filter(|(_, expected)| ["u32", "u64", "usize"].contains(expected));
        let whole = whole.map(|(found, _)| format!("{found}, expected a whole number from 0 up"));
        return whole.unwrap_or_else(|| message.replacen("missing field", "missing key", 1));
    };
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };
    let mut quoted = rest.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    match suggest(name, quoted) {
        near if near.is_empty() => format!("unknown {kind}{rest}"),
        near => format!("unknown {kind} `{name}`{near}"),
    }
}

/// Tables merge; other values replace.
fn merge<'a>(base: &mut DeTable<'a>, over: DeTable<'a>) {
    for (key, value) in over {
        let (span, mut value) = (value.span(), value.into_inner());
        let below = base.remove(key.get_ref().as_ref()).map(Spanned::into_inner);
        if let (Some(DeValue::Table(mut below)), DeValue::Table(above)) = (below, &mut value) {
            merge(&mut below, std::mem::take(above));
            *above = below;
        }
        base.insert(key, Spanned::new(span, value));
    }
}

fn place_table(table: DeTable<'_>, start: usize) -> DeTable<'_> {
    let entries = table.into_iter();
    entries
        .map(|(key, value)| (Spanned::new(shift(key.span(), start), key.into_inner()), place(value, start)))
        .collect()
}

fn place(value: Spanned<DeValue<'_>>, start: usize) -> Spanned<DeValue<'_>> {
    let span = shift(value.span(), start);
    let value = match value.into_inner() {
        DeValue::Table(table) => DeValue::Table(place_table(table, start)),
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| place(item, start)).collect()),
        // JSON has no dates, so one written without quotes means its text.
        DeValue::Datetime(date) => DeValue::String(date.to_string().into()),
        other => other,
    };
    Spanned::new(span, value)
}

fn shift(span: Range<usize>, start: usize) -> Range<usize> {
    span.start + start..span.end + start
}
