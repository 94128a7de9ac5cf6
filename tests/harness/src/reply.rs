//! Replies that compare with a line of text: `assert_eq!(client.call("..."), "[OK 49 1]")`.

use std::fmt;

use redis::Value;

#[derive(Clone, PartialEq, Eq)]
pub enum Reply {
    Nil,
    Int(i64),
    /// A simple, bulk or verbatim string.
    Text(Vec<u8>),
    /// The whole line, with its code.
    Error(String),
    Array(Vec<Reply>),
    /// A RESP3 map, as alternating fields and values.
    Map(Vec<Reply>),
}

impl Reply {
    #[track_caller]
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(number) => *number,
            other => panic!("expected an integer, got {other}"),
        }
    }

    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(bytes) => bytes,
            other => panic!("expected a string, got {other}"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    #[track_caller]
    pub fn error(&self) -> &str {
        match self {
            Self::Error(line) => line,
            other => panic!("expected an error, got {other}"),
        }
    }

    #[track_caller]
    pub fn items(&self) -> &[Reply] {
        match self {
            Self::Array(items) | Self::Map(items) => items,
            other => panic!("expected an array, got {other}"),
        }
    }

    /// A map's field, in either protocol.
    #[track_caller]
    pub fn field(&self, name: &str) -> &Reply {
        match self.items().chunks_exact(2).find(|pair| pair[0] == name) {
            Some(pair) => &pair[1],
            None => panic!("no field {name} in {self}"),
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }
}

impl From<Value> for Reply {
    fn from(value: Value) -> Self {
        match value {
            Value::Nil => Self::Nil,
            Value::Int(number) => Self::Int(number),
            Value::Okay => Self::Text(b"OK".to_vec()),
            Value::BulkString(bytes) => Self::Text(bytes),
            Value::SimpleString(text) | Value::VerbatimString { text, .. } => Self::Text(text.into_bytes()),
            Value::Array(items) | Value::Set(items) | Value::Push { data: items, .. } => {
                Self::Array(items.into_iter().map(Self::from).collect())
            }
            Value::Map(pairs) => {
                Self::Map(pairs.into_iter().flat_map(|(k, v)| [k.into(), v.into()]).collect())
            }
            Value::ServerError(error) => {
                Self::Error(format!("{} {}", error.code(), error.details().unwrap_or("")))
            }
            other => Self::Text(format!("{other:?}").into_bytes()),
        }
    }
}

impl std::ops::Index<usize> for Reply {
    type Output = Reply;

    #[track_caller]
    fn index(&self, index: usize) -> &Reply {
        &self.items()[index]
    }
}

/// Maps print as arrays do, so that one expectation serves both protocols.
impl fmt::Display for Reply {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nil => write!(out, "nil"),
            Self::Int(number) => write!(out, "{number}"),
            Self::Text(bytes) => write!(out, "{}", String::from_utf8_lossy(bytes)),
            Self::Error(line) => write!(out, "{line}"),
            Self::Array(items) | Self::Map(items) => {
                write!(out, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
            }
        }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}", self.to_string())
    }
}

impl PartialEq<str> for Reply {
    fn eq(&self, text: &str) -> bool {
        self.to_string().as_str() == text
    }
}

impl PartialEq<&str> for Reply {
    fn eq(&self, text: &&str) -> bool {
        self == *text
    }
}

impl PartialEq<String> for Reply {
    fn eq(&self, text: &String) -> bool {
        self == text.as_str()
    }
}
