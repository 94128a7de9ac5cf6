//! The model's failures as error replies.

use crate::model::Mistake;
use crate::model::wire::Invalid;
use crate::server::Error;

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        Self::new("ERR", mistake.cause())
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(cause): Invalid) -> Self {
        Self::new("ERR", format_args!("payload is invalid: {cause}"))
    }
}

#[cold]
pub fn wrong_type(argument: &str, expected: &str) -> Error {
    Error::new("WRONGTYPE", format_args!("{argument} holds the wrong kind of value: it is not {expected}"))
}
