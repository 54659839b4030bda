//! Text, and the names that a deployment gives to things. All are cheap to clone.

use std::{borrow::Borrow, fmt, ops::Deref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};

/// Any text. It may hold U+0000.
pub type Text = SmolStr;

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline)]
        pub struct $name(SmolStr);

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }
    )*};
}

names! {
    /// A verified user.
    UserName,
    /// The legal entity that runs an agent or a source.
    Operator,
    /// A line of business.
    Domain,
    /// An agent or an expert.
    AgentName,
    /// A supplier of tools, or a knowledge source.
    SourceName,
    /// `SOURCE__METHOD`.
    ToolName,
}

impl ToolName {
    /// What stands between the source and the method.
    pub const SEPARATOR: &str = "__";

    /// Joins the two.
    pub fn new(source: &str, method: &str) -> Self {
        Self(format_smolstr!("{source}{}{method}", Self::SEPARATOR))
    }

    /// The source and the method, unless a model made the name up without a separator.
    pub fn parts(&self) -> Option<(&str, &str)> {
        let at = self.as_bytes().windows(2).position(|pair| pair == Self::SEPARATOR.as_bytes())?;
        Some((&self[..at], &self[at + 2..]))
    }
}
