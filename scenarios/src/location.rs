//! Where scenario files are: on disk, or compiled in.

use std::{
    collections::BTreeMap,
    fmt, fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use handsim_policy::suggest;
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::LoadError;

static SUITE: Dir = include_dir!("$CARGO_MANIFEST_DIR/suite");

const FILE_LIMIT_BYTES: u64 = 16 << 20;
/// A folder of scenarios may well be a project's own, with these in it.
const OTHER_TOOLS: [&str; 7] =
    ["Cargo.toml", "clippy.toml", "deny.toml", "pyproject.toml", "ruff.toml", "rust-toolchain.toml", "rustfmt.toml"];
const BUILT_IN: &str = "builtin:";

/// Where a scenario is read from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    File(PathBuf),
    /// A path inside the suite.
    BuiltIn(PathBuf),
}

impl Location {
    /// The scenarios of the suite, by name.
    pub fn built_ins() -> Vec<Self> {
        let mut paths: Vec<_> = SUITE.files().map(|file| file.path().to_owned()).collect();
        paths.sort();
        paths.into_iter().map(Self::BuiltIn).collect()
    }

    /// What a command-line argument names: a file, the `*.toml` directly in a folder, or a built-in.
    pub fn find(argument: &Path) -> Result<Vec<Self>, LoadError> {
        let failed = |cause: &dyn fmt::Display| LoadError::new(argument.display(), cause);
        let built_ins = Self::built_ins();
        let built_in = built_ins.iter().find(|it| argument.as_os_str() == it.name().as_str());
        match (fs::metadata(argument), built_in) {
            (Ok(found), _) if !found.is_dir() => Ok(vec![Self::File(argument.into())]),
            (Ok(_), _) => {
                let entries =
                    fs::read_dir(argument).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
                let mut paths: Vec<PathBuf> = entries.map_err(|error| failed(&error))?;
                paths.retain(|path| may_be_a_scenario(path));
                paths.sort();
                if paths.is_empty() {
                    return Err(failed(&"this folder has no *.toml file"));
                }
                Ok(paths.into_iter().map(Self::File).collect())
            }
            (Err(_), Some(built_in)) => Ok(vec![built_in.clone()]),
            (Err(error), None) if error.kind() == io::ErrorKind::NotFound => {
                let file = Some(argument.with_added_extension("toml")).filter(|file| file.is_file());
                let known = built_ins.iter().map(Self::name).chain(file.map(|file| file.display().to_string()));
                let near = suggest(&argument.to_string_lossy(), known);
                Err(failed(&format_args!("no such file, folder or built-in scenario{near}")))
            }
            (Err(error), None) => Err(failed(&error)),
        }
    }

    /// What each argument names, without repeats. No argument means all the built-ins.
    pub fn find_all(arguments: &[PathBuf]) -> Result<Vec<Self>, LoadError> {
        let mut found = if arguments.is_empty() { Self::built_ins() } else { Vec::new() };
        let mut named = BTreeMap::new();
        for argument in arguments {
            for location in Self::find(argument)? {
                match named.insert(location.name(), location.clone()) {
                    None => found.push(location),
                    Some(other) if other.is_same_file(&location) => {}
                    Some(other) => {
                        let mixed =
                            format!("it and {other} are both named {}, so their results would mix", other.name());
                        return Err(LoadError::new(location, mixed));
                    }
                }
            }
        }
        Ok(found)
    }

    /// A scenario's name is its file's stem.
    pub fn name(&self) -> String {
        let (Self::File(path) | Self::BuiltIn(path)) = self;
        path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// What to type on a command line to name it again.
    pub fn argument(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::BuiltIn(_) => self.name(),
        }
    }

    /// What `extends` names in this file.
    pub(crate) fn join(&self, extends: &str) -> Self {
        match (extends.strip_prefix(BUILT_IN), self) {
            (Some(path), _) => Self::BuiltIn(path.into()),
            (None, Self::File(path)) => Self::File(path.parent().unwrap_or(path).join(extends)),
            (None, Self::BuiltIn(path)) => Self::BuiltIn(path.parent().unwrap_or(path).join(extends)),
        }
    }

    /// Through links and `..` too.
    pub fn is_same_file(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => {
                fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
            }
            _ => self == other,
        }
    }

    pub(crate) fn read(&self) -> io::Result<String> {
        let mut bytes = Vec::new();
        match self {
            Self::File(path) => drop(fs::File::open(path)?.take(FILE_LIMIT_BYTES + 1).read_to_end(&mut bytes)?),
            Self::BuiltIn(path) => bytes.extend(SUITE.get_file(path).ok_or(io::ErrorKind::NotFound)?.contents()),
        }
        if bytes.len() as u64 > FILE_LIMIT_BYTES {
            return Err(io::Error::other(format!("it is larger than the limit of {} MiB", FILE_LIMIT_BYTES >> 20)));
        }
        String::from_utf8(bytes).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            io::Error::other(format!("TOML must be saved as UTF-8, and line {line} is not"))
        })
    }
}

/// Hidden files are left out as a shell's `*.toml` leaves them out: editors and macOS keep their own beside a file.
fn may_be_a_scenario(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".toml") && !name.starts_with('.') && !OTHER_TOOLS.contains(&&*name) && !path.is_dir()
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::BuiltIn(path) => write!(f, "{BUILT_IN}{}", path.display()),
        }
    }
}
