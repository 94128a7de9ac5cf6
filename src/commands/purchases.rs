//! The arguments that only purchases have.

use super::arguments::{Id, Number, Units, sized};
use super::grammar::{Argument, Help, HelpKind, Words};
use crate::codec::limits::{MAX_BATCH_PURCHASES, MAX_DATA_BYTES, MAX_ID_BYTES};
use crate::engine::reply::Error;
use crate::model::sale::Purchase;

pub const QUANTITY: Units = Units("quantity", 1);

/// A lock's key, and the token that must hold it.
#[derive(Clone, Copy)]
pub struct HeldLock;

impl Argument for HeldLock {
    type Value<'a, S: 'a> = (&'a S, &'a [u8]);

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        Ok((words.next("LOCK lock-key")?, Id("LOCK token").read(words, None)?))
    }

    fn describe(self, help: &mut Vec<Help>) {
        let parts = ["lock-key", "token"].map(|name| Help::new(name, HelpKind::String));
        help.push(Help::new("lock", HelpKind::Block(parts.into())));
    }
}

/// A count, and then four words for each purchase. Unlike other options it must be given.
#[derive(Clone, Copy)]
pub struct Purchases;

impl Purchases {
    const COUNT: Number = Number("count", 1, MAX_BATCH_PURCHASES as u64);
    const WORDS_EACH: usize = 4;

    #[inline]
    fn read_one<'a, S: AsRef<[u8]>>(words: &'a [S]) -> Result<Purchase<'a>, Error> {
        let mut words = Words::new(words);
        let quantity = QUANTITY.read(&mut words, None)?;
        let mut unless_empty = |name, max| match words.bytes(name)? {
            [] => Ok(None),
            text => sized(text, name, max).map(Some),
        };
        let (buyer, order) = (unless_empty("buyer", MAX_ID_BYTES)?, unless_empty("order", MAX_ID_BYTES)?);
        Ok(Purchase {
            quantity,
            buyer,
            order,
            data: unless_empty("data", MAX_DATA_BYTES)?,
            ..Purchase::default()
        })
    }
}

/// The error of one purchase of a batch, counted from 0.
#[cold]
pub fn in_purchase(index: usize, error: impl Into<Error>) -> Error {
    error.into().within(format_args!("purchase {}", index + 1))
}

impl Argument for Purchases {
    type Value<'a, S: 'a> = Vec<Purchase<'a>>;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        let count = Self::COUNT.read(words, None)? as usize;
        let all = words.rest.split_off(..count * Self::WORDS_EACH);
        let all = all.ok_or_else(|| {
            Error::syntax("count is greater than the number of purchases, of four words each")
        })?;
        let mut purchases = Vec::with_capacity(count);
        for (index, words) in all.chunks_exact(Self::WORDS_EACH).enumerate() {
            purchases.push(Self::read_one(words).map_err(|error| in_purchase(index, error))?);
        }
        Ok(purchases)
    }

    fn describe(self, help: &mut Vec<Help>) {
        let mut parts = Vec::new();
        QUANTITY.describe(&mut parts);
        parts.extend(["buyer", "order", "data"].map(|name| Help::new(name, HelpKind::String)));
        help.push(Help::new("purchase", HelpKind::Block(parts)).repeated());
    }

    fn describe_option(self, keyword: &'static str, help: &mut Vec<Help>) {
        help.push(Help { keyword: Some(keyword), ..Help::new(Self::COUNT.0, HelpKind::Integer) });
        self.describe(help);
    }
}
