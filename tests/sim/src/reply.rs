//! Reading replies as a client does.

use crate::engine::reply::{Counts, Reply};

impl Reply {
    /// The status that an array begins with, or an error's code, or "".
    pub fn status(&self) -> &str {
        match self {
            Self::Counts(Counts(status, ..)) => status,
            Self::Error(error) => error.code(),
            Self::Array(items) => match items.first() {
                Some(Self::Text(status)) => str::from_utf8(status).unwrap_or_default(),
                _ => "",
            },
            _ => "",
        }
    }

    pub fn fence(&self) -> Option<u64> {
        if let Self::Grant { fence, .. } = self { Some(*fence) } else { None }
    }

    /// Whether the command may or may not have taken effect.
    pub fn is_unknown(&self) -> bool {
        ["UNREPLICATED", "UNBLOCKED"].contains(&self.status())
    }
}
