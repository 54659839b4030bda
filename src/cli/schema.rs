//! `handsim schema`.

/// The JSON Schema of the file format, as it is printed and as `init` writes it.
pub fn text() -> String {
    format!("{:#}\n", handsim::scenarios::schema())
}
