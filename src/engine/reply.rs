//! Replies as values, which can be held back or checked before anything is written to a client.

use std::fmt::Display;

use smallvec::SmallVec;

use crate::codec::wire::Invalid;
use crate::model::error::RequestError;
use crate::model::lock::LockError;

/// No date is longer, and an error repeats no more of an argument.
pub const MAX_SHOWN_BYTES: usize = 64;

/// Inline up to the size of a UUID.
pub type Text = SmallVec<[u8; 40]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Nil,
    Ok,
    Integer(i64),
    Text(Text),
    Array(Vec<Reply>),
    Map(Vec<(&'static str, Reply)>),
    Error(Error),
    // The rest are arrays that the hot paths send, in forms that take fewer allocations.
    Counts(Counts),
    ManyCounts(Vec<Counts>),
    Grant { token: Text, fence: u64 },
}

/// The array of a status and one or two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts(pub &'static str, pub i64, pub Option<i64>);

impl From<u64> for Reply {
    fn from(number: u64) -> Self {
        Self::Integer(number as i64)
    }
}

impl From<usize> for Reply {
    fn from(number: usize) -> Self {
        Self::Integer(number as i64)
    }
}

impl From<bool> for Reply {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl From<&[u8]> for Reply {
    fn from(bytes: &[u8]) -> Self {
        Self::Text(Text::from_slice(bytes))
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl<T: Into<Reply>> From<Option<T>> for Reply {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, T::into)
    }
}

impl<T: Into<Reply>> FromIterator<T> for Reply {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(T::into).collect())
    }
}

/// What a command gives: a reply, and when it may be sent.
pub enum Answer {
    Now(Reply),
    /// It reports something that a failover must not undo.
    OnceReplicated(Reply),
    /// The client is blocked, and the engine will reply.
    Later,
}

impl Answer {
    #[inline]
    pub fn new(reply: Reply, reports_write: bool) -> Self {
        if reports_write { Self::OnceReplicated(reply) } else { Self::Now(reply) }
    }
}

/// An error reply, starting with its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    pub fn new(code: &str, cause: impl Display) -> Self {
        Self(format!("{code} {cause}").into())
    }

    #[cold]
    pub fn from_line(line: &[u8]) -> Self {
        Self(String::from_utf8_lossy(line).into())
    }

    #[cold]
    pub fn syntax(cause: impl Display) -> Self {
        Self::new("ERR", cause)
    }

    #[cold]
    pub fn wrong_type(argument: &str, expected: &str) -> Self {
        Self::new("WRONGTYPE", format_args!("{argument} holds the wrong kind of value: it is not {expected}"))
    }

    /// Names the part of a command that the error is about.
    #[cold]
    pub fn within(self, part: impl Display) -> Self {
        let (code, cause) = self.0.split_once(' ').unwrap_or(("ERR", &self.0));
        Self::new(code, format_args!("{part}: {cause}"))
    }

    pub fn line(&self) -> &str {
        &self.0
    }

    pub fn code(&self) -> &str {
        self.0.split(' ').next().unwrap_or_default()
    }
}

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::new(error.code(), error.cause())
    }
}

impl From<LockError> for Error {
    fn from(error: LockError) -> Self {
        Self::syntax(error.cause())
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(cause): Invalid) -> Self {
        Self::syntax(format_args!("payload is invalid: {cause}"))
    }
}

/// Quotes a user's text as one short line of ASCII.
pub fn shown(text: &[u8]) -> String {
    let (start, rest) = text.split_at(text.len().min(MAX_SHOWN_BYTES));
    format!("'{}{}'", start.escape_ascii(), if rest.is_empty() { "" } else { "..." })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_little_and_only_ascii() {
        assert_eq!(shown("一\r\n\0'".as_bytes()), r"'\xe4\xb8\x80\r\n\x00\''");
        assert_eq!(shown(&[b'x'; 1 << 20]), format!("'{}...'", "x".repeat(64)));
    }
}
